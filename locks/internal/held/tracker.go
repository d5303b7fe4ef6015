// Package held keeps the locks that a connection holds, and makes an edge of each
// request that may have to wait. It knows nothing of SQL.
package held

import (
	"slices"

	"github.com/lockdep/lockdep/locks/internal/request"
	"github.com/lockdep/lockdep/locks/model"
)

// A Path is one transaction, or a statement outside any.
type Path struct {
	Site *model.Site
	// Code is that of its first statement.
	Code request.Digest
	// Muted leaves it out, but for the session-level locks that it leaves behind.
	Muted bool
	// Alone is set when it has one statement.
	Alone bool
	// Example is called only if the path adds an edge, which few do.
	Example func() *model.Path
}

// A Statement is where requests come from.
type Statement struct {
	Site *model.Site
	// ID is the same for statements whose locks count as one, such as those of a loop.
	ID request.Digest
	// Code is like ID, but is the same whichever test runs the statement.
	Code request.Digest
	// At is its index in the path's example.
	At              int
	Ignored, Failed bool
	// FailedLate is set if it failed on a value, and so not while it waited.
	FailedLate bool
	Source     Source
}

// A Source gives a statement as it may be stored. That takes work, and is seldom needed.
type Source interface {
	Text() string
	Example() model.Statement
	// Bytes is roughly the size of the example.
	Bytes() int
}

// A Tracker follows one connection. It is a [request.Receiver].
type Tracker struct {
	collector *Collector
	held      set
	pathState
	counts model.Watched
}

// pathState is what lasts for one path.
type pathState struct {
	path      Path
	example   *model.Path
	statement *Statement
	naming    naming
	// overflowed is set once the path is past the limit on its locks.
	overflowed bool
	// branches has the length of the log at the start of each open branch.
	branches []int
	setAside map[request.Join][]addition
	shared   sharedLocks
	// found has the edges that the collector has admitted and not yet been given.
	found []*candidate
	// mayAdd is set if the same path on other rows could give an edge that is kept.
	mayAdd  bool
	counted counted
}

// Tracker starts to follow a connection.
func (c *Collector) Tracker() *Tracker { return &Tracker{collector: c} }

// SessionStatements returns those that took the session-level locks now held.
func (t *Tracker) SessionStatements() (statements []*Statement) {
	for _, held := range t.held.session {
		if !slices.Contains(statements, held.statement) {
			statements = append(statements, held.statement)
		}
	}
	return statements
}

// BeginPath starts a path, which holds only the session-level locks.
func (t *Tracker) BeginPath(path Path) {
	t.path = path
	if !path.Muted {
		t.counts.Transactions++
	}
}

// EndPath lets go of all but the session-level locks.
func (t *Tracker) EndPath() {
	t.handOver()
	t.countClasses()
	t.held, t.pathState = set{session: t.held.session}, pathState{}
}

// BeginStatement says where the requests that follow come from.
func (t *Tracker) BeginStatement(s *Statement) {
	t.statement, t.naming, t.branches, t.setAside = s, naming{}, nil, nil
}

// A Savepoint marks what was held at one time.
type Savepoint int

// Savepoint returns a mark to roll back to.
func (t *Tracker) Savepoint() Savepoint { return Savepoint(len(t.held.log)) }

// RollbackTo lets go of what the transaction took since a savepoint.
func (t *Tracker) RollbackTo(s Savepoint) {
	t.countClasses()
	t.held.undo(int(s))
}

// Commit implements [request.Receiver].
func (t *Tracker) Commit() { t.RollbackTo(0) }

// BeginBranch implements [request.Receiver].
func (t *Tracker) BeginBranch() { t.branches = append(t.branches, len(t.held.log)) }

// EndBranch implements [request.Receiver].
func (t *Tracker) EndBranch(join request.Join) {
	last := len(t.branches) - 1
	undone := t.held.undo(t.branches[last])
	t.branches = t.branches[:last]
	if join != request.Never && len(undone) > 0 {
		put(&t.setAside, join, append(t.setAside[join], undone...))
	}
}

// Join implements [request.Receiver].
func (t *Tracker) Join(join request.Join) {
	t.held.redo(t.setAside[join])
	delete(t.setAside, join)
}

// Note implements [request.Receiver].
func (t *Tracker) Note(kind model.NoteKind, message, remedy string) {
	t.note(model.Note{Kind: kind, Message: message, Remedy: remedy})
}

func (t *Tracker) note(note model.Note) {
	t.mayAdd = t.mayAdd || note.Kind != model.Unnamed
	if !t.path.Muted && !t.statement.Ignored {
		t.collector.noteAt(t.statement, note)
	}
}

func (t *Tracker) countClasses() {
	if t.path.Muted {
		return
	}
	for e := range t.held.locks {
		t.counts.Classes = append(t.counts.Classes, e.Class.Class)
	}
}

// Count gives the collector what has been found and watched, with so many more statements.
func (t *Tracker) Count(statements int) {
	t.handOver()
	t.counts.Statements += statements
	t.collector.count(t.counts)
	t.counts = model.Watched{}
}
