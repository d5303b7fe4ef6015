package infer

import (
	"slices"

	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/internal/value"
	"github.com/lockdep/lockdep/locks/internal/request"
	"github.com/lockdep/lockdep/locks/internal/schema"
)

// A ResultColumn is a column of a statement's result set that bears on its locks.
type ResultColumn struct {
	Name string
	// Index is its place in the result set, and Table the OID of the table that it shows.
	Index  int
	Table  uint32
	Values []value.Value
}

// A resultSet is what the server returned for a query.
type resultSet struct {
	count   int
	columns []ResultColumn
	// locking is a locking clause further out that reaches into the query.
	locking *parser.Locking
}

var noResult = resultSet{count: request.UnknownCount}

// renamed returns the result set under the column names of the query's one source.
func (a resultSet) renamed(outputs []parser.Output) resultSet {
	inner := resultSet{count: a.count}
	for _, out := range outputs {
		switch {
		case out.Expr.Kind == parser.Star:
			return resultSet{count: a.count, columns: a.columns}
		case out.Expr.Active:
			inner.count = request.UnknownCount // it may return a set
		case out.Expr.Kind == parser.Column:
			if column := a.column(out.Name, 0); column != nil {
				inner.columns = append(inner.columns, *column)
				inner.columns[len(inner.columns)-1].Name = out.Expr.Text
			}
		}
	}
	return inner
}

// column finds a column by name and, among several of that name, by table.
func (a resultSet) column(name string, table uint32) (found *ResultColumn) {
	named, ofTable := 0, 0
	for i := range a.columns {
		column := &a.columns[i]
		if column.Name != name || len(column.Values) != a.count {
			continue
		}
		named++
		if column.Table == table {
			ofTable++
		}
		if named == 1 || column.Table == table {
			found = column
		}
	}
	if named > 1 && ofTable != 1 && !a.agreeOn(found) {
		return nil
	}
	return found
}

// agreeOn reports whether all the columns of one's name have its values, as old.id and new.id do.
func (a resultSet) agreeOn(one *ResultColumn) bool {
	return !slices.ContainsFunc(a.columns, func(other ResultColumn) bool {
		return other.Name == one.Name && !slices.Equal(other.Values, one.Values)
	})
}

// outcome returns the ith output's values, if they were kept.
func (a resultSet) outcome(i int) *vector {
	at := slices.IndexFunc(a.columns, func(column ResultColumn) bool { return column.Index == i })
	if at < 0 || a.count < 1 {
		return nil
	}
	v := listed(a.columns[at].Values)
	return &v
}

// apply tells a source's rows what the result set shows of them. Columns in changed
// show new values, which are left out.
func (a resultSet) apply(q *parser.Query, sc *scope, s *source, changed []binding) {
	rs := s.rows
	if a.count == 0 {
		rs.flags |= request.NoGuard | request.Missed
	}
	if a.count < 1 {
		return
	}
	if a.count == 1 && !rs.keyed {
		rs.narrowToPartialKey()
	}
	var shown []binding
	show := func(column int, name string) {
		if column < 0 || slices.ContainsFunc(changed, func(b binding) bool { return b.column == column }) {
			return
		}
		if found := a.column(name, uint32(rs.table.OID)); found != nil {
			shown = append(shown, binding{column, vector{many: slices.Clone(found.Values)}})
		}
	}
	for _, out := range q.Outputs {
		switch {
		case a.columns == nil:
		case out.Expr.Kind == parser.Column:
			e := *out.Expr
			if slices.Contains(q.Versions, e.Qualifier) && sc.frame.statement != nil && sc.sources[0] == s {
				e.Qualifier = s.alias
			}
			if from, column := sc.resolve(&e); from == s {
				show(column, out.Name)
			}
		case out.Expr.Kind == parser.Star && (out.Expr.Qualifier == "" || out.Expr.Qualifier == s.alias):
			for _, kept := range a.columns {
				if column, found := s.find(kept.Name); found {
					show(column, kept.Name)
				}
			}
		}
	}
	if rs.adopt(shown, a.count); a.count == 1 && rs.dim != nil && !rs.fresh {
		rs.narrowToPredicate(changed)
	}
}

// adopt takes the columns of a result set with count rows.
func (rs *rowset) adopt(shown []binding, count int) {
	dim := rs.dim
	switch {
	case rs.fresh && dim.listed() == count && dim.inSequence():
		for _, b := range shown { // an insert returns rows in the order of its input
			returned := slices.Clone(b.many)
			for nth, v := range returned {
				b.many[dim.index(nth)] = v
			}
		}
	case dim == nil:
		for i := range shown { // a join may repeat the one row
			shown[i].many = shown[i].many[:1]
		}
	case !rs.isNamedBy(shown):
		if dim.size > count {
			rs.flags |= request.NoGuard // some of the listed rows were not there
		}
		return
	case count == 1:
		dim = nil
	default:
		dim = &dimension{size: count, most: count, sequence: rs.dim.sequence, sorts: rs.dim.sorts}
		if dim.sequence == bySort {
			dim.sorted = upTo(count)
		}
	}
	for _, b := range shown {
		v, before := listedIn(dim, b.many), rs.value(b.column)
		if !rs.fresh && before.dim == nil && dim != nil {
			v = scalar(b.many[0]) // the conditions fix it, so it is the same in every row
		}
		v.id, v.one.Literal, v.one.Argument = before.id, before.one.Literal, before.first().Argument
		rs.set(b.column, v)
	}
	rs.dim = dim
}

func (rs *rowset) isNamedBy(shown []binding) bool {
	return slices.ContainsFunc(rs.table.UniqueKeys, func(k schema.Key) bool {
		return k.NamesRows() && !slices.ContainsFunc(k.Positions, func(column int) bool {
			b := rs.binding(column)
			return (b == nil || b.dim != nil) && !slices.ContainsFunc(shown, func(s binding) bool { return s.column == column })
		})
	})
}
