package check

import (
	"slices"

	"github.com/lockdep/lockdep/internal/lockgraph"
	"github.com/lockdep/lockdep/internal/store"
)

// Packages that run the same code record the same edges again, on other rows. All
// of those on a ring are decoded up to these limits, and after that a sample.
const (
	maxWholeRecords = 32
	maxWholeLocks   = 10_000
	// samplesPerShape is how many edges of one shape are decoded whatever the limits.
	samplesPerShape = 2
)

// A sampler picks the edges to decode from the other records of a run.
type sampler struct {
	shapes map[uint64]*shape
	// own has each pair of a name that the package under check holds and one that it then wants.
	own map[[2]uint32]bool
	// ownHeld has the first names of those pairs.
	ownHeld map[uint32]bool
	// closing counts the picked edges that close a ring of two on those very rows.
	closing map[closing]int
	// rows has a digest of the shape and the names of each picked edge.
	rows map[uint64]bool
	// records and locks count what has been picked.
	records, locks int
}

// A shape is the edges that differ only in their rows and tests.
type shape struct {
	onRing bool
	picked int
	// records has the indexes of those that have such an edge.
	records []int
}

type closing struct {
	shape      *shape
	held, want uint32
}

// sample decodes edges of all the records but the first. onRings has each record's orders that matter.
func sample(run []store.Summary, onRings [][]lockgraph.Order) ([]madeBy, []error) {
	s := sampler{
		shapes: map[uint64]*shape{}, closing: map[closing]int{}, rows: map[uint64]bool{},
		own: map[[2]uint32]bool{}, ownHeld: map[uint32]bool{},
	}
	errs := store.EnsureOutlines(run, func(r int) bool { return onRings[r] != nil })
	picked, shapes := make([][]int, len(run)), make([][]*shape, len(run))
	for r := range run {
		if onRings[r] == nil {
			continue
		}
		outlines, err := run[r].Outlines()
		o := outlined{outlines, orderSet(onRings[r])}
		switch {
		case err != nil:
			errs = append(errs, err)
		case r == 0:
			s.learnOwn(o)
		default:
			picked[r], shapes[r] = s.pick(r, o)
		}
	}
	edges, unread := store.Edges(run, picked)
	var made []madeBy
	for r := range edges {
		for i := range edges[r] {
			made = append(made, madeBy{edges[r][i : i+1], shapes[r][i].records})
		}
	}
	return made, append(errs, unread...)
}

// outlined is a record's edges in brief, with its orders that matter.
type outlined struct {
	store.Outlines
	onRings map[lockgraph.Order]bool
}

func orderSet(orders []lockgraph.Order) map[lockgraph.Order]bool {
	set := make(map[lockgraph.Order]bool, len(orders))
	for _, o := range orders {
		set[o] = true
	}
	return set
}

func (o outlined) isOnRing(held, want int32) bool {
	return o.onRings[lockgraph.Order{Held: o.Locks[held].Kind, Want: o.Locks[want].Kind}]
}

func (s *sampler) learnOwn(o outlined) {
	for _, e := range o.Edges {
		for _, held := range e.Held {
			if !o.isOnRing(held, e.Want) {
				continue
			}
			for _, name := range o.Locks[held].Names {
				for _, wanted := range o.Locks[e.Want].Names {
					s.own[[2]uint32{name, wanted}], s.ownHeld[name] = true, true
				}
			}
		}
	}
}

// pick returns the indexes of the edges to decode from record r, and their shapes.
func (s *sampler) pick(r int, o outlined) (picked []int, shapes []*shape) {
	for i, e := range o.Edges {
		sh := s.shapes[e.Shape]
		if sh == nil {
			sh = &shape{onRing: slices.ContainsFunc(e.Held, func(held int32) bool { return o.isOnRing(held, e.Want) })}
			s.shapes[e.Shape] = sh
		}
		if !sh.onRing {
			continue
		}
		if n := len(sh.records); n == 0 || sh.records[n-1] != r {
			sh.records = append(sh.records, r)
		}
		ring, closes := s.closesRing(sh, e, o)
		hasRoom := s.records < maxWholeRecords && s.locks < maxWholeLocks
		if !hasRoom && !closes && sh.picked >= samplesPerShape {
			continue
		}
		rows := rowsOf(e, o)
		if s.rows[rows] {
			continue
		}
		s.rows[rows] = true
		sh.picked++
		s.locks += len(e.Held)
		if closes {
			s.closing[ring]++
		}
		picked, shapes = append(picked, i), append(shapes, sh)
	}
	if picked != nil {
		s.records++
	}
	return picked, shapes
}

// closesRing reports whether an edge takes two instances the other way round from
// the package under check, and too few of its shape have been picked for that.
func (s *sampler) closesRing(sh *shape, e store.EdgeOutline, o outlined) (closing, bool) {
	for _, wanted := range o.Locks[e.Want].Names {
		if !s.ownHeld[wanted] {
			continue
		}
		for _, held := range e.Held {
			for _, name := range o.Locks[held].Names {
				ring := closing{sh, name, wanted}
				if s.own[[2]uint32{wanted, name}] && s.closing[ring] < samplesPerShape && o.isOnRing(held, e.Want) {
					return ring, true
				}
			}
		}
	}
	return closing{}, false
}

func rowsOf(e store.EdgeOutline, o outlined) uint64 {
	const prime = 1099511628211
	digest := e.Shape
	add := func(lock int32) {
		for _, name := range o.Locks[lock].Names {
			digest = (digest ^ uint64(name)) * prime
		}
		digest = (digest + 1) * prime
	}
	add(e.Want)
	for _, held := range e.Held {
		add(held)
	}
	return digest
}
