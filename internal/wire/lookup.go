package wire

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"time"
)

var errLookupExpired = errors.New("a lookup is valid during Expect only")

// idle reports whether the server would reply to a lookup at once, and the driver
// would not read the reply.
func (t *Tap) idle() bool {
	return t.follower.idle() && !t.reading && t.link.owed == 0 && !t.link.broken()
}

// expect tells the observer of requests. The lookup is nil if none is safe.
func (t *Tap) expect(requests []*Request, lookup Lookup) {
	t.lookupOffered = lookup != nil
	defer func() { t.lookupOffered = false }()
	t.follower.observer.Expect(requests, lookup)
}

// lookUp is the [Lookup] for a write, to which the driver has given its deadline.
func (t *Tap) lookUp(sql string) (value []byte, err error) {
	if !t.lookupOffered {
		return nil, errLookupExpired
	}
	t.awaitLookup(func() { value, err = t.link.query(sql, t.follower.status) })
	return value, err
}

// awaitLookup runs wait without the mutex, so that another goroutine can still
// close the connection if the server never replies.
func (t *Tap) awaitLookup(wait func()) {
	t.awaitingLookup = true
	t.mu.Unlock()
	defer func() {
		t.mu.Lock()
		t.awaitingLookup = false
		t.lookupEnded.Broadcast()
	}()
	wait()
}

// lookUpWithin is the [Lookup] for a hook, where the driver is not yet watching the
// context. If that ends first, the driver refuses the call but keeps the connection,
// so the lookup is left for the next read to finish.
func (t *Tap) lookUpWithin(ctx context.Context, socket net.Conn, sql string) ([]byte, error) {
	if !t.lookupOffered {
		return nil, errLookupExpired
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	t.checkAlive(socket)
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_ = socket.SetReadDeadline(time.Now())
		close(interrupted)
	})
	value, err := t.lookUp(sql)
	inTime := stop()
	if !inTime {
		<-interrupted
		_ = socket.SetReadDeadline(time.Time{})
		t.link.forgetTimeout()
	}
	return value, err
}

// checkAlive reads the final error of a server that has hung up. A write to it
// would reset the connection, and the caller would get a broken pipe in place of
// that error.
func (t *Tap) checkAlive(socket net.Conn) {
	if !keepsDeadlines(socket) {
		return
	}
	// A deadline can pass before the read begins, so one try is not enough.
	for range 2 {
		if t.link.broken() {
			return
		}
		err := socket.SetReadDeadline(time.Now().Add(time.Millisecond))
		if err != nil {
			return
		}
		t.link.readUnasked()
		_ = socket.SetReadDeadline(time.Time{})
	}
}

// keepsDeadlines is false for a socket that might ignore a deadline, as an SSH tunnel does.
func keepsDeadlines(socket net.Conn) bool {
	switch socket := socket.(type) {
	case *net.TCPConn, *net.UnixConn:
		return true
	case *tls.Conn:
		return keepsDeadlines(socket.NetConn())
	}
	return false
}
