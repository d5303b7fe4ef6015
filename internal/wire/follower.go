package wire

import (
	"maps"
	"slices"
)

// A follower decodes both directions of a connection, pairs the server's replies
// with the client's messages, and tells an observer. It does no input or output.
type follower struct {
	// observer is nil before the watching begins and after it ends.
	observer Observer
	// insider is the observer, if that is one. It outlasts the connection.
	insider Insider

	fromClient, fromServer framer
	// write is filled while the client's bytes are decoded, and is empty otherwise.
	write   write
	command command
	// copied is the start of the data that the client has sent for a COPY.
	copied []byte

	// pending[next:] are the client's messages that still await replies, oldest first.
	pending []clientMessage
	next    int
	// announced has the messages of a write that will go around the tap. They become
	// pending at the first reply, since the driver may yet fail to send them.
	announced []clientMessage
	// missedRequest is set by the first reply to a request that was neither seen nor announced.
	missedRequest, everMissedRequest bool

	// status is the transaction status in the last ReadyForQuery.
	status byte
	// unsynced says that the extended protocol was used since the last Sync, so
	// that a transaction may be open whatever the status says.
	unsynced bool
	// skipping says that, after an error, the server drops all it gets until a Sync.
	skipping bool
	// failures counts the server's errors.
	failures int

	statements map[string]*statement
	portals    map[string]*portal
	// unnamedPortal is kept out of the map, as nearly every request replaces it.
	unnamedPortal *portal
	// unnamedPrepared says that the caller prepared the unnamed statement itself,
	// and may bind it at any time.
	unnamedPrepared bool
}

// A clientMessage is a message's kind, and what it refers to.
type clientMessage struct {
	kind      byte
	statement *statement
	portal    *portal
	// request is set for a Query that is not a ping.
	request *Request
}

// awaitsReady reports whether the server ends its replies to the message with ReadyForQuery.
func (m *clientMessage) awaitsReady() bool {
	return m.kind == syncMessage || m.kind == queryMessage || m.kind == functionCallMessage
}

func (f *follower) watch(observer Observer, status byte) {
	f.observer, f.status = observer, status
	f.insider, _ = observer.(Insider)
	f.statements, f.portals = map[string]*statement{}, map[string]*portal{}
}

func (f *follower) watching() bool { return f.observer != nil }

// stop ends the watching, and lets go of the requests that will get no reply.
func (f *follower) stop() {
	f.observer, f.write, f.command = nil, write{}, command{}
	f.pending, f.next, f.announced = nil, 0, nil
	f.portals, f.unnamedPortal = nil, nil
}

// close tells the observer that the connection has ended.
func (f *follower) close(call Call) {
	// A request that is abandoned while it waits for a lock has had no reply, so it
	// has not been started yet.
	abandoned := slices.Concat(f.pending[f.next:], f.announced)
	first := slices.IndexFunc(abandoned, func(m clientMessage) bool { return m.request != nil || m.portal != nil })
	if first >= 0 {
		f.start(&abandoned[first])
	}
	observer := f.observer
	f.stop()
	observer.Closed(call)
}

func (f *follower) announce(requests []*Request) {
	for _, request := range requests {
		f.announced = append(f.announced, clientMessage{kind: executeMessage, portal: &portal{request: request}})
	}
	f.announced = append(f.announced, clientMessage{kind: syncMessage})
}

// idle reports whether all that was sent has had its replies, and the
// transaction, if there is one, is healthy.
func (f *follower) idle() bool {
	return f.current() == nil && !f.unsynced && !f.skipping &&
		f.fromClient.atBoundary() && f.fromServer.atBoundary() &&
		(f.status == outsideTransaction || f.status == inTransaction)
}

// unnamedInUse reports whether the caller may come back to the unnamed statement
// or portal, both of which a lookup would destroy.
func (f *follower) unnamedInUse() bool {
	return f.unnamedPrepared || f.unnamedPortalOpen()
}

func (f *follower) unnamedPortalOpen() bool {
	return f.unnamedPortal != nil && !f.unnamedPortal.finished
}

// current returns the message that the server is working on, or nil.
func (f *follower) current() *clientMessage {
	if f.next == len(f.pending) {
		return nil
	}
	return &f.pending[f.next]
}

func (f *follower) push(sent clientMessage) {
	if f.skipping && sent.kind != syncMessage {
		f.undoParse(sent)
		return
	}
	f.skipping = false
	f.pending = append(f.pending, sent)
}

// maxKeptMessages bounds the room that the queue keeps for messages that are done.
const maxKeptMessages = 1024

func (f *follower) pop() {
	f.pending[f.next] = clientMessage{}
	f.next++
	switch {
	case f.next == len(f.pending) && cap(f.pending) > maxKeptMessages:
		f.pending, f.next = nil, 0
	case f.next == len(f.pending):
		f.pending, f.next = f.pending[:0], 0
	case f.next > maxKeptMessages && f.next > len(f.pending)/2:
		// A pipeline need never drain.
		f.pending, f.next = slices.Delete(f.pending, 0, f.next), 0
	}
}

// skipToSync drops the messages that the server ignores after an error.
func (f *follower) skipToSync() {
	skipped := f.pending[f.next:]
	sync := slices.IndexFunc(skipped, func(m clientMessage) bool { return m.kind == syncMessage })
	f.skipping = sync < 0
	if !f.skipping {
		skipped = skipped[:sync]
	}
	for _, message := range slices.Backward(skipped) {
		f.undoParse(message)
	}
	for range skipped {
		f.pop()
	}
}

// undoParse takes back a Parse that the server refused or skipped.
func (f *follower) undoParse(skipped clientMessage) {
	parsed := skipped.statement
	if skipped.kind != parseMessage || f.statements[parsed.name] != parsed {
		return
	}
	if parsed.displaced == nil {
		delete(f.statements, parsed.name)
	} else {
		f.statements[parsed.name] = parsed.displaced
	}
}

// forgetDeallocated drops the statements that a command with this tag removed.
func (f *follower) forgetDeallocated(tag string, request *Request) {
	switch tag {
	case "DEALLOCATE ALL", "DISCARD ALL":
		maps.DeleteFunc(f.statements, func(name string, s *statement) bool { return name != "" && s.accepted })
	case "DEALLOCATE":
		name := deallocatedName(request.SQL)
		if s := f.statements[name]; name != "" && s != nil && s.accepted {
			delete(f.statements, name)
		}
	}
}
