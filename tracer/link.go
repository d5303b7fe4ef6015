package tracer

import (
	"bytes"
	"errors"
	"io"
	"net"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

const (
	// The savepoint is a Query of its own, since a text with a syntax error runs
	// not even its first command.
	beforeLookup = "SAVEPOINT lockdep_lookup"
	afterLookup  = "ROLLBACK TO lockdep_lookup; RELEASE lockdep_lookup"

	readSize = 8192
)

var errLinkBroken = errors.New("the connection is broken or out of time")

// A link is the connection beneath a tap. It runs lookups, and keeps for pgx
// whatever they read that was not theirs.
type link struct {
	r io.Reader
	w io.Writer

	queries int
	// owed counts the ReadyForQuery messages that a lookup has yet to get.
	owed int
	// unsorted is what has been read and not yet told apart. leftovers came before
	// it, and is pgx's.
	unsorted, leftovers []byte
	answer              []byte
	refusal             error

	hungUp            bool
	readErr, writeErr error
}

func (l *link) broken() bool {
	return l.hungUp || l.readErr != nil || l.writeErr != nil
}

// query does what a [Lookup] promises, given the transaction status.
func (l *link) query(sql string, status byte) ([]byte, error) {
	if l.broken() || l.owed > 0 {
		return nil, errLinkBroken
	}
	texts := []string{sql}
	if status == inTransaction {
		texts = []string{beforeLookup, sql, afterLookup}
	}
	var (
		messages []byte
		err      error
	)
	for _, text := range texts {
		if messages, err = (&pgproto3.Query{String: text}).Encode(messages); err != nil {
			return nil, err
		}
	}

	l.queries++
	if _, err := l.w.Write(messages); isTimeout(err) {
		l.readErr = err
		return nil, err
	} else if err != nil {
		l.writeErr = err
		return nil, err
	}
	l.owed, l.answer, l.refusal = len(texts), nil, nil
	if l.readErr = l.awaitOwed(); l.readErr != nil {
		return nil, l.readErr
	}
	if l.refusal != nil {
		return nil, l.refusal
	}
	answer := l.answer
	l.answer = nil
	return answer, nil
}

func (l *link) awaitOwed() error {
	for l.sort(); l.owed > 0; l.sort() {
		if err := l.fill(); err != nil {
			return err
		}
	}
	return nil
}

// readUnasked takes in what the server says by itself before the read deadline.
func (l *link) readUnasked() {
	if err := l.fill(); !isTimeout(err) {
		l.readErr = err
	}
	l.sort()
}

// forgetTimeout lets the connection outlive a lookup that was sent whole, and
// was not answered in time.
func (l *link) forgetTimeout() {
	if l.owed > 0 && isTimeout(l.readErr) {
		l.readErr = nil
	}
}

// fill reads once. An error that comes with data is left for the next read to meet.
func (l *link) fill() error {
	l.unsorted = slices.Grow(l.unsorted, readSize)
	n, err := l.r.Read(l.unsorted[len(l.unsorted):cap(l.unsorted)])
	l.unsorted = l.unsorted[:len(l.unsorted)+n]
	if n > 0 {
		return nil
	}
	return err
}

// sort takes the lookup's own messages out of the whole ones that have been read.
func (l *link) sort() {
	for len(l.unsorted) >= headerSize {
		size, ok := bodySize(l.unsorted)
		if !ok {
			l.hungUp, l.owed = true, 0
			l.refusal = errMessageSize
			return
		}
		if size > len(l.unsorted)-headerSize {
			return
		}
		message := l.unsorted[:headerSize+size]
		l.unsorted = l.unsorted[len(message):]
		if !l.take(message[0], message[headerSize:]) {
			l.leftovers = append(l.leftovers, message...)
		}
	}
	if len(l.unsorted) == 0 {
		l.unsorted = nil
	}
}

// take reports whether a message is a lookup's own, and acts on it if so.
func (l *link) take(kind byte, body []byte) bool {
	if kind == errorResponse {
		refusal := decodeError(body)
		if l.refusal == nil {
			l.refusal = refusal
		}
		if isFatal(refusal) {
			l.hungUp, l.owed = true, 0
		}
	}
	if l.owed == 0 || kind == notificationResponse || kind == parameterStatus {
		return false
	}
	switch kind {
	case readyForQuery:
		l.owed--
	case dataRow:
		if row := (fields{rest: body}); row.uint16() > 0 {
			l.answer = bytes.Clone(row.value())
		}
	}
	return true
}

// readLeftovers serves a read of pgx's from what lookups left behind, if anything.
func (l *link) readLeftovers(p []byte) (n int, served bool, err error) {
	if l.owed > 0 && l.readErr == nil {
		err = l.awaitOwed()
	}
	switch {
	case len(l.leftovers) > 0:
		n = copy(p, l.leftovers)
		l.leftovers = l.leftovers[n:]
		return n, true, nil
	case len(l.unsorted) > 0 && l.owed == 0:
		n = copy(p, l.unsorted)
		l.unsorted = l.unsorted[n:]
		return n, true, nil
	case err != nil:
		return 0, true, err
	}
	return 0, l.readErr != nil, l.readErr
}

func decodeError(body []byte) *pgconn.PgError {
	var response pgproto3.ErrorResponse
	_ = response.Decode(body) // The fields before a fault are still good, and pgx reports the fault.
	return pgconn.ErrorResponseToPgError(&response)
}

// isFatal reports whether the server hangs up after the error.
func isFatal(err *pgconn.PgError) bool {
	severity := err.SeverityUnlocalized
	if severity == "" {
		severity = err.Severity
	}
	return severity == "FATAL" || severity == "PANIC"
}

func isTimeout(err error) bool {
	if err == nil {
		return false
	}
	var netErr net.Error
	return errors.As(err, &netErr) && netErr.Timeout()
}
