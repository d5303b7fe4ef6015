package infer

import (
	"slices"

	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/internal/value"
	"github.com/lockdep/lockdep/locks/model"
)

// narrow binds the columns that a query's conditions fix, and then takes the
// locks of the conditions' subqueries and calls.
func (sc *scope) narrow(q *parser.Query) {
	// A column that one condition binds may bind another table's through a join.
	unbound := q.Where
	for range len(sc.sources) {
		before := len(unbound)
		if unbound = slices.DeleteFunc(slices.Clone(unbound), sc.bindCondition); len(unbound) == before {
			break
		}
	}
	if len(sc.sources) == 1 && sc.sources[0].rows != nil {
		sc.sources[0].rows.conditions = &conditions{sc, unbound, q.Limit != nil}
	}
	for _, list := range [...][]*parser.Expr{q.Where, q.Other} {
		for _, e := range list {
			if e.Active {
				sc.value(e)
			}
		}
	}
	// The user's own statement may match with other arguments, so it still asks for its
	// locks. In a function, a false condition is how the arguments turn a statement off.
	if sc.frame.statement == nil {
		sc.empty = sc.empty || slices.ContainsFunc(q.Where, func(e *parser.Expr) bool { return sc.isFalse(e) })
	}
}

// isFalse reports whether a condition is known to fail. One on a table's column
// is not judged, since the column's value is only what other conditions gave it.
func (sc *scope) isFalse(e *parser.Expr) bool {
	if sc.readsTable(e) {
		return false
	}
	holds, known := sc.value(e).single().Truth()
	return known && !holds
}

// isTrue is the like for a condition that is known to hold.
func (sc *scope) isTrue(e *parser.Expr) bool {
	if sc.readsTable(e) {
		return false
	}
	holds, _ := sc.value(e).single().Truth()
	return holds
}

func (sc *scope) readsTable(e *parser.Expr) bool {
	if e.Kind == parser.Column {
		s, _ := sc.resolve(e)
		return s != nil && s.rows != nil
	}
	return e.Query != nil || slices.ContainsFunc(e.Args, sc.readsTable)
}

func (sc *scope) bindCondition(e *parser.Expr) (bound bool) {
	switch {
	case e.Kind == parser.In:
		return sc.bindList(e.Args[0], e.Args[1])
	case e.Kind != parser.Operator:
		return false
	case e.Text == parser.Or:
		open := slices.DeleteFunc(slices.Clone(e.Args), func(choice *parser.Expr) bool { return sc.isFalse(choice) })
		if len(open) == 1 { // as in "$1 IS NULL OR id = $1"
			return sc.bindCondition(open[0])
		}
		return len(open) > 1 && sc.bindChoices(open)
	case e.Text == parser.IsNull, e.Text == parser.Not && e.Args[0].Kind == parser.Operator && e.Args[0].Text == parser.IsNull:
		sc.pinNullness(e)
		return false
	case e.Text != "=":
		return false
	}
	left, right := fields(e.Args[0]), fields(e.Args[1])
	for i := range min(len(left), len(right)) {
		bound = sc.bindEqual(left[i], right[i]) || sc.bindEqual(right[i], left[i]) || bound
	}
	return bound
}

// pinNullness notes IS NULL or IS NOT NULL, which keep paths as far apart as different constants do.
func (sc *scope) pinNullness(e *parser.Expr) {
	isNull := e.Text == parser.IsNull
	if !isNull {
		e = e.Args[0]
	}
	if rs, column := sc.unbound(e.Args[0]); rs != nil {
		pin := model.Pin{Column: rs.table.Columns[column].Name + " IS NULL", Value: value.Bool(isNull).Text}
		if !slices.Contains(rs.pins, pin) {
			rs.pins = append(rs.pins, pin)
		}
	}
}

func fields(e *parser.Expr) []*parser.Expr {
	if e.Kind == parser.Row {
		return e.Args
	}
	return []*parser.Expr{e}
}

