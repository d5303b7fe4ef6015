package wire

import (
	"maps"
	"slices"
)

// received follows bytes that have been read. It keeps track of where messages
// begin even while there is no observer.
func (f *follower) received(chunk []byte) error {
	watched := f.watching()
	err := f.fromServer.feed(chunk, (*serverReceiver)(f))
	if !watched {
		return nil
	}
	return err
}

// serverReceiver is a follower as the receiver of what the server sends.
type serverReceiver follower

func (m *serverReceiver) wants(kind byte) bool {
	f := (*follower)(m)
	if !f.watching() {
		return false
	}
	switch kind {
	case dataRow:
		if !f.command.begun {
			f.beginResult()
		}
		return f.command.wantsRows
	case parseComplete, bindComplete, closeComplete, commandComplete, errorResponse, copyInResponse,
		emptyQueryResponse, rowDescription, readyForQuery, noData, portalSuspended, parameterDescription:
		return true
	}
	return false
}

func (m *serverReceiver) receive(kind byte, body []byte) {
	f, message := (*follower)(m), fields{body}
	if !f.watching() {
		return
	}
	if f.current() == nil && f.announced != nil {
		f.pending, f.next, f.announced = f.announced, 0, nil
	}
	switch kind {
	case dataRow:
		f.observer.Row(f.command.decodeRow(message))
		clear(f.command.values) // They point into the message.
	case parseComplete:
		parsed := f.finish(parseMessage).statement
		if parsed != nil {
			parsed.accepted, parsed.displaced = true, nil
		}
	case bindComplete:
		f.finish(bindMessage)
	case closeComplete:
		f.closed(f.finish(closeMessage))
	case parameterDescription:
		if current := f.current(); current != nil && current.statement != nil {
			current.statement.parameterTypes = message.types()
		}
	case noData:
		f.finish(describeMessage)
	case rowDescription:
		f.described(body)
	case copyInResponse:
		f.copyingIn()
	case commandComplete, emptyQueryResponse, portalSuspended:
		f.completed(message.text(), kind == portalSuspended)
	case errorResponse:
		f.failed(body)
	case readyForQuery:
		f.ready(message.byte())
	}
}

// finish ends the current message if it is of the given kind. It is not when the
// reply is to a message that went around the tap.
func (f *follower) finish(kind byte) clientMessage {
	current := f.current()
	if current == nil || current.kind != kind {
		return clientMessage{}
	}
	finished := *current
	f.pop()
	return finished
}

func (f *follower) closed(closing clientMessage) {
	if s := closing.statement; s != nil && f.statements[s.name] == s {
		delete(f.statements, s.name)
	}
	if closing.portal != nil {
		closing.portal.finished = true
		maps.DeleteFunc(f.portals, func(_ string, p *portal) bool { return p == closing.portal })
	}
}

func (f *follower) described(body []byte) {
	current := f.current()
	if current == nil {
		return
	}
	columns := f.command.decodeColumns(body)
	switch {
	case current.statement != nil:
		current.statement.columns = slices.Clone(columns)
	case current.kind == queryMessage:
		started := f.start(current)
		if started {
			f.command.begun, f.command.wantsRows = true, f.observer.Columns(columns)
		}
	default:
		f.command.describes = current.portal
	}
	f.finish(describeMessage)
}

// start tells the observer of a message's request, unless it has been told. It
// reports false if there is no request, or if a suspended portal is being resumed.
func (f *follower) start(current *clientMessage) bool {
	if f.command.request != nil {
		return true
	}
	switch bound := current.portal; {
	case current.request != nil:
		f.command.request = current.request
	case bound != nil && bound.request != nil:
		f.command.request, bound.request = bound.request, nil
	default:
		return false
	}
	f.observer.Start(f.command.request)
	return true
}

// beginResult is called for a command's first row, or for its tag if it has none.
func (f *follower) beginResult() {
	f.command.begun = true
	current := f.current()
	if current == nil {
		f.missedRequest = f.missedRequest || !f.everMissedRequest
		f.everMissedRequest = true
		return
	}
	if current.kind != executeMessage && current.kind != queryMessage {
		return
	}
	started := f.start(current)
	if !started {
		return
	}
	columns := f.command.columnsOf(current.portal)
	if columns != nil {
		f.command.wantsRows = f.observer.Columns(columns)
	}
}

// copyingIn drops the Sync behind an Execute of COPY FROM, which the server ignores.
func (f *follower) copyingIn() {
	if pending := f.pending[f.next:]; len(pending) > 1 && pending[0].kind == executeMessage && pending[1].kind == syncMessage {
		f.pending = slices.Delete(f.pending, f.next+1, f.next+2)
		f.unsynced = f.unsynced || len(pending) == 2
	}
}

func (f *follower) completed(tagText []byte, suspended bool) {
	if !f.command.begun {
		f.beginResult()
	}
	request := f.command.request
	f.command.end()
	if current := f.current(); current != nil && current.kind == executeMessage {
		if current.portal != nil {
			current.portal.finished = !suspended
		}
		f.command.request = nil
		f.pop()
	}
	if request != nil {
		tag := f.command.texts.of(tagText)
		f.forgetDeallocated(tag, request)
		f.handOverCopied()
		f.observer.Complete(tag)
	}
}

func (f *follower) handOverCopied() {
	if f.copied != nil && f.insider != nil {
		f.insider.Copied(f.copied)
	}
	f.copied = nil
}

func (f *follower) failed(body []byte) {
	f.failures++
	if current := f.current(); current != nil {
		f.start(current)
		switch current.kind {
		case queryMessage:
			current.request = nil
		case syncMessage, functionCallMessage:
		default:
			f.skipToSync()
		}
	}
	f.command.end()
	f.command.request = nil
	err := decodeError(body)
	pids, isDeadlock := deadlockParties(err)
	if isDeadlock && f.insider != nil {
		f.insider.Deadlocked(pids)
	}
	f.handOverCopied()
	f.observer.Fail(err.Code)
	if isFatal(err) {
		f.pending, f.next = nil, 0
		f.close(nil)
	}
}

func (f *follower) ready(status byte) {
	for current := f.current(); current != nil; current = f.current() {
		last := current.awaitsReady()
		f.pop()
		if last {
			break
		}
	}
	f.command.end()
	f.command.request, f.status = nil, status
	// Portals end with their transaction.
	if status != inTransaction && f.current() == nil {
		f.unnamedPortal = nil
	}
	if status == outsideTransaction && f.current() == nil && len(f.portals) > 0 {
		clear(f.portals)
	}
	f.observer.Ready(status)
}
