package infer

import (
	"slices"

	"github.com/lockdep/lockdep/internal/catalog"
	"github.com/lockdep/lockdep/internal/value"
	"github.com/lockdep/lockdep/locks/internal/request"
	"github.com/lockdep/lockdep/locks/internal/schema"
	"github.com/lockdep/lockdep/locks/model"
)

func foreignKeyOf(t *schema.Table, oid catalog.OID) *catalog.ForeignKey {
	for _, keys := range [...][]*catalog.ForeignKey{t.References, t.ReferencedBy} {
		if i := slices.IndexFunc(keys, func(key *catalog.ForeignKey) bool { return key.OID == oid }); i >= 0 {
			return keys[i]
		}
	}
	return nil
}

// matching returns the rows of t whose columns equal those of other rows.
func (tx *Transaction) matching(t *schema.Table, columns []string, other *rowset, otherColumns []string) *rowset {
	rs := tx.scan(t)
	for i, name := range columns {
		rs.set(t.Column(name), other.column(other.table.Column(otherColumns[i])).plain())
	}
	rs.narrowToKey()
	return rs
}

// checkParent locks the rows that a written row refers to.
func (w *write) checkParent(key *catalog.ForeignKey, deferred bool) {
	child, extra := w.after, w.checks
	columns := child.table.Positions(key.Columns)
	var recheck request.Recheck
	if changes, doubt := w.changing(columns); w.kind == catalog.OnUpdate && (!changes || doubt != 0) {
		recheck = request.Recheck{Of: w.update, MayChange: changes}
	}
	if slices.ContainsFunc(columns, func(column int) bool { return isAllNull(child.value(column)) }) {
		return
	}
	kind := model.ForeignKey
	if deferred {
		kind = model.DeferredKey
	}
	parent := w.tx.tableByOID(key.Parent)
	if parent.Private {
		return
	}
	w.tx.under(0, w.tx.through.Then(kind, key.Name, 0), func() {
		w.tx.recheck = recheck
		w.tx.lockTable(parent, model.RowShare, 0)
		rs := w.tx.matching(parent, key.ParentColumns, child, key.Columns)
		if !rs.keyed {
			rs.dim = child.dim
		}
		rs.take(model.ForKeyShare, extra)
	})
}

func isAllNull(v vector) bool {
	if v.many == nil {
		return v.one.State == value.Null
	}
	return !slices.ContainsFunc(v.many, func(v value.Value) bool { return v.State != value.Null })
}

// actOnChildren does what a foreign key does when its parent goes or changes its key.
func (w *write) actOnChildren(key *catalog.ForeignKey) {
	parent, action := w.before, key.OnDelete
	var doubt request.Flags
	if w.kind == catalog.OnUpdate {
		var changes bool
		changes, doubt = w.changing(parent.table.Positions(key.ParentColumns))
		if !changes {
			return
		}
		action = key.OnUpdate
	}
	child := w.tx.tableByOID(key.Child)
	if child.Private {
		return
	}
	rs := w.tx.matching(child, key.Columns, parent, key.ParentColumns)
	if child.Rows.ID == parent.table.Rows.ID && !w.cascaded {
		rs.flags |= request.Distinct
	}
	if !schema.WritesChild(action) {
		w.tx.under(doubt, w.tx.through.Then(model.ForeignKey, key.Name, 0), func() { w.tx.lockTable(child, model.RowShare, 0) })
		w.tx.under(doubt, nil, func() { rs.lookForChildren(key) })
		return
	}
	next := &write{tx: w.tx, kind: catalog.OnUpdate, before: rs, cascaded: true, depth: w.depth + 1}
	if action == catalog.Cascade && w.kind == catalog.OnDelete {
		next.kind = catalog.OnDelete
	}
	for i, column := range child.Positions(key.Columns) {
		var v vector
		switch {
		case action == catalog.SetNull, action == catalog.SetDefault && !child.Columns[column].HasDefault:
			v = scalar(null)
		case action == catalog.Cascade && w.after != nil:
			v = w.after.column(parent.table.Column(key.ParentColumns[i]))
		}
		if next.kind == catalog.OnUpdate && (w.after != nil || len(key.SetColumns) == 0 || slices.Contains(key.SetColumns, key.Columns[i])) {
			next.sets, next.changes = append(next.sets, column), append(next.changes, binding{column, v})
		}
	}
	w.tx.enter(key.OID, func() {
		w.tx.under(doubt, w.tx.through.Then(model.Cascade, key.Name, 0), func() {
			w.tx.lockTable(child, model.RowExclusive, 0)
			next.perform()
		})
	})
}

// lookForChildren is the check of NO ACTION and RESTRICT. It locks a child only if there is one, and
// the statement then fails. But first it waits for one that another transaction is deleting.
// A program that has looked at the children is taken to have found none.
func (rs *rowset) lookForChildren(key *catalog.ForeignKey) {
	const foreignKeyViolation = "23503"
	tx := rs.tx
	switch {
	case tx.current.SQLState == foreignKeyViolation:
		tx.under(0, tx.through.Then(model.ForeignKey, key.Name, 0), func() { tx.to.Lock(rs.lock(model.ForKeyShare, 0), request.Targets{Unnamed: 1}) })
	case !tx.read[rs.table.Name] && key.Child != key.Parent:
		tx.under(0, tx.through.Then(model.ChildCheck, key.Name, 0), func() {
			tx.to.Lock(rs.lock(model.ForKeyShare, request.Passing), request.Targets{Unnamed: 1})
		})
	}
}
