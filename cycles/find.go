package cycles

import (
	"cmp"
	"encoding/binary"
	"maps"
	"slices"

	"github.com/lockdep/lockdep/locks/model"
)

// Find returns the findings among the edges: deadlocks, then risks, then notes,
// and the shortest rings first. The result does not depend on the edges' order.
// Each pair of call sites that lies on an unguarded ring is among the Steps of
// some finding. The error is an [*Error] if any finding is a [Deadlock].
// Treat the findings as read-only: they share memory with the edges, and a
// finding's Steps and Ring may be one slice.
//
// guards are classes that always serialise their holders, whatever instances the
// tests used.
func Find(edges []model.Edge, guards ...model.Class) ([]Cycle, error) {
	names := unify(edges)
	f := finder{judge: judge{declared: map[model.Class]bool{}}, budget: maxProbes}
	for _, guard := range guards {
		f.declared[names.of(guard)] = true
	}
	steps := stepsOf(names.applyTo(edges))
	table := numberClasses(steps)

	byClass := classGraph(steps)
	tangles := byClass.tangles()
	tangles = slices.DeleteFunc(tangles, func(t *tangle) bool { return f.allGuarded(t.steps) })
	parties := partiesOf(steps, tangles)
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

	found := export(gather(parties), table)
	if len(f.unfinished) > 0 {
		found = append(found, Cycle{Level: Note, Kind: Unfinished, Classes: table.classes(sortedSet(f.unfinished))})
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

func (l Level) rank() int {
	switch l {
	case Note:
		return 1
	case Risk:
		return 2
	case Deadlock:
		return 3
	}
	return 0
}

// A finding is a Cycle in the making.
type finding struct {
	*verdict
	standing
	classes []classID
	tangle  int
	ring    []*step
	// steps stays nil if the ring has just those, as most long rings do.
	steps []*step
}

// A standing sorts rings: the surest first, and then the shortest.
type standing struct{ sureness, length int }

func (a standing) compare(b standing) int { return cmp.Or(b.sureness-a.sureness, a.length-b.length) }

// gather merges the parties' best rings into one finding for each set of classes,
// which has the level of the surest. Notes add no steps to a surer finding.
func gather(parties []*party) (findings []*finding) {
	byClasses := make(map[string]*finding, len(parties))
	var key []byte
	for _, p := range bestFirst(parties) {
		classes := classesOf(p.ring)
		key = key[:0]
		for _, id := range classes {
			key = binary.AppendVarint(key, int64(id))
		}
		f := byClasses[string(key)]
		if f == nil {
			f = &finding{verdict: &p.verdict, standing: p.standing(), classes: classes, tangle: p.tangle, ring: p.ring}
			byClasses[string(key)], findings = f, append(findings, f)
		}
		if (p.verdict.level != Note || f.level == Note) && !slices.Equal(p.ring, f.ring) {
			f.steps = append(f.steps, p.ring...)
		}
	}
	for _, f := range findings {
		if f.steps == nil && isOneOfEachParty(f.ring) {
			continue
		}
		f.steps = slices.Concat(f.ring, f.steps)
		slices.SortStableFunc(f.steps, func(a, b *step) int { return a.party.rank - b.party.rank })
		f.steps = slices.CompactFunc(f.steps, func(a, b *step) bool { return a.party == b.party })
	}
	sortFindings(findings)
	return findings
}

// sortFindings orders them by standing, and then by classes.
func sortFindings(findings []*finding) {
	// The first two classes decide most comparisons, so they are kept at hand.
	type entry struct {
		standing
		leading [2]classID
		finding *finding
	}
	entries := make([]entry, len(findings))
	for i, f := range findings {
		entries[i] = entry{f.standing, [2]classID{-1, -1}, f}
		copy(entries[i].leading[:], f.classes)
	}
	slices.SortFunc(entries, func(a, b entry) int {
		if c := cmp.Or(a.compare(b.standing), int(a.leading[0]-b.leading[0]), int(a.leading[1]-b.leading[1])); c != 0 {
			return c
		}
		return slices.Compare(a.finding.classes, b.finding.classes)
	})
	for i, e := range entries {
		findings[i] = e.finding
	}
}

func (p *party) standing() standing { return standing{p.verdict.level.rank(), len(p.ring)} }

// bestFirst returns the parties that have a ring. Those of one standing keep their order.
func bestFirst(parties []*party) (sorted []*party) {
	groups := map[standing][]*party{}
	for _, p := range parties {
		if p.ring != nil {
			groups[p.standing()] = append(groups[p.standing()], p)
		}
	}
	for _, s := range slices.SortedFunc(maps.Keys(groups), standing.compare) {
		sorted = append(sorted, groups[s]...)
	}
	return sorted
}

func isOneOfEachParty(ring []*step) bool {
	for i, s := range ring {
		if slices.ContainsFunc(ring[:i], func(other *step) bool { return other.party == s.party }) {
			return false
		}
	}
	return true
}

func classesOf(ring []*step) []classID {
	classes := make([]classID, len(ring))
	for i, s := range ring {
		classes[i] = s.heldClass
	}
	return sortedSet(classes)
}

func export(findings []*finding, table classTable) []Cycle {
	total := 0
	for _, f := range findings {
		total += len(f.ring) + len(f.steps)
	}
	// Steps are large. Allocating them bit by bit has the collector scan them over and over.
	spare := make([]Step, total)
	public := func(steps []*step) []Step {
		out := spare[:len(steps):len(steps)]
		spare = spare[len(steps):]
		for i, s := range steps {
			out[i].Function, out[i].Held, out[i].Edge = s.function, *s.held, *s.edge
		}
		return out
	}
	numbers := map[int]int{}
	found := make([]Cycle, len(findings))
	for i, f := range findings {
		if numbers[f.tangle] == 0 {
			numbers[f.tangle] = len(numbers) + 1
		}
		found[i] = Cycle{
			Level: f.level, Kind: f.kind, Doubt: f.doubt, Guard: f.guard, Classes: table.classes(f.classes),
			Ring: public(f.ring), Steps: public(f.steps), Tangle: numbers[f.tangle],
		}
		if f.steps == nil {
			found[i].Steps = found[i].Ring
		}
	}
	return found
}
