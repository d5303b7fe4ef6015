package infer

import (
	"fmt"
	"slices"

	"github.com/lockdep/lockdep/internal/catalog"
	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/internal/value"
	"github.com/lockdep/lockdep/locks/internal/request"
	"github.com/lockdep/lockdep/locks/internal/schema"
	"github.com/lockdep/lockdep/locks/model"
)

// This file has what a statement does to the partitions and the inheritance children of its table.

// in returns the rows as those of an heir, whose columns may be in another order.
func (rs *rowset) in(heir *schema.Table) *rowset {
	if rs == nil {
		return nil
	}
	part := rs.tx.scan(heir)
	part.fresh, part.pins, part.flags, part.conditions = rs.fresh, rs.pins, rs.flags, rs.conditions
	for _, b := range rs.bound {
		part.set(heir.Column(rs.table.Columns[b.column].Name), b.vector)
	}
	part.narrowToKey()
	part.dim = rs.dim
	return part
}

func (w *write) in(heir *schema.Table) *write {
	part := *w
	part.before, part.after, part.sets, part.changes, part.moves = w.before.in(heir), w.after.in(heir), nil, nil, no
	positionOf := func(column int) int { return heir.Column(w.rows().table.Columns[column].Name) }
	for _, column := range w.sets {
		part.sets = append(part.sets, positionOf(column))
	}
	for _, b := range w.changes {
		if column := positionOf(b.column); column >= 0 {
			part.changes = append(part.changes, binding{column, b.vector})
		}
	}
	part.sets = slices.DeleteFunc(part.sets, func(column int) bool { return column < 0 })
	return &part
}

// inHeirs runs f for each partition that has triggers or keys of its own, and that the rows may be in.
func (w *write) inHeirs(f func(part *write)) {
	rs := w.rows()
	if w.after != nil {
		rs = w.after
	}
	for _, heir := range rs.table.Heirs {
		if !heir.IsPeculiar() || rs.table.Kind != catalog.Partitioned {
			continue
		}
		if there := rs.areIn(heir); there != no {
			part := w.in(w.tx.tableByOID(heir.OID))
			part.heir = heir
			w.tx.under(there.doubt(), w.tx.through.Then(model.Partition, part.rows().table.Name, 0), func() { f(part) })
		}
	}
}

// areIn says whether any of the rows belongs in a partition.
func (rs *rowset) areIn(heir *schema.Heir) (some certainty) {
	if len(rs.table.Heirs) == 1 {
		return yes
	}
	v := rs.column(rs.table.PartitionKey[0])
	for i := range max(1, len(v.many)) {
		some = max(some, belongs(v.at(i), heir, rs.table.Heirs))
	}
	return some
}

func belongs(v value.Value, heir *schema.Heir, siblings []*schema.Heir) (in certainty) {
	if v.State != value.Known {
		return perhaps
	}
	switch bound := heir.Values(); {
	case bound.IsDefault:
		in = yes
		for _, other := range siblings {
			if other != heir {
				in = min(in, yes-belongs(v, other, nil))
			}
		}
	case bound.From != nil:
		in = min(yes-isBelow(v, bound.From), isBelow(v, bound.To))
		if bound.HasMore && (equals(v, value.Of(bound.From.Text)) != no || equals(v, value.Of(bound.To.Text)) != no) {
			return perhaps
		}
	case len(bound.List) == 0:
		return perhaps
	default:
		for _, e := range bound.List {
			if e.Kind != parser.Null {
				in = max(in, equals(v, value.Of(e.Text)))
			}
		}
	}
	return in
}

func isBelow(v value.Value, end *parser.Expr) certainty {
	if end.Kind == parser.Column {
		return certaintyOf(value.Bool(end.Text == "maxvalue"))
	}
	return certaintyOf(operations["<"]([]value.Value{v, value.Of(end.Text)}))
}

// movesRows says whether an update takes its rows to another partition.
func (w *write) movesRows() certainty {
	t := w.before.table
	changes, doubt := w.changing(t.PartitionKey)
	if !changes || w.isArm || len(t.Heirs) < 2 {
		return no
	}
	i := slices.IndexFunc(t.Heirs, func(heir *schema.Heir) bool { return w.after.areIn(heir) == yes })
	if i < 0 || doubt != 0 {
		return perhaps
	}
	if _, isSole := t.Heirs[i].Values().SoleValue(); isSole {
		return yes
	}
	return yes - w.before.areIn(t.Heirs[i])
}

// childrenOf returns a table's inheritance children, and theirs.
func (tx *Transaction) childrenOf(t *schema.Table) (children []*schema.Table) {
	if t.Kind == catalog.Partitioned {
		return nil
	}
	for i, heir := range t.Heirs {
		if i == schema.MaxChildren {
			tx.note(model.Limit, fmt.Sprintf("%s is past the limit of %d inheritance children, and the locks on the rest were not followed", t.Name, i), "")
			break
		}
		child := tx.tableByOID(heir.OID)
		children = slices.Concat(children, []*schema.Table{child}, tx.childrenOf(child))
	}
	return children
}

func (tx *Transaction) lockChildren(t *schema.Table, mode model.Mode, extra request.Flags) {
	for _, child := range tx.childrenOf(t) {
		tx.under(0, tx.through.Then(model.Child, child.Name, 0), func() { tx.lockTable(child, mode, extra) })
	}
}

// inChildren runs own for a source's table, and f for each child. A row lies in one of them, so they are alternatives.
func (tx *Transaction) inChildren(s *source, own func(), f func(child *schema.Table)) {
	children := tx.childrenOf(s.rows.table)
	if s.only || children == nil {
		own()
		return
	}
	arms, doubt := []func(){own}, request.Flags(0)
	if len(children) > 1 {
		doubt = request.Uncertain
	}
	for _, child := range children {
		arms = append(arms, func() {
			tx.under(doubt|request.NoGuard, tx.through.Then(model.Child, child.Name, 0), func() { f(child) })
		})
	}
	tx.alternatives(arms...)
}

func (w *write) performInChildren(target *source) {
	planned := *w
	w.tx.inChildren(target, w.perform, func(child *schema.Table) {
		part := planned.in(child)
		part.inChild = true
		part.perform()
	})
}
