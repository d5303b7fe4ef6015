package infer

import (
	"maps"
	"slices"

	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/locks/internal/request"
	"github.com/lockdep/lockdep/locks/internal/schema"
)

// A cursor is a query that has its table locks, and takes the others as its rows are fetched.
type cursor struct {
	query *parser.Query
	// frame and names are as they were when it was opened.
	frame *frame
	names schema.Scope

	withHold, fetched, closed bool
}

// openCursor keeps a query for its fetches, if it may lock anything then.
func (tx *Transaction) openCursor(s *parser.Statement, f *frame, mayLock bool) {
	if !mayLock {
		delete(tx.cursors, s.Cursor)
		return
	}
	opening := *f
	opening.variables = maps.Clone(f.variables)
	c := &cursor{query: s.Query, frame: &opening, names: tx.names, withHold: s.WithHold}
	put(&tx.cursors, s.Cursor, c)
	f.opened = append(f.opened, c)
}

func (tx *Transaction) fetch(name string, a resultSet) {
	if c := tx.cursors[name]; c != nil && (a.count != 0 || !c.fetched) {
		tx.runCursor(c, a)
	}
}

func (tx *Transaction) runCursor(c *cursor, a resultSet) {
	names := tx.names
	tx.names, c.fetched = c.names, true
	tx.thenAfterTriggers(func() { tx.newScope(c.frame).query(c.query, a) })
	tx.names = names
}

// closeCursor closes them all if the name is empty.
func (tx *Transaction) closeCursor(name string) {
	for key, c := range tx.cursors {
		if name == "" || key == name {
			c.closed = true
			delete(tx.cursors, key)
		}
	}
}

// handOnCursors is for those that a function leaves open and unread. Whoever gets them
// fetches by a name that is not known, and so at a time that is not.
func (tx *Transaction) handOnCursors(f *frame) {
	for _, c := range f.opened {
		if !c.fetched && !c.closed {
			tx.under(request.Uncertain, nil, func() { tx.runCursor(c, noResult) })
		}
	}
}

// materializeCursors runs the cursors WITH HOLD to their ends, as COMMIT does.
func (tx *Transaction) materializeCursors() {
	for _, name := range slices.Sorted(maps.Keys(tx.cursors)) {
		if c := tx.cursors[name]; c != nil && c.withHold {
			tx.runCursor(c, noResult)
		}
	}
}
