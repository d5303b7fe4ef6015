// Package infer works out which locks a statement asks for, in order, from its
// text, its values and the catalog. These are lockdep's rules about PostgreSQL.
//
// It runs the statement abstractly. An expression's value is a [vector], conditions
// narrow a table to a [rowset], and a [write] goes on to the triggers and foreign
// keys. Each lock goes to a [request.Receiver], which gives nothing back.
package infer

import (
	"slices"

	"github.com/lockdep/lockdep/internal/catalog"
	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/internal/value"
	"github.com/lockdep/lockdep/locks/internal/request"
	"github.com/lockdep/lockdep/locks/internal/schema"
	"github.com/lockdep/lockdep/locks/model"
)

// A Statement is one of the user's, as the server ran it.
type Statement struct {
	*parser.Statement
	Names schema.Scope
	Sent  Sent
	// Count is that of the command tag, or [request.UnknownCount].
	Count  int
	Result []ResultColumn
	// Copied has the start of a COPY's data.
	Copied []byte
	// SQLState is the error's code, if it failed.
	SQLState string
	// Ignored is set when its locks only guard.
	Ignored bool
}

// Sent gives the values that came with a statement.
type Sent interface {
	// Argument returns the value of $1, $2 and so on.
	Argument(number int) value.Value
	// IsLiteral reports whether the caller wrote a constant, rather than a driver that
	// put an argument into the text.
	IsLiteral(constant *parser.Expr) bool
}

// A Transaction has what the rules remember from one of its statements to the next.
type Transaction struct {
	to      request.Receiver
	keys    KeySorter
	replays *Replays
	// watchesDDL is set when DDL takes locks, and migration when this transaction has some.
	watchesDDL, migration bool

	deferred  []event
	deferrals map[string]bool // by constraint, or "" for all
	// created has the tables that it made, which nobody else can see.
	created map[string]bool
	// dropped has those that it dropped, which a lookup may still have shown.
	dropped map[string]bool
	// read has those that the program has read.
	read    map[string]bool
	cursors map[string]*cursor
	// readsValues is set once a function or a trigger has been given values to go by.
	readsValues bool
	// ranUncheckedDDL is set when a live path's DDL has locked a table, and that only guards.
	ranUncheckedDDL bool

	progress
}

// progress is the state of the statement that is being analysed.
type progress struct {
	current *Statement
	names   schema.Scope
	context
	// after has what fires once the innermost running statement has written its rows.
	after []event
	// running has the functions, cascades and views that are under way.
	running []catalog.OID
	steps   int
	// lastID is the latest vector id, and lastJoin the latest join.
	lastID   int
	lastJoin request.Join
}

// NewTransaction returns a transaction that tells a receiver of its locks.
func NewTransaction(to request.Receiver, keys KeySorter, replays *Replays, watchesDDL, migration bool) *Transaction {
	return &Transaction{to: to, keys: keys, replays: replays, watchesDDL: watchesDDL, migration: migration}
}

func (tx *Transaction) begin(s *Statement) {
	tx.progress = progress{current: s, names: s.Names}
	if s.Ignored {
		tx.flags = request.Ignored
	}
}

// Run makes the requests of a statement that is not transaction control.
func (tx *Transaction) Run(s *Statement) {
	tx.begin(s)
	top := &frame{statement: s}
	if s.Args != nil { // of EXECUTE
		top = &frame{statement: s, params: tx.newScope(top).values(s.Args)}
	}
	tx.run(s.Statement, top, resultSet{count: s.Count, columns: s.Result})
}

// Commit makes the requests that were deferred, as part of the transaction's last statement.
func (tx *Transaction) Commit(last *Statement) {
	tx.begin(last)
	tx.materializeCursors()
	tx.fireDeferred(nil)
}

// TakeUncheckedDDL reports whether, since the last call, DDL has taken locks that make no edges.
func (tx *Transaction) TakeUncheckedDDL() (ran bool) {
	ran, tx.ranUncheckedDDL = tx.ranUncheckedDDL, false
	return ran
}

// ReadsValues reports whether code in the database may have taken other locks for other values.
func (tx *Transaction) ReadsValues() bool { return tx.readsValues }

// A Savepoint has what ROLLBACK TO restores: the modes of constraints, and the checks
// that were pending, even if they have fired since.
type Savepoint struct {
	deferred  []event
	deferrals map[string]bool
}

// Savepoint returns a mark to roll back to.
func (tx *Transaction) Savepoint() Savepoint {
	return Savepoint{slices.Clip(tx.deferred), tx.deferrals}
}

// RollbackTo goes back to a savepoint.
func (tx *Transaction) RollbackTo(s Savepoint) { tx.deferred, tx.deferrals = s.deferred, s.deferrals }

// run takes the table locks of the user's statement or of one in a function, and then evaluates it.
func (tx *Transaction) run(s *parser.Statement, f *frame, a resultSet) (result *relation) {
	result = &relation{}
	// Where migrations are not checked, only the DDL of triggers is. Any other in a live path still guards.
	if s.IsMigration() && s.Command == parser.Define && !tx.watchesDDL && f.triggerDepth == 0 {
		if tx.migration {
			migration{tx, f.path}.noteCreated(s)
			return result
		}
		defer func(flags request.Flags) { tx.flags = flags }(tx.flags)
		tx.flags |= request.Ignored
		tx.ranUncheckedDDL = tx.ranUncheckedDDL || slices.ContainsFunc(s.Changes, func(c parser.Change) bool { return !creates(c) && !tx.created[c.Table.Name] })
	}
	var flags request.Flags
	if s.NoWait {
		flags = request.NoWait
	}
	tx.lockTables(f.withoutTransitions(s.Tables), f.path, flags)
	switch s.Command {
	case parser.Define:
		m := migration{tx, f.path}
		if m.isSkipped(s) {
			return result
		}
		m.define(s)
	case parser.Fetch:
		tx.fetch(s.Cursor, a)
	case parser.Close:
		tx.closeCursor(s.Cursor)
	case parser.Do:
		tx.runBody(s.Body, "DO block", &frame{path: f.path})
	case parser.SetConstraints:
		tx.setConstraints(s)
	}
	// The value of a plain read matters only in a function, where it fills variables.
	switch matters := s.Query != nil && s.Command != parser.Prepare && (s.Locks || f.statement == nil || tx.readingLocks(s) || s.UsesSequence && tx.watchesDDL); {
	case s.Command == parser.Run && s.Cursor != "":
		tx.openCursor(s, f, matters)
	case matters:
		tx.thenAfterTriggers(func() { result = tx.newScope(f).query(s.Query, a) })
	}
	if s.Query != nil && s.Query.Verb == parser.Select && f.statement != nil {
		tables := make([]string, len(s.Tables))
		for i, use := range s.Tables {
			tables[i] = use.Name.Name
		}
		tx.to.Read(tables)
		for _, name := range tables {
			put(&tx.read, name, true)
		}
	}
	return result
}

// lock makes a request in the present context.
func (tx *Transaction) lock(class request.Class, mode model.Mode, flags request.Flags) request.Lock {
	return request.Lock{Class: class, Mode: mode, Flags: flags | tx.flags, Through: tx.through, Recheck: tx.recheck}
}

func (tx *Transaction) note(kind model.NoteKind, message, remedy string) {
	if !tx.flags.Has(request.Ignored) {
		tx.to.Note(kind, message, remedy)
	}
}

func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}
