package tracer

import (
	"context"
	"fmt"
	"runtime"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// A Tracer is a pgx tracer that tells a [Watcher] what its connections do. It is
// safe for concurrent use, and never panics. Where one connection has several,
// the first alone reports.
//
// Its methods are pgx's hooks. A tracer that wraps it must forward them all, as
// pgx's multitracer does.
type Tracer struct {
	watcher Watcher
}

var (
	_ pgx.QueryTracer       = (*Tracer)(nil)
	_ pgx.BatchTracer       = (*Tracer)(nil)
	_ pgx.CopyFromTracer    = (*Tracer)(nil)
	_ pgx.ConnectTracer     = (*Tracer)(nil)
	_ pgxpool.ReleaseTracer = (*Tracer)(nil)
)

// New returns a tracer that reports to the watcher.
func New(watcher Watcher) *Tracer {
	return &Tracer{watcher}
}

// TraceQueryStart implements [pgx.QueryTracer].
func (t *Tracer) TraceQueryStart(ctx context.Context, conn *pgx.Conn, data pgx.TraceQueryStartData) context.Context {
	t.start(ctx, conn, hook{query: data})
	// A derived context would make pgx watch even context.Background.
	return ctx
}

// TraceQueryEnd implements [pgx.QueryTracer].
func (t *Tracer) TraceQueryEnd(_ context.Context, conn *pgx.Conn, _ pgx.TraceQueryEndData) {
	t.end(conn)
}

// TraceBatchStart implements [pgx.BatchTracer].
func (t *Tracer) TraceBatchStart(ctx context.Context, conn *pgx.Conn, data pgx.TraceBatchStartData) context.Context {
	t.start(ctx, conn, hook{batch: data.Batch})
	return ctx
}

// TraceBatchQuery implements [pgx.BatchTracer].
func (*Tracer) TraceBatchQuery(context.Context, *pgx.Conn, pgx.TraceBatchQueryData) {}

// TraceBatchEnd implements [pgx.BatchTracer].
func (t *Tracer) TraceBatchEnd(_ context.Context, conn *pgx.Conn, _ pgx.TraceBatchEndData) {
	t.end(conn)
}

// TraceCopyFromStart implements [pgx.CopyFromTracer].
func (t *Tracer) TraceCopyFromStart(ctx context.Context, conn *pgx.Conn, _ pgx.TraceCopyFromStartData) context.Context {
	t.start(ctx, conn, hook{})
	return ctx
}

// TraceCopyFromEnd implements [pgx.CopyFromTracer].
func (t *Tracer) TraceCopyFromEnd(_ context.Context, conn *pgx.Conn, _ pgx.TraceCopyFromEndData) {
	t.end(conn)
}

// TraceRelease implements [pgxpool.ReleaseTracer].
func (t *Tracer) TraceRelease(_ *pgxpool.Pool, data pgxpool.TraceReleaseData) {
	if tap := tapOf(data.Conn); tap != nil && tap.tracer == t {
		tap.watch(func() { tap.observer.Released() })
	}
}

func (t *Tracer) start(ctx context.Context, conn *pgx.Conn, opened hook) {
	tap := tapOf(conn)
	switch {
	case tap == nil:
		t.hidden(ctx)
	case tap.tracer != t, conn.PgConn().IsBusy(), conn.IsClosed():
		// pgx refuses a busy or closed connection without writing to it.
	default:
		const ownFrames = 3 // runtime.Callers, start and the hook
		stack := make([]uintptr, maxFrames)
		stack = stack[:runtime.Callers(ownFrames, stack)]
		tap.watch(func() { tap.open(ctx, conn, opened, stack) })
	}
}

func (t *Tracer) end(conn *pgx.Conn) {
	// A busy connection belongs to an outer call, which has yet to end.
	if tap := tapOf(conn); tap != nil && tap.tracer == t && !conn.PgConn().IsBusy() {
		tap.watch(tap.closeHook)
	}
}

func (t *Tracer) hidden(ctx context.Context) {
	defer t.survive()
	const ownFrames = 4 // runtime.Callers, hidden, start and the hook
	stack := make([]uintptr, maxFrames)
	t.watcher.Hidden(t.watcher.Called(ctx, stack[:runtime.Callers(ownFrames, stack)]))
}

// survive, when deferred, turns a panic into a report.
func (t *Tracer) survive() {
	if cause := recover(); cause != nil {
		t.failed(fmt.Errorf("panic: %v", cause), nil)
	}
}

func (t *Tracer) failed(err error, call Call) {
	defer func() { _ = recover() }() // There is nobody left to tell.
	t.watcher.Failed(err, call)
}
