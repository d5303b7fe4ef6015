// Package witness decides whether a ring of recorded paths can really close.
//
// Each test used rows of its own. A witness renames their keys so that each path wants
// what the next one holds. The renaming is one-to-one: values that differed within a
// path stay different, and those that a foreign key ties change together. If two paths
// then hold one lock in modes that conflict, one of them would have waited earlier.
// It knows nothing of SQL.
package witness

import (
	"slices"

	"github.com/lockdep/lockdep/locks/model"
)

// A Step is a path, with the index of the held lock for which the step before it waits.
type Step struct {
	Path *Path
	Held int
}

// StepOf prepares an edge. held is a copy of one of its held locks.
func StepOf(edge model.Edge, held model.Lock) Step {
	i := slices.IndexFunc(edge.Held, func(l model.Lock) bool {
		return l.Class == held.Class && l.Mode == held.Mode && l.At == held.At && l.Site == held.Site &&
			slices.Equal(l.Through, held.Through) && slices.EqualFunc(l.Instances, held.Instances, slices.Equal)
	})
	if i < 0 {
		i, edge.Held = len(edge.Held), append(slices.Clip(edge.Held), held)
	}
	return Step{NewPath(&edge), i}
}

func (s Step) held() *lock { return &s.Path.locks[s.Held] }

// A Witness is a ring under a renaming that closes it.
type Witness struct {
	ring []Step
	// joints has, for each step, the row of its held lock for which the step before waits.
	joints []int
	// The paths' rows and variables are numbered one after the other, from these offsets.
	firstRow, firstVariable []int
	rows, variables         partition
	// renamed has the variables that are in a set with others.
	renamed []use
	// touched has the rows of those variables and of the joints. No others can be one row.
	touched []member
}

// noRow is the joint of a step that is waited for on a table, or not at all.
const noRow = -1

// A place is one of a ring's locks.
type place struct{ step, lock int }

type pair struct{ a, b place }

// Of returns a witness of a ring in which each step can wait for the next, or nil if there is none.
func Of(ring []Step) *Witness { return build(ring, true) }

// CanMeet reports whether a path can wait for a step, whatever the rest of their ring.
func CanMeet(waiter *Path, holder Step) bool {
	return build([]Step{{waiter, len(waiter.locks) - 1}, holder}, false) != nil
}

// build leaves out the first step's joint unless the ring is closed.
func build(ring []Step, closed bool) *Witness {
	const maxAttempts = 16
	w := &Witness{ring: ring, joints: make([]int, len(ring)), firstRow: []int{0}, firstVariable: []int{0}}
	choices := make([][]int, len(ring))
	for i, s := range ring {
		w.firstRow = append(w.firstRow, w.firstRow[i]+len(s.Path.rows))
		w.firstVariable = append(w.firstVariable, w.firstVariable[i]+len(s.Path.variables))
		choices[i] = w.candidates(i)
	}
	if !closed {
		choices[0] = []int{noRow}
	}
	for attempt := range maxAttempts {
		rest := attempt
		for i, rows := range choices {
			w.joints[i], rest = rows[rest%len(rows)], rest/len(rows)
		}
		if rest > 0 {
			break
		}
		if w.rename(); w.isOneToOne() && !w.isStopped() {
			return w
		}
	}
	return nil
}

func (w *Witness) at(p place) *lock { return &w.ring[p.step].Path.locks[p.lock] }

func (w *Witness) before(step int) int { return (step + len(w.ring) - 1) % len(w.ring) }

// candidates returns a few rows for a joint, first the one that the tests shared.
func (w *Witness) candidates(step int) []int {
	const few = 4
	path, held, want := w.ring[step].Path, w.ring[step].held(), w.ring[w.before(step)].Path.want()
	if len(held.rows) == 0 {
		return []int{noRow}
	}
	if len(held.rows) == 1 {
		return held.rows
	}
	rank := func(r int) int {
		switch {
		case len(want.Instances) > 0 && path.rows[r].names.Is(want.Instances[0]):
			return 0
		case slices.Contains(path.want().rows, r):
			return 1
		}
		return 2
	}
	return slices.SortedStableFunc(slices.Values(held.rows), func(a, b int) int { return rank(a) - rank(b) })[:min(few, len(held.rows))]
}

// pairs returns every two locks on rows or keys of one class, in different paths.
func (w *Witness) pairs() (pairs []pair) {
	for p, s := range w.ring {
		for q, other := range w.ring[:p] {
			rest := other.Path.byClass
			for _, i := range s.Path.byClass {
				l := &s.Path.locks[i]
				for len(rest) > 0 && other.Path.locks[rest[0]].class < l.class {
					rest = rest[1:]
				}
				for _, j := range rest {
					if other.Path.locks[j].class != l.class {
						break
					}
					pairs = append(pairs, pair{place{q, j}, place{p, i}})
				}
			}
		}
	}
	return pairs
}
