// Package bulk allocates small things many at a time, and can use them again.
// Allocating and collecting each would cost lockdep as much as its own work does.
package bulk

import "reflect"

// Small is the most bytes that a thing from a long-lived [Supply] may keep alive.
// Each thing lasts as long as its neighbours, so larger ones need a Supply of their own.
const Small = 1 << 10

// Blocks double up to this size, so a Supply that is little used wastes little.
const maxBlockBytes = 4 << 10

// A Supply hands out zeroed memory. The zero Supply is ready.
type Supply[T any] struct {
	block []T
	used  int
}

// Slice is like make([]T, n).
func (s *Supply[T]) Slice(n int) []T {
	if s.used+n > len(s.block) || s.block == nil {
		most := maxBlockBytes / int(reflect.TypeFor[T]().Size())
		if n > most/2 {
			return make([]T, n)
		}
		s.block, s.used = make([]T, max(n, min(2*len(s.block), most))), 0
	}
	s.used += n
	return s.block[s.used-n : s.used : s.used]
}

// Room is like make([]T, 0, n).
func (s *Supply[T]) Room(n int) []T { return s.Slice(n)[:0] }

// New is like new(T).
func (s *Supply[T]) New() *T { return &s.Slice(1)[0] }

// Copy returns a pointer to a copy of the item.
func (s *Supply[T]) Copy(item T) *T {
	copied := s.New()
	*copied = item
	return copied
}

// Clone is like slices.Clone.
func (s *Supply[T]) Clone(items []T) []T {
	if items == nil {
		return nil
	}
	return append(s.Room(len(items)), items...)
}

// Recycle takes back all that was handed out, which must no longer be in use.
func (s *Supply[T]) Recycle() {
	clear(s.block[:s.used])
	s.used = 0
}
