// Package recorder wires the tracer to the lock rules, and keeps what all the
// tracers of a process have seen.
package recorder

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/lockdep/lockdep/internal/dialer"
	"github.com/lockdep/lockdep/internal/hangs"
	"github.com/lockdep/lockdep/internal/prover"
	"github.com/lockdep/lockdep/locks"
	"github.com/lockdep/lockdep/tracer"
)

// A Recorder gathers the edges and notes of any number of tracers.
type Recorder struct {
	ledger locks.Ledger
	stacks stacks
	hangs  hangs.Tracker
	ready  sync.Once
	// prover is nil, except under the command prove.
	prover *prover.Prover
	// lastTest is the site of the latest call that showed its test.
	lastTest atomic.Pointer[locks.Site]

	mu    sync.Mutex
	taken Taken // drained from the ledger, but not yet handed out
}

// Process is the recorder that lockdep.NewTracer feeds.
var Process = sync.OnceValue(func() *Recorder {
	r := &Recorder{}
	setting := os.Getenv("LOCKDEP_DDL")
	on, err := strconv.ParseBool(setting)
	if on {
		r.WatchDDL()
	} else if err != nil && setting != "" {
		r.Misuse(fmt.Errorf("LOCKDEP_DDL is %q: set it to 1 or 0", setting))
	}
	if r.prover, err = prover.FromEnvironment(); err != nil {
		r.Misuse(err)
	} else if r.prover != nil {
		r.hangs.Witness = r.prover
	}
	return r
})

// IsProving reports whether the command prove has started this process.
func IsProving() bool { return Process().prover != nil }

// Taken is what has been recorded since the last call of Take.
type Taken struct {
	Edges   []locks.Edge
	Notes   []locks.Note
	Watched locks.Watched
	// Misuse has the errors of bad options. They fail a run.
	Misuse []error
}

// Take drains the process's recorder, once the tests have ended.
func Take() Taken {
	r := Process()
	// Saving and checking the edges can use the caches' room, where the heap would otherwise grow.
	r.ledger.ClearCaches()
	runtime.GC()
	return r.stacks.withSendersNote(r.Take())
}

// WatchDDL makes transactions with DDL count as paths from now on, as LOCKDEP_DDL=1 does.
func WatchDDL() { Process().WatchDDL() }

// WatchDDL makes transactions with DDL count as paths from now on.
func (r *Recorder) WatchDDL() { r.ledger.WatchDDL() }

// Take drains the recorder.
func (r *Recorder) Take() (all Taken) {
	r.Drain(func(t *Taken) { all, *t = *t, Taken{} })
	return all
}

// Drain shows take all that has not been handed out, and keeps what it leaves.
func (r *Recorder) Drain(take func(*Taken)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	waits, unread := r.hangs.Take()
	r.ledger.Add(waits)
	for _, note := range unread {
		r.ledger.Note(note)
	}
	edges, notes, watched := r.ledger.Take()
	t := &r.taken
	if t.Edges != nil {
		edges = append(t.Edges, edges...)
	}
	t.Edges, t.Notes = edges, append(t.Notes, notes...)
	t.Watched.Statements += watched.Statements
	t.Watched.Transactions += watched.Transactions
	t.Watched.Locking += watched.Locking
	t.Watched.Named += watched.Named
	t.Watched.Classes = append(t.Watched.Classes, watched.Classes...)
	slices.SortFunc(t.Watched.Classes, locks.Class.Compare)
	t.Watched.Classes = slices.Compact(t.Watched.Classes)
	take(t)
}

// Misuse records a bad option, once however many tracers have it.
func (r *Recorder) Misuse(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.ContainsFunc(r.taken.Misuse, func(other error) bool { return other.Error() == err.Error() }) {
		r.taken.Misuse = append(r.taken.Misuse, err)
	}
}

// Tracer returns a tracer that feeds the recorder, and leaves out the paths that
// begin at the matching sites.
func (r *Recorder) Tracer(ignoredSites ...*regexp.Regexp) *tracer.Tracer {
	return tracer.New(r.Watcher(ignoredSites...))
}

// Watcher is [Recorder.Tracer] for a dialer.
func (r *Recorder) Watcher(ignoredSites ...*regexp.Regexp) dialer.Watcher {
	r.ready.Do(func() { r.hangs.Here, r.hangs.Stderr = r.stacks.here, os.Stderr })
	return &watcher{recorder: r, ignoredSites: ignoredSites}
}

// A Marker is a key that a context carries to the recorder.
type Marker uint8

// The markers.
const (
	Ignore Marker = iota
	Sandbox
)

// Mark returns a context that carries the marker.
func (m Marker) Mark(ctx context.Context) context.Context { return context.WithValue(ctx, m, true) }
