package locks

// A slab hands out the same memory over and over. Allocating and collecting the
// parts of each evaluation would cost as much as the evaluation does.
type slab[T any] struct {
	items []T
	used  int
}

// slabItems is enough for a usual statement. A larger one gets the rest from the heap.
const slabItems = 16

// room returns an empty slice with a capacity of n.
func (s *slab[T]) room(n int) []T {
	if s.used+n > slabItems {
		return make([]T, 0, n)
	}
	if s.items == nil {
		s.items = make([]T, slabItems)
	}
	s.used += n
	return s.items[s.used-n : s.used-n : s.used]
}

// zero returns a place for one item.
func (s *slab[T]) zero() *T { return &s.room(1)[:1][0] }

func (s *slab[T]) with(item T) *T {
	place := s.zero()
	*place = item
	return place
}

// recycle takes back all that was handed out.
func (s *slab[T]) recycle() {
	clear(s.items[:s.used])
	s.used = 0
}

// scratch is the memory of one statement's evaluation. Nothing that outlives the
// statement may point into it, except a deferred event.
type scratch struct {
	frames     slab[frame]
	scopes     slab[scope]
	sources    slab[source]
	fromLists  slab[*source]
	rowsets    slab[rowset]
	bindings   slab[binding]
	dimensions slab[dimension]
	relations  slab[relation]
	vectors    slab[vector]
	writes     slab[write]
	events     slab[event]
}

func (s *scratch) recycle() {
	s.frames.recycle()
	s.scopes.recycle()
	s.sources.recycle()
	s.fromLists.recycle()
	s.rowsets.recycle()
	s.bindings.recycle()
	s.dimensions.recycle()
	s.relations.recycle()
	s.vectors.recycle()
	s.writes.recycle()
	s.events.recycle()
}
