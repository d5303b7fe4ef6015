package infer

import (
	"slices"
	"strconv"

	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/internal/value"
	"github.com/lockdep/lockdep/locks/internal/request"
	"github.com/lockdep/lockdep/locks/internal/schema"
)

// query evaluates a query inside this one, and takes its row locks.
func (sc *scope) query(q *parser.Query, a resultSet) *relation {
	return sc.inner().evaluate(q, a)
}

func (sc *scope) evaluate(q *parser.Query, a resultSet) (result *relation) {
	for i := range q.With {
		sc.ctes = append(sc.ctes, &cte{CTE: &q.With[i], home: sc})
	}
	switch q.Verb {
	case parser.Select:
		result = sc.selection(q, a)
	case parser.Values:
		result = sc.valuesList(q.Rows)
	case parser.Combine:
		result = sc.combination(q)
	case parser.Insert:
		result = sc.insertion(q, a)
	case parser.Update, parser.Delete:
		result = sc.modification(q, a)
	case parser.Merge:
		result = sc.merge(q, a)
	}
	if q.Verb == parser.Values || q.Verb == parser.Combine {
		sc.sources = append(sc.sources, &source{names: result.names, relation: result})
		sc.arrange(q, sc.claim(result.dim), result, noResult)
	}
	// The server finishes the writes that nothing read, the last one first.
	for _, c := range slices.Backward(sc.ctes) {
		if c.Query.Verb >= parser.Insert {
			c.run(noResult)
		}
	}
	for _, dim := range sc.claimed {
		if dim.owner == sc {
			dim.owner = nil
		}
	}
	return result
}

func (sc *scope) readCTE(name string, a resultSet) *relation {
	for ; sc != nil; sc = sc.outer {
		for _, c := range sc.ctes {
			if c.Name == name && !c.running {
				a.locking = nil // a locking clause does not reach into a CTE
				return c.run(a).reread()
			}
		}
	}
	return &relation{dim: unlisted(byPlan)} // a recursive CTE's reading of itself
}

func (c *cte) run(a resultSet) *relation {
	if c.result == nil {
		c.running = true
		around := &scope{tx: c.home.tx, outer: c.home.outer, frame: c.home.frame, ctes: c.home.ctes}
		result := *around.query(c.Query, a)
		result.names = slices.Concat(c.Columns, result.names[min(len(c.Columns), len(result.names)):])
		c.result, c.running = &result, false
	}
	return c.result
}

func (sc *scope) valuesList(rows [][]*parser.Expr) *relation {
	result := &relation{}
	result.names, result.columns = numberedColumns(len(rows[0])), make([]vector, 0, len(rows[0]))
	if len(rows) > 1 {
		result.dim = &dimension{size: len(rows), most: len(rows), sequence: byCaller}
	}
	for i, e := range rows[0] {
		if len(rows) == 1 {
			v := sc.value(e)
			result.columns = append(result.columns, v)
			if v.dim != nil {
				result.dim = v.dim // the iterations of a loop around the statement
			}
			continue
		}
		values := make([]value.Value, len(rows))
		for j, row := range rows {
			if i < len(row) {
				values[j] = sc.value(row[i]).single()
			}
		}
		v := listedIn(result.dim, values)
		if values[0].State == value.Known && !slices.ContainsFunc(values, func(other value.Value) bool { return other != values[0] }) {
			v = scalar(values[0])
		}
		result.columns = append(result.columns, sc.tx.identified(v))
	}
	return result
}

// numberedColumns returns the names that the server gives the columns of a VALUES list.
func numberedColumns(n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = "column" + strconv.Itoa(i+1)
	}
	return names
}

func (sc *scope) combination(q *parser.Query) *relation {
	result := &relation{dim: unlisted(byPlan)}
	for _, arm := range q.Arms {
		if r := sc.query(arm, noResult); result.names == nil {
			result.names = r.names
		}
	}
	for _, name := range result.names {
		result.columns = append(result.columns, sc.tx.identified(vector{dim: result.dim, origin: &schema.Origin{Column: name}}))
	}
	return result
}

// functionRows evaluates the calls of a FROM item, side by side.
func (sc *scope) functionRows(from *parser.Source) *relation {
	side := sc.inner()
	result := &relation{columns: side.values(from.Calls), dim: side.spread}
	for i, v := range result.columns {
		result.names, result.columns[i] = append(result.names, from.Alias), sc.tx.identified(v)
	}
	if from.Ordinality {
		numbers := make([]value.Value, result.dim.listed())
		for i := range numbers {
			numbers[i] = value.Int(i + 1)
		}
		result.names, result.columns = append(result.names, "ordinality"), append(result.columns, listedIn(result.dim, numbers))
	}
	if result.dim != nil {
		result.dim.owner = nil
	}
	return result
}

func (sc *scope) selection(q *parser.Query, a resultSet) *relation {
	for _, from := range q.From {
		inner := noResult
		if passesThrough(q) {
			inner = a.renamed(q.Outputs)
		}
		inner.locking = lockingOf(q, from.Alias, a.locking)
		sc.sources = append(sc.sources, sc.source(from, 0, inner))
	}
	sc.narrow(q)
	if sc.empty && !q.Aggregated || q.Limit != nil && q.Limit.Kind == parser.Number && q.Limit.Text == "0" {
		return &relation{empty: true}
	}

	var result *relation
	var unreached request.Flags
	if a.count == 0 && len(q.From) > 0 {
		unreached = request.NoGuard
	}
	// The server calls a locking function once for each row, in their final order.
	sc.tx.under(unreached, nil, func() { result = sc.outputs(q, func(e *parser.Expr) bool { return !takesLocks(e) }) })
	result.dim = sc.rows(q)
	if q.Aggregated {
		a = noResult
	}
	sc.arrange(q, result.dim, result, a)
	if a.count != 0 || len(q.From) == 0 {
		sc.lockingOutputs(q, result, a)
	}
	sc.lockSelected(q, a)
	if q.Aggregated {
		return &relation{names: result.names}
	}
	return result
}

