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
	if n := len(found) - len(slices.DeleteFunc(slices.Clone(found), func(c Cycle) bool { return c.Level == Deadlock })); n > 0 {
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
	members map[*party]bool
}

// gather merges the parties' best rings into one finding for each level and set of classes.
func gather(parties []*party) []Cycle {
	type findingID struct {
		level   Level
		classes string
	}
	byID := map[findingID]*finding{}
	var findings []*finding
	for _, p := range parties {
		if p.ring == nil {
			continue
		}
		classes := classesOf(p.ring)
		id := findingID{p.verdict.level, spell(classes)}
		f := byID[id]
		if f == nil {
			f = &finding{classes: classes, members: map[*party]bool{}}
			byID[id], findings = f, append(findings, f)
		}
		if f.ring == nil || len(p.ring) < len(f.ring) {
			f.verdict, f.ring = p.verdict, p.ring
		}
		for _, s := range p.ring {
			if !f.members[s.party] {
				f.members[s.party], f.steps = true, append(f.steps, s)
			}
		}
	}
	findings = slices.DeleteFunc(findings, func(f *finding) bool {
		classes := spell(f.classes)
		return f.level == Note && (byID[findingID{Risk, classes}] != nil || byID[findingID{Deadlock, classes}] != nil)
	})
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
		slices.SortFunc(f.steps, func(a, b *step) int { return a.rank - b.rank })
		found[i] = Cycle{
			Level: f.level, Kind: f.kind, Doubt: f.doubt, Guard: f.guard, Classes: f.classes,
			Ring: public(f.ring), Steps: public(f.steps), Tangle: numbers[tangle],
		}
	}
	return found
}
