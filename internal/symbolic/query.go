package symbolic

import (
	"go/ast"
	"go/token"
	"slices"
	"strings"
)

// A query is a statement whose rows the program reads.
type query struct {
	at token.Pos
	// text has all its SQL, or the fragments that an ORM was given.
	text    string
	columns []string
	orderBy []sortTerm
	// pinned has the values that columns are compared with, and args has all that it is given.
	pinned map[string]value
	args   []value
	// model is the Go type from which an ORM takes the table.
	model    string
	isSingle bool
	rows     []*row
}

type row struct {
	of     *query
	values map[string]value
}

func (w *row) value(column string) value {
	if v, isPinned := w.of.pinned[column]; isPinned {
		return v
	}
	if w.values[column] == nil {
		put(&w.values, column, value(w.symbol(column)))
	}
	return w.values[column]
}

func (w *row) symbol(column string) *symbol {
	what := "the rows of a query"
	if len(w.of.orderBy) > 0 {
		what += " with ORDER BY " + w.of.orderBy[0].text
	}
	return &symbol{origin: queried, at: w.of.at, what: what, row: w, column: column}
}

func (w *row) nth(i int) value {
	if i < len(w.of.columns) && !slices.Contains(w.of.columns[:i+1], "*") {
		return w.value(w.of.columns[i])
	}
	if w.of.orderBy == nil {
		return w.value(string(rune('0' + i)))
	}
	return lost(w.of.at, "a query whose columns are not known")
}

// nextRow makes a row, which an ORDER BY puts after the one before it.
func (r *run) nextRow(q *query) *row {
	next := &row{of: q}
	if len(q.rows) > 0 && q.orderBy != nil {
		last := q.rows[len(q.rows)-1]
		var isBefore value = no
		for _, term := range slices.Backward(q.orderBy) {
			x, y := next.value(term.column), last.value(term.column)
			if term.descending {
				x, y = y, x
			}
			isBefore = either(equal(x, y), isBefore, less(x, y))
		}
		r.forbid((*guard)(nil).and(isBefore, true))
	}
	q.rows = append(q.rows, next)
	return next
}

// queryOf reads the calls that have built a statement.
func (r *run) queryOf(chain []call) *query {
	q := &query{at: chain[len(chain)-1].at}
	for _, c := range chain {
		args := r.spreadOut(c.args)
		i := slices.IndexFunc(args, func(arg argument) bool { return textOf(arg.value) != "" })
		if i < 0 {
			if id := len(args) - 1; id == 1 && hasPrefix(c.name, "First", "Take", "Find") && !r.isList(args[id].value) {
				put(&q.pinned, "id", args[id].value)
				q.args = append(q.args, args[id].value)
			} else if c.name == "Model" && len(args) == 1 {
				q.model = r.shapeOf(typeOf(args[0].value)).name
			}
			continue
		}
		text, rest := textOf(args[i].value), args[i+1:]
		sql := r.sqlOf(text)
		switch {
		case hasPrefix(c.name, "Order"):
			q.orderBy = append(q.orderBy, sql.sortTerms(0, nil)...)
		case c.name == "Pluck", len(rest) == 0 && !sql.isStatement() && hasPrefix(c.name, "Select", "Column"):
			q.columns = append(q.columns, sql.selected(0)...)
		case sql.isStatement():
			q.at = c.at
			q.columns, q.orderBy = sql.result()
		}
		q.text += " " + text
		for n, arg := range rest {
			if _, isDestination := arg.value.(pointer); isDestination {
				continue
			}
			q.args = append(q.args, arg.value)
			if column := sql.onlyComparedWith(n + 1); column != "" && !r.isList(arg.value) {
				put(&q.pinned, column, arg.value)
			}
		}
	}
	return q
}

func (r *run) isList(v value) bool {
	switch v := r.simplified(r.deref(v)).(type) {
	case *list:
		return true
	case *choice:
		return r.isList(v.then)
	case *symbol:
		return r.shapeOf(v.typ).isList() || v.rows != nil
	}
	return false
}

// spreadOut puts the items of a slice in its place. It leaves one that the run did not see made.
func (r *run) spreadOut(args []argument) []argument {
	if len(args) == 0 || !isSpread(args[len(args)-1].value) {
		return args
	}
	rest := args[len(args)-1].value.(spread).value
	if _, isSymbol := r.simplified(rest).(*symbol); isSymbol {
		return args
	}
	args = slices.Clone(args[:len(args)-1])
	for _, item := range r.asList(rest).items {
		args = append(args, argument{r.read(item), item.at})
	}
	return args
}

