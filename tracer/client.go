package tracer

import (
	"bytes"

	"github.com/jackc/pgx/v5"
)

// pingSQL is the text of pgconn's Ping.
const pingSQL = "-- ping"

// A write is what one chunk of the client's bytes holds.
type write struct {
	requests []*Request
	// simple is the last of the requests that is a Query message.
	simple *Request
	// executes is false for a write that only prepares.
	executes   bool
	terminates bool
	// allowsQueryFirst says that a Query sent just before it would destroy nothing
	// that the caller needs.
	allowsQueryFirst bool

	// likelySQL saves copying a text that the caller holds as a string already.
	likelySQL string
	// unbound is the latest statement, if it was parsed and not bound.
	unbound                      *statement
	usesUnnamed, replacesUnnamed bool
	preparesUnnamed              bool
}

// sending follows bytes that are about to be written. The result is valid until
// the next call. pgx is done with an unnamed statement when the hook in which it
// was prepared ends.
func (c *conversation) sending(chunk []byte, likelySQL string, inHook bool) (*write, error) {
	w := &c.write
	clear(w.requests)
	*w = write{requests: w.requests[:0], likelySQL: likelySQL}
	if cap(w.requests) > maxKeptSteps {
		w.requests = nil
	}
	portalWasOpen := c.unnamedPortalOpen()

	err := c.fromClient.feed(chunk, (*clientMessages)(c))
	w.announceUnbound()

	w.allowsQueryFirst = !portalWasOpen && !w.usesUnnamed && (w.replacesUnnamed || !c.unnamedPrepared) &&
		c.fromClient.atBoundary()
	if w.replacesUnnamed {
		c.unnamedPrepared = w.preparesUnnamed && !inHook
	}
	return w, err
}

func (w *write) announceUnbound() {
	if w.unbound == nil {
		return
	}
	w.requests = append(w.requests, &Request{SQL: w.unbound.sql})
	w.preparesUnnamed = w.preparesUnnamed || w.unbound.name == ""
	w.unbound = nil
}

func (w *write) sql(text []byte) string {
	if string(text) == w.likelySQL {
		return w.likelySQL
	}
	return string(text)
}

// clientMessages is a conversation as the receiver of what the client sends.
type clientMessages conversation

func (*clientMessages) wants(kind byte) bool {
	switch kind {
	case bindMessage, closeMessage, describeMessage, executeMessage, functionCallMessage,
		parseMessage, queryMessage, syncMessage, terminateMessage:
		return true
	}
	return false
}

func (m *clientMessages) receive(kind byte, body []byte) {
	c, message := (*conversation)(m), fields{body}
	sent := step{kind: kind}
	switch kind {
	case terminateMessage:
		c.write.terminates = true
		return
	case queryMessage:
		sent.request = c.query(message.text())
	case parseMessage:
		sent.statement = c.parse(message)
	case bindMessage:
		sent.portal = c.bind(message)
	case executeMessage:
		sent.portal = c.portalNamed(message.text())
	case describeMessage, closeMessage:
		if isStatement, name := message.byte() == 'S', message.text(); isStatement {
			sent.statement = c.statementNamed(name)
		} else {
			sent.portal = c.portalNamed(name)
		}
	}
	c.unsynced = kind != syncMessage && kind != queryMessage && kind != functionCallMessage
	c.push(sent)
}

func (c *conversation) query(text []byte) *Request {
	w := &c.write
	w.announceUnbound()
	w.replacesUnnamed, w.preparesUnnamed = true, false
	c.unnamedPortal = nil
	if string(text) == pingSQL {
		return nil
	}
	w.simple, w.executes = &Request{SQL: w.sql(text)}, true
	w.requests = append(w.requests, w.simple)
	return w.simple
}

func (c *conversation) parse(message fields) *statement {
	w := &c.write
	w.announceUnbound()
	parsed := &statement{name: string(message.text()), sql: w.sql(message.text()), parameterTypes: message.types()}
	if parsed.name == "" {
		w.replacesUnnamed, w.preparesUnnamed = true, false
	} else {
		parsed.displaced = c.statements[parsed.name]
	}
	c.statements[parsed.name], w.unbound = parsed, parsed
	return parsed
}

func (c *conversation) bind(message fields) *portal {
	w := &c.write
	name, statementName := message.text(), message.text()
	source := c.statementNamed(statementName)
	if source == nil {
		// The command PREPARE made it, or it does not exist.
		source = &statement{sql: "EXECUTE " + pgx.Identifier{string(statementName)}.Sanitize()}
	}
	if w.unbound == source {
		w.unbound = nil
	}
	w.announceUnbound()

	// One copy holds all the arguments, as pgx reuses its buffer.
	message.rest = bytes.Clone(message.rest)
	bound := &portal{Request: Request{SQL: source.sql}, statement: source}
	argFormats := message.formats()
	if count := message.count(4); count > 0 {
		bound.Args = make([]Arg, count)
	}
	for i := range bound.Args {
		bound.Args[i] = Arg{Type: source.parameterType(i), Binary: argFormats.isBinary(i), Data: message.value()}
	}
	bound.resultFormats = message.formats()

	if len(name) == 0 {
		c.unnamedPortal = bound
	} else {
		c.portals[string(name)] = bound
	}
	w.requests, w.executes = append(w.requests, &bound.Request), true
	return bound
}

func (c *conversation) statementNamed(name []byte) *statement {
	if len(name) == 0 && !c.write.replacesUnnamed {
		c.write.usesUnnamed = true
	}
	return c.statements[string(name)]
}

func (c *conversation) portalNamed(name []byte) *portal {
	if len(name) == 0 {
		return c.unnamedPortal
	}
	return c.portals[string(name)]
}
