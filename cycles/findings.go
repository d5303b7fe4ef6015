package cycles

import (
	"cmp"
	"slices"

	"github.com/lockdep/lockdep/internal/lockgraph"
	"github.com/lockdep/lockdep/locks/model"
)

// A finding is a Cycle in the making.
type finding struct {
	// best is the pair of call sites whose ring and verdict stand for the finding.
	best          *sitePair
	classes       []model.Class
	steps, echoes []*step
}

// compareRings puts the surest ring first, and then the shortest.
func compareRings(a, b *sitePair) int {
	return cmp.Or(b.verdict.level.rank()-a.verdict.level.rank(), len(a.ring)-len(b.ring))
}

// gather merges the pairs' best rings into one finding for each set of classes,
// which has the level of the surest. Notes add no steps to a surer finding.
func gather(pairs []*sitePair) (findings []*finding) {
	pairs = slices.DeleteFunc(pairs, func(p *sitePair) bool { return p.ring == nil })
	demerits := make(map[*sitePair][]int, len(pairs))
	for _, p := range pairs {
		demerits[p] = demeritsOf(p)
	}
	slices.SortFunc(pairs, func(a, b *sitePair) int {
		return cmp.Or(compareRings(a, b), slices.Compare(demerits[a], demerits[b]), a.position-b.position)
	})
	byClasses, originals := map[string]*finding{}, newOriginals()
	for _, p := range pairs {
		classes := classesOf(p.ring)
		var key []byte
		for _, c := range classes {
			key = appendWords(key, string(c.Kind), c.Name, c.Shape)
		}
		f := byClasses[string(key)]
		if original := originals.echoedBy(p.ring, f); original != nil {
			original.echoes = append(original.echoes, p.ring...)
			continue
		}
		if f == nil {
			f = &finding{best: p, classes: classes}
			byClasses[string(key)] = f
			findings = append(findings, f)
		}
		if p.verdict.level != Note || f.best.verdict.level == Note {
			f.steps = append(f.steps, p.ring...)
			originals.add(p.ring, f)
		}
	}
	for _, f := range findings {
		f.steps, f.echoes = onePerPair(f.steps), onePerPair(f.echoes)
	}
	slices.SortFunc(findings, func(a, b *finding) int {
		return cmp.Or(compareRings(a.best, b.best), slices.CompareFunc(a.classes, b.classes, model.Class.Compare))
	})
	return findings
}

func onePerPair(steps []*step) []*step {
	slices.SortStableFunc(steps, func(a, b *step) int { return a.sites.position - b.sites.position })
	return slices.CompactFunc(steps, func(a, b *step) bool { return a.sites == b.sites })
}

func classesOf(ring []*step) []model.Class {
	classes := make([]model.Class, len(ring))
	for i, s := range ring {
		classes[i] = s.held.Class
	}
	slices.SortFunc(classes, model.Class.Compare)
	return slices.Compact(classes)
}

func export(findings []*finding) []Cycle {
	var components lockgraph.Set[int]
	found := make([]Cycle, len(findings))
	for i, f := range findings {
		v := f.best.verdict
		found[i] = Cycle{
			Level: v.level, Kind: v.kind, Doubt: v.doubt, Guard: v.guard, Classes: f.classes,
			Ring: exportSteps(f.best.ring), Tangle: 1 + int(components.Add(f.best.component)),
		}
		// Steps are large, and most long rings have no others.
		found[i].Steps = found[i].Ring
		if !sameSteps(f.steps, f.best.ring) {
			found[i].Steps = exportSteps(f.steps)
		}
		if f.echoes != nil {
			found[i].Echoes = exportSteps(f.echoes)
		}
	}
	return found
}

func sameSteps(distinct, ring []*step) bool {
	return len(distinct) == len(ring) && all(distinct, func(s *step) bool { return slices.Contains(ring, s) }) &&
		all(ring, func(s *step) bool { return slices.Contains(distinct, s) })
}

func exportSteps(steps []*step) []Step {
	exported := make([]Step, len(steps))
	for i, s := range steps {
		exported[i] = Step{Function: s.sites.function, Held: *s.held, Edge: *s.edge.Edge}
	}
	return exported
}
