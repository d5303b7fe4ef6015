package parser

import "slices"

// replaceConstants returns a query in which each number and string is what
// replacement makes of it. It shares the parts in which nothing changes.
func replaceConstants(q *Query, replacement func(*Expr) *Expr) *Query {
	r := replacer{replacement: replacement}
	return r.query(q)
}

type replacer struct {
	replacement func(*Expr) *Expr
	replaced    int
}

func replaceEach[T any](r *replacer, list []T, visit func(T) T) []T {
	cloned := false
	for i, item := range list {
		before := r.replaced
		if item = visit(item); r.replaced == before {
			continue
		}
		if !cloned {
			list, cloned = slices.Clone(list), true
		}
		list[i] = item
	}
	return list
}

// ifChanged returns the original, or a new pointer to the copy if anything was replaced since before.
func ifChanged[T any](r *replacer, before int, original, copied *T) *T {
	if r.replaced == before {
		return original
	}
	changed := *copied
	return &changed
}

func (r *replacer) query(original *Query) *Query {
	if original == nil {
		return nil
	}
	q, before := *original, r.replaced
	q.With = replaceEach(r, q.With, func(c CTE) CTE { c.Query = r.query(c.Query); return c })
	q.From = replaceEach(r, q.From, r.source)
	q.Where, q.Other, q.Limit = r.exprs(q.Where), r.exprs(q.Other), r.expr(q.Limit)
	q.Outputs = replaceEach(r, q.Outputs, func(out Output) Output { out.Expr = r.expr(out.Expr); return out })
	q.Order = replaceEach(r, q.Order, func(by Sort) Sort { by.Expr = r.expr(by.Expr); return by })
	q.Rows = replaceEach(r, q.Rows, r.exprs)
	q.Arms, q.Actions = replaceEach(r, q.Arms, r.query), replaceEach(r, q.Actions, r.query)
	q.Input, q.Conflict, q.Set = r.query(q.Input), r.conflict(q.Conflict), r.assignments(q.Set)
	return ifChanged(r, before, original, &q)
}

func (r *replacer) source(original *Source) *Source {
	s, before := *original, r.replaced
	s.Query, s.Calls = r.query(s.Query), r.exprs(s.Calls)
	return ifChanged(r, before, original, &s)
}

func (r *replacer) conflict(original *Conflict) *Conflict {
	if original == nil {
		return nil
	}
	c, before := *original, r.replaced
	c.Set = r.assignments(c.Set)
	return ifChanged(r, before, original, &c)
}

func (r *replacer) assignments(set []Assignment) []Assignment {
	return replaceEach(r, set, func(a Assignment) Assignment { a.Expr = r.expr(a.Expr); return a })
}

func (r *replacer) exprs(list []*Expr) []*Expr { return replaceEach(r, list, r.expr) }

func (r *replacer) expr(original *Expr) *Expr {
	if original == nil {
		return nil
	}
	if original.Kind == Number || original.Kind == String {
		e := r.replacement(original)
		if e != original {
			r.replaced++
		}
		return e
	}
	e, before := *original, r.replaced
	e.Args, e.Query = r.exprs(e.Args), r.query(e.Query)
	return ifChanged(r, before, original, &e)
}
