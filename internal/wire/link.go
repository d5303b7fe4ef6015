package wire

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"net"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

const (
	// LookupSavepoint is the savepoint in which a lookup runs inside a transaction.
	LookupSavepoint = "lockdep_lookup"
	// The savepoint is a Query of its own, since a text with a syntax error runs
	// not even its first command.
	beforeLookup = "/* lockdep */ SAVEPOINT " + LookupSavepoint
	afterLookup  = "/* lockdep */ ROLLBACK TO " + LookupSavepoint + "; /* lockdep */ RELEASE " + LookupSavepoint

	readSize = 8192
)

var errLinkBroken = errors.New("the connection is broken or out of time")

// A link is the connection beneath a tap. It runs lookups. A lookup may read
// messages that are not its own, such as notifications, and the link keeps those
// for the driver's next read.
type link struct {
	r io.Reader
	w io.Writer

	// lookups counts those that were sent.
	lookups int
	// owed counts the ReadyForQuery messages that a lookup has yet to get.
	owed int
	// value and serverErr are the outcome of the latest lookup.
	value     []byte
	serverErr error

	// leftovers are whole messages for the driver. unsorted was read after them, and
	// may be the lookup's or the driver's.
	leftovers, unsorted []byte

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
	var messages []byte
	for _, text := range texts {
		var err error
		messages, err = (&pgproto3.Query{String: text}).Encode(messages)
		if err != nil {
			return nil, err
		}
	}

	l.lookups++
	_, err := l.w.Write(messages)
	if isTimeout(err) {
		l.readErr = err // Without the lookup, it is a read that would have timed out.
		return nil, err
	}
	if err != nil {
		l.writeErr = err
		return nil, err
	}
	l.owed, l.serverErr = len(texts), nil
	l.readErr = l.readOwed()
	value := l.value
	l.value = nil
	if err := cmp.Or(l.readErr, l.serverErr); err != nil {
		return nil, err
	}
	return value, nil
}

// readOwed reads until the lookup has had all its replies.
func (l *link) readOwed() error {
	l.sort()
	for l.owed > 0 {
		err := l.fill()
		if err != nil {
			return err
		}
		l.sort()
	}
	return nil
}

// finishLateLookup discards the replies to a lookup that ran out of time.
func (l *link) finishLateLookup() error {
	if l.readErr != nil {
		return nil
	}
	err := l.readOwed()
	l.value = nil
	return err
}

// readUnasked takes in what the server sends by itself before the read deadline.
func (l *link) readUnasked() {
	err := l.fill()
	if !isTimeout(err) {
		l.readErr = err
	}
	l.sort()
}

// forgetTimeout lets the connection outlive a lookup that was sent whole, and
// got no reply in time.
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
			l.serverErr = errMessageSize
			return
		}
		if size > len(l.unsorted)-headerSize {
			return
		}
		message := l.unsorted[:headerSize+size]
		l.unsorted = l.unsorted[len(message):]
		taken := l.take(message[0], message[headerSize:])
		if !taken {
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
		err := decodeError(body)
		if l.serverErr == nil {
			l.serverErr = err
		}
		if isFatal(err) {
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
		row := fields{rest: body}
		columns := row.uint16()
		if columns > 0 {
			l.value = bytes.Clone(row.value())
		}
	}
	return true
}

// readLeftovers serves the driver's read from what lookups left behind: their
// bytes first, and then their error. lateErr is from [link.finishLateLookup].
func (l *link) readLeftovers(p []byte, lateErr error) (n int, served bool, err error) {
	switch {
	case len(l.leftovers) > 0:
		return drain(p, &l.leftovers), true, nil
	case len(l.unsorted) > 0 && l.owed == 0:
		return drain(p, &l.unsorted), true, nil
	}
	err = cmp.Or(lateErr, l.readErr)
	return 0, err != nil, err
}

// drain moves bytes from a buffer to p, and frees the buffer once it is empty.
func drain(p []byte, buffer *[]byte) int {
	n := copy(p, *buffer)
	*buffer = (*buffer)[n:]
	if len(*buffer) == 0 {
		*buffer = nil
	}
	return n
}

func decodeError(body []byte) *pgconn.PgError {
	var response pgproto3.ErrorResponse
	_ = response.Decode(body) // The fields before a fault are still good, and the driver reports the fault.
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
