package tracer

import (
	"bytes"
	"encoding/binary"
	"errors"
)

// The kinds of message that a client sends.
const (
	bindMessage         = 'B'
	closeMessage        = 'C'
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
	// The rest is about the body of a split message.
	missing int
	wanted  bool
	body    []byte
}

func (f *framer) atBoundary() bool { return f.headerRead == 0 }

func (f *framer) feed(chunk []byte, to receiver) error {
	for len(chunk) > 0 {
		if kind, body, rest, whole := cutMessage(chunk); whole && f.atBoundary() {
			if chunk = rest; to.wants(kind) {
				to.receive(kind, body)
			}
			continue
		}
		var err error
		if chunk, err = f.feedSplit(chunk, to); err != nil {
			return err
		}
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
		var ok bool
		if f.missing, ok = bodySize(f.header[:]); !ok {
			f.headerRead = 0
			return nil, errMessageSize
		}
		f.wanted = to.wants(f.header[0])
	}
	n := min(f.missing, len(chunk))
	if f.wanted {
		f.body = append(f.body, chunk[:n]...)
	}
	if f.missing -= n; f.missing == 0 {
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

// fields reads the body of a message without allocating, which pgproto3's
// decoders of client messages do. Past the end it gives zeros: pgx does send
// malformed messages, such as SQL with a NUL in it, and the server refuses them.
type fields struct {
	rest []byte
}

func (f *fields) bytes(n int) []byte {
	n = min(n, len(f.rest))
	taken := f.rest[:n:n]
	f.rest = f.rest[n:]
	return taken
}

func (f *fields) byte() byte {
	if taken := f.bytes(1); len(taken) == 1 {
		return taken[0]
	}
	return 0
}

func (f *fields) uint16() int {
	if taken := f.bytes(2); len(taken) == 2 {
		return int(binary.BigEndian.Uint16(taken))
	}
	return 0
}

func (f *fields) uint32() uint32 {
	if taken := f.bytes(4); len(taken) == 4 {
		return binary.BigEndian.Uint32(taken)
	}
	return 0
}

// count reads the number of items that follow, each of at least the given size.
func (f *fields) count(itemSize int) int {
	n := f.uint16()
	return min(n, len(f.rest)/itemSize)
}

func (f *fields) text() []byte {
	text, rest, _ := bytes.Cut(f.rest, []byte{0})
	f.rest = rest
	return text
}

// value reads a parameter or a column, which is nil for NULL.
func (f *fields) value() []byte {
	size := int32(f.uint32())
	if size < 0 {
		return nil
	}
	return f.bytes(int(size))
}

func (f *fields) types() []uint32 {
	types := make([]uint32, f.count(4))
	for i := range types {
		types[i] = f.uint32()
	}
	return types
}

func (f *fields) formats() formats {
	return f.bytes(2 * f.uint16())
}

// formats is Bind's list of two-byte codes: none for all text, one for all
// values, or one for each.
type formats []byte

func (f formats) isBinary(i int) bool {
	if len(f) == 2 {
		i = 0
	}
	return 2*i+1 < len(f) && f[2*i+1] == 1
}
