package infer

import (
	"fmt"
	"slices"

	"github.com/lockdep/lockdep/internal/catalog"
	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/locks/internal/request"
	"github.com/lockdep/lockdep/locks/internal/schema"
	"github.com/lockdep/lockdep/locks/model"
)

// table finds a table by name. One that is not in the catalog is known by name alone.
func (tx *Transaction) table(name parser.Name, path schema.FunctionPath) *schema.Table {
	if tx.created[name.Name] || tx.names.IsPrivate(name) {
		return schema.PrivateTable
	}
	if t := tx.names.Table(name, path); t != nil {
		return t
	}
	if parser.MayBeSystem(name) {
		return schema.PrivateTable
	}
	return schema.UnreadTable(name.Name)
}

func (tx *Transaction) tableByOID(oid catalog.OID) *schema.Table {
	t := tx.names.TableByOID(oid)
	if t == nil {
		tx.note(model.Unreadable, "a table that depends on this one, or that it refers to, could not be looked up", "Its locks are not checked.")
		return schema.PrivateTable
	}
	if tx.created[t.Name] {
		return schema.PrivateTable
	}
	return t
}

func (tx *Transaction) lockTable(t *schema.Table, mode model.Mode, extra request.Flags) {
	if t.Private {
		return
	}
	through := tx.through
	if t.Root != 0 {
		tx.through = through.Then(model.Partition, t.Name, 0)
		if mode > model.RowExclusive && !tx.migration {
			extra |= request.Uncertain | request.NoGuard // it stands for its table, but others may keep to other partitions
		}
	}
	lock := tx.lock(t.Whole, mode, extra)
	lock.Pins = t.Partitions
	tx.to.Lock(lock, request.Targets{Unnamed: 1})
	tx.through = through
}

// lockTables takes the locks of parsing, and then those of the views' rewriting.
func (tx *Transaction) lockTables(uses []parser.TableUse, path schema.FunctionPath, extra request.Flags) {
	hasView := false
	for _, use := range uses {
		t := tx.table(use.Name, path)
		tx.lockTable(t, model.Mode(use.Mode), extra)
		if hasView = hasView || t.Kind == catalog.View; !use.Only {
			tx.lockChildren(t, model.Mode(use.Mode), extra)
		}
		if t.Kind == catalog.Foreign && use.Access != 0 {
			tx.note(model.Unreadable, fmt.Sprintf("%s is a foreign table", t.Name), "What it locks on its own server is not checked.")
		}
		if t.HasRules && use.Access != 0 {
			tx.note(model.Unreadable, fmt.Sprintf("the rules of %s are not read", t.Name), "The locks of what they run are not checked.")
		}
		if t.Unread && use.Mode > parser.AccessShare && use.Mode <= parser.RowExclusive {
			tx.noteUnread(use.Name, "table")
		}
	}
	for _, use := range uses {
		if !hasView {
			break
		}
		if t := tx.table(use.Name, path); t.Kind == catalog.View {
			tx.lockViewed(t, use, extra)
		}
	}
}

func (tx *Transaction) noteUnread(name parser.Name, kind string) {
	if tx.current.SQLState != "" {
		return // whatever ended the statement may have ended the lookup too
	}
	reason := "it was not in the catalog at any moment when a lookup was safe"
	if err := tx.names.Err(); err != nil {
		reason = err.Error()
	}
	tx.note(model.Unreadable, fmt.Sprintf("%s %s could not be looked up: %s", kind, name.Name, reason),
		"What its keys, triggers or body lock is not checked.")
}

// lockViewed passes a lock on a view to its tables.
func (tx *Transaction) lockViewed(view *schema.Table, use parser.TableUse, extra request.Flags) {
	definition := view.Query
	if definition.Query == nil {
		tx.note(model.Unreadable, fmt.Sprintf("view %s could not be read", view.Name), "The locks on its tables are not checked.")
		return
	}
	uses := slices.Clone(definition.Tables)
	for i := range uses {
		inFrom := slices.ContainsFunc(definition.Query.From, func(s *parser.Source) bool { return s.Table == uses[i].Name })
		if inFrom && (use.Access == 0 || !hasInsteadOf(view, use.Access)) {
			uses[i].Mode = max(uses[i].Mode, use.Mode)
		}
	}
	tx.enter(view.OID, func() {
		tx.under(0, tx.through.Then(model.View, view.Name, 0), func() { tx.lockTables(uses, "", extra) })
	})
}

// hasInsteadOf reports whether an INSTEAD OF trigger does a view's writing.
func hasInsteadOf(t *schema.Table, access parser.Access) bool {
	return slices.ContainsFunc(t.Triggers, func(trigger *catalog.Trigger) bool {
		return trigger.Type&catalog.InsteadOf != 0 && trigger.Type&schema.EventsOf(access) != 0
	})
}

// readingLocks reports whether a statement reads a view that itself locks, or a table whose policies may.
func (tx *Transaction) readingLocks(s *parser.Statement) bool {
	return slices.ContainsFunc(s.Tables, func(use parser.TableUse) bool {
		t := tx.names.Table(use.Name, "")
		return t != nil && (t.Kind == catalog.View && t.Query.Locks || tx.names.Policies(t.OID) != nil)
	})
}
