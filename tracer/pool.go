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
	const ownFrames, nearby = 2, 8
	var frames [wire.MaxFrames]uintptr
	if callsite.AcquiresForItself(frames[:runtime.Callers(ownFrames, frames[:nearby])]) {
		watched.tap.Acquired(ctx, watched.pool, nil)
		return
	}
	watched.tap.Acquired(ctx, watched.pool, frames[:runtime.Callers(ownFrames, frames[:])])
}

// TraceRelease implements [pgxpool.ReleaseTracer].
func (t *Tracer) TraceRelease(_ *pgxpool.Pool, data pgxpool.TraceReleaseData) {
	if watched := connectionOf(data.Conn); watched != nil && watched.tracer == t {
		watched.tap.Released()
	}
}
