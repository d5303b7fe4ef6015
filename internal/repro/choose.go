package repro

import (
	"cmp"
	"slices"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/locks/model"
)

// ringsOf returns the rings to try: the finding's own, and a few others of its steps. Its
// own comes last if it needs a row that a test did not find, since earlier statements may
// lock that row too once it is there.
func ringsOf(c cycles.Cycle) [][]cycles.Step {
	const maxSteps, maxRings = 64, 3
	steps := slices.DeleteFunc(slices.Clone(c.Steps[:min(maxSteps, len(c.Steps))]), func(s cycles.Step) bool {
		return missedItsRow(s) || s.Held.Uncertain || s.Edge.Want.Uncertain || s.Held.Order.Direction == model.Unordered
	})
	// Of an upsert's two arms, the insert is the one that needs no row.
	slices.SortStableFunc(steps, func(a, b cycles.Step) int { return cmp.Compare(b.Held.Mode, a.Held.Mode) })
	var others [][]cycles.Step
	for i, a := range steps {
		for _, b := range steps[:i] {
			if len(others) < maxRings && waitsAsTested(a, b) && waitsAsTested(b, a) {
				others = append(others, []cycles.Step{b, a})
			}
		}
	}
	if slices.ContainsFunc(c.Ring, missedItsRow) {
		return append(others, c.Ring)
	}
	return slices.Insert(others, 0, c.Ring)
}

func missedItsRow(s cycles.Step) bool {
	return s.Held.NoGuard && s.Held.Class.Kind == model.Rows && s.Held.Mode != model.UniqueKey
}

// waitsAsTested reports whether one step wants the very row or key that another holds.
func waitsAsTested(waiter, holder cycles.Step) bool {
	want, held := waiter.Edge.Want, holder.Held
	return canWait(waiter, holder) && len(want.Instances) > 0 && slices.ContainsFunc(held.Instances, want.Instances[0].Is)
}

// ringsAround returns a few rings of two in which a present path takes part, perhaps against its own copy.
func ringsAround(c cycles.Cycle, present []*model.Path) (rings [][]cycles.Step) {
	const maxRings = 16
	for _, a := range c.Steps {
		if !slices.Contains(present, a.Edge.Path) {
			continue
		}
		for _, b := range slices.Insert(slices.Clone(c.Steps), 0, a) {
			hasPlanOrder := a.Held.Order.Direction == model.Unordered && b.Held.Order.Direction == model.Unordered
			if len(rings) < maxRings && canWait(a, b) && canWait(b, a) && !hasPlanOrder {
				rings = append(rings, []cycles.Step{a, b})
			}
		}
	}
	return rings
}

func canWait(waiter, holder cycles.Step) bool {
	return waiter.Edge.Want.Class == holder.Held.Class && waiter.Edge.Want.Mode.Conflicts(holder.Held.Mode)
}
