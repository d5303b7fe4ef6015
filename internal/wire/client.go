package wire

import (
	"bytes"
	"strings"
)

// isPing knows the texts of pgx and lib/pq.
func isPing(text []byte) bool { return string(text) == "-- ping" || string(text) == ";" }

// A write is what one chunk of the client's bytes holds.
type write struct {
	requests []*Request
	// simple is the last of the requests that is a Query message.
	simple *Request
	// executes is false for a write that only prepares.
	executes   bool
	terminates bool
	// allowsLookup says that a Query sent just before the write would destroy no
	// unnamed statement or portal that the caller needs.
	allowsLookup bool

	// likelySQL saves copying a text that the caller holds as a string already.
	likelySQL string
	// unbound is the latest statement, if it was parsed and not bound.
	unbound *statement
	// These say what the write does with the unnamed statement: it refers to the one
	// from an earlier write, it replaces that one, it leaves a new one for later.
	usesUnnamed, replacesUnnamed, preparesUnnamed bool
}

// sending follows bytes that are about to be written. An unnamed statement that
// is prepared inside a hook is the driver's own, and is not needed after that call.
func (f *follower) sending(chunk []byte, likelySQL string, inHook bool) (write, error) {
	portalWasOpen := f.unnamedPortalOpen()
	f.write.likelySQL = likelySQL
	err := f.fromClient.feed(chunk, (*clientReceiver)(f))
	w := f.write
	f.write = write{}

	w.addUnbound()
	destroysNothing := !portalWasOpen && !w.usesUnnamed && (w.replacesUnnamed || !f.unnamedPrepared)
	w.allowsLookup = destroysNothing && f.fromClient.atBoundary()
	if w.replacesUnnamed {
		f.unnamedPrepared = w.preparesUnnamed && !inHook
	}
	return w, err
}

// addUnbound lists a statement that is only prepared as a request without arguments.
func (w *write) addUnbound() {
	if w.unbound == nil {
		return
	}
	w.requests = append(w.requests, &Request{SQL: w.unbound.sql, OnlyPrepares: true})
	w.preparesUnnamed = w.preparesUnnamed || w.unbound.name == ""
	w.unbound = nil
}

func (w *write) sql(text []byte) string {
	if string(text) == w.likelySQL {
		return w.likelySQL
	}
	return string(text)
}

// clientReceiver is a follower as the receiver of what the client sends.
type clientReceiver follower

// maxCopied bounds what is kept of a COPY's data, which is enough for its first keys.
const maxCopied = 4 << 10

func (m *clientReceiver) wants(kind byte) bool {
	switch kind {
	case copyDataMessage:
		return len(m.copied) < maxCopied && (*follower)(m).current() != nil // What follows an error is dropped.
	case bindMessage, closeMessage, describeMessage, executeMessage, functionCallMessage,
		parseMessage, queryMessage, syncMessage, terminateMessage:
		return true
	}
	return false
}

func (m *clientReceiver) receive(kind byte, body []byte) {
	f, message := (*follower)(m), fields{body}
	sent := clientMessage{kind: kind}
	switch kind {
	case terminateMessage:
		f.write.terminates = true
		return
	case copyDataMessage:
		f.copied = append(f.copied, body[:min(len(body), maxCopied-len(f.copied))]...)
		return
	case queryMessage:
		sent.request = f.query(message.text())
	case parseMessage:
		sent.statement = f.parse(message)
	case bindMessage:
		sent.portal = f.bind(message)
	case executeMessage:
		sent.portal = f.portalNamed(message.text())
	case describeMessage, closeMessage:
		isStatement := message.byte() == 'S'
		name := message.text()
		if isStatement {
			sent.statement = f.statementNamed(name)
		} else {
			sent.portal = f.portalNamed(name)
		}
	}
	f.unsynced = !sent.awaitsReady()
	f.push(sent)
}

func (f *follower) query(text []byte) *Request {
	w := &f.write
	w.addUnbound()
	w.replacesUnnamed, w.preparesUnnamed = true, false
	f.unnamedPortal = nil
	if isPing(text) {
		return nil
	}
	w.simple, w.executes = &Request{SQL: w.sql(text)}, true
	w.requests = append(w.requests, w.simple)
	return w.simple
}

func (f *follower) parse(message fields) *statement {
	w := &f.write
	w.addUnbound()
	parsed := &statement{name: string(message.text()), sql: w.sql(message.text()), parameterTypes: message.types()}
	if parsed.name == "" {
		w.replacesUnnamed, w.preparesUnnamed = true, false
	} else {
		parsed.displaced = f.statements[parsed.name]
	}
	f.statements[parsed.name], w.unbound = parsed, parsed
	return parsed
}

func (f *follower) bind(message fields) *portal {
	w := &f.write
	name, statementName := message.text(), message.text()
	source := f.statementNamed(statementName)
	if source == nil {
		// The command PREPARE made it, or it does not exist.
		source = &statement{sql: `EXECUTE "` + strings.ReplaceAll(string(statementName), `"`, `""`) + `"`}
	}
	if w.unbound == source {
		w.unbound = nil
	}
	w.addUnbound()

	// The driver reuses its buffer. One copy of the message holds all the arguments.
	message.rest = bytes.Clone(message.rest)
	request := &Request{SQL: source.sql}
	argFormats := message.formats()
	argCount := message.count(4)
	if argCount > 0 {
		request.Args = make([]Arg, argCount)
	}
	for i := range request.Args {
		request.Args[i] = Arg{Type: source.parameterType(i), Binary: argFormats.isBinary(i), Data: message.value()}
	}
	// A slice of the message would keep the arguments alive as long as the portal.
	bound := &portal{request: request, statement: source, resultFormats: append(formats(nil), message.formats()...)}

	if len(name) == 0 {
		f.unnamedPortal = bound
	} else {
		f.portals[string(name)] = bound
	}
	w.requests, w.executes = append(w.requests, request), true
	return bound
}

func (f *follower) statementNamed(name []byte) *statement {
	if len(name) == 0 && !f.write.replacesUnnamed {
		f.write.usesUnnamed = true
	}
	return f.statements[string(name)]
}

func (f *follower) portalNamed(name []byte) *portal {
	if len(name) == 0 {
		return f.unnamedPortal
	}
	return f.portals[string(name)]
}
