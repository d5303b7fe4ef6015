package cycles

import (
	"slices"

	"github.com/lockdep/lockdep/internal/callsite"
	"github.com/lockdep/lockdep/locks/model"
)

func isDetected(e model.Edge) bool { return e.Want.Class.Kind == model.Detected }

// detected returns a finding for each deadlock that the server detected, unless a
// deadlock among the others has the statements of all its parties.
func detected(edges []model.Edge, others []Cycle) (found []Cycle) {
	classes := &classNumbers{}
	var steps []*step
	for i := range edges {
		if e := &edges[i]; isDetected(*e) && len(e.Held) > 0 {
			steps = append(steps, &step{edge: newEdge(e, i, classes), held: &e.Held[0], want: &e.Want, alike: &alike{}})
		}
	}
	if steps == nil {
		return nil
	}
	groupBySites([][]*step{steps})
	slices.SortFunc(steps, compareSteps)
	steps = onePerPair(steps)
	for len(steps) > 0 {
		class, n := steps[0].want.Class, 1
		for n < len(steps) && steps[n].want.Class == class {
			n++
		}
		parties := exportSteps(steps[:n])
		if i := slices.IndexFunc(others, func(c Cycle) bool { return c.Level == Deadlock && !c.Kind.IsHang() && explains(c, parties) }); i >= 0 {
			others[i].Echoes = append(others[i].Echoes, parties...)
		} else {
			found = append(found, Cycle{Level: Deadlock, Kind: Detected, Classes: []model.Class{class}, Ring: parties, Steps: parties})
		}
		steps = steps[n:]
	}
	return found
}

// explains reports whether each party waited where one of a finding's steps does.
func explains(c Cycle, parties []Step) bool {
	return !slices.ContainsFunc(parties, func(party Step) bool {
		return !slices.ContainsFunc(slices.Concat(c.Steps, c.Echoes), func(s Step) bool {
			return callsite.Code(s.Edge.Want.Site) == callsite.Code(party.Edge.Want.Site)
		})
	})
}
