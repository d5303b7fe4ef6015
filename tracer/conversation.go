package tracer

import (
	"maps"
	"slices"
)

// A conversation follows both directions of a connection, pairs replies with
// requests, and tells an observer. It does no input or output.
type conversation struct {
	// observer is nil before the connection is made and after it ends.
	observer Observer

	fromClient, fromServer framer
	write                  write
	answer                 answer

	// steps[next:] have been sent and not yet answered in full.
	steps []step
	next  int
	// bypassing has the steps of a batch whose write will not be seen.
	bypassing []step
	// missedRequest is set by the first reply to a request that nobody announced.
	missedRequest, everMissedRequest bool

	status byte
	// unsynced says that the extended protocol was used since the last Sync, so
	// that a transaction may be open whatever the status says.
	unsynced bool
	// skipping says that the server drops all it gets until a Sync.
	skipping bool
	failures int

	statements map[string]*statement
	portals    map[string]*portal
	// unnamedPortal is kept out of the map, as nearly every request replaces it.
	unnamedPortal *portal
	// unnamedPrepared says that the caller prepared the unnamed statement itself,
	// and may bind it at any time.
	unnamedPrepared bool
}

// A step is a client's message that the server has yet to answer.
type step struct {
	kind      byte
	statement *statement
	portal    *portal
	// request is set for a Query that is not a ping.
	request *Request
}

func (c *conversation) begin(observer Observer, status byte) {
	c.observer, c.status = observer, status
	c.statements, c.portals = map[string]*statement{}, map[string]*portal{}
}

func (c *conversation) end() {
	c.observer = nil
}

func (c *conversation) close(call Call) {
	// A request that is abandoned while it waits for a lock has had no reply.
	pending := slices.Concat(c.steps[c.next:], c.bypassing)
	if i := slices.IndexFunc(pending, func(s step) bool { return s.request != nil || s.portal != nil }); i >= 0 {
		c.start(&pending[i])
	}
	observer := c.observer
	c.end()
	observer.Closed(call)
}

// settled reports whether all that was sent has been answered, and the
// transaction, if there is one, is healthy.
func (c *conversation) settled() bool {
	return c.current() == nil && !c.unsynced && !c.skipping &&
		c.fromClient.atBoundary() && c.fromServer.atBoundary() &&
		(c.status == outsideTransaction || c.status == inTransaction)
}

// unnamedInUse reports whether the caller may come back to the unnamed statement
// or portal, both of which a Query destroys.
func (c *conversation) unnamedInUse() bool {
	return c.unnamedPrepared || c.unnamedPortalOpen()
}

func (c *conversation) unnamedPortalOpen() bool {
	return c.unnamedPortal != nil && !c.unnamedPortal.finished
}

// current returns the step that the server is working on, or nil.
func (c *conversation) current() *step {
	if c.next == len(c.steps) {
		return nil
	}
	return &c.steps[c.next]
}

func (c *conversation) push(sent step) {
	if c.skipping && sent.kind != syncMessage {
		c.undo(sent)
		return
	}
	c.skipping = false
	c.steps = append(c.steps, sent)
}

func (c *conversation) pop() {
	c.steps[c.next] = step{}
	c.next++
	switch {
	case c.next == len(c.steps) && cap(c.steps) > maxKeptSteps:
		c.steps, c.next = nil, 0
	case c.next == len(c.steps):
		c.steps, c.next = c.steps[:0], 0
	case c.next > maxKeptSteps && c.next > len(c.steps)/2:
		// A pipeline need never drain.
		c.steps, c.next = slices.Delete(c.steps, 0, c.next), 0
	}
}

const maxKeptSteps = 1024

// skipToSync drops the steps that the server ignores after an error.
func (c *conversation) skipToSync() {
	skipped := c.steps[c.next:]
	sync := slices.IndexFunc(skipped, func(s step) bool { return s.kind == syncMessage })
	if c.skipping = sync < 0; !c.skipping {
		skipped = skipped[:sync]
	}
	for _, step := range slices.Backward(skipped) {
		c.undo(step)
	}
	for range skipped {
		c.pop()
	}
}

// undo takes back a Parse that had no effect.
func (c *conversation) undo(skipped step) {
	parsed := skipped.statement
	if skipped.kind != parseMessage || c.statements[parsed.name] != parsed {
		return
	}
	if parsed.displaced == nil {
		delete(c.statements, parsed.name)
	} else {
		c.statements[parsed.name] = parsed.displaced
	}
}

// forgetDeallocated drops the statements that a command with this tag removed.
func (c *conversation) forgetDeallocated(tag string, request *Request) {
	switch tag {
	case "DEALLOCATE ALL", "DISCARD ALL":
		maps.DeleteFunc(c.statements, func(name string, s *statement) bool { return name != "" && s.accepted })
	case "DEALLOCATE":
		name := deallocatedName(request.SQL)
		if s := c.statements[name]; name != "" && s != nil && s.accepted {
			delete(c.statements, name)
		}
	}
}
