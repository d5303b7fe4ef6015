package tracer

import (
	"context"
	"reflect"
	"runtime"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lockdep/lockdep/internal/callsite"
	"github.com/lockdep/lockdep/internal/wire"
)

func addressOf(pool *pgxpool.Pool) uintptr { return reflect.ValueOf(pool).Pointer() }

// TraceAcquireStart implements [pgxpool.AcquireTracer].
func (t *Tracer) TraceAcquireStart(ctx context.Context, pool *pgxpool.Pool, _ pgxpool.TraceAcquireStartData) context.Context {
	t.acquiring(pool)
	return ctx
}

func (t *Tracer) acquiring(pool *pgxpool.Pool) {
	defer t.recoverPanic()
	if watcher, wantsPools := t.watcher.(wire.PoolWatcher); wantsPools {
		watcher.Acquiring(addressOf(pool))
	}
}

// TraceAcquireEnd implements [pgxpool.AcquireTracer].
func (t *Tracer) TraceAcquireEnd(ctx context.Context, pool *pgxpool.Pool, data pgxpool.TraceAcquireEndData) {
	defer t.recoverPanic()
	watched := connectionOf(data.Conn)
	if watched == nil || watched.tracer != t || pool == nil {
		return
	}
	if watched.pool.Address == 0 {
		config := pool.Config()
		watched.pool = wire.Pool{Address: addressOf(pool), Size: int(config.MaxConns), CleansUp: config.AfterRelease != nil}
	}
	const ownFrames, nearby = 2, 4 // Acquire's deferred call, Acquire, its caller, and room for a tracer that wraps this one
	var frames [wire.MaxFrames]uintptr
	var stack []uintptr
	for _, depth := range [...]int{nearby, len(frames)} {
		if stack = frames[:runtime.Callers(ownFrames, frames[:depth])]; callsite.AcquiresForItself(stack) {
			stack = nil
			break
		}
	}
	watched.tap.Acquired(ctx, watched.pool, stack)
}

// TraceRelease implements [pgxpool.ReleaseTracer].
func (t *Tracer) TraceRelease(_ *pgxpool.Pool, data pgxpool.TraceReleaseData) {
	if watched := connectionOf(data.Conn); watched != nil && watched.tracer == t {
		watched.tap.Released()
	}
}
