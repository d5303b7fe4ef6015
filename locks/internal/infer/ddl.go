package infer

import (
	"slices"
	"strings"

	"github.com/lockdep/lockdep/internal/catalog"
	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/locks/internal/request"
	"github.com/lockdep/lockdep/locks/internal/schema"
	"github.com/lockdep/lockdep/locks/model"
)

// A migration takes the locks of one DDL statement.
type migration struct {
	tx   *Transaction
	path schema.FunctionPath
}

var snapshots = request.NewClass(model.Snapshots, "", "")

func creates(change parser.Change) bool {
	return change.Effect == parser.Create || change.Effect == parser.CreateTemporary
}

// noteCreated is all that is done for DDL that is not watched.
func (m migration) noteCreated(s *parser.Statement) {
	for _, change := range s.Changes {
		if creates(change) {
			m.create(change)
		}
	}
}

// create leaves a table that exists as it is, since CREATE TABLE IF NOT EXISTS does.
func (m migration) create(change parser.Change) {
	if change.Effect == parser.CreateTemporary || m.tx.names.Table(change.Table, m.path) == nil {
		put(&m.tx.created, change.Table.Name, true)
	}
}

// isSkipped reports whether IF EXISTS or IF NOT EXISTS ends the statement before it locks anything.
func (m migration) isSkipped(s *parser.Statement) bool {
	return slices.ContainsFunc(s.Changes, func(change parser.Change) bool {
		name := change.Table
		if change.IfExists {
			return !m.tx.created[name.Name] && m.tx.names.IsAbsent(name, m.path)
		}
		return change.IfNotExists && !m.tx.dropped[name.Name] && m.tx.names.IsTaken(name, m.path)
	})
}

// define takes the table locks of DDL, including those on tables that it does not name.
func (m migration) define(s *parser.Statement) {
	var truncated, dropped []*schema.Table
	for _, change := range s.Changes {
		if creates(change) {
			m.create(change)
			continue
		}
		if change.Effect == parser.AlterSequence {
			m.tx.lockSequence(change.Table.Name, model.Mode(change.Mode))
			continue
		}
		if change.UnlessColumn != "" && m.tx.table(s.Changes[0].Table, m.path).Column(change.UnlessColumn) >= 0 {
			continue
		}
		t := m.tx.table(change.Table, m.path)
		if t.Unread && m.tx.names.IsAbsent(change.Table, m.path) && change.Mode == parser.AccessExclusive && change.Effect <= parser.Drop {
			continue // IF EXISTS, and it does not
		}
		if t.Unread && m.tx.names.Err() != nil {
			m.tx.noteUnread(change.Table, "table")
		}
		if m.tx.lockTable(t, model.Mode(change.Mode), 0); change.Recurses {
			m.tx.lockChildren(t, model.Mode(change.Mode), 0)
		}
		switch change.Effect {
		case parser.Truncate:
			truncated = append(truncated, t)
		case parser.Drop:
			dropped = append(dropped, t)
			put(&m.tx.dropped, change.Table.Name, true)
		default:
			m.lockAffected(t, change)
		}
	}
	for _, t := range dropped {
		m.lockNeighbours(t, model.AccessExclusive, func(key *catalog.ForeignKey) bool { return t.Root == 0 })
		if s.Changes[0].Cascade {
			m.dropViews(t, "")
		}
	}
	if len(truncated) > 0 {
		m.truncate(truncated, s.Changes[0].Cascade)
	}
}

// lockSequence goes by the name alone. Only DDL conflicts with its locks.
func (tx *Transaction) lockSequence(name string, mode model.Mode) {
	if tx.watchesDDL {
		name = strings.Trim(name[strings.LastIndexByte(name, '.')+1:], `"`)
		tx.to.Lock(tx.lock(request.NewClass(model.Table, name, "sequence"), mode, 0), request.Targets{Unnamed: 1})
	}
}

// dropViews locks those of a table, or those that have the name of one of its columns in them.
func (m migration) dropViews(t *schema.Table, column string) {
	for _, oid := range t.Views {
		if oid == t.OID {
			continue
		}
		view := m.tx.tableByOID(oid)
		lexemes, _ := parser.Lexemes(view.Definition) // One that was not read is left out.
		if column != "" && !slices.ContainsFunc(lexemes, func(l parser.Lexeme) bool { return strings.Trim(l.Text, `"`) == column }) {
			continue
		}
		m.tx.under(0, m.tx.through.Then(model.Cascade, t.Name, 0), func() { m.tx.lockTable(view, model.AccessExclusive, 0) })
		m.tx.enter(oid, func() { m.dropViews(view, "") })
	}
}

