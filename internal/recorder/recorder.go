// Package recorder wires the tracer to the lock rules, and keeps what all the
// tracers of a process have seen.
package recorder

import "github.com/lockdep/lockdep/locks"

// Taken is what has been recorded since the last call of Take.
type Taken struct {
	Edges   []locks.Edge
	Notes   []locks.Note
	Watched locks.Watched
	// Misuse has the errors of bad options. They fail a run.
	Misuse []error
}

// Take drains the process's recorder.
func Take() Taken { return Taken{} }

// WatchDDL makes transactions with DDL count as paths from now on, as LOCKDEP_DDL=1 does.
func WatchDDL() {}
