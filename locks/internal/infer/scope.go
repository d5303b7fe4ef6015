package infer

import (
	"slices"

	"github.com/lockdep/lockdep/internal/parser"
)

// A scope is one query while it is being evaluated.
type scope struct {
	tx      *Transaction
	outer   *scope
	frame   *frame
	sources []*source
	ctes    []*cte
	claimed []*dimension
	// results keeps what calls and subqueries gave, so that each takes its locks once.
	results   map[*parser.Expr]*vector
	relations map[*parser.Query]*relation
	// empty is set when the conditions are known to let no row through.
	empty bool
	// spread is the rows of the select list's set-returning functions.
	spread *dimension
	// outcome is the result set's value for the output being evaluated.
	outcome *vector
}

func (tx *Transaction) newScope(f *frame) *scope { return &scope{tx: tx, frame: f} }

func (sc *scope) inner() *scope { return &scope{tx: sc.tx, outer: sc, frame: sc.frame} }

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
	// only leaves out the table's inheritance children.
	only bool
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
	names := make([]string, s.rows.table.Visible)
	for i, column := range s.rows.table.Columns[:len(names)] {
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

// claim lets this query filter and sort a dimension, unless a query around it already may.
func (sc *scope) claim(dim *dimension) *dimension {
	if dim != nil && dim.owner == nil {
		dim.owner, sc.claimed = sc, append(sc.claimed, dim)
	}
	return dim
}
