package held

import (
	"slices"

	"github.com/lockdep/lockdep/locks/internal/request"
	"github.com/lockdep/lockdep/locks/model"
)

// A wait is a request for one row, or for unnamed ones, at the moment when it could block.
type wait struct {
	*call
	row     request.Row
	overlap overlap
	// order is that of the statement's own rows, if an ORDER BY or the plan decides it.
	order model.Order
}

// waitFor records the edge of a request, unless it cannot block or is known already.
func (t *Tracker) waitFor(w wait) {
	if w.overlap.covered || w.Flags.Has(request.NoWait|request.Ignored) || t.path.Muted || t.overflowed {
		return
	}
	s := sample{shape: w.code.Mix(request.DigestOf(w.overlap)).Mix(t.path.Code), site: t.path.Site, limit: samplesBetweenClasses, tests: samplesOfTests}
	if w.Class.Kind == model.Table {
		s.limit, s.tests = samplesOfTableLock, samplesOfTableLock
	}
	holds, named := false, false
	for e := range t.held.locks {
		s.shape, s.rows, holds = s.shape.Mix(e.code), s.rows.Mix(e.evidence), true
		named = named || e.instances != nil
		if e.Class.ID != w.Class.ID || w.Class.Kind == model.Table {
			continue
		}
		p := e.positionOf(w)
		s.shape, s.limit = s.shape.Mix(request.DigestOf(p)), samplesWithinClass
		if p.order != (model.Order{}) && w.row.Names != nil {
			s.pairs = appendPairs(s.pairs, e, w.row.Names[0])
		}
	}
	if w.row.Names != nil {
		s.rows, named = s.rows.Mix(request.DigestOf(w.row.Names[0].Value)), true
	}
	if !named {
		s.limit = 1
	}
	// The source may show that a second key follows this first one.
	if !holds && w.Feed == (request.Feed{}) {
		return
	}
	isNew, hasRoom := t.collector.admit(s, t.statement)
	t.mayAdd = t.mayAdd || hasRoom || s.pairs != nil
	if isNew || s.pairs != nil {
		t.found = append(t.found, &candidate{edge: t.edge(w), shape: s.shape, pairs: s.pairs, kept: isNew})
	}
}

func (t *Tracker) edge(w wait) *model.Edge {
	if t.example == nil {
		t.example = t.path.Example()
	}
	edge := &model.Edge{Path: t.example, Want: w.lock(), Held: t.shared.update(&t.held)}
	edge.Want.Pins, edge.Want.Values = w.Pins, w.Values
	edge.Want.Over, edge.Want.Assumed = (w.overlap.modes | w.overlap.assumed).strongest(), w.overlap.assumed&^w.overlap.modes != 0
	edge.Want.Uncertain = edge.Want.Uncertain || w.overlap.doubtful
	if w.row.Names != nil {
		edge.Want.Instances = []model.Instance{w.row.Names}
	}
	t.collector.noteFeed(&edge.Want, w.Feed)
	i, isShared := 0, true
	for e := range t.held.locks {
		if e.Flags.Has(request.NoWait) { // It had no edge of its own.
			t.collector.noteFeed(&edge.Held[i], e.Feed)
		}
		if e.Class.ID == w.Class.ID {
			if isShared {
				edge.Held, isShared = slices.Clone(edge.Held), false
			}
			held, p := &edge.Held[i], e.positionOf(w)
			held.Upgraded, held.Order = p.upgraded, p.order
			// Which of the statement's rows are held by now is the plan's choice.
			held.NoGuard = held.NoGuard || e.id == w.id && w.order.Direction == model.Unordered
		}
		i++
	}
	if isShared {
		t.shared.edges = append(t.shared.edges, edge)
	}
	return edge
}

// handOver gives the collector the edges found so far.
func (t *Tracker) handOver() {
	t.shared.settle()
	for _, found := range t.found {
		t.collector.add(found)
	}
	t.found = nil
}

func (c *call) lock() model.Lock {
	var lineage request.Lineage
	if c.Lineage != nil {
		lineage = *c.Lineage
	}
	return model.Lock{
		Class: c.Class.Class, Mode: c.Mode, Owners: lineage.Owners, References: lineage.References,
		Site: c.statement.Site, SQL: c.statement.Source.Text(), At: c.statement.At, Through: c.Through.Chain(),
		Uncertain: c.Flags.Has(request.Uncertain), NoGuard: c.Flags.Has(request.NoGuard | request.OneArm),
		Ignored: c.Flags.Has(request.Ignored), Written: c.Flags.Has(request.Written), Exact: c.Flags.Has(request.Exact),
	}
}

// sharedLocks is the held locks of a path's latest edge. The next edge usually holds
// those and one more, and then shares them, so that a path's edges take linear memory.
type sharedLocks struct {
	locks []model.Lock
	// changes is the set's count when they were written out.
	changes int
	// edges each hold the first so many of them.
	edges []*model.Edge
}

func (s *sharedLocks) update(held *set) []model.Lock {
	if s.changes != held.changes {
		s.settle()
		s.changes = held.changes
	}
	i := 0
	for e := range held.locks {
		if i == len(s.locks) {
			s.locks = append(s.locks, e.held())
		}
		i++
	}
	return s.locks
}

// settle moves the edges to one array of the final size, and starts afresh.
func (s *sharedLocks) settle() {
	final := slices.Clone(s.locks)
	for _, edge := range s.edges {
		edge.Held = slices.Clip(final[:len(edge.Held)])
	}
	*s = sharedLocks{}
}
