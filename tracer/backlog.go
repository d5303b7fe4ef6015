package tracer

import "hash/maphash"

// A lagger is an [Observer] that can be told of routine statements late, in order.
// Reading them many at a time costs a fraction of reading each between two waits
// for the server, when the processor's caches are cold. Of a [Request] it
// keeps only the texts and the arguments' bytes past Ready.
type lagger interface {
	// Routine reports whether Expect would look nothing up for this SQL, even after
	// other routine statements that it has not been told of.
	Routine(sql string, call Call) bool
	// Lags gives it a function that tells it all that has been held back. Any
	// goroutine may call that, except from within one of its methods.
	Lags(catchUp func())
}

const (
	// maxHeldChunk is the longest write or read that is held back.
	maxHeldChunk = 2 << 10
	// A backlog is read once it has this many events or bytes.
	fullEvents, fullBytes = 512, 32 << 10
)

// A backlog is the traffic of routine statements that has yet to be read.
type backlog struct {
	observer lagger // nil if nothing may be held back
	events   []heldEvent
	bytes    []byte
	// answering is set while what is read is the answer to the last write held back.
	answering bool
	// descriptions has the digests of those that the observer was told of since its last lookup.
	descriptions map[uint64]bool
}

type eventKind uint8

const (
	wrote eventKind = iota
	read
	released
)

type heldEvent struct {
	kind eventKind
	size int
	// call and sql are those of a write's hook.
	call Call
	sql  string
}

func (b *backlog) add(event heldEvent, chunk []byte) {
	event.size = len(chunk)
	b.events, b.bytes = append(b.events, event), append(b.bytes, chunk...)
}

func (b *backlog) full() bool { return len(b.events) >= fullEvents || len(b.bytes) >= fullBytes }

// holdWrite holds back a write, if it is the whole of a routine statement.
func (f *follower) holdWrite(p []byte) (held bool) {
	sql := f.hook.query.SQL
	if !f.hook.routine || len(p) > maxHeldChunk || !f.executes(p, sql) {
		return false
	}
	f.backlog.add(heldEvent{kind: wrote, call: f.hook.call, sql: sql}, p)
	f.hook, f.backlog.answering = hook{}, true
	return true
}

// executes reports whether a write runs this very text. A hook's word is not enough:
// pgx may rewrite the text, or leave the hook open and go on to something else.
func (f *follower) executes(p []byte, sql string) bool {
	kind, body, rest, _ := cutMessage(p)
	message := fields{body}
	switch first := message.text(); kind {
	case queryMessage:
		return string(first) == sql && len(rest) == 0
	case parseMessage:
		return len(first) == 0 && string(message.text()) == sql && endsExecution(rest)
	case bindMessage:
		bound := f.statements[string(message.text())]
		return bound != nil && bound.name != "" && bound.sql == sql && endsExecution(rest)
	}
	return false
}

func (f *follower) holdRead(p []byte) (held bool) {
	b := &f.backlog
	if held = b.answering && len(p) <= maxHeldChunk && !b.full() && b.isFamiliar(p); held {
		b.add(heldEvent{kind: read}, p)
	}
	return held
}

var descriptionSeed = maphash.MakeSeed()

// isFamiliar reports whether a chunk is whole messages, whose columns have all been
// described just so before. Other columns may be the first sign that a table was
// replaced, and the observer must see that before the next statement.
func (b *backlog) isFamiliar(chunk []byte) bool {
	for len(chunk) > 0 {
		kind, body, rest, whole := cutMessage(chunk)
		if !whole {
			return false
		}
		if chunk = rest; kind != rowDescription {
			continue
		}
		if sum := maphash.Bytes(descriptionSeed, body); !b.descriptions[sum] {
			if b.descriptions == nil || len(b.descriptions) == maxTexts {
				b.descriptions = map[uint64]bool{}
			}
			b.descriptions[sum] = true
			return false
		}
	}
	return true
}

func (f *follower) release() {
	if len(f.backlog.events) > 0 && !f.backlog.full() {
		f.backlog.add(heldEvent{kind: released}, nil)
	} else if f.catchUp() {
		f.observer.Released()
	}
}

// catchUp tells the observer all that was held back, and reports whether the
// connection is still watched.
func (f *follower) catchUp() (watched bool) {
	if len(f.backlog.events) > 0 {
		f.readBacklog()
	}
	return f.observer != nil
}

func (f *follower) readBacklog() {
	events, rest := f.backlog.events, f.backlog.bytes
	f.backlog.events, f.backlog.bytes, f.backlog.answering = events[:0], rest[:0], false
	// A hook that is open has written nothing yet, so none of these failures is its own.
	defer func(lastCall Call) { f.hook.failures, f.lastCall = f.failures, lastCall }(f.lastCall)
	defer f.survive()
	for i := 0; i < len(events) && f.observer != nil; i++ {
		size := events[i].size
		if err := f.retell(&events[i], rest[:size]); err != nil {
			f.giveUp(err)
		}
		rest = rest[size:]
	}
}

func (f *follower) retell(event *heldEvent, chunk []byte) error {
	switch event.kind {
	case read:
		return f.received(chunk)
	case released:
		f.observer.Released()
		return nil
	}
	f.lastCall = event.call
	sent, err := f.sending(chunk, event.sql, true)
	if err == nil && len(sent.requests) > 0 {
		for _, request := range sent.requests {
			request.Call = event.call
		}
		f.observer.Expect(sent.requests, nil)
	}
	return err
}
