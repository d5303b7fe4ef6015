package locks

import (
	"slices"
	"strconv"

	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/internal/value"
)

func (p *replayer) query(q *parser.Query, outer *scope, a answer) (result *relation) {
	sc := p.scratch.scopes.New()
	sc.outer, sc.frame, sc.sources = outer, outer.frame, p.scratch.fromLists.Room(len(q.From)+1)
	for i := range q.With {
		sc.ctes = append(sc.ctes, &cte{CTE: &q.With[i], home: sc})
	}
	switch q.Verb {
	case parser.Select:
		result = p.selection(q, sc, a)
	case parser.Values:
		result = p.valuesList(q.Rows, sc)
	case parser.Combine:
		result = p.combination(q, sc)
	case parser.Insert:
		result = p.insertion(q, sc, a)
	case parser.Update, parser.Delete:
		result = p.modification(q, sc, a)
	case parser.Merge:
		result = p.merge(q, sc, a)
	}
	if q.Verb == parser.Values || q.Verb == parser.Combine {
		sc.sources = append(sc.sources, p.scratch.sources.Copy(source{names: result.names, relation: result}))
		p.arrange(q, sc, sc.claim(result.dim), result, unanswered)
	}
	// The server finishes the writes that nothing read, the last one first.
	for _, c := range slices.Backward(sc.ctes) {
		if c.Query.Verb >= parser.Insert {
			p.runCTE(c, unanswered)
		}
	}
	for _, dim := range sc.claimed {
		if dim.owner == sc {
			dim.owner = nil
		}
	}
	return result
}

func (p *replayer) readCTE(name string, sc *scope, a answer) *relation {
	for ; sc != nil; sc = sc.outer {
		for _, c := range sc.ctes {
			if c.Name == name && !c.running {
				a.locking = nil // a locking clause does not reach into a CTE
				return p.runCTE(c, a).reread()
			}
		}
	}
	return &relation{dim: unlisted(byPlan)} // a recursive CTE's reading of itself
}

func (p *replayer) runCTE(c *cte, a answer) *relation {
	if c.result == nil {
		c.running = true
		result := *p.query(c.Query, &scope{outer: c.home.outer, frame: c.home.frame, ctes: c.home.ctes}, a)
		result.names = slices.Concat(c.Columns, result.names[min(len(c.Columns), len(result.names)):])
		c.result, c.running = &result, false
	}
	return c.result
}

func (p *replayer) valuesList(rows [][]*parser.Expr, sc *scope) *relation {
	result := p.scratch.relations.New()
	result.names, result.columns = valuesNames(len(rows[0])), p.scratch.vectors.Room(len(rows[0]))
	if len(rows) > 1 {
		result.dim = &dimension{size: len(rows), most: len(rows), sequence: byCaller}
	}
	for i, e := range rows[0] {
		if len(rows) == 1 {
			v := p.value(e, sc)
			if result.columns = append(result.columns, v); v.dim != nil {
				result.dim = v.dim // the turns of a loop around the statement
			}
			continue
		}
		values := make([]value.Value, len(rows))
		for j, row := range rows {
			if i < len(row) {
				values[j] = p.value(row[i], sc).single()
			}
		}
		v := listedIn(result.dim, values)
		if values[0].State == value.Known && !slices.ContainsFunc(values, func(other value.Value) bool { return other != values[0] }) {
			v = scalar(values[0])
		}
		result.columns = append(result.columns, p.identified(v))
	}
	return result
}

var usualValuesNames = numberedColumns(32)

// valuesNames returns the names that the server gives the columns of a VALUES list.
func valuesNames(n int) []string {
	if n > len(usualValuesNames) {
		return numberedColumns(n)
	}
	return usualValuesNames[:n:n]
}

func numberedColumns(n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = "column" + strconv.Itoa(i+1)
	}
	return names
}

func (p *replayer) combination(q *parser.Query, sc *scope) *relation {
	result := &relation{dim: unlisted(byPlan)}
	for _, arm := range q.Arms {
		if r := p.query(arm, sc, unanswered); result.names == nil {
			result.names = r.names
		}
	}
	for _, name := range result.names {
		result.columns = append(result.columns, p.identified(vector{dim: result.dim, origin: &origin{column: name}}))
	}
	return result
}

