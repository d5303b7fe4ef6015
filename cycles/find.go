package cycles

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lockdep/lockdep/locks"
)

// Find returns the findings among the edges: deadlocks, then risks, then notes,
// and the shortest rings first. The result does not depend on the edges' order.
// Each pair of call sites that lies on an unguarded ring is among the Steps of
// some finding. The error is an [*Error] if any finding is a [Deadlock].
//
// guards are classes that always serialise their holders, whatever instances the
// tests used.
func Find(edges []locks.Edge, guards ...locks.Class) ([]Cycle, error) {
	names := unify(edges)
	f := finder{judge: judge{declared: map[locks.Class]bool{}}, budget: maxProbes}
	for _, guard := range guards {
		f.declared[names.of(guard)] = true
	}
	steps := stepsOf(names.applyTo(edges))

	byClass := classGraph(steps)
	tangles := byClass.tangles()
	tangles = slices.DeleteFunc(tangles, func(t *tangle) bool { return f.allGuarded(t.steps) })
	parties := partiesOf(tangles)
	for _, t := range tangles {
		f.search(t)
	}
	// The tests' own rows may close a ring that classes alone leave in doubt.
	for _, t := range tangles {
		if slices.ContainsFunc(t.steps, func(s *step) bool { return s.party.verdict.level != Deadlock }) {
			for _, exact := range instanceGraph(t.steps).tangles() {
				f.search(exact)
			}
		}
	}

	found := gather(parties)
	if len(f.unfinished) > 0 {
		found = append(found, Cycle{Level: Note, Kind: Unfinished, Classes: sortedSet(f.unfinished)})
	}
	n := 0
	for n < len(found) && found[n].Level == Deadlock {
		n++
	}
	if n > 0 {
		return found, &Error{Cycles: found[:n:n]}
	}
	return found, nil
}

func sortedSet(classes []locks.Class) []locks.Class {
	slices.SortFunc(classes, locks.Class.Compare)
	return slices.Compact(classes)
}

func (l Level) rank() int { return slices.Index([]Level{Note, Risk, Deadlock}, l) + 1 }

// A finding is a Cycle in the making.
type finding struct {
	verdict
	classes []locks.Class
	ring    []*step
	steps   []*step
}

// gather merges the parties' best rings into one finding for each set of classes,
// which has the level of the surest. Notes add no steps to a surer finding.
func gather(parties []*party) []Cycle {
	parties = slices.DeleteFunc(slices.Clone(parties), func(p *party) bool { return p.ring == nil })
	slices.SortStableFunc(parties, func(a, b *party) int {
		return cmp.Or(b.verdict.level.rank()-a.verdict.level.rank(), len(a.ring)-len(b.ring))
	})
	byClasses := map[string]*finding{}
	var findings []*finding
	for _, p := range parties {
		classes := classesOf(p.ring)
		f := byClasses[spell(classes)]
		if f == nil {
			f = &finding{verdict: p.verdict, classes: classes, ring: p.ring}
			byClasses[spell(classes)], findings = f, append(findings, f)
		}
		if p.verdict.level != Note || f.level == Note {
			f.steps = append(f.steps, p.ring...)
		}
	}
	slices.SortFunc(findings, func(a, b *finding) int {
		if c := cmp.Or(b.level.rank()-a.level.rank(), len(a.ring)-len(b.ring)); c != 0 {
			return c
		}
		return slices.CompareFunc(a.classes, b.classes, locks.Class.Compare)
	})
	return export(findings)
}

func classesOf(ring []*step) []locks.Class {
	classes := make([]locks.Class, len(ring))
	for i, s := range ring {
		classes[i] = s.held.Class
	}
	return sortedSet(classes)
}

func spell(classes []locks.Class) string {
	var text strings.Builder
	for _, c := range classes {
		for _, part := range [...]string{string(c.Kind), c.Name, c.Shape} {
			text.WriteString(part)
			text.WriteByte(0)
		}
	}
	return text.String()
}

func export(findings []*finding) []Cycle {
	public := func(steps []*step) []Step {
		out := make([]Step, len(steps))
		for i, s := range steps {
			out[i] = Step{Function: s.function, Held: *s.held, Edge: *s.edge}
		}
		return out
	}
	numbers := map[int]int{}
	found := make([]Cycle, len(findings))
	for i, f := range findings {
		tangle := f.ring[0].party.tangle
		if numbers[tangle] == 0 {
			numbers[tangle] = len(numbers) + 1
		}
		slices.SortStableFunc(f.steps, func(a, b *step) int { return a.party.rank - b.party.rank })
		f.steps = slices.CompactFunc(f.steps, func(a, b *step) bool { return a.party == b.party })
		found[i] = Cycle{
			Level: f.level, Kind: f.kind, Doubt: f.doubt, Guard: f.guard, Classes: f.classes,
			Ring: public(f.ring), Steps: public(f.steps), Tangle: numbers[tangle],
		}
	}
	return found
}
