package locks

import (
	"slices"

	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/internal/value"
)

// narrow binds the columns that a query's conditions fix, and then takes the
// locks of the conditions' subqueries and calls.
func (p *replayer) narrow(q *parser.Query, sc *scope) {
	// A column that one condition binds may bind another table's through a join.
	for range len(sc.sources) {
		progress := false
		for _, condition := range q.Where {
			progress = p.bindCondition(condition, sc) || progress
		}
		if !progress {
			break
		}
	}
	for _, list := range [...][]*parser.Expr{q.Where, q.Other} {
		for _, e := range list {
			if e.Active {
				p.value(e, sc)
			}
		}
	}
	// The user's own statement may match next time. One in a function has been told by its arguments not to.
	if sc.frame.execution == nil {
		sc.empty = sc.empty || slices.ContainsFunc(q.Where, func(e *parser.Expr) bool { return p.isFalse(e, sc) })
	}
}

// isFalse reports whether a condition is known to fail. One on a table's column
// is not judged, since the column's value is only what other conditions gave it.
func (p *replayer) isFalse(e *parser.Expr, sc *scope) bool {
	if sc.readsTable(e) {
		return false
	}
	holds, known := p.value(e, sc).single().Truth()
	return known && !holds
}

func (sc *scope) readsTable(e *parser.Expr) bool {
	if e.Kind == parser.Column {
		s, _ := sc.resolve(e)
		return s != nil && s.rows != nil
	}
	return e.Query != nil || slices.ContainsFunc(e.Args, sc.readsTable)
}

func (p *replayer) bindCondition(e *parser.Expr, sc *scope) (bound bool) {
	switch {
	case e.Kind == parser.In:
		return p.bindList(e.Args[0], e.Args[1], sc)
	case e.Kind != parser.Operator:
		return false
	case e.Text == parser.Or:
		open := slices.DeleteFunc(slices.Clone(e.Args), func(choice *parser.Expr) bool { return p.isFalse(choice, sc) })
		if len(open) == 1 { // as in "$1 IS NULL OR id = $1"
			return p.bindCondition(open[0], sc)
		}
		return len(open) > 1 && p.bindChoices(open, sc)
	case e.Text == parser.IsNull, e.Text == parser.Not && e.Args[0].Kind == parser.Operator && e.Args[0].Text == parser.IsNull:
		sc.pinNullness(e)
		return false
	case e.Text != "=":
		return false
	}
	left, right := fields(e.Args[0]), fields(e.Args[1])
	for i := range min(len(left), len(right)) {
		bound = p.bindEqual(left[i], right[i], sc) || p.bindEqual(right[i], left[i], sc) || bound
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
		if pin := (Pin{Column: rs.table.Columns[column].Name + " IS NULL", Value: value.Bool(isNull).Text}); !slices.Contains(rs.pins, pin) {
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
	if e.Kind != parser.Column {
		return nil, -1
	}
	s, column := sc.resolve(e)
	if s == nil || s.rows == nil || column < 0 || s.rows.binding(column) != nil {
		return nil, -1
	}
	return s.rows, column
}

func (sc *scope) bind(rs *rowset, column int, v vector) {
	sc.claim(v.dim)
	rs.set(column, v)
	rs.settle()
}

func (p *replayer) bindEqual(left, right *parser.Expr, sc *scope) bool {
	rs, column := sc.unbound(left)
	if rs == nil {
		return false
	}
	v := p.value(right, sc)
	if slices.ContainsFunc(sc.sources, func(s *source) bool { return s.rows != nil && !s.rows.keyed && s.rows.dim == v.dim }) {
		return false // it varies with a scan that nothing has narrowed
	}
	sc.bind(rs, column, v)
	return true
}

// bindList handles IN and = ANY.
func (p *replayer) bindList(left, list *parser.Expr, sc *scope) (bound bool) {
	var items *relation
	for i, field := range fields(left) {
		rs, column := sc.unbound(field)
		if rs == nil {
			continue
		}
		if items == nil {
			items = p.items(list, sc)
			sc.empty = sc.empty || items.empty
		}
		sc.bind(rs, column, items.column(i))
		bound = true
	}
	return bound
}

func (p *replayer) items(list *parser.Expr, sc *scope) *relation {
	if list.Kind == parser.Gather {
		return p.subquery(list.Query, sc)
	}
	if list.Kind == parser.Array && len(list.Args) > 0 {
		rows := make([][]*parser.Expr, len(list.Args))
		for i, item := range list.Args {
			rows[i] = fields(item)
		}
		return p.valuesList(rows, sc)
	}
	v := spread(p.value(list, sc))
	return &relation{columns: []vector{v}, dim: v.dim}
}

// spread turns an array into rows.
func spread(array vector) vector {
	elements, ok := array.single().Elements()
	if !ok || array.dim != nil {
		return vector{dim: unlisted(byCaller)}
	}
	v := listed(elements)
	v.hash = array.hash
	return v
}

// bindChoices handles "id = a OR id = b".
func (p *replayer) bindChoices(choices []*parser.Expr, sc *scope) bool {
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
		rs, column, values[i] = other, otherColumn, p.value(choice.Args[1], sc).single()
	}
	sc.bind(rs, column, listed(values))
	return true
}
