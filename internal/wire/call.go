package wire

import (
	"context"
	"net"
	"runtime"
)

// MaxFrames is how much of a stack is taken, from the innermost frame.
const MaxFrames = 128

// An Origin is what a driver's hook knows of a call, and the bytes don't show.
type Origin struct {
	// SQL is the caller's text, if it gave just one. A request with the same text
	// shares the string.
	SQL string
	// Templates gives [Request.Templates] for a text sent by the simple protocol.
	// It may be nil.
	Templates func(sent string) []string
}

// A hook is a call whose requests are not yet written. It ends when they are,
// because a driver may fail to call [Tap.EndCall].
type hook struct {
	Origin
	call Call
	// failures is the follower's count when the call began. An error since then
	// came from preparing a statement, and ended the call.
	failures int
}

// BeginCall says who the next requests come from. Without it, their caller is the
// goroutine that writes them, with no context. The stack is as from runtime.Callers.
func (t *Tap) BeginCall(ctx context.Context, stack []uintptr, origin Origin) {
	t.ifWatched(func() {
		t.endCall()
		if insider := t.follower.insider; insider != nil {
			insider.CalledWith(ctx)
		}
		t.hook = hook{Origin: origin, call: t.called(ctx, stack), failures: t.follower.failures}
	})
}

// Refused takes the place of [Tap.BeginCall] when the driver has closed the connection.
func (t *Tap) Refused(ctx context.Context, stack []uintptr) {
	t.lock()
	defer t.mu.Unlock()
	defer t.recoverPanic()
	if insider := t.follower.insider; insider != nil {
		insider.Refused(t.called(ctx, stack))
	}
}

// EndCall ends what [Tap.BeginCall] or [Tap.Announce] began.
func (t *Tap) EndCall() {
	t.ifWatched(func() {
		if t.endCall(); t.follower.insider != nil {
			t.follower.insider.CallEnded()
		}
	})
}

func (t *Tap) endCall() {
	t.hook, t.follower.announced = hook{}, nil
}

// Announce takes the place of [Tap.BeginCall] when the driver is about to write
// straight to the socket, so that only the replies pass the tap. It must execute
// each request once, by the extended protocol, and end with one Sync.
func (t *Tap) Announce(ctx context.Context, stack []uintptr, socket net.Conn, requests []*Request) {
	t.ifWatched(func() {
		t.endCall()
		call := t.called(ctx, stack)
		for _, request := range requests {
			request.Call = call
		}
		t.follower.announce(requests)
		var lookup Lookup
		if t.idle() && !t.follower.unnamedInUse() {
			lookup = func(sql string) ([]byte, error) { return t.lookUpWithin(ctx, socket, sql) }
		}
		t.expect(requests, lookup)
	})
}

// Prepared returns the text and the parameter types of a named prepared statement.
func (t *Tap) Prepared(name string) (sql string, parameterTypes []uint32, ok bool) {
	t.lock()
	defer t.mu.Unlock()
	prepared := t.follower.statements[name]
	if prepared == nil || name == "" {
		return "", nil, false
	}
	return prepared.sql, prepared.parameterTypes, true
}

// attribute gives the requests of one write their caller.
func (t *Tap) attribute(sent *write) {
	if t.hook.failures != t.follower.failures {
		t.hook = hook{}
	}
	call := t.hook.call
	if call == nil {
		call = t.callHere()
	}
	for _, request := range sent.requests {
		request.Call = call
	}
	if sent.simple != nil && t.hook.Templates != nil {
		sent.simple.Templates = t.hook.Templates(sent.simple.SQL)
	}
	if sent.executes {
		t.endCall()
	}
}

// callHere names the caller of a request that passed no hook.
func (t *Tap) callHere() Call {
	const ownFrames = 3 // runtime.Callers, callHere and its caller
	var stack [MaxFrames]uintptr
	depth := runtime.Callers(ownFrames, stack[:])
	return t.called(context.Background(), stack[:depth])
}

func (t *Tap) called(ctx context.Context, stack []uintptr) Call {
	// Passing a copy keeps the caller's array of MaxFrames off the heap.
	t.stack = append(t.stack[:0], stack...)
	t.lastCall = t.watcher.Called(ctx, t.stack)
	return t.lastCall
}
