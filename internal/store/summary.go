package store

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/lockdep/lockdep/internal/lockgraph"
	"github.com/lockdep/lockdep/locks/model"
)

// A Summary is enough of a record to tell which of its edges are worth decoding.
type Summary struct {
	Header
	Kinds []LockKind
	// Orders has each distinct pair of a held and a wanted lock, as indexes into Kinds.
	Orders []lockgraph.Order

	path string
	// outlines is the part of the index that few readers need. It is nil for a
	// record without an index, until [EnsureOutlines].
	outlines []byte
}

// A LockKind is the part of a [model.Lock] that says what it can wait for.
type LockKind struct {
	Class   model.Class   `json:"class"`
	Mode    model.Mode    `json:"mode"`
	Written bool          `json:"written"`
	Aliases []model.Class `json:"aliases"`
}

// Outlines has a record's edges in brief, in their order.
type Outlines struct {
	Edges []EdgeOutline
	Locks []LockOutline
}

// An EdgeOutline refers to its locks by their indexes in [Outlines.Locks].
type EdgeOutline struct {
	// Shape is equal, in any record, for edges that take the same locks at the
	// same lines, and differ only in their rows, their tests and outer callers.
	Shape uint64
	Held  []int32
	Want  int32
}

// A LockOutline is a lock's index in [Summary.Kinds], and a digest of each name of its instances.
type LockOutline struct {
	Kind  int32
	Names []uint32
}

// Summarize reads the record at path, without decoding its tables if it has an index.
func Summarize(path string) (Summary, error) {
	s, err := readFile(path, summarize)
	s.path = path
	return s, err
}

func summarize(data []byte) (Summary, error) {
	if s, ok := fromIndex(data); ok {
		return s, nil
	}
	header, t, err := split(data)
	if err != nil {
		return Summary{}, err
	}
	kinds, orders, err := ordersOf(t)
	if err != nil {
		return Summary{}, damaged(err)
	}
	return Summary{Header: header, Kinds: kinds, Orders: orders}, nil
}

// cutAtIndex succeeds if the record has an index, and is as it was written from there on.
func cutAtIndex(data []byte) (headJSON, index, rest []byte, ok bool) {
	headJSON, rest, _ = bytes.Cut(data, []byte(indexOpening))
	sumSize := len(checksum(nil))
	if len(rest) < sumSize || string(rest[:sumSize]) != checksum(rest[sumSize:]) {
		return nil, nil, nil, false
	}
	index, rest, ok = bytes.Cut(rest[sumSize:], []byte{'"'})
	return append(slices.Clip(headJSON), '}'), index, rest, ok
}

func fromIndex(data []byte) (Summary, bool) {
	headJSON, text, _, ok := cutAtIndex(data)
	if !ok {
		return Summary{}, false
	}
	index, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil {
		return Summary{}, false
	}
	header, err := decodeHead(headJSON)
	if err != nil {
		return Summary{}, false
	}
	s, err := readIndex(header, index)
	return s, err == nil
}

func readIndex(header Header, index []byte) (Summary, error) {
	r, s := indexReader{data: index}, Summary{Header: header}
	s.Kinds = make([]LockKind, r.count())
	for i := range s.Kinds {
		kind := LockKind{Class: r.class(), Mode: model.Mode(r.below(1 << 8))}
		aliases := r.count()
		kind.Written = r.below(2) == 1
		for range aliases {
			kind.Aliases = append(kind.Aliases, r.class())
		}
		s.Kinds[i] = kind
	}
	s.Orders = make([]lockgraph.Order, r.count())
	for i := range s.Orders {
		s.Orders[i] = lockgraph.Order{Held: r.below(len(s.Kinds)), Want: r.below(len(s.Kinds))}
	}
	s.outlines = r.data
	return s, r.err
}

// EnsureOutlines works out the outlines of those needed records that have no
// index. There is an error for each one that cannot be read, which then has no edges.
func EnsureOutlines(records []Summary, needed func(i int) bool) []error {
	errs := make([]error, len(records))
	inParallel(len(records), func(i int) {
		if s := &records[i]; s.outlines == nil && needed(i) {
			s.outlines, errs[i] = readFile(s.path, outlinesOf)
		}
	})
	return withoutNil(errs)
}

func outlinesOf(data []byte) ([]byte, error) {
	header, t, err := split(data)
	if err != nil {
		return nil, err
	}
	index, err := indexOf(t)
	if err != nil {
		return nil, damaged(err)
	}
	s, err := readIndex(header, index)
	return s.outlines, err
}

// Outlines returns the record's edges in brief. Call [EnsureOutlines] first.
func (s *Summary) Outlines() (Outlines, error) {
	if s.outlines == nil {
		return Outlines{}, nil
	}
	r := indexReader{data: s.outlines}
	o := Outlines{Locks: make([]LockOutline, r.count())}
	for i := range o.Locks {
		o.Locks[i] = LockOutline{Kind: r.below(len(s.Kinds)), Names: make([]uint32, r.count())}
		for j := range o.Locks[i].Names {
			o.Locks[i].Names[j] = binary.LittleEndian.Uint32(r.bytes(4))
		}
	}
	o.Edges = make([]EdgeOutline, r.count())
	for i := range o.Edges {
		e := EdgeOutline{Want: r.below(len(o.Locks)), Held: make([]int32, r.count())}
		for j := range e.Held {
			e.Held[j] = r.below(len(o.Locks))
		}
		e.Shape = binary.LittleEndian.Uint64(r.bytes(8))
		o.Edges[i] = e
	}
	if r.err != nil {
		return Outlines{}, fmt.Errorf("cannot read record %s: %w", s.path, damaged(r.err))
	}
	return o, nil
}

var errBadIndex = errors.New("its index does not fit its tables")

// An indexReader gives zeros after an error, and keeps the error.
type indexReader struct {
	data []byte
	err  error
}

func (r *indexReader) fail() { r.data, r.err = nil, errBadIndex }

// below reads a number that must be less than limit.
func (r *indexReader) below(limit int) int32 {
	n, size := binary.Uvarint(r.data)
	if size <= 0 || n >= uint64(limit) {
		r.fail()
		return 0
	}
	r.data = r.data[size:]
	return int32(n)
}

// count reads the length of a list, each element of which takes at least a byte.
func (r *indexReader) count() int { return int(r.below(len(r.data))) }

func (r *indexReader) bytes(n int) []byte {
	if n > len(r.data) {
		r.fail()
		return make([]byte, n)
	}
	read := r.data[:n]
	r.data = r.data[n:]
	return read
}

func (r *indexReader) text() string { return string(r.bytes(r.count())) }

func (r *indexReader) class() model.Class {
	return model.Class{Kind: model.Kind(r.text()), Name: r.text(), Shape: r.text()}
}
