package infer

import (
	"slices"

	"github.com/lockdep/lockdep/internal/value"
)

// defaultOf returns what a column gets when it is left out or given DEFAULT.
func (rs *rowset) defaultOf(column int) vector {
	switch definition := &rs.table.Columns[column]; {
	case definition.Generated:
		return vector{one: value.Value{State: value.Generated}, dim: rs.dim}
	case definition.HasDefault:
		return vector{}
	}
	return scalar(null)
}

// withDefaults puts a column's default wherever its input says DEFAULT.
func (rs *rowset) withDefaults(column int, v vector) vector {
	isDefault := func(v value.Value) bool { return v.State == value.Default }
	switch {
	case column < 0:
	case isDefault(v.one):
		return scalar(rs.defaultOf(column).one)
	case slices.ContainsFunc(v.many, isDefault):
		v.many = slices.Clone(v.many)
		for i := range v.many {
			if isDefault(v.many[i]) {
				v.many[i] = rs.defaultOf(column).one
			}
		}
	}
	return v
}

// callDefaults follows the functions that fill an insert's columns.
func (rs *rowset) callDefaults() {
	isGenerated := func(v value.Value) bool { return v.State == value.Generated }
	for i := range rs.table.Columns {
		for _, oid := range rs.table.Columns[i].Calls {
			function, _ := rs.tx.names.FunctionByOID(oid)
			if v := rs.value(i); function != nil && (isGenerated(v.one) || slices.ContainsFunc(v.many, isGenerated)) {
				rs.tx.runFunction(function, &frame{})
			}
		}
	}
}
