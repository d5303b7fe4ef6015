package cycles

import (
	"maps"
	"slices"

	"github.com/lockdep/lockdep/locks/model"
)

// Find returns the findings among the edges: deadlocks, then risks, then notes,
// and the shortest rings first. The result does not depend on the edges' order.
// Each pair of call sites that lies on an unguarded ring is among the Steps or
// Echoes of some finding. The error is an [*Error] if any finding is a [Deadlock].
// Treat the findings as read-only: they share memory with the edges, and a
// finding's Steps and Ring may be one slice.
//
// guards are classes that always serialise their holders, whatever instances the
// tests used.
func Find(edges []model.Edge, guards ...model.Class) ([]Cycle, error) {
	found, _ := find(edges, guards)
	n := 0
	for n < len(found) && found[n].Level == Deadlock {
		n++
	}
	if n > 0 {
		return found, &Error{Cycles: found[:n:n]}
	}
	return found, nil
}

func find(edges []model.Edge, guards []model.Class) ([]Cycle, tally) {
	names := unify(edges)
	guards = slices.Clone(guards)
	for i, guard := range guards {
		guards[i] = names.of(guard)
	}
	j := newJudge(guards)

	components := slices.DeleteFunc(componentsOf(names.applyTo(edges)), j.allGuarded)
	pairs := groupBySites(components)
	groupAlike(components)
	sortSteps(components)

	t := tally{unfinished: map[model.Class]bool{}}
	for _, steps := range components {
		for _, c := range byClass(steps) {
			searchComponent(c, j, &t)
		}
		if all(steps, func(s *step) bool { return s.sites.verdict.level == Deadlock }) {
			continue
		}
		// The tests' own rows may close a ring that classes alone leave in doubt.
		for _, c := range byInstance(steps) {
			searchComponent(c, j, &t)
		}
	}

	found := export(gather(pairs))
	found = slices.Concat(detected(edges, found), hangs(edges), found)
	slices.SortStableFunc(found, func(a, b Cycle) int { return b.Level.rank() - a.Level.rank() })
	if len(t.unfinished) > 0 {
		found = append(found, Cycle{Level: Note, Kind: Unfinished, Classes: slices.SortedFunc(maps.Keys(t.unfinished), model.Class.Compare)})
	}
	return found, t
}
