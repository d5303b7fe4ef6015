package tracer

import (
	"errors"
	"io"

	"github.com/jackc/pgx/v5"
)

var errUnseenRequest = errors.New("statements were sent past the tracer, as PgConn.ExecBatch sends them")

// A tap is the reader and writer of one connection's frontend. It passes bytes
// on unchanged, and shows them to a conversation.
type tap struct {
	*follower
	link link
	// lookup is t.lookUp, made once because a method value is an allocation.
	lookup         Lookup
	lookupOffered  bool
	reading        bool
	lastReadFailed bool
	mode           pgx.QueryExecMode
}

func newTap(tracer *Tracer, r io.Reader, w io.Writer) *tap {
	t := &tap{follower: &follower{tracer: tracer}, link: link{r: r, w: w}}
	t.lookup = t.lookUp
	return t
}

func (t *tap) attach(observer Observer, status byte, mode pgx.QueryExecMode) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.begin(observer, status)
	t.mode = mode
}

func (t *tap) Read(p []byte) (int, error) {
	n, served, err := t.beforeRead(p)
	if !served {
		n, err = t.link.r.Read(p)
	}
	t.afterRead(p[:n], err)
	return n, err
}

func (t *tap) beforeRead(p []byte) (n int, served bool, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.reading = true
	return t.link.readLeftovers(p)
}

func (t *tap) afterRead(data []byte, readErr error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	defer t.survive()
	t.reading, t.lastReadFailed = false, readErr != nil
	if err := t.received(data); err != nil {
		t.giveUp(err)
	}
	if t.observer == nil {
		return
	}
	if t.missedRequest {
		t.missedRequest = false
		t.tracer.failed(errUnseenRequest, t.callHere())
	}
	// pgx outlives a timeout while it waits for a notification.
	if readErr != nil && !isTimeout(readErr) {
		t.close(nil)
	}
}

func (t *tap) Write(p []byte) (int, error) {
	outcome, err := t.beforeWrite(p)
	switch {
	case err != nil:
		t.broke()
		return 0, err
	case outcome.cut:
		return len(p), nil
	}
	n, err := t.link.w.Write(p)
	if err == nil {
		t.watch(func() { t.observer.Sent() })
		return n, nil
	}
	if outcome.afterLookup && n == 0 && isTimeout(err) {
		// But for the lookup this write would have been in time, and a read would
		// have timed out. pgx gives the context's error only for the latter.
		t.mu.Lock()
		defer t.mu.Unlock()
		t.link.readErr = err
		return len(p), nil
	}
	t.broke()
	return n, err
}

// An announcement is what came of telling the observer of a write.
type announcement struct {
	afterLookup bool
	// cut is set when a lookup found the connection dead or out of time. The write
	// is then not sent, and pgx reads what the lookup met, just as if the write had.
	cut bool
}

func (t *tap) beforeWrite(p []byte) (announcement, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	lookups := t.link.queries
	if t.observer != nil {
		t.announce(p)
	}
	isTerminate := len(p) == headerSize && p[0] == terminateMessage
	return announcement{afterLookup: t.link.queries != lookups, cut: t.link.broken() && !isTerminate}, t.link.writeErr
}

func (t *tap) announce(p []byte) {
	defer t.survive()
	wasIdle := t.idle()
	sent, err := t.sending(p, t.hook.query.SQL, t.hook.call != nil)
	switch {
	case err != nil:
		t.giveUp(err)
	case len(sent.requests) > 0:
		t.attribute(sent)
		t.expect(sent.requests, wasIdle && sent.allowsQueryFirst, t.lookup)
	case sent.terminates && t.lastReadFailed:
		t.close(nil)
	case sent.terminates:
		t.close(t.callHere())
	}
}

// idle reports whether the server would answer a query of ours at once, and pgx
// would not take the answer.
func (t *tap) idle() bool {
	return t.settled() && !t.reading && t.link.owed == 0 && !t.link.broken()
}

func (t *tap) expect(requests []*Request, safe bool, lookup Lookup) {
	if !safe {
		lookup = nil
	}
	t.lookupOffered = safe
	t.observer.Expect(requests, lookup)
	t.lookupOffered = false
}

func (t *tap) lookUp(sql string) ([]byte, error) {
	if !t.lookupOffered {
		return nil, errors.New("a lookup is valid during Expect only")
	}
	return t.link.query(sql, t.status)
}

func (t *tap) broke() {
	t.watch(func() { t.close(nil) })
}
