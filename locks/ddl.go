package locks

import (
	"slices"

	"github.com/lockdep/lockdep/fkeys"
	"github.com/lockdep/lockdep/internal/parser"
)

// define takes the table locks of DDL, including those on tables that it does not name.
func (p *replayer) define(s *parser.Statement, path searchPath) {
	var truncated, dropped []*table
	for _, change := range s.Changes {
		if change.Effect == parser.Create || change.Effect == parser.CreateTemporary {
			// CREATE TABLE IF NOT EXISTS may find it there, and must not hide it.
			if p.x.schema.find(change.Table, path) == nil {
				put(&p.created, change.Table.Name, true)
			}
			continue
		}
		t := p.table(change.Table, path)
		if t.unread && p.x.schema.Failure(fkeys.Name(change.Table)) != nil {
			p.noteUnread(change.Table, "table")
		} else if _, read := p.x.schema.Table(fkeys.Name(change.Table)); t.unread && read && change.Mode == parser.AccessExclusive && change.Effect <= parser.Drop {
			continue // IF EXISTS, and it does not
		}
		p.lockTable(t, Mode(change.Mode), 0)
		switch change.Effect {
		case parser.Truncate:
			truncated = append(truncated, t)
		case parser.Drop:
			dropped = append(dropped, t)
		default:
			p.lockAffected(t, change)
		}
	}
	for _, t := range dropped {
		p.lockNeighbours(t, AccessExclusive, func(key *fkeys.ForeignKey) bool { return t.Root == 0 })
		if s.Changes[0].Cascade {
			p.dropViews(t)
		}
	}
	if len(truncated) > 0 {
		p.truncate(truncated, s.Changes[0].Cascade)
	}
}

func (p *replayer) dropViews(t *table) {
	for _, oid := range t.Views {
		if oid == t.OID {
			continue
		}
		view := p.tableByOID(oid)
		p.under(0, p.through.then(Cascade, t.Name, 0), func() { p.lockTable(view, AccessExclusive, 0) })
		p.enter(oid, func() { p.dropViews(view) })
	}
}

func (p *replayer) lockAffected(t *table, change parser.Change) {
	switch change.Effect {
	case parser.DropConstraint:
		p.lockNeighbours(t, AccessExclusive, func(key *fkeys.ForeignKey) bool {
			return key.Child == t.OID && key.Name == change.Part || key.Parent == t.OID && key.Index == change.Part
		})
	case parser.ValidateConstraint:
		p.lockNeighbours(t, RowShare, func(key *fkeys.ForeignKey) bool { return key.Child == t.OID && key.Name == change.Part })
	case parser.RewriteColumn:
		p.lockNeighbours(t, AccessExclusive, func(key *fkeys.ForeignKey) bool {
			return key.Child == t.OID && slices.Contains(key.Columns, change.Part) ||
				key.Parent == t.OID && slices.Contains(key.ParentColumns, change.Part)
		})
	case parser.AddPartition:
		p.lockNeighbours(t, ShareRowExclusive, func(*fkeys.ForeignKey) bool { return true })
	case parser.DetachPartition:
		p.lockNeighbours(t, ShareRowExclusive, func(key *fkeys.ForeignKey) bool { return key.Child == t.OID })
		p.lockNeighbours(t, AccessExclusive, func(key *fkeys.ForeignKey) bool { return key.Parent == t.OID })
	case parser.Refresh:
		p.lockTables(p.x.schema.definition(t.Table).Tables, nil, 0)
	case parser.AwaitSnapshots:
		p.awaitSnapshots()
	}
}

// lockNeighbours locks the other tables of some of t's foreign keys.
func (p *replayer) lockNeighbours(t *table, mode Mode, affected func(*fkeys.ForeignKey) bool) {
	for _, key := range slices.Concat(t.References, t.ReferencedBy) {
		if !affected(key) {
			continue
		}
		other := key.Parent
		if other == t.OID {
			other = key.Child
		}
		p.under(0, p.through.then(ForeignKey, key.Name, 0), func() { p.lockTable(p.tableByOID(other), mode, 0) })
	}
}

// truncate follows a CASCADE as the server does: level by level, and by OID within each.
func (p *replayer) truncate(tables []*table, cascade bool) {
	for start := 0; cascade && start < len(tables); {
		var level []*fkeys.ForeignKey
		for _, t := range tables[start:] {
			level = append(level, t.ReferencedBy...)
		}
		start = len(tables)
		slices.SortStableFunc(level, func(a, b *fkeys.ForeignKey) int { return int(a.Child) - int(b.Child) })
		for _, key := range level {
			if child := p.tableByOID(key.Child); !slices.Contains(tables, child) {
				tables = append(tables, child)
				p.under(0, p.through.then(Cascade, key.Name, 0), func() { p.lockTable(child, AccessExclusive, 0) })
			}
		}
	}
	for _, timing := range [...]fkeys.TriggerType{fkeys.Before, 0} {
		for _, t := range tables {
			p.fireStatementTriggers(&write{kind: fkeys.OnTruncate, before: p.scan(t)}, timing)
		}
	}
}

var snapshots = classOf(Snapshots, "", "")

// awaitSnapshots is a concurrent index build. It waits for every older snapshot,
// including that of a copy of this path that is waiting for its session-level locks.
func (p *replayer) awaitSnapshots() {
	p.ask(p.request(snapshots, AwaitSnapshots, 0), row{}, standing{}, Order{})
	held := p.held
	defer func() { p.held = held }()
	for i, lock := range held.session {
		if lock.traits.has(noWait) {
			continue
		}
		var r row
		if lock.instances != nil {
			r = row{names: lock.instances[0], keys: 1}
		}
		waiting := *lock.request
		waiting.class, waiting.mode, waiting.id = snapshots, OpenSnapshot, lock.id.mix(snapshots.id).mix(p.callID)
		p.held = holdings{session: held.session[:i]}
		p.held.hold(&waiting, row{}, 1)
		p.ask(lock.request, r, standing{}, Order{})
	}
}