func (m migration) lockAffected(t *schema.Table, change parser.Change) {
	switch change.Effect {
	case parser.DropConstraint:
		m.lockNeighbours(t, model.AccessExclusive, func(key *catalog.ForeignKey) bool {
			return key.Child == t.OID && key.Name == change.Part || key.Parent == t.OID && key.Index == change.Part
		})
		m.lockUnvalidated(t, change.Part, model.AccessExclusive)
	case parser.EnforceConstraint:
		m.lockUnvalidated(t, change.Part, model.ShareRowExclusive)
	case parser.ValidateConstraint:
		m.lockNeighbours(t, model.RowShare, func(key *catalog.ForeignKey) bool { return key.Child == t.OID && key.Name == change.Part })
	case parser.RewriteColumn:
		m.lockNeighbours(t, model.AccessExclusive, func(key *catalog.ForeignKey) bool {
			return key.Child == t.OID && slices.Contains(key.Columns, change.Part) ||
				key.Parent == t.OID && slices.Contains(key.ParentColumns, change.Part)
		})
		if change.Cascade {
			m.dropViews(t, change.Part)
		}
	case parser.AddPartition:
		// PostgreSQL 14 only reads the tables that refer to the parent.
		onlyReads := func(key *catalog.ForeignKey) bool {
			return key.Child != t.OID && m.tx.current.Names.Release().Major() == 14
		}
		m.lockNeighbours(t, model.ShareRowExclusive, func(key *catalog.ForeignKey) bool { return !onlyReads(key) })
		m.lockNeighbours(t, model.AccessShare, onlyReads)
	case parser.DetachPartition:
		m.lockNeighbours(t, model.ShareRowExclusive, func(key *catalog.ForeignKey) bool { return key.Child == t.OID })
		m.lockNeighbours(t, model.AccessExclusive, func(key *catalog.ForeignKey) bool { return key.Parent == t.OID })
	case parser.Refresh:
		if t.Query != nil {
			m.tx.lockTables(t.Query.Tables, "", 0)
		}
	case parser.AwaitSnapshots:
		m.tx.lockTable(t, model.Share, request.Passing) // It waits for the writers as that mode would.
		m.tx.to.AwaitSnapshots(m.tx.lock(snapshots, model.AwaitSnapshots, 0))
	}
}

// lockUnvalidated is for a foreign key that may not be enforced, and then has no trigger to show it.
func (m migration) lockUnvalidated(t *schema.Table, key string, mode model.Mode) {
	if parent, found := t.Unvalidated[key]; found {
		m.tx.under(0, m.tx.through.Then(model.ForeignKey, key, 0), func() { m.tx.lockTable(m.tx.tableByOID(parent), mode, 0) })
	}
}

// lockNeighbours locks the other tables of some of t's foreign keys.
func (m migration) lockNeighbours(t *schema.Table, mode model.Mode, affected func(*catalog.ForeignKey) bool) {
	for _, key := range slices.Concat(t.References, t.ReferencedBy) {
		if !affected(key) {
			continue
		}
		other := key.Parent
		if other == t.OID {
			other = key.Child
		}
		m.tx.under(0, m.tx.through.Then(model.ForeignKey, key.Name, 0), func() { m.tx.lockTable(m.tx.tableByOID(other), mode, 0) })
	}
}

// truncate follows a CASCADE as the server does: level by level, and by OID within each.
func (m migration) truncate(tables []*schema.Table, cascade bool) {
	for start := 0; cascade && start < len(tables); {
		var level []*catalog.ForeignKey
		for _, t := range tables[start:] {
			level = append(level, t.ReferencedBy...)
		}
		start = len(tables)
		slices.SortStableFunc(level, func(a, b *catalog.ForeignKey) int { return int(a.Child) - int(b.Child) })
		for _, key := range level {
			if child := m.tx.tableByOID(key.Child); !slices.Contains(tables, child) {
				tables = append(tables, child)
				m.tx.under(0, m.tx.through.Then(model.Cascade, key.Name, 0), func() { m.tx.lockTable(child, model.AccessExclusive, 0) })
			}
		}
	}
	for _, timing := range [...]catalog.TriggerType{catalog.Before, 0} {
		for _, t := range tables {
			(&write{tx: m.tx, kind: catalog.OnTruncate, before: m.tx.scan(t)}).fireStatementTriggers(timing)
		}
	}
}