// unbound returns the table column that e is, if nothing has fixed it yet.
func (sc *scope) unbound(e *parser.Expr) (*rowset, int) {
	for e.Kind == parser.Cast && (e.Text == "text" || e.Text == "int8") { // casts that keep values apart
		e = e.Args[0]
	}
	s, column := sc.resolve(e)
	if e.Kind != parser.Column {
		s, column = sc.indexedExpression(e)
	}
	if s == nil || s.rows == nil || column < 0 || s.rows.binding(column) != nil {
		return nil, -1
	}
	return s.rows, column
}

// indexedExpression finds the column that stands for an expression of a key.
func (sc *scope) indexedExpression(e *parser.Expr) (*source, int) {
	for _, s := range sc.sources {
		if s.rows != nil && len(s.rows.table.Columns) > s.rows.table.Visible && len(e.Args) > 0 && e.Kind != parser.Cast && sc.readsTable(e) {
			if column := s.rows.table.Column(parser.Spelling(e)); column >= s.rows.table.Visible {
				return s, column
			}
		}
	}
	return nil, -1
}

func (sc *scope) bind(rs *rowset, column int, v vector) {
	if sc.claim(v.dim); rs.table.Formulas[column].Computed {
		v = unhashed(v)
	}
	rs.set(column, v)
	rs.narrowToKey()
}

func (sc *scope) bindEqual(left, right *parser.Expr) bool {
	rs, column := sc.unbound(left)
	if rs == nil {
		return false
	}
	v := sc.value(right)
	if slices.ContainsFunc(sc.sources, func(s *source) bool { return s.rows != nil && !s.rows.keyed && s.rows.dim == v.dim }) {
		return false // it varies with a scan that nothing has narrowed
	}
	sc.bind(rs, column, v)
	return true
}

// bindList handles IN and = ANY.
func (sc *scope) bindList(left, list *parser.Expr) (bound bool) {
	var items *relation
	for i, field := range fields(left) {
		rs, column := sc.unbound(field)
		if rs == nil {
			continue
		}
		if items == nil {
			items = sc.items(list)
			sc.empty = sc.empty || items.empty
		}
		sc.bind(rs, column, items.column(i))
		bound = true
	}
	return bound
}

func (sc *scope) items(list *parser.Expr) *relation {
	if list.Kind == parser.Gather {
		return sc.subquery(list.Query)
	}
	if list.Kind == parser.Array && len(list.Args) > 0 {
		rows := make([][]*parser.Expr, len(list.Args))
		for i, item := range list.Args {
			rows[i] = fields(item)
		}
		return sc.valuesList(rows)
	}
	v := sc.spreadArray(sc.value(list))
	return &relation{columns: []vector{v}, dim: v.dim}
}

// spreadArray turns an array into rows.
func (sc *scope) spreadArray(array vector) vector {
	if array.single().TooLarge {
		sc.tx.note(model.Limit, "an array is past the limit on an argument's size, so its rows have no names and their order was not checked",
			"Have a test pass a shorter one too.")
	}
	elements, ok := array.single().Elements()
	if !ok || array.dim != nil {
		return vector{dim: unlisted(byCaller)}
	}
	v := listed(elements)
	v.hash = array.hash
	return v
}

// bindChoices handles "id = a OR id = b".
func (sc *scope) bindChoices(choices []*parser.Expr) bool {
	var rs *rowset
	var column int
	values := make([]value.Value, len(choices))
	for i, choice := range choices {
		if choice.Kind != parser.Operator || choice.Text != "=" {
			return false
		}
		other, otherColumn := sc.unbound(choice.Args[0])
		if other == nil || i > 0 && (other != rs || otherColumn != column) {
			return false
		}
		rs, column, values[i] = other, otherColumn, sc.value(choice.Args[1]).single()
	}
	sc.bind(rs, column, listed(values))
	return true
}
