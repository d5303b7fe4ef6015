// Package lockdep catches PostgreSQL deadlocks in a test suite. Its tracer
// records which locks each transaction held when it asked for another, and
// package lockdeptest fails the run when code paths could deadlock, although no
// test overlapped them.
//
//	cfg.ConnConfig.Tracer = lockdep.NewTracer()            // where the tests make their pool
//	func TestMain(m *testing.M) { lockdeptest.Verify(m) }
//
// Drivers other than pgx v5 take [NewDialer]. All the tracers and dialers of a process feed one recorder. Everything here is safe for
// concurrent use.
package lockdep

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/multitracer"

	"github.com/lockdep/lockdep/internal/dialer"
	"github.com/lockdep/lockdep/internal/recorder"
	"github.com/lockdep/lockdep/locks"
	"github.com/lockdep/lockdep/tracer"
)

// An Option configures a tracer or a dialer.
type Option struct {
	ignoredSites *regexp.Regexp
	dial         *dialer.Func // a pointer, so that options stay comparable
}

func ignoredSitesOf(opts []Option) (patterns []*regexp.Regexp) {
	for _, opt := range opts {
		if opt.ignoredSites != nil {
			patterns = append(patterns, opt.ignoredSites)
		}
	}
	return patterns
}

// NewTracer returns a tracer for [pgx.ConnConfig.Tracer]. It must be set before
// the connection or pool is made, and one tracer can serve many. To keep a tracer
// that is already there, use [Attach].
func NewTracer(opts ...Option) *tracer.Tracer {
	if slices.ContainsFunc(opts, func(opt Option) bool { return opt.dial != nil }) {
		recorder.Process().Misuse(errors.New("lockdep.DialWith is an option of NewDialer; with a tracer, set the configuration's DialFunc"))
	}
	return recorder.Process().Tracer(ignoredSitesOf(opts)...)
}

// Attach adds a tracer to the configuration, beside any that it has already.
func Attach(cfg *pgx.ConnConfig, opts ...Option) {
	if cfg.Tracer == nil {
		cfg.Tracer = NewTracer(opts...)
	} else {
		cfg.Tracer = multitracer.New(cfg.Tracer, NewTracer(opts...))
	}
}

// IgnoreSites leaves out each transaction whose BEGIN, and each lone statement
// whose call, comes from a site that matches a regular expression. The site is
// one line, with the innermost of the user's frames first:
//
//	example.com/app.seed seed_test.go:12 < example.com/app.TestPay pay_test.go:30
//
// A pattern that does not compile ignores nothing, and fails lockdeptest.Verify.
func IgnoreSites(pattern string) Option {
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		recorder.Process().Misuse(fmt.Errorf("lockdep.IgnoreSites(%q): %w", pattern, err))
	}
	return Option{ignoredSites: compiled}
}

// Ignore returns a context whose statements take part in no finding. A
// transaction begun with it is left out whole.
func Ignore(ctx context.Context) context.Context { return recorder.Ignore.Mark(ctx) }

// Sandbox returns a context for the BEGIN of a transaction that a test runs in
// and then rolls back. Inside it each outermost savepoint counts as a
// transaction, and any other statement stands alone. A transaction that is rolled
// back from t.Cleanup needs no mark.
func Sandbox(ctx context.Context) context.Context { return recorder.Sandbox.Mark(ctx) }

// TakeEdges returns the edges recorded since it was last called, for cycles.Find.
// It is for runners other than lockdeptest.Verify, which would not see them again.
func TakeEdges() (edges []locks.Edge) {
	recorder.Process().Drain(func(t *recorder.Taken) { edges, t.Edges = t.Edges, nil })
	return edges
}

// TakeUnnamed returns the notes recorded since it was last called: rows that
// could not be named, and whatever else could not be read.
func TakeUnnamed() (notes []locks.Note) {
	recorder.Process().Drain(func(t *recorder.Taken) { notes, t.Notes = t.Notes, nil })
	return notes
}