// queryBehind returns the query of a result, which is the same for each row that is read from it.
func (r *run) queryBehind(result value) *query {
	h := r.historyFor(result)
	if h == nil || len(h.calls) == 0 {
		return nil
	}
	last := &h.calls[len(h.calls)-1]
	if last.query == nil {
		last.query = r.queryOf(h.calls)
		last.query.isSingle = strings.Contains(last.name, "Row") && last.name != "Rows"
	}
	return last.query
}

// readRows runs the calls by which the drivers, sqlx, GORM and bun put rows into variables.
func (r *run) readRows(c outCall, chain []call) (result value, isRead bool) {
	args := valuesIn(r.spreadOut(c.args))
	first := slices.IndexFunc(args, func(v value) bool { _, isPointer := v.(pointer); return isPointer })
	isCursor := len(chain) > 1 && contains(chain[len(chain)-2].name, "Query", "Row")
	switch {
	case !c.isMethod && hasPrefix(c.name, "Collect", "AppendRows") && len(args) >= 2 && c.expr != nil:
		return r.collect(c, args[len(args)-2], args[len(args)-1]), true
	case !c.isMethod && c.name == "ForEachRow" && len(args) == 3:
		for i := 0; i < 2 && r.queryBehind(args[0]) != nil; i++ {
			r.scan(r.queryBehind(args[0]), r.valuesOf(r.asList(args[1])))
			r.apply(args[2], c.at)
		}
		return nil, true
	case c.isMethod && c.name == "Scan" && isCursor:
		r.scan(r.queryBehind(c.receiver), args)
		return nil, true
	case c.isMethod && c.name == "StructScan" && isCursor && first >= 0:
		r.fill(args[first], func(t goType) value { return r.wholeRow(r.nextRow(r.queryBehind(c.receiver)), t) })
		return nil, true
	case c.name == "Scan" && first < 0: // bun has its destination from Model.
		if i := slices.IndexFunc(chain, func(c call) bool { return c.name == "Model" && len(c.args) == 1 }); i >= 0 {
			r.load(r.queryOf(chain), chain[i].args[0].value)
		}
	case first >= 0 && hasPrefix(c.name, "Get", "Select", "Scan", "Find", "First", "Take", "Last", "Pluck"):
		r.load(r.queryOf(chain), args[first])
	}
	return nil, false
}

func (r *run) scan(q *query, destinations []value) {
	next := r.nextRow(q)
	for i, destination := range destinations {
		r.fill(destination, func(t goType) value { return r.typed(next.nth(i), t) })
	}
}

func (r *run) load(q *query, destination value) {
	r.fill(destination, func(t goType) value {
		if shape := r.shapeOf(t); shape.isList() {
			if q.model == "" {
				q.model = r.shapeOf(shape.element()).name
			}
			return &symbol{origin: queried, at: q.at, typ: t, rows: q}
		}
		q.isSingle = true
		return r.wholeRow(r.nextRow(q), t)
	})
}

func (r *run) wholeRow(w *row, t goType) value {
	if shape := r.shapeOf(t); !shape.isStruct() && !shape.isOpen() {
		return r.typed(w.nth(0), t)
	}
	return r.typed(w.symbol(""), t)
}

func (r *run) rowsOf(s *symbol) *list {
	t := r.shapeOf(s.typ).element()
	return &list{typ: s.typ, items: []*cell{{value: r.wholeRow(r.nextRow(s.rows), t)}, {value: r.wholeRow(r.nextRow(s.rows), t)}}}
}

// collect is pgx.CollectRows and its kin.
func (r *run) collect(c outCall, rows, convert value) value {
	q := r.queryBehind(rows)
	if q == nil {
		return lost(c.at, "rows whose query is not known")
	}
	var t goType
	if instance, isGeneric := c.expr.Args[len(c.expr.Args)-1].(*ast.IndexExpr); isGeneric {
		t = goType{instance.Index, c.from.file}
	}
	one := func() value {
		f, isExternal := convert.(external)
		switch {
		case !isExternal:
			return r.apply(convert, c.at, rows)
		case !strings.HasSuffix(f.name, "ByPos"):
			return r.wholeRow(r.nextRow(q), t)
		}
		next, s := r.nextRow(q), &record{typ: t}
		for i, f := range r.fieldsOf(r.shapeOf(t)) {
			r.ownField(s, f).value = r.typed(next.nth(i), f.typ)
		}
		return s
	}
	if q.isSingle = strings.Contains(c.name, "One"); q.isSingle {
		return one()
	}
	return r.listOf(goType{}, one(), one())
}
