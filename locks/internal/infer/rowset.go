package infer

import (
	"slices"

	"github.com/lockdep/lockdep/locks/internal/request"
	"github.com/lockdep/lockdep/locks/internal/schema"
	"github.com/lockdep/lockdep/locks/model"
)

// A rowset is some rows of a table, with what is known of their columns.
type rowset struct {
	tx    *Transaction
	table *schema.Table
	bound []binding
	dim   *dimension
	// keyed is set once a unique key is bound, so that dim is no longer a scan.
	keyed bool
	// named is the key that the statement itself named the rows by.
	named request.KeySet
	// predicateKey is set if the statement found its one row by columns that are no key.
	predicateKey *schema.Key
	// conditions has those of the query that narrowed it, if they are about nothing else.
	conditions *conditions
	// fresh is set for rows being inserted, whose unbound columns take their defaults.
	fresh bool
	pins  []model.Pin // other than those of bound constants
	flags request.Flags
	// firstID is the vector id of the first column; the others follow.
	firstID int
}

// A binding is a column whose value a condition, an insert or the result set gives.
type binding struct {
	column int
	vector
}

func (rs *rowset) binding(column int) *binding {
	for i := range rs.bound {
		if rs.bound[i].column == column {
			return &rs.bound[i]
		}
	}
	return nil
}

func (rs *rowset) column(column int) vector {
	if column < 0 {
		return vector{dim: rs.dim}
	}
	v := rs.value(column).as(rs.table.Columns[column].Type)
	if v.origin = &rs.table.Origins[column]; rs.dim == nil && rs.binding(column) == nil {
		v.of = rs
	}
	return v
}

func (rs *rowset) value(column int) vector {
	if b := rs.binding(column); b != nil {
		return b.vector
	}
	if !rs.fresh {
		return vector{dim: rs.dim, id: rs.firstID + column}
	}
	return rs.defaultOf(column)
}

func (rs *rowset) set(column int, v vector) {
	if column < 0 {
		return
	}
	if v.id == 0 {
		v.id = rs.firstID + column
	}
	if v.hash != "" {
		v = vector{dim: v.dim, id: v.id} // its values are not the hashes
	}
	if b := rs.binding(column); b != nil {
		b.vector = v
	} else {
		rs.bound = append(rs.bound, binding{column, v})
	}
}

// narrowToKey narrows a scan to the rows of a unique key, once all its columns are bound.
func (rs *rowset) narrowToKey() {
	for _, k := range rs.table.UniqueKeys {
		if dim, bound := rs.dimOfKey(k); bound && k.NamesRows() && (!rs.keyed || dim == nil && rs.dim != nil) {
			rs.dim, rs.keyed, rs.named = dim, true, k.Bit
		}
	}
}

// narrowToPartialKey names the one row that a statement found by the columns of a
// partial index, whose condition the statement is taken to have repeated.
func (rs *rowset) narrowToPartialKey() {
	for _, k := range rs.table.UniqueKeys {
		if dim, bound := rs.dimOfKey(k); bound && dim == nil && !k.Excludes {
			rs.dim, rs.keyed, rs.named = nil, true, k.Bit
			return
		}
	}
}

func (rs *rowset) dimOfKey(k schema.Key) (dim *dimension, bound bool) {
	for _, column := range k.Positions {
		b := rs.binding(column)
		if b == nil || b.dim != nil && dim != nil && b.dim != dim {
			return nil, false
		}
		if b.dim != nil {
			dim = b.dim
		}
	}
	return dim, true
}

func (rs *rowset) clone() *rowset {
	copied := *rs
	copied.bound = slices.Clone(rs.bound)
	return &copied
}

// row narrows a set to its ith row.
func (rs *rowset) row(i int) *rowset {
	if rs == nil || rs.dim == nil {
		return rs
	}
	one := rs.clone()
	for j := range one.bound {
		one.bound[j].vector = one.bound[j].row(rs.dim, i)
	}
	one.dim = nil
	return one
}

// scan returns all of a table's rows, for conditions to narrow.
func (tx *Transaction) scan(t *schema.Table) *rowset {
	rs := &rowset{tx: tx, table: t, dim: unlisted(byPlan), firstID: tx.lastID + 1}
	tx.lastID += len(t.Columns)
	return rs
}

// identified gives a vector an id, so that its copies are known to be equal.
func (tx *Transaction) identified(v vector) vector {
	if v.id == 0 {
		tx.lastID++
		v.id = tx.lastID
	}
	return v
}
