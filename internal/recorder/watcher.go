package recorder

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"sync"

	"github.com/lockdep/lockdep/internal/wire"
	"github.com/lockdep/lockdep/locks"
	"github.com/lockdep/lockdep/tracer"
)

// A watcher is a recorder as one tracer or dialer sees it.
type watcher struct {
	recorder     *Recorder
	ignoredSites []*regexp.Regexp
	verdicts     sync.Map // by *call: whether its site is ignored
}

func (w *watcher) Connected(database string) tracer.Observer {
	session := w.recorder.ledger.Session(database)
	c := &connection{ledger: &w.recorder.ledger, session: session, holder: w.recorder.hangs.Connection(session, database)}
	if w.recorder.prover != nil {
		c.trial = w.recorder.prover.Connection(session)
	}
	return c
}

func (w *watcher) Acquiring(pool uintptr) { w.recorder.hangs.Acquiring(pool) }

func (w *watcher) Called(ctx context.Context, stack []uintptr) tracer.Call {
	c := w.recorder.stacks.intern(stack)
	ignored, sandbox, ignoredSite := ctx.Value(Ignore) != nil, ctx.Value(Sandbox) != nil, w.ignores(c)
	during := w.recorder.testDuring(c.Site)
	if !ignored && !sandbox && !ignoredSite && during == "" {
		return c
	}
	marked := *c
	marked.Ignored, marked.Sandbox, marked.IgnoredSite, marked.During = ignored, sandbox, ignoredSite, during
	return &marked
}

// testDuring guesses the test of a site that shows none, as on a worker's goroutine.
func (r *Recorder) testDuring(site *locks.Site) string {
	if site.Test != "" {
		r.lastTest.Store(site)
	} else if last := r.lastTest.Load(); last != nil {
		return last.Test
	}
	return ""
}

func (w *watcher) ignores(c *call) bool {
	if len(w.ignoredSites) == 0 {
		return false
	}
	verdict, known := w.verdicts.Load(c)
	if !known {
		verdict = c.matchesAny(w.ignoredSites)
		w.verdicts.Store(c, verdict)
	}
	return verdict == true
}

func (w *watcher) Encrypted() {
	w.recorder.Misuse(errors.New(`a connection through lockdep.NewDialer uses TLS, so nothing on it was checked
  Add sslmode=disable to the tests' connection string`))
}

func (w *watcher) Spares() int {
	if w.recorder.prover == nil {
		return 0
	}
	return w.recorder.prover.Connections()
}

func (w *watcher) Hidden(c tracer.Call) {
	w.recorder.ledger.Note(locks.Note{
		Kind: locks.Untraced, Site: callerOf(c).Site,
		Message: "a connection is not watched, because a wrapper keeps pgx's connect hook from lockdep's tracer",
		Remedy:  "Combine tracers with lockdep.Attach or multitracer.New, or have the wrapper forward pgx.ConnectTracer.",
	})
}

func (w *watcher) Failed(err error, c tracer.Call) {
	note := locks.Note{
		Kind: locks.Untraced, Site: callerOf(c).Site,
		Message: fmt.Sprintf("lockdep could not follow all that was sent on a connection: %v", err),
	}
	if errors.Is(err, wire.ErrPanic) {
		note.Kind, note.Remedy = locks.Fault, "Please report it."
	}
	w.recorder.ledger.Note(note)
}
