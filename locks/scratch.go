package locks

import "github.com/lockdep/lockdep/internal/bulk"

// scratch is the memory of one statement's evaluation. Nothing that outlives the
// statement may point into it, except a deferred event.
type scratch struct {
	frames     bulk.Supply[frame]
	scopes     bulk.Supply[scope]
	sources    bulk.Supply[source]
	fromLists  bulk.Supply[*source]
	rowsets    bulk.Supply[rowset]
	bindings   bulk.Supply[binding]
	dimensions bulk.Supply[dimension]
	relations  bulk.Supply[relation]
	vectors    bulk.Supply[vector]
	writes     bulk.Supply[write]
	events     bulk.Supply[event]
}

func (s *scratch) recycle() {
	s.frames.Recycle()
	s.scopes.Recycle()
	s.sources.Recycle()
	s.fromLists.Recycle()
	s.rowsets.Recycle()
	s.bindings.Recycle()
	s.dimensions.Recycle()
	s.relations.Recycle()
	s.vectors.Recycle()
	s.writes.Recycle()
	s.events.Recycle()
}

// spareExecutions have been replayed, and nothing refers to them.
type spareExecutions []*Execution

func (s *spareExecutions) copyOf(x *Execution) (copied *Execution) {
	if last := len(*s) - 1; last >= 0 {
		copied, (*s)[last], *s = (*s)[last], nil, (*s)[:last]
	} else {
		copied = new(Execution)
	}
	*copied = *x
	return copied
}

func (s *spareExecutions) takeBack(replayed []*Execution) {
	const worthKeeping = 16 * lightRun
	for _, x := range replayed[:min(len(replayed), worthKeeping-len(*s))] {
		*x = Execution{}
		*s = append(*s, x)
	}
}
