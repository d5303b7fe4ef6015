package locks

import (
	"slices"

	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/internal/value"
)

// A scope is one query while it is being evaluated.
type scope struct {
	outer   *scope
	frame   *frame
	sources []*source
	ctes    []*cte
	claimed []*dimension
	// results keeps what calls and subqueries gave, so that each takes its locks once.
	results   map[*parser.Expr]vector
	relations map[*parser.Query]*relation
	// empty is set when the conditions are known to let no row through.
	empty bool
	// spread is the rows of the select list's set-returning functions.
	spread *dimension
	// outcome is the answer's value for the output being evaluated.
	outcome *vector
}

type cte struct {
	*parser.CTE
	home    *scope
	result  *relation
	running bool
}

// A source is an item of a FROM clause: a table's rows, or a relation.
type source struct {
	alias string
	rows  *rowset
	// names has the visible columns when they are not the table's own, and columns
	// the table's column for each, or -1.
	names    []string
	columns  []int
	relation *relation
}

// find returns the index of a named column in the table or relation, which is -1
// for a view's computed column.
func (s *source) find(name string) (index int, found bool) {
	if s.names == nil && s.rows != nil {
		index = s.rows.table.Column(name)
		return index, index >= 0
	}
	index = slices.Index(s.names, name)
	if index >= 0 && s.rows != nil {
		return s.columns[index], true
	}
	return index, index >= 0
}

func (s *source) visible() []string {
	if s.names != nil || s.rows == nil {
		return s.names
	}
	names := make([]string, len(s.rows.table.Columns))
	for i, column := range s.rows.table.Columns {
		names[i] = column.Name
	}
	return names
}

func (s *source) column(index int) vector {
	if s.rows != nil {
		return s.rows.column(index)
	}
	return s.relation.column(index)
}

func (s *source) dim() *dimension {
	if s.rows != nil {
		return s.rows.dim
	}
	return s.relation.dim
}

// resolve finds a column among this query's own sources.
func (sc *scope) resolve(column *parser.Expr) (*source, int) {
	for _, s := range sc.sources {
		if column.Qualifier != "" && column.Qualifier != s.alias {
			continue
		}
		if index, found := s.find(column.Text); found || column.Qualifier != "" {
			return s, index
		}
	}
	return nil, -1
}

func (sc *scope) column(column *parser.Expr) vector {
	for level := sc; level != nil; level = level.outer {
		if s, index := level.resolve(column); s != nil {
			return s.column(index)
		}
	}
	if v, found := sc.frame.variable(column.Qualifier, column.Text); found {
		return v
	}
	for _, s := range sc.sources { // one of a function's columns, or of an unread table
		if s.dim() != nil {
			return vector{dim: s.dim()}
		}
	}
	return vector{}
}

// claim makes a dimension this query's own, unless a query around it has it.
func (sc *scope) claim(dim *dimension) *dimension {
	if dim != nil && dim.owner == nil {
		dim.owner, sc.claimed = sc, append(sc.claimed, dim)
	}
	return dim
}

// A rowset is some rows of a table, with what is known of their columns.
type rowset struct {
	table *table
	bound []binding
	dim   *dimension
	// keyed is set once a unique key is bound, so that dim is no longer a scan.
	keyed bool
	// named is the key that the statement itself named the rows by.
	named keySet
	// fresh is set for rows being inserted, whose unbound columns take their defaults.
	fresh  bool
	pins   []Pin // other than those of bound constants
	traits traits
	// firstID is the vector id of the first column; the others follow.
	firstID int
}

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
	v := rs.value(column)
	v.origin = &rs.table.origins[column]
	return v
}

func (rs *rowset) value(column int) vector {
	if b := rs.binding(column); b != nil {
		return b.vector
	}
	switch definition := &rs.table.Columns[column]; {
	case !rs.fresh:
		return vector{dim: rs.dim, id: rs.firstID + column}
	case definition.Generated:
		return vector{one: value.Value{State: value.Generated}, dim: rs.dim}
	case definition.HasDefault:
		return vector{}
	}
	return scalar(value.Value{State: value.Null})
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

// settle narrows a scan to the rows of a unique key, once all its columns are bound.
func (rs *rowset) settle() {
	for _, k := range rs.table.keys {
		if dim, bound := rs.dimOfKey(k); bound && k.NamesRows() && (!rs.keyed || dim == nil && rs.dim != nil) {
			rs.dim, rs.keyed, rs.named = dim, true, k.bit
		}
	}
}

// settleOnPartialKey names the one row that a statement found by the columns of a
// partial index, whose condition the statement is taken to have repeated.
func (rs *rowset) settleOnPartialKey() {
	for _, k := range rs.table.keys {
		if dim, bound := rs.dimOfKey(k); bound && dim == nil {
			rs.dim, rs.keyed, rs.named = nil, true, k.bit
			return
		}
	}
}

func (rs *rowset) dimOfKey(k key) (dim *dimension, bound bool) {
	for _, column := range k.columns {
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

// clone copies a set, and leaves room for more bindings.
func (s *scratch) clone(rs *rowset, room int) *rowset {
	copied := s.rowsets.Copy(*rs)
	copied.bound = append(s.bindings.Room(len(rs.bound)+room), rs.bound...)
	return copied
}

// row narrows a set to its ith row.
func (s *scratch) row(rs *rowset, i int) *rowset {
	if rs == nil || rs.dim == nil {
		return rs
	}
	one := s.clone(rs, 0)
	for j := range one.bound {
		one.bound[j].vector = one.bound[j].row(rs.dim, i)
	}
	one.dim = nil
	return one
}

// scan returns all of a table's rows, for conditions to narrow.
func (p *replayer) scan(t *table) *rowset {
	const usualBindings = 2
	rs := p.scratch.rowsets.New()
	rs.table, rs.firstID = t, p.lastID+1
	rs.dim, rs.bound = p.scratch.dimensions.Copy(*unlisted(byPlan)), p.scratch.bindings.Room(usualBindings)
	p.lastID += len(t.Columns)
	return rs
}

func (p *replayer) identified(v vector) vector {
	if v.id == 0 {
		p.lastID++
		v.id = p.lastID
	}
	return v
}