// passesThrough reports whether a query's rows are just those of its one source.
func passesThrough(q *parser.Query) bool {
	return len(q.From) == 1 && q.Where == nil && q.Order == nil && q.Limit == nil && !q.Grouped && !q.Aggregated
}

// outputs evaluates those of a query's outputs that pass the test, and leaves the others unknown.
func (sc *scope) outputs(q *parser.Query, now func(*parser.Expr) bool) *relation {
	result := &relation{}
	// Nobody reads the columns of the user's own statement.
	unread := sc.frame.statement != nil && q == sc.frame.statement.Query && q.Order == nil
	if unread && !slices.ContainsFunc(q.Outputs, func(out parser.Output) bool { return out.Expr.Active }) {
		return result
	}
	for _, out := range q.Outputs {
		if out.Expr.Kind != parser.Star {
			var v vector
			if now(out.Expr) {
				v = sc.tx.identified(sc.value(out.Expr))
			}
			result.names, result.columns = append(result.names, out.Name), append(result.columns, v)
			continue
		}
		for _, s := range sc.sources {
			if out.Expr.Qualifier != "" && out.Expr.Qualifier != s.alias {
				continue
			}
			for _, name := range s.visible() {
				index, _ := s.find(name)
				result.names, result.columns = append(result.names, name), append(result.columns, s.column(index))
			}
		}
	}
	return result
}

func (sc *scope) lockingOutputs(q *parser.Query, result *relation, a resultSet) {
	hasStar := slices.ContainsFunc(q.Outputs, func(out parser.Output) bool { return out.Expr.Kind == parser.Star })
	for i, out := range q.Outputs {
		if !takesLocks(out.Expr) {
			continue
		}
		if !hasStar && out.Expr.Kind == parser.Call {
			sc.outcome = a.outcome(i)
		}
		v := sc.value(out.Expr)
		sc.outcome = nil
		if !hasStar {
			result.columns[i] = v
		}
	}
	if result.dim == nil {
		result.dim = sc.spread // of a function that returns a set
	}
}

// rows returns the dimension of a query's own rows, and marks those whose order the plan picks.
func (sc *scope) rows(q *parser.Query) (dim *dimension) {
	planned, joined := q.Grouped, false
	meet := func(other *dimension) {
		joined = joined || dim.several() && other.several() && other != dim
		if !dim.several() && other != nil {
			dim = other
		}
	}
	for _, s := range sc.sources {
		meet(s.dim())
		planned = planned || s.rows != nil && s.dim().several()
	}
	meet(sc.spread)
	if planned || joined {
		for own := range sc.dimensions {
			own.sequence, own.sorted = byPlan, nil
		}
	}
	if joined {
		return sc.claim(unlisted(byPlan))
	}
	return dim
}

// dimensions visits the dimensions that this query may reorder.
func (sc *scope) dimensions(visit func(*dimension) bool) {
	for _, s := range sc.sources {
		if dim := s.dim(); dim != nil && dim.owner == sc && !visit(dim) {
			return
		}
	}
	if sc.spread != nil {
		visit(sc.spread)
	}
}

// arrange applies ORDER BY, LIMIT and the count of the result set.
func (sc *scope) arrange(q *parser.Query, dim *dimension, result *relation, a resultSet) {
	var sorts []sortKey
	var keys []vector
	for _, by := range q.Order {
		v, text := sc.sortValue(by.Expr, result)
		if v.dim != nil { // a key that is the same in every row orders nothing
			sorts, keys = append(sorts, sortKey{v.id, text, by.Descending}), append(keys, v)
		}
	}
	limit := request.UnknownCount
	if q.Limit != nil {
		if n, ok := sc.value(q.Limit).single().Int(); ok {
			limit = n
		}
	}
	arrange := func(d *dimension) bool {
		if sorts != nil {
			d.sortBy(sorts, keys)
		}
		if limit != request.UnknownCount && limit < d.size {
			d.size, d.sorted = 0, nil // which of the listed rows are left is not known
		}
		if limit != request.UnknownCount {
			d.limit(limit)
		}
		if a.count != request.UnknownCount {
			d.limit(a.count)
			d.counted = len(sc.sources) == 1 || q.Target != nil // a join may repeat rows
		}
		return true
	}
	sc.dimensions(arrange)
	if dim != nil && dim.owner == sc {
		arrange(dim)
	}
}

func (sc *scope) sortValue(e *parser.Expr, result *relation) (v vector, text string) {
	if position, err := strconv.Atoi(e.Text); e.Kind == parser.Number && err == nil && position >= 1 && position <= len(result.names) {
		return result.column(position - 1), result.names[position-1]
	}
	if i := slices.Index(result.names, e.Text); e.Kind == parser.Column && e.Qualifier == "" && i >= 0 {
		return result.column(i), e.Text
	}
	return sc.value(e), parser.Spelling(e)
}
