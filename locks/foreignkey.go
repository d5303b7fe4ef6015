package locks

import (
	"slices"

	"github.com/lockdep/lockdep/fkeys"
	"github.com/lockdep/lockdep/internal/value"
)

func (t *table) foreignKey(oid fkeys.OID) *fkeys.ForeignKey {
	for _, keys := range [...][]*fkeys.ForeignKey{t.References, t.ReferencedBy} {
		if i := slices.IndexFunc(keys, func(key *fkeys.ForeignKey) bool { return key.OID == oid }); i >= 0 {
			return keys[i]
		}
	}
	return nil
}

// matching returns the rows of t whose columns equal those of other rows.
func (p *replayer) matching(t *table, columns []string, other *rowset, otherColumns []string) *rowset {
	rs := p.scan(t)
	for i, name := range columns {
		rs.set(t.Column(name), other.column(other.table.Column(otherColumns[i])).plain())
	}
	rs.settle()
	return rs
}

// checkParent locks the rows that a written row refers to.
func (p *replayer) checkParent(key *fkeys.ForeignKey, w *write, deferred bool) {
	child, extra := w.after, w.checks
	columns := child.table.indexes(key.Columns)
	if w.kind == fkeys.OnUpdate && !w.rewrites {
		changes, doubt := w.changing(columns)
		switch {
		case changes:
			extra |= doubt
		case w.mayRewrite:
			extra |= uncertain
		default:
			return
		}
	}
	if slices.ContainsFunc(columns, func(column int) bool { return isAllNull(child.value(column)) }) {
		return
	}
	kind := ForeignKey
	if deferred {
		kind = DeferredKey
	}
	parent := p.tableByOID(key.Parent)
	if parent.private {
		return
	}
	p.under(extra&uncertain, p.through.then(kind, key.Name, 0), func() {
		p.lockTable(parent, RowShare, 0)
		rs := p.matching(parent, key.ParentColumns, child, key.Columns)
		if !rs.keyed {
			rs.dim = child.dim
		}
		p.takeRows(rs, p.rowRequest(rs, ForKeyShare, extra), rs.namingKeys())
	})
}

func isAllNull(v vector) bool {
	if v.many == nil {
		return v.one.State == value.Null
	}
	return !slices.ContainsFunc(v.many, func(v value.Value) bool { return v.State != value.Null })
}

// actOnChildren does what a foreign key does when its parent goes or changes its key.
func (p *replayer) actOnChildren(key *fkeys.ForeignKey, w *write) {
	parent, action := w.before, key.OnDelete
	var doubt traits
	if w.kind == fkeys.OnUpdate {
		var changes bool
		if changes, doubt = w.changing(parent.table.indexes(key.ParentColumns)); !changes {
			return
		}
		action = key.OnUpdate
	}
	child := p.tableByOID(key.Child)
	if child.private {
		return
	}
	rs := p.matching(child, key.Columns, parent, key.ParentColumns)
	if child.rows.id == parent.table.rows.id && !w.cascaded {
		rs.traits |= distinct
	}
	if !acts(action) {
		p.under(doubt, p.through.then(ForeignKey, key.Name, 0), func() { p.lookForChildren(rs) })
		return
	}
	next := &write{kind: fkeys.OnUpdate, before: rs, cascaded: true, depth: w.depth + 1}
	if action == fkeys.Cascade && w.kind == fkeys.OnDelete {
		next.kind = fkeys.OnDelete
	}
	for i, column := range child.indexes(key.Columns) {
		var v vector
		switch {
		case action == fkeys.SetNull, action == fkeys.SetDefault && !child.Columns[column].HasDefault:
			v = scalar(null)
		case action == fkeys.Cascade && w.after != nil:
			v = w.after.column(parent.table.Column(key.ParentColumns[i]))
		}
		if next.kind == fkeys.OnUpdate && (w.after != nil || len(key.SetColumns) == 0 || slices.Contains(key.SetColumns, key.Columns[i])) {
			next.sets, next.changes = append(next.sets, column), append(next.changes, binding{column, v})
		}
	}
	p.enter(key.OID, func() {
		p.under(doubt, p.through.then(Cascade, key.Name, 0), func() {
			p.lockTable(child, RowExclusive, 0)
			p.perform(next)
		})
	})
}

// lookForChildren is the check of NO ACTION and RESTRICT. It locks a child only
// if there is one, and the statement then fails.
func (p *replayer) lookForChildren(children *rowset) {
	const foreignKeyViolation = "23503"
	p.lockTable(children.table, RowShare, 0)
	if p.x.SQLState == foreignKeyViolation {
		p.acquireUnnamed(p.rowRequest(children, ForKeyShare, 0), 1, Order{})
	}
}
