// Package bulk allocates small things many at a time. The tracer runs between
// waits for the server, when the processor's caches are cold and each visit to
// the allocator is dear.
package bulk

import "reflect"

// Small is the most bytes that a thing from a [Supply] may keep alive. Any one of
// them keeps its neighbours alive too, so larger ones need a Supply of their own.
const Small = 1 << 10

const blockBytes = 4 << 10

// A Supply hands out zeroed memory, and never the same twice. The zero Supply is ready.
type Supply[T any] struct {
	spare []T
	// next is the length of the next block. It grows, so that a Supply that is used once wastes nothing.
	next int
}

// Slice is like make([]T, n), and never gives nil.
func (s *Supply[T]) Slice(n int) []T {
	if n > len(s.spare) || s.spare == nil {
		size := int(reflect.TypeFor[T]().Size())
		if n*size > Small {
			return make([]T, n)
		}
		s.spare = make([]T, max(n, s.next))
		s.next = min(2*len(s.spare), blockBytes/size)
	}
	taken := s.spare[:n:n]
	s.spare = s.spare[n:]
	return taken
}

// New is like new(T).
func (s *Supply[T]) New() *T { return &s.Slice(1)[0] }

// Clone is like slices.Clone.
func (s *Supply[T]) Clone(items []T) []T {
	if items == nil {
		return nil
	}
	return append(s.Slice(len(items))[:0], items...)
}
