package cycles

import (
	"cmp"
	"slices"

	"github.com/lockdep/lockdep/internal/lockgraph"
	"github.com/lockdep/lockdep/internal/witness"
	"github.com/lockdep/lockdep/locks/model"
)

// A step is an edge with one of its held locks picked out: the one for which the
// step before it in a ring waits.
type step struct {
	edge       *edge
	held, want *model.Lock
	// heldAt is the index of held in the edge.
	heldAt int
	holds  lockgraph.Lock
	sites  *sitePair
	// alike is shared by the steps that have one likeness.
	alike *alike
}

// An edge is a [model.Edge] that may be on a ring.
type edge struct {
	*model.Edge
	number int32
	wants  lockgraph.Lock
	// byClass has the held locks that can keep another edge out, sorted so that two edges' are quick to match up.
	byClass []heldLock
	loops   bool
	// begin is the call site that began the path, written out.
	begin string
	// path is prepared when a witness first needs it.
	path *witness.Path
	// mayWaitFor has the answers of [judge.mayFollow].
	mayWaitFor map[*step]bool
}

type heldLock struct {
	*model.Lock
	class int32
}

func (s *step) forWitness() witness.Step {
	if s.edge.path == nil {
		s.edge.path = witness.NewPath(s.edge.Edge)
	}
	return witness.Step{Path: s.edge.path, Held: s.heldAt}
}

func (s *step) withinClass() bool { return s.holds.Class == s.edge.wants.Class }

// upgrades reports whether the step wants an instance that it holds.
func (s *step) upgrades() bool { return s.withinClass() && s.held.Upgraded }

// moves reports whether it wants another instance of the class that it holds.
func (s *step) moves() bool { return s.withinClass() && s.held.Order != model.Order{} }

// classNumbers gives each class a number, which is cheaper to compare.
type classNumbers struct{ lockgraph.Set[model.Class] }

func (c *classNumbers) lock(l *model.Lock) lockgraph.Lock {
	return lockgraph.Lock{Class: c.Add(l.Class), Mode: l.Mode, Written: l.Written}
}

// A choice is an edge and the index of one of its held locks.
type choice struct {
	edge *model.Edge
	held int
}

// componentsOf returns the steps that can be on a ring, by strongly connected
// component. A ring lies within one component.
func componentsOf(edges []model.Edge) (components [][]*step) {
	classes := &classNumbers{}
	total := 0
	for i := range edges {
		total += len(edges[i].Held)
	}
	choices := make([]choice, 0, total)
	for i := range edges {
		for held := range edges[i].Held {
			if !edges[i].Held[held].Ignored && !isDetected(edges[i]) && edges[i].Want.Hang == nil {
				choices = append(choices, choice{&edges[i], held})
			}
		}
	}
	// Keys are slower to look at than classes, so only what classes leave is checked.
	choices = slices.Concat(byComponent(choices, classes)...)
	choices = withoutLoneKeys(choices)

	prepared := map[*model.Edge]*edge{}
	for _, component := range byComponent(choices, classes) {
		steps := make([]*step, len(component))
		for i, c := range component {
			if prepared[c.edge] == nil {
				prepared[c.edge] = newEdge(c.edge, len(prepared), classes)
			}
			held := &c.edge.Held[c.held]
			steps[i] = &step{edge: prepared[c.edge], held: held, want: &c.edge.Want, heldAt: c.held, holds: classes.lock(held)}
		}
		components = append(components, steps)
	}
	dropUncontended(prepared)
	return components
}

// dropUncontended forgets the held locks that conflict with none that any edge holds. Most table locks are such.
func dropUncontended(edges map[*model.Edge]*edge) {
	modes := map[int32][]model.Mode{}
	for _, e := range edges {
		for _, l := range e.byClass {
			if !slices.Contains(modes[l.class], l.Mode) {
				modes[l.class] = append(modes[l.class], l.Mode)
			}
		}
	}
	for _, e := range edges {
		e.byClass = slices.DeleteFunc(e.byClass, func(l heldLock) bool { return !slices.ContainsFunc(modes[l.class], l.Mode.Conflicts) })
	}
}

// byComponent groups the choices, and drops those that are on no ring.
func byComponent(choices []choice, classes *classNumbers) (groups [][]choice) {
	var locks lockgraph.Set[lockgraph.Lock]
	orders := make([]lockgraph.Order, len(choices))
	var want int32
	for i, c := range choices {
		if i == 0 || c.edge != choices[i-1].edge {
			want = locks.Add(classes.lock(&c.edge.Want))
		}
		orders[i] = lockgraph.Order{Held: locks.Add(classes.lock(&c.edge.Held[c.held])), Want: want}
	}
	var components lockgraph.Set[int32]
	for i, component := range lockgraph.Rings(locks.Values, orders) {
		if component == 0 {
			continue
		}
		at := int(components.Add(component))
		if at == len(groups) {
			groups = append(groups, nil)
		}
		groups[at] = append(groups[at], choices[i])
	}
	return groups
}

func withoutLoneKeys(choices []choice) []choice {
	keys := keyUses{}
	for _, c := range choices {
		keys.add(&c.edge.Want, c.edge.Path)
		keys.add(&c.edge.Held[c.held], c.edge.Path)
	}
	return slices.DeleteFunc(choices, func(c choice) bool {
		return keys.meetsNobody(&c.edge.Want) || keys.meetsNobody(&c.edge.Held[c.held])
	})
}

func newEdge(e *model.Edge, number int, classes *classNumbers) *edge {
	byClass := make([]heldLock, len(e.Held))
	for i := range e.Held {
		byClass[i] = heldLock{&e.Held[i], classes.Add(e.Held[i].Class)}
	}
	slices.SortFunc(byClass, func(a, b heldLock) int { return cmp.Compare(a.class, b.class) })
	return &edge{Edge: e, number: int32(number), wants: classes.lock(&e.Want), byClass: byClass, loops: loops(e), mayWaitFor: map[*step]bool{}}
}
