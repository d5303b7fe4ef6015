package wire

import "context"

// A Pool is one of a driver that has hooks for it.
type Pool struct {
	// Address tells it from the others.
	Address uintptr
	Size    int
	// CleansUp is set if the program's own hook sees each connection that comes back.
	CleansUp bool
}

// A PoolWatcher is a [Watcher] that is told more.
type PoolWatcher interface {
	// Acquiring is called before the running goroutine asks a pool for a connection.
	Acquiring(pool uintptr)
}

// Acquired tells an [Insider] that a pool has handed the connection out. The stack is nil
// if the driver took it for one call or transaction, and else that of the program's Acquire.
func (t *Tap) Acquired(ctx context.Context, pool Pool, stack []uintptr) {
	t.ifInsider(func(insider Insider) {
		var call Call
		if stack != nil {
			call = t.called(ctx, stack)
		}
		insider.Acquired(pool, call)
	})
}

// Released tells the observer that the connection went back to its pool.
func (t *Tap) Released() {
	t.ifWatched(func() { t.follower.observer.Released() })
}
