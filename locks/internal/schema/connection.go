package schema

import (
	"slices"

	"github.com/lockdep/lockdep/internal/catalog"
	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/internal/value"
)

const (
	// maxRounds bounds a chain of lookups, in which each result names more to read.
	maxRounds = 64
	// maxPending bounds the statements that wait for a lookup.
	maxPending = 10_000
)

// A Statement is a command with the values of its parameters.
type Statement struct {
	*parser.Statement
	Arguments interface{ Argument(number int) value.Value }
}

// A Connection keeps one connection's view of the catalog current. It is not safe for concurrent use.
type Connection struct {
	cache   *Cache
	history history
	// current is nil when it must be begun anew. running is the snapshot in which the
	// statements now under way were looked up.
	current, running *snapshot
	pending          []pending

	// These are about the open transaction.
	inBlock    bool // it outlasts the statements now under way
	hasQueried bool // it has its MVCC snapshot
	lookedUp   bool
	migrated   bool
	hasWritten bool // so the server has surely given it a number
}

// A pending statement ran without all that it needs. Its scope moves to a later
// snapshot, if its tables are still there.
type pending struct {
	statement *parser.Statement
	scope     *Scope
}

// Connection starts to follow a connection.
func (c *Cache) Connection() *Connection { return &Connection{cache: c, running: c.newSnapshot(nil)} }

func (c *Connection) snapshot() *snapshot {
	if c.current == nil {
		c.current = c.cache.newSnapshot(c.running)
	}
	return c.current
}

// LookUp loads what some statements need, just before they are sent. query is nil
// when the protocol allows no lookup now. sender is called only if it matters.
func (c *Connection) LookUp(next []Statement, sender func() Sender, query catalog.Query) {
	needed := len(c.pending) > 0 || slices.ContainsFunc(next, func(s Statement) bool { return namesAnything(s.Statement) })
	if query == nil || !needed || len(next) == 0 || !c.mayQueryBefore(next[0].Statement) {
		c.running = c.snapshot()
		return
	}
	if c.isStale(next[0].Statement, sender, query) {
		c.current = nil
		if isNew := c.running.server == 0; isNew && !c.migrated {
			c.current = c.cache.takeOver(query, c.history.now.settings)
		}
	}
	s := c.snapshot()
	c.running, c.lookedUp = s, true
	for round := 0; round < maxRounds && s.err == nil && !c.walkAll(next); round++ {
		s.err = s.load(query, c.history.now.settings)
		c.cache.health.loaded(s)
	}
	if s.err != nil {
		return
	}
	for _, p := range c.pending {
		if later := (Scope{s, p.scope.names}); !later.lacksTable(p.statement) {
			*p.scope = later
		}
	}
	c.pending = nil
}

func namesAnything(s *parser.Statement) bool {
	return len(s.Tables)+len(s.Functions)+len(s.Changes) > 0 || s.Body != nil
}

// mayQueryBefore reports whether a query may run ahead of next. One that came
// before LOCK or SET TRANSACTION would fix the transaction's MVCC snapshot too early.
func (c *Connection) mayQueryBefore(next *parser.Statement) bool {
	return !c.inBlock || c.hasQueried || takesSnapshot(next) ||
		len(c.pending) > 0 && (next.Command == parser.Commit || next.Command == parser.Rollback)
}

func takesSnapshot(statement *parser.Statement) bool {
	switch statement.Command {
	case parser.Run, parser.Define, parser.Do, parser.Prepare, parser.Execute:
		return true
	}
	return false
}

// isStale reports whether definitions may have changed since the snapshot began. New
// senders count once in a transaction, or a busy process would check before every statement.
func (c *Connection) isStale(next *parser.Statement, sender func() Sender, query catalog.Query) bool {
	if !c.lookedUp {
		c.cache.greet(sender())
	}
	s := c.current
	if s == nil || s.migrations != c.cache.migrations.Load() {
		return true
	}
	// A table that was absent is unlikely to be named again unless it is there by now.
	now := Scope{s, c.history.now}
	if slices.ContainsFunc(next.Tables, func(use parser.TableUse) bool { return now.IsAbsent(use.Name, "") }) {
		return true
	}
	newSenders := c.cache.newSenders.Load()
	if c.lookedUp || s.newSenders == newSenders {
		return false
	}
	s.newSenders = newSenders
	return !s.isUntouched(query)
}

// walkAll reports whether the snapshot has all that the pending and the next statements need.
func (c *Connection) walkAll(next []Statement) bool {
	s, all := c.current, true
	s.wishes = wishes{}
	for _, p := range c.pending {
		_, complete := Scope{s, p.scope.names}.walk(p.statement)
		all = all && complete
	}
	future := c.history
	for _, statement := range next {
		if future.unknowns != c.history.unknowns {
			break // The rest must wait until the server can be asked.
		}
		_, complete := Scope{s, future.now}.walk(statement.Statement)
		all = all && complete
		future.follow(statement)
		if statement.Command == parser.Commit || statement.Command == parser.Rollback {
			future.endTransaction(statement.Command == parser.Commit)
		}
	}
	return all
}

