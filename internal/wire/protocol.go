package wire

import (
	"encoding/binary"
	"errors"
)

// The kinds of message that a client sends.
const (
	bindMessage         = 'B'
	closeMessage        = 'C'
	copyDataMessage     = 'd'
	describeMessage     = 'D'
	executeMessage      = 'E'
	functionCallMessage = 'F'
	parseMessage        = 'P'
	queryMessage        = 'Q'
	syncMessage         = 'S'
	terminateMessage    = 'X'
)

// The kinds of message that a server sends.
const (
	parseComplete        = '1'
	bindComplete         = '2'
	closeComplete        = '3'
	notificationResponse = 'A'
	commandComplete      = 'C'
	dataRow              = 'D'
	errorResponse        = 'E'
	copyInResponse       = 'G'
	emptyQueryResponse   = 'I'
	parameterStatus      = 'S'
	rowDescription       = 'T'
	readyForQuery        = 'Z'
	noData               = 'n'
	portalSuspended      = 's'
	parameterDescription = 't'
)

// The transaction statuses in which a query can run.
const (
	outsideTransaction = 'I'
	inTransaction      = 'T'
)

const (
	// A header is a message's kind and its length, which counts itself.
	headerSize = 5
	// maxKeptBuffer is the largest buffer that is kept from one message to the next.
	maxKeptBuffer = 64 << 10
)

var errMessageSize = errors.New("a protocol message has an impossible length")

func bodySize(header []byte) (size int, ok bool) {
	length := int32(binary.BigEndian.Uint32(header[1:]))
	return int(length) - 4, length >= 4
}

// cutMessage takes the first message off a chunk that begins with one, if it is whole.
func cutMessage(chunk []byte) (kind byte, body, rest []byte, ok bool) {
	if len(chunk) < headerSize {
		return 0, nil, nil, false
	}
	size, ok := bodySize(chunk)
	if !ok || size > len(chunk)-headerSize {
		return 0, nil, nil, false
	}
	return chunk[0], chunk[headerSize : headerSize+size], chunk[headerSize+size:], true
}

// endsWithTerminate reports whether a chunk is whole messages, and the last is Terminate.
func endsWithTerminate(chunk []byte) bool {
	for {
		kind, _, rest, whole := cutMessage(chunk)
		if !whole || len(rest) == 0 {
			return kind == terminateMessage
		}
		chunk = rest
	}
}

// A receiver takes the messages of one direction.
type receiver interface {
	// wants is asked once for each message, in order.
	wants(kind byte) bool
	// receive gets a wanted message. The body is valid during the call only.
	receive(kind byte, body []byte)
}

// A framer cuts a stream into messages. It copies only those that are both
// wanted and split between chunks.
type framer struct {
	header     [headerSize]byte
	headerRead int
	// missing counts the bytes of a split message's body that have yet to come.
	missing int
	wanted  bool
	body    []byte
}

func (f *framer) atBoundary() bool { return f.headerRead == 0 }

func (f *framer) feed(chunk []byte, to receiver) error {
	for len(chunk) > 0 {
		kind, body, rest, whole := cutMessage(chunk)
		if !whole || !f.atBoundary() {
			var err error
			rest, err = f.feedSplit(chunk, to)
			if err != nil {
				return err
			}
		} else if to.wants(kind) {
			to.receive(kind, body)
		}
		chunk = rest
	}
	return nil
}

// feedSplit consumes the chunk up to the end of the current message.
func (f *framer) feedSplit(chunk []byte, to receiver) (rest []byte, err error) {
	if f.headerRead < headerSize {
		n := copy(f.header[f.headerRead:], chunk)
		f.headerRead, chunk = f.headerRead+n, chunk[n:]
		if f.headerRead < headerSize {
			return nil, nil
		}
		size, ok := bodySize(f.header[:])
		if !ok {
			f.headerRead = 0
			return nil, errMessageSize
		}
		f.missing, f.wanted = size, to.wants(f.header[0])
	}
	n := min(f.missing, len(chunk))
	if f.wanted {
		f.body = append(f.body, chunk[:n]...)
	}
	f.missing -= n
	if f.missing == 0 {
		body := f.body
		f.headerRead, f.body = 0, body[:0]
		if cap(body) > maxKeptBuffer {
			f.body = nil
		}
		if f.wanted {
			to.receive(f.header[0], body)
		}
	}
	return chunk[n:], nil
}
