// Package tracer watches the protocol of pgx connections and tells an observer
// of each statement, with its arguments, its result sets and its call site. It knows
// nothing of what SQL locks. Most programs want lockdep.NewTracer instead.
package tracer

import (
	"context"
	"fmt"
	"runtime"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lockdep/lockdep/internal/wire"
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
	_ pgxpool.AcquireTracer = (*Tracer)(nil)
	_ pgxpool.ReleaseTracer = (*Tracer)(nil)
)

// New returns a tracer that reports to the watcher.
func New(watcher Watcher) *Tracer {
	return &Tracer{watcher}
}

// TraceQueryStart implements [pgx.QueryTracer].
func (t *Tracer) TraceQueryStart(ctx context.Context, conn *pgx.Conn, data pgx.TraceQueryStartData) context.Context {
	t.start(ctx, conn, queryOrigin(data), nil)
	// A derived context would make pgx watch even context.Background.
	return ctx
}

// TraceQueryEnd implements [pgx.QueryTracer].
func (t *Tracer) TraceQueryEnd(_ context.Context, conn *pgx.Conn, _ pgx.TraceQueryEndData) {
	t.end(conn)
}

// TraceBatchStart implements [pgx.BatchTracer].
func (t *Tracer) TraceBatchStart(ctx context.Context, conn *pgx.Conn, data pgx.TraceBatchStartData) context.Context {
	t.start(ctx, conn, batchOrigin(data.Batch), data.Batch)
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
	t.start(ctx, conn, wire.Origin{}, nil)
	return ctx
}

// TraceCopyFromEnd implements [pgx.CopyFromTracer].
func (t *Tracer) TraceCopyFromEnd(_ context.Context, conn *pgx.Conn, _ pgx.TraceCopyFromEndData) {
	t.end(conn)
}

// start is called directly by each Start hook. The batch is nil for any other call.
func (t *Tracer) start(ctx context.Context, conn *pgx.Conn, origin wire.Origin, batch *pgx.Batch) {
	defer t.recoverPanic()
	watched := connectionOf(conn)
	// pgx refuses a busy connection without writing to it.
	if watched != nil && (watched.tracer != t || conn.PgConn().IsBusy()) {
		return
	}

	const ownFrames = 3 // runtime.Callers, start and the hook
	var frames [wire.MaxFrames]uintptr
	stack := frames[:runtime.Callers(ownFrames, frames[:])]
	switch {
	case watched == nil:
		t.watcher.Hidden(t.watcher.Called(ctx, slices.Clone(stack)))
	case conn.IsClosed():
		watched.tap.Refused(ctx, stack)
	case batch != nil && watched.mode == pgx.QueryExecModeExec:
		watched.announceBatch(ctx, stack, conn, batch)
	default:
		watched.tap.BeginCall(ctx, stack, origin)
	}
}

func (t *Tracer) end(conn *pgx.Conn) {
	// A busy connection belongs to an outer call, which has yet to end.
	if watched := connectionOf(conn); watched != nil && watched.tracer == t && !conn.PgConn().IsBusy() {
		watched.tap.EndCall()
	}
}

// recoverPanic, when deferred, reports a panic to the watcher.
func (t *Tracer) recoverPanic() {
	if cause := recover(); cause != nil {
		wire.ReportFailure(t.watcher, fmt.Errorf("%w: %v", wire.ErrPanic, cause), nil)
	}
}
