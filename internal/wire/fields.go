package wire

import (
	"bytes"
	"encoding/binary"
)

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
	taken := f.bytes(1)
	if len(taken) == 1 {
		return taken[0]
	}
	return 0
}

func (f *fields) uint16() int {
	taken := f.bytes(2)
	if len(taken) == 2 {
		return int(binary.BigEndian.Uint16(taken))
	}
	return 0
}

func (f *fields) uint32() uint32 {
	taken := f.bytes(4)
	if len(taken) == 4 {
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
