package tracer

import (
	"context"
	"fmt"
	"runtime"
	"sync"
)

// A follower is the part of a tap that an observer may keep. It must not lead to
// the socket, or a connection that a test leaks would never be collected and closed.
type follower struct {
	tracer *Tracer

	// pgx reads and writes from two goroutines at once during COPY. The mutex is
	// not held while its own reads and writes block.
	mu sync.Mutex
	conversation

	hook     hook
	lastCall Call
	stack    [maxFrames]uintptr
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

// maxFrames is how much of a stack is taken, from the innermost frame.
const maxFrames = 128

// callHere names the caller of a request that passed no hook.
func (f *follower) callHere() Call {
	const ownFrames = 3 // runtime.Callers, callHere and its caller
	return f.called(context.Background(), f.stack[:runtime.Callers(ownFrames, f.stack[:])])
}

func (f *follower) called(ctx context.Context, stack []uintptr) Call {
	f.lastCall = f.tracer.watcher.Called(ctx, stack)
	return f.lastCall
}
