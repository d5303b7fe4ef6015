package infer

import (
	"slices"

	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/internal/value"
	"github.com/lockdep/lockdep/locks/internal/request"
	"github.com/lockdep/lockdep/locks/internal/schema"
	"github.com/lockdep/lockdep/locks/model"
)

// This file tells apart rows that no key names, by the conditions that found them.

// conditions are those of a query on one table.
type conditions struct {
	sc *scope
	// unbound has those that have bound no column.
	unbound []*parser.Expr
	limited bool
}

func isNullTest(e *parser.Expr) bool {
	return e.Kind == parser.Operator && (e.Text == parser.IsNull || e.Text == parser.Not && isNullTest(e.Args[0]))
}

// namesSiblings reports whether the rows are bound only by their parents, or by a part of a key.
func (rs *rowset) namesSiblings() bool {
	return !rs.keyed && len(rs.bound) > 0 && !slices.ContainsFunc(rs.bound, func(b binding) bool { return !b.one.Literal && !rs.table.Ties(b.column) })
}

// narrowToPredicate names the one row that a statement found by equalities alone, as if they were on a key.
func (rs *rowset) narrowToPredicate(changed []binding) {
	c := rs.conditions
	if c == nil || c.limited || rs.keyed {
		return
	}
	named, table := rs.clone(), *rs.table
	definition := *table.Table
	table.Table, named.table = &definition, &table
	for _, e := range c.unbound {
		if isNullTest(e) {
			continue
		}
		if e.Kind != parser.Operator || e.Text != "=" || e.Args[1].Query != nil || c.sc.readsTable(e.Args[1]) || !isOfColumnsAlone(e.Args[0]) {
			return
		}
		table.AddColumn(parser.Spelling(e.Args[0]))
		named.set(len(table.Columns)-1, unhashed(c.sc.value(e.Args[1])))
	}
	var columns []string
	var positions []int
	for column := range table.Columns {
		switch b := named.binding(column); {
		case b == nil:
		case b.dim != nil, b.one.State != value.Known, slices.ContainsFunc(changed, func(change binding) bool { return change.column == column }):
			return
		default:
			columns, positions = append(columns, table.Columns[column].Name), append(positions, column)
		}
	}
	// Constants alone pick rows by their state, which changes.
	if slices.ContainsFunc(named.bound, func(b binding) bool { return !b.one.Literal && !table.Ties(b.column) && !table.IsState(b.column) }) {
		named.dim, named.predicateKey = nil, schema.KeyOf(columns, positions)
		*rs = *named
	}
}

func isOfColumnsAlone(e *parser.Expr) bool {
	return e.Kind != parser.Param && e.Query == nil && !slices.ContainsFunc(e.Args, func(arg *parser.Expr) bool { return !isOfColumnsAlone(arg) })
}

// predicate describes rows that have no names.
func (rs *rowset) predicate() (p request.Predicate) {
	c, isKnown := rs.conditions, len(rs.bound) > 0
	add := func(name string, v vector) {
		id := identityOf(v)
		p.Shape, p.Values, isKnown = p.Shape.Mix(request.DigestOf(name)), p.Values.Mix(id), isKnown && id != 0
	}
	for _, b := range rs.bound {
		column := rs.table.Columns[b.column]
		if add(column.Name, b.vector); b.dim == nil && b.one.State == value.Known {
			p.Equalities = append(p.Equalities, model.Pin{Column: column.Name, Value: value.Canonical(column.Type, b.one.Text)})
		}
	}
	if c == nil || c.limited || len(c.unbound) > 0 || len(p.Equalities) < len(rs.bound) {
		p.Equalities = nil
	}
	if c != nil {
		isKnown = isKnown || len(rs.bound) == 0
		for _, e := range c.unbound {
			for _, input := range inputsOf(e, nil) {
				if input.Query != nil {
					isKnown = false
				} else if !c.sc.readsTable(input) {
					add(formulaOf(e), c.sc.value(input))
				}
			}
		}
	}
	if p.Siblings = rs.namesSiblings() && (c == nil && isKnown || c != nil && !c.limited); !isKnown {
		p.Values = 0
	}
	return p
}

// identityOf is the same for equal values, and is 0 if nothing is known of one.
func identityOf(v vector) (id request.Digest) {
	if v.of != nil {
		if r, _ := v.of.name(v.of.namingKeys(), 0); r.Names != nil {
			return request.DigestOf(r.Names[0]).Mix(request.DigestOf(*v.origin))
		}
	}
	for i := range max(1, len(v.many)) {
		one := v.at(i)
		if one.State != value.Known && one.State != value.Null && one.Steady == 0 {
			return 0
		}
		id = id.Mix(request.DigestOf(one.Text))
	}
	return id
}