// lacksTable reports whether a table that a statement names is not there.
func (s Scope) lacksTable(statement *parser.Statement) bool {
	return slices.ContainsFunc(statement.Tables, func(use parser.TableUse) bool { return s.IsAbsent(use.Name, "") }) ||
		slices.ContainsFunc(statement.Changes, func(c parser.Change) bool { return c.Effect != parser.Create && s.IsAbsent(c.Table, "") })
}

// Identifies reports whether a column of a result set can help to name a row. A
// table that no lookup gave shows that a name has come to mean another.
func (c *Connection) Identifies(statement *parser.Statement, table catalog.OID, number int) bool {
	s := c.snapshot()
	d, known := s.tables[table]
	if !known && s == c.running && c.history.now.temporary == nil {
		if _, complete := (Scope{s, c.history.now}).walk(statement); complete {
			c.current = nil
		}
	}
	return d == nil || s.describe(d).Identifies(number)
}

// Scope returns what names mean to the statements that have just been looked up.
func (c *Connection) Scope() *Scope { return &Scope{c.running, c.history.now} }

// An Outcome is how a statement ended.
type Outcome struct {
	Failed bool
	// Rows is the count in its command tag, if that has one.
	Rows int
}

// writesPlainTable reports whether the rows that a statement counts are ones that it wrote in this database.
func (s Scope) writesPlainTable(statement *parser.Statement) bool {
	if statement.Query == nil || statement.Query.Target == nil {
		return false
	}
	d, _ := s.find(statement.Query.Target.Table, "")
	return d != nil && d.Kind == "r" && !d.HasRules
}

// Ran returns the scope in which to analyse a statement that has just ended. Until
// [Connection.Waiting] is false, a later lookup may still improve it. onlyTemporary
// is set for DDL on the session's own tables alone, which is no migration.
func (c *Connection) Ran(statement Statement, outcome Outcome) (scope *Scope, onlyTemporary bool) {
	scope = c.Scope()
	indirect, complete := scope.walk(statement.Statement)
	outdated := c.current != c.running && statement.Command != parser.Define
	if (!complete || outdated) && namesAnything(statement.Statement) {
		c.await(statement.Statement, scope)
	}
	if outcome.Failed {
		return scope, false
	}
	if !complete && len(statement.Tables) > 0 {
		c.cache.health.miss(c.running.err)
	}
	c.hasWritten = c.hasWritten || outcome.Rows > 0 && scope.writesPlainTable(statement.Statement)
	c.hasQueried = c.hasQueried || takesSnapshot(statement.Statement)
	onlyTemporary = c.history.now.definesOnlyTemporary(statement.Statement)
	c.history.follow(statement)
	if indirect&changesSettings != 0 {
		c.history.forgetSettings()
	}
	switch {
	case statement.ChangesDefinitions() && !onlyTemporary:
		c.current, c.migrated = nil, true
		if c.cache.WatchesDDL.Load() {
			// Reading its tables as it left them ties their new classes to the old.
			c.await(statement.Statement, &Scope{c.running, scope.names})
		}
	case indirect&changesDefinitions != 0, !complete && len(statement.Functions) > 0:
		c.current, c.migrated = nil, true
	case statement.Command == parser.RollbackTo && c.migrated, len(statement.Settings) > 0 && c.running.err != nil:
		c.current = nil
	}
	return scope, onlyTemporary
}

func (c *Connection) await(statement *parser.Statement, scope *Scope) {
	if len(c.pending) < maxPending && c.running.err == nil {
		c.pending = append(c.pending, pending{statement, scope})
	}
}

// Waiting reports whether some scopes may still be improved by a lookup.
func (c *Connection) Waiting() bool { return len(c.pending) > 0 }

// StopWaiting is called once the scopes have been used as they are.
func (c *Connection) StopWaiting() { c.pending = nil }

// Ready takes the server's transaction status, once it is idle.
func (c *Connection) Ready(inTransaction bool) { c.inBlock = inTransaction }

// EndTransaction lets other connections see this one's DDL, and undoes what was local.
func (c *Connection) EndTransaction(committed bool) {
	if c.migrated {
		c.cache.migrations.Add(1)
	}
	if c.migrated || c.running.err != nil {
		c.current = nil
	}
	if c.hasWritten {
		c.running.ownWrites++
	}
	c.history.endTransaction(committed)
	c.hasQueried, c.lookedUp, c.migrated, c.hasWritten = false, false, false, false
}
