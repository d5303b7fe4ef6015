package wire

import (
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"
)

var errUnseenRequest = errors.New("statements were sent past the tracer, as PgConn.ExecBatch sends them")

// ErrPanic is wrapped by the error of a panic that was recovered from.
var ErrPanic = errors.New("panic")

// A Tap stands between a driver and its connection, and passes bytes on unchanged.
// It may be read and written at the same time, as drivers do during COPY. A panic
// in the watcher or the observer ends the watching, and never reaches the driver.
type Tap struct {
	// mu is never held while the tap waits for the server.
	mu sync.Mutex
	// awaitingLookup is set while a goroutine has let go of mu to wait for a lookup's
	// replies. The fields below are still that goroutine's, so others wait for lookupEnded.
	awaitingLookup bool
	lookupEnded    sync.Cond

	watcher  Watcher
	follower follower
	link     link

	hook hook
	// lastCall is where a failure is reported.
	lastCall Call
	stack    []uintptr

	lookupOffered  bool
	reading        bool
	lastReadFailed bool
}

// NewTap returns a tap on a connection. It decodes nothing until [Tap.Watch], so
// it never sees a password.
func NewTap(r io.Reader, w io.Writer) *Tap {
	t := &Tap{link: link{r: r, w: w}}
	t.lookupEnded.L = &t.mu
	return t
}

// Watch connects the tap to the watcher. Call it once, when the server is first
// ready for a query, with the transaction status that it gave.
func (t *Tap) Watch(watcher Watcher, database string, status byte) {
	observer := watcher.Connected(database)
	t.lock()
	defer t.mu.Unlock()
	t.watcher = watcher
	t.follower.watch(observer, status)
}

// WatchWithoutHooks is [Tap.Watch] for a driver that will tell the tap nothing.
func (t *Tap) WatchWithoutHooks(watcher Watcher, database string, status byte) {
	defer func() {
		if cause := recover(); cause != nil {
			ReportFailure(watcher, fmt.Errorf("%w: %v", ErrPanic, cause), nil)
		}
	}()
	t.Watch(watcher, database, status)
	t.ifInsider(Insider.LacksHooks)
}

// Closed says that the driver has closed the socket, which it may do without a Terminate.
func (t *Tap) Closed() {
	t.ifWatched(func() { t.follower.close(t.callHere()) })
}

// ServedBy tells an [Insider] which process serves the connection, and how to make
// another like it. Call it straight after [Tap.Watch].
func (t *Tap) ServedBy(server string, pid uint32, config *pgconn.Config) {
	t.ifInsider(func(insider Insider) {
		insider.ServedBy(server, pid)
		insider.ReachedBy(config)
	})
}

func (t *Tap) Read(p []byte) (int, error) {
	n, served, err := t.beforeRead(p)
	if !served {
		n, err = t.link.r.Read(p)
	}
	t.afterRead(p[:n], err)
	return n, err
}

func (t *Tap) beforeRead(p []byte) (n int, served bool, err error) {
	t.lock()
	defer t.mu.Unlock()
	t.reading = true
	if t.link.owed > 0 {
		t.awaitLookup(func() { err = t.link.finishLateLookup() })
	}
	return t.link.readLeftovers(p, err)
}

func (t *Tap) afterRead(data []byte, readErr error) {
	t.lock()
	defer t.mu.Unlock()
	defer t.recoverPanic()
	t.reading, t.lastReadFailed = false, readErr != nil
	err := t.follower.received(data)
	if err != nil {
		t.giveUp(err)
	}
	if !t.follower.watching() {
		return
	}
	if t.follower.missedRequest {
		t.follower.missedRequest = false
		ReportFailure(t.watcher, errUnseenRequest, t.callHere())
	}
	// A connection outlives a timeout while its driver waits for a notification.
	if readErr != nil && !isTimeout(readErr) {
		t.follower.close(nil)
	}
}

func (t *Tap) Write(p []byte) (int, error) {
	verdict, err := t.beforeWrite(p)
	if err != nil {
		t.broke()
		return 0, err
	}
	if verdict == dropWrite {
		return len(p), nil
	}
	n, err := t.link.w.Write(p)
	if err == nil {
		t.ifWatched(func() { t.follower.observer.Sent() })
		return n, nil
	}
	if verdict == writeAfterLookup && n == 0 && isTimeout(err) {
		// Without the lookup this write would have been in time, and the next read
		// would have timed out. pgx gives the context's error only for a read.
		t.lock()
		defer t.mu.Unlock()
		t.link.readErr = err
		return len(p), nil
	}
	t.broke()
	return n, err
}

// A writeVerdict says what to do with the driver's bytes.
type writeVerdict uint8

const (
	plainWrite writeVerdict = iota
	writeAfterLookup
	// dropWrite reports success and sends nothing, as the connection is dead, out of
	// time or closing. The driver's next read then meets the error that a lookup met.
	dropWrite
)

func (t *Tap) beforeWrite(p []byte) (writeVerdict, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.awaitingLookup && endsWithTerminate(p) {
		// The driver closes the socket next, and if the server is silent nothing else
		// will end the lookup.
		return dropWrite, nil
	}
	t.waitForTurn()
	lookups := t.link.lookups
	if t.follower.watching() {
		t.followWrite(p)
	}
	switch {
	case t.link.broken() && !endsWithTerminate(p):
		return dropWrite, t.link.writeErr
	case t.link.lookups != lookups:
		return writeAfterLookup, t.link.writeErr
	}
	return plainWrite, t.link.writeErr
}

func (t *Tap) followWrite(p []byte) {
	defer t.recoverPanic()
	wasIdle := t.idle()
	sent, err := t.follower.sending(p, t.hook.SQL, t.hook.call != nil)
	switch {
	case err != nil:
		t.giveUp(err)
	case len(sent.requests) > 0:
		t.attribute(&sent)
		var lookup Lookup
		if wasIdle && sent.allowsLookup {
			lookup = t.lookUp
		}
		t.expect(sent.requests, lookup)
	case sent.terminates && t.lastReadFailed:
		t.follower.close(nil)
	case sent.terminates:
		t.follower.close(t.callHere())
	}
}

func (t *Tap) broke() {
	t.ifWatched(func() { t.follower.close(nil) })
}

// lock takes the mutex at a time when no lookup is under way.
func (t *Tap) lock() {
	t.mu.Lock()
	t.waitForTurn()
}

func (t *Tap) waitForTurn() {
	for t.awaitingLookup {
		t.lookupEnded.Wait()
	}
}

// ifWatched runs action under the mutex, unless the connection is not watched.
func (t *Tap) ifWatched(action func()) {
	t.lock()
	defer t.mu.Unlock()
	defer t.recoverPanic()
	if t.follower.watching() {
		action()
	}
}

func (t *Tap) ifInsider(action func(Insider)) {
	t.ifWatched(func() {
		if t.follower.insider != nil {
			action(t.follower.insider)
		}
	})
}

// recoverPanic, when deferred, turns a panic into the end of the watching.
func (t *Tap) recoverPanic() {
	if cause := recover(); cause != nil {
		t.giveUp(fmt.Errorf("%w: %v", ErrPanic, cause))
	}
}

func (t *Tap) giveUp(err error) {
	t.follower.stop()
	t.hook, t.follower.insider = hook{}, nil
	ReportFailure(t.watcher, err, t.lastCall)
}

// ReportFailure calls the watcher's Failed, and survives a panic in it.
func ReportFailure(watcher Watcher, err error, call Call) {
	defer func() { _ = recover() }() // There is nobody left to tell.
	watcher.Failed(err, call)
}