// functionRows evaluates the calls of a FROM item, side by side.
func (p *replayer) functionRows(from *parser.Source, sc *scope) *relation {
	side := &scope{outer: sc, frame: sc.frame}
	result := &relation{columns: p.values(from.Calls, side), dim: side.spread}
	for i, v := range result.columns {
		result.names, result.columns[i] = append(result.names, from.Alias), p.identified(v)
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

func (p *replayer) selection(q *parser.Query, sc *scope, a answer) *relation {
	for _, from := range q.From {
		inner := unanswered
		if passesThrough(q) {
			inner = a.renamed(q.Outputs)
		}
		inner.locking = lockingOf(q, from.Alias, a.locking)
		sc.sources = append(sc.sources, p.source(from, sc, 0, inner))
	}
	if p.narrow(q, sc); sc.empty && !q.Aggregated || q.Limit != nil && q.Limit.Kind == parser.Number && q.Limit.Text == "0" {
		return &relation{empty: true}
	}

	// Calls that lock must wait until the rows are counted and sorted.
	result := p.outputs(q, sc, func(e *parser.Expr) bool { return !takesLocks(e) })
	result.dim = sc.rows(q)
	if q.Aggregated {
		a = unanswered
	}
	p.arrange(q, sc, result.dim, result, a)
	if a.count != 0 || len(q.From) == 0 {
		p.lockingOutputs(q, sc, result, a)
	}
	p.lockSelected(q, sc, a)
	if q.Aggregated {
		return &relation{names: result.names}
	}
	return result
}

// passesThrough reports whether a query's rows are just those of its one source.
func passesThrough(q *parser.Query) bool {
	return len(q.From) == 1 && q.Where == nil && q.Order == nil && q.Limit == nil && !q.Grouped && !q.Aggregated
}

func lockingOf(q *parser.Query, alias string, outer *parser.Locking) *parser.Locking {
	strongest := outer
	for i, l := range q.Locking {
		if (l.Of == nil || slices.Contains(l.Of, alias)) && (strongest == nil || l.Strength > strongest.Strength) {
			strongest = &q.Locking[i]
		}
	}
	return strongest
}

func (p *replayer) lockSelected(q *parser.Query, sc *scope, a answer) {
	sources := sc.sources
	if len(q.Locking) > 0 && len(q.Locking[0].Of) > 1 { // the server keeps to the order of OF
		place := func(s *source) int { return slices.Index(q.Locking[0].Of, s.alias) }
		sources = slices.SortedStableFunc(slices.Values(sources), func(a, b *source) int { return place(a) - place(b) })
	}
	for _, s := range sources {
		locking := lockingOf(q, s.alias, a.locking)
		if locking == nil || s.rows == nil {
			continue
		}
		a.apply(q, sc, s, nil)
		var extra traits
		if locking.NoWait {
			extra = noWait
		}
		p.lockRows(s.rows, ForKeyShare+Mode(locking.Strength-parser.ForKeyShare), extra)
	}
}

// outputs evaluates those of a query's outputs that pass the test, and leaves the others unknown.
func (p *replayer) outputs(q *parser.Query, sc *scope, now func(*parser.Expr) bool) *relation {
	result := p.scratch.relations.New()
	// Nobody reads the columns of the user's own statement.
	unread := sc.frame.execution != nil && q == sc.frame.execution.statement.Query && q.Order == nil
	if unread && !slices.ContainsFunc(q.Outputs, func(out parser.Output) bool { return out.Expr.Active }) {
		return result
	}
	for _, out := range q.Outputs {
		if out.Expr.Kind != parser.Star {
			var v vector
			if now(out.Expr) {
				v = p.identified(p.value(out.Expr, sc))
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

func (p *replayer) lockingOutputs(q *parser.Query, sc *scope, result *relation, a answer) {
	hasStar := slices.ContainsFunc(q.Outputs, func(out parser.Output) bool { return out.Expr.Kind == parser.Star })
	for i, out := range q.Outputs {
		if !takesLocks(out.Expr) {
			continue
		}
		if !hasStar && out.Expr.Kind == parser.Call {
			sc.outcome = a.outcome(i)
		}
		v := p.value(out.Expr, sc)
		if sc.outcome = nil; !hasStar {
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
		if joined = joined || dim.several() && other.several() && other != dim; !dim.several() && other != nil {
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

// arrange applies ORDER BY, LIMIT and the count of the answer.
func (p *replayer) arrange(q *parser.Query, sc *scope, dim *dimension, result *relation, a answer) {
	var sorts []sortKey
	var keys []vector
	for _, by := range q.Order {
		v, text := p.sortValue(by.Expr, sc, result)
		if v.dim != nil { // a key that is the same in every row orders nothing
			sorts, keys = append(sorts, sortKey{v.id, text, by.Descending}), append(keys, v)
		}
	}
	limit := unknownCount
	if q.Limit != nil {
		if n, ok := p.value(q.Limit, sc).single().Int(); ok {
			limit = n
		}
	}
	arrange := func(d *dimension) bool {
		if sorts != nil {
			d.sortBy(sorts, keys)
		}
		if limit != unknownCount && limit < d.size {
			d.size, d.sorted = 0, nil // which of the listed rows are left is not known
		}
		if limit != unknownCount {
			d.limit(limit)
		}
		if a.count != unknownCount {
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

func (p *replayer) sortValue(e *parser.Expr, sc *scope, result *relation) (v vector, text string) {
	if position, err := strconv.Atoi(e.Text); e.Kind == parser.Number && err == nil && position >= 1 && position <= len(result.names) {
		return result.column(position - 1), result.names[position-1]
	}
	if i := slices.Index(result.names, e.Text); e.Kind == parser.Column && e.Qualifier == "" && i >= 0 {
		return result.column(i), e.Text
	}
	return p.value(e, sc), spelling(e)
}

// spelling writes an expression roughly, but the same way each time.
func spelling(e *parser.Expr) string {
	if len(e.Args) == 0 {
		return e.Text
	}
	text := e.Text + "("
	for _, arg := range e.Args {
		text += spelling(arg) + " "
	}
	return text[:len(text)-1] + ")"
}
