package tracer

import (
	"maps"
	"slices"
)

// received follows bytes that have been read. It keeps track of where messages
// begin even while there is no observer.
func (c *conversation) received(chunk []byte) error {
	watched := c.observer != nil
	if err := c.fromServer.feed(chunk, (*serverMessages)(c)); watched {
		return err
	}
	return nil
}

// serverMessages is a conversation as the receiver of what the server sends.
type serverMessages conversation

func (m *serverMessages) wants(kind byte) bool {
	c := (*conversation)(m)
	if c.observer == nil {
		return false
	}
	switch kind {
	case dataRow:
		if !c.answer.begun {
			c.beginAnswer()
		}
		return c.answer.wantsRows
	case parseComplete, bindComplete, closeComplete, commandComplete, errorResponse, copyInResponse,
		emptyQueryResponse, rowDescription, readyForQuery, noData, portalSuspended, parameterDescription:
		return true
	}
	return false
}

func (m *serverMessages) receive(kind byte, body []byte) {
	c, message := (*conversation)(m), fields{body}
	if c.observer == nil {
		return
	}
	if c.current() == nil && c.bypassing != nil {
		c.steps, c.next, c.bypassing = c.bypassing, 0, nil
	}
	switch kind {
	case dataRow:
		c.observer.Row(c.answer.decodeRow(message))
		clear(c.answer.values)
	case parseComplete:
		if parsed := c.finish(parseMessage).statement; parsed != nil {
			parsed.accepted, parsed.displaced = true, nil
		}
	case bindComplete:
		c.finish(bindMessage)
	case closeComplete:
		c.closed(c.finish(closeMessage))
	case parameterDescription:
		if current := c.current(); current != nil && current.statement != nil {
			current.statement.parameterTypes = message.types()
		}
	case noData:
		c.finish(describeMessage)
	case rowDescription:
		c.described(body)
	case copyInResponse:
		c.copyingIn()
	case commandComplete, emptyQueryResponse, portalSuspended:
		c.completed(message.text(), kind == portalSuspended)
	case errorResponse:
		c.failed(body)
	case readyForQuery:
		c.ready(message.byte())
	}
}

// finish ends the current step if it is of the given kind. It is not when the
// reply is to a message that bypassed the tap.
func (c *conversation) finish(kind byte) step {
	current := c.current()
	if current == nil || current.kind != kind {
		return step{}
	}
	finished := *current
	c.pop()
	return finished
}

func (c *conversation) closed(closing step) {
	if s := closing.statement; s != nil && c.statements[s.name] == s {
		delete(c.statements, s.name)
	}
	if closing.portal != nil {
		closing.portal.finished = true
		maps.DeleteFunc(c.portals, func(_ string, p *portal) bool { return p == closing.portal })
	}
}

func (c *conversation) described(body []byte) {
	current := c.current()
	if current == nil {
		return
	}
	columns := c.answer.decodeColumns(body)
	switch {
	case current.statement != nil:
		current.statement.columns = slices.Clone(columns)
	case current.kind == queryMessage:
		if c.start(current) != nil {
			c.answer.begun, c.answer.wantsRows = true, c.observer.Columns(columns)
		}
	default:
		c.answer.describes = current.portal
	}
	c.finish(describeMessage)
}

// start tells the observer of a step's request, if it has not been told. It
// returns nil if the observer is to hear nothing of the step's answer.
func (c *conversation) start(current *step) *Request {
	if c.answer.request != nil {
		return c.answer.request
	}
	switch bound := current.portal; {
	case current.request != nil:
		c.answer.request = current.request
	case bound != nil && !bound.started:
		bound.started, c.answer.request = true, &bound.Request
	default:
		return nil
	}
	c.observer.Start(c.answer.request)
	return c.answer.request
}

// beginAnswer is called with the first sign of a command's outcome.
func (c *conversation) beginAnswer() {
	c.answer.begun = true
	current := c.current()
	if current == nil {
		c.missedRequest = c.missedRequest || !c.everMissedRequest
		c.everMissedRequest = true
		return
	}
	if current.kind != executeMessage && current.kind != queryMessage || c.start(current) == nil {
		return
	}
	if columns := c.answer.columnsOf(current.portal); columns != nil {
		c.answer.wantsRows = c.observer.Columns(columns)
	}
}

// copyingIn drops the Sync behind an Execute of COPY FROM, which the server ignores.
func (c *conversation) copyingIn() {
	if pending := c.steps[c.next:]; len(pending) > 1 && pending[0].kind == executeMessage && pending[1].kind == syncMessage {
		c.steps = slices.Delete(c.steps, c.next+1, c.next+2)
		c.unsynced = c.unsynced || len(pending) == 2
	}
}

func (c *conversation) completed(tagText []byte, suspended bool) {
	if !c.answer.begun {
		c.beginAnswer()
	}
	request := c.answer.request
	c.answer.endCommand()
	if current := c.current(); current != nil && current.kind == executeMessage {
		if current.portal != nil {
			current.portal.finished = !suspended
		}
		c.answer.request = nil
		c.pop()
	}
	if request != nil {
		tag := c.answer.texts.of(tagText)
		c.forgetDeallocated(tag, request)
		c.observer.Complete(tag)
	}
}

func (c *conversation) failed(body []byte) {
	c.failures++
	if current := c.current(); current != nil {
		c.start(current)
		switch current.kind {
		case queryMessage:
			current.request = nil
		case syncMessage, functionCallMessage:
		default:
			c.skipToSync()
		}
	}
	c.answer.endCommand()
	c.answer.request = nil
	err := decodeError(body)
	c.observer.Fail(err.Code)
	if isFatal(err) {
		c.steps, c.next = nil, 0
		c.close(nil)
	}
}

func (c *conversation) ready(status byte) {
	for current := c.current(); current != nil; current = c.current() {
		kind := current.kind
		c.pop()
		if kind == syncMessage || kind == queryMessage || kind == functionCallMessage {
			break
		}
	}
	c.answer.endCommand()
	c.answer.request, c.status = nil, status
	if status != inTransaction && c.current() == nil {
		c.unnamedPortal = nil
	}
	if status == outsideTransaction && c.current() == nil && len(c.portals) > 0 {
		clear(c.portals)
	}
	c.observer.Ready(status)
}
