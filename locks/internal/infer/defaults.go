package infer

import (
	"slices"

	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/internal/value"
	"github.com/lockdep/lockdep/locks/internal/schema"
)

// This file has the values that the server gives to columns.

var generatedValue = value.Value{State: value.Generated}

// defaultOf returns what a column gets when it is left out or given DEFAULT.
func (rs *rowset) defaultOf(column int) vector {
	switch f := rs.table.Formulas[column]; {
	case f.Computed:
		return vector{dim: rs.dim}
	case f.Identity, f.Expression != nil && rs.isDrawn(column):
		return vector{one: generatedValue, dim: rs.dim}
	case f.Expression == nil && rs.table.Columns[column].HasDefault:
		return vector{}
	case f.Expression == nil:
		return scalar(null)
	case f.Uses.Functions != nil: // Without arguments or chance, only a setting can decide their result.
		return scalar(value.Value{Steady: value.Setting})
	}
	return scalar(cast(rs.tx.newScope(&frame{}).value(rs.table.Formulas[column].Expr), rs.table.Columns[column].Type, 0).single())
}

// isDrawn reports whether a column's default is another for each row.
func (rs *rowset) isDrawn(column int) bool {
	definition, uses := &rs.table.Columns[column], rs.table.Formulas[column].Uses
	if uses.Draws { // A small number that is picked at random is a shard's, and is shared.
		return uses.UsesSequence || definition.Type != "int2" && definition.Type != "int4"
	}
	for _, oid := range definition.Calls {
		if function, _ := rs.tx.names.FunctionByOID(oid); function == nil || rs.tx.draws(function, 0) {
			return true
		}
	}
	return false
}

// draws reports whether a function makes up a value, or counts one in a table.
func (tx *Transaction) draws(function *schema.Function, depth int) bool {
	const maxDepth = 4
	return function.Body.Err != nil || slices.ContainsFunc(function.Body.Statements, func(s *parser.Statement) bool {
		return s.Draws || s.Query != nil && s.Query.Verb == parser.Update || depth < maxDepth && slices.ContainsFunc(s.Functions, func(name parser.Name) bool {
			overloads, _ := tx.names.Functions(name, schema.FunctionPath("").Within(function))
			return slices.ContainsFunc(overloads, func(inner *schema.Function) bool { return tx.draws(inner, depth+1) })
		})
	})
}

// withDefaults puts a column's default wherever its input says DEFAULT.
func (rs *rowset) withDefaults(column int, v vector) vector {
	isDefault := func(v value.Value) bool { return v.State == value.Default }
	switch {
	case column < 0:
	case isDefault(v.one), v.many != nil && !slices.ContainsFunc(v.many, func(v value.Value) bool { return !isDefault(v) }):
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

// fillDefaults follows the functions that fill an insert's columns, and binds the defaults that can name a row.
func (rs *rowset) fillDefaults(given []int) {
	for i := range rs.table.Visible {
		f := rs.table.Formulas[i]
		if slices.Contains(given, i) || f.Computed {
			continue
		}
		for _, oid := range rs.table.Columns[i].Calls {
			if function, _ := rs.tx.names.FunctionByOID(oid); function != nil {
				rs.tx.runFunction(function, &frame{})
			}
		}
		if rs.tx.watchesDDL && f.Expression != nil && f.Uses.UsesSequence && f.Uses.Functions == nil {
			rs.tx.newScope(&frame{}).value(f.Expr)
		}
		if rs.binding(i) == nil && rs.table.IsIndexed(i) {
			if v := rs.defaultOf(i); v.one.State != value.Generated {
				rs.set(i, v)
			}
		}
	}
}

// evaluate works out one of the table's own expressions for these rows.
func (rs *rowset) evaluate(e *parser.Expr) vector {
	sc := rs.tx.newScope(&frame{})
	sc.sources = []*source{{alias: rs.table.Name, rows: rs}}
	return sc.value(e)
}

// compute gives the generated columns and the keys' expressions their values, if an input passes a test.
func (rs *rowset) compute(isNew func(input int) bool) (computed []binding) {
	for i, f := range rs.table.Formulas {
		if !f.Computed || f.Expression == nil || !slices.ContainsFunc(f.Inputs, isNew) {
			continue
		}
		v := unhashed(rs.evaluate(f.Expr).plain())
		rs.set(i, v)
		computed = append(computed, binding{i, v})
	}
	return computed
}

// unhashed lets a text stand for its hash, which is equal just when that is.
func unhashed(v vector) vector {
	v.hash, v.id = "", 0
	return v
}
