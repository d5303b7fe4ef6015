package tracer

import (
	"context"
	"fmt"
	"sync"

	"github.com/lockdep/lockdep/internal/callers"
)

// A follower is the part of a tap that an observer may keep. It must not lead to
// the socket, or a connection that a test leaks would never be collected and closed.
type follower struct {
	tracer *Tracer

	// pgx reads and writes from two goroutines at once during COPY. The mutex is
	// not held while its own reads and writes block.
	mu sync.Mutex
	conversation
	backlog backlog

	hook     hook
	lastCall Call
	stack    []uintptr
}

// watch runs step under the mutex, unless the connection is not watched.
func (f *follower) watch(step func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	defer f.survive()
	if f.observer != nil {
		step()
	}
}

// survive, when deferred, turns a panic into the end of the watching.
func (f *follower) survive() {
	if cause := recover(); cause != nil {
		f.giveUp(fmt.Errorf("panic: %v", cause))
	}
}

func (f *follower) giveUp(err error) {
	f.end()
	f.tracer.failed(err, f.lastCall)
}

// callHere names the caller of a request that passed no hook.
func (f *follower) callHere() Call {
	return f.called(context.Background(), callers.Above(0))
}

// called gives the watcher a copy of the stack, which all connections share.
func (f *follower) called(ctx context.Context, stack []uintptr) Call {
	f.stack = append(f.stack[:0], stack...)
	f.lastCall = f.tracer.watcher.Called(ctx, f.stack)
	return f.lastCall
}
