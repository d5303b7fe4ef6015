package report

import (
	"slices"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/locks/model"
)

// One bad path brings many rings, so the report is a list of fixes. Each is shown as
// the finding that it mends most directly, with the others that go with it.

// A change has a function take a class earlier, and so wait for it no longer.
type change struct {
	function string
	wanted   model.Class
}

// A classStep is an arrow of the lock graph.
type classStep struct{ held, wanted model.Class }

func classStepOf(s cycles.Step) classStep { return classStep{s.Held.Class, s.Edge.Want.Class} }

// changesTo has every path that takes one step of a finding first take a class that another holds.
func changesTo(c cycles.Cycle, step classStep, first model.Class) (changes []change) {
	for _, s := range c.Steps {
		if classStepOf(s) == step {
			changes = append(changes, change{s.Function, first})
		}
	}
	return distinct(changes)
}

// waysToRemove begins with the changes that turn round each step of the ring. A longer
// ring also goes when a path begins with what any other holds, and so waits before it holds anything.
func waysToRemove(c cycles.Cycle) (ways [][]change) {
	if c.Kind.IsHang() {
		return [][]change{nil} // Each has a fix of its own.
	}
	const longest = 8
	for _, s := range c.Ring {
		ways = append(ways, changesTo(c, classStepOf(s), s.Edge.Want.Class))
	}
	for i := 0; len(c.Ring) > 2 && len(c.Ring) <= longest && i < len(c.Ring); i++ {
		for _, class := range c.Classes {
			if step := classStepOf(c.Ring[i]); class != step.held && class != step.wanted {
				ways = append(ways, changesTo(c, step, class))
			}
		}
	}
	return ways
}

// A candidate is a finding with the ways to remove it.
type candidate struct {
	cycles.Cycle
	fails, isProved bool
	// ways begins with the changes for each step of its ring.
	ways [][]change
	// culprit is the step that is best changed, and reach is how many findings that removes.
	culprit, reach int
}

func (c *candidate) isRemovedBy(made map[change]bool) bool {
	return slices.ContainsFunc(c.ways, func(way []change) bool {
		return way != nil && !slices.ContainsFunc(way, func(ch change) bool { return !made[ch] })
	})
}

// candidates finds the findings that a change bears on.
type candidates map[change][]*candidate

// removedBy returns those that the latest changes remove, along with all that are made.
func (index candidates) removedBy(latest []change, made map[change]bool) (removed []*candidate) {
	for _, ch := range latest {
		made[ch] = true
	}
	for _, ch := range latest {
		for _, c := range index[ch] {
			if c.isRemovedBy(made) {
				removed = append(removed, c)
			}
		}
	}
	return distinct(removed)
}

// pickCulprit prefers a step whose order its own code decides, which a cascade's is not.
func (index candidates) pickCulprit(c *candidate) {
	best := []int{}
	for i, s := range c.Ring {
		reach := 0
		for _, other := range index.removedBy(c.ways[i], map[change]bool{}) {
			if other.Level == c.Level {
				reach++
			}
		}
		want := s.Edge.Want
		merits := []int{count(!cameThrough(want, model.Cascade)), count(s.Held.At != want.At), reach, -len(c.ways[i]), count(isKeyCheck(want))}
		if slices.Compare(merits, best) > 0 {
			best, c.culprit, c.reach = merits, i, reach
		}
	}
}

func count(yes bool) int {
	if yes {
		return 1
	}
	return 0
}

// fixes returns the deadlocks and risks that need a fix of their own, the most useful first.
func (r Report) fixes() (leads []finding) {
	var all []*candidate
	index := candidates{}
	for _, cycle := range r.sortedCycles() {
		if cycle.Level == cycles.Note || len(cycle.Ring) == 0 {
			continue
		}
		c := &candidate{Cycle: cycle, fails: r.fails(cycle), isProved: r.isProved(cycle), ways: waysToRemove(cycle)}
		for _, ch := range distinct(slices.Concat(c.ways...)) {
			index[ch] = append(index[ch], c)
		}
		all = append(all, c)
	}
	for _, c := range all {
		index.pickCulprit(c)
	}
	slices.SortStableFunc(all, func(a, b *candidate) int { return slices.Compare(b.merits(), a.merits()) })

	made, done := map[change]bool{}, map[*candidate]bool{}
	for _, c := range all {
		if done[c] {
			continue
		}
		done[c] = true
		lead := r.finding(c.Cycle)
		lead.culprit = c.culprit
		for _, other := range index.removedBy(c.ways[c.culprit], made) {
			if !done[other] {
				done[other], lead.removes = true, append(lead.removes, other.Cycle)
			}
		}
		lead.removes = Report{Cycles: lead.removes, Proofs: r.Proofs}.sortedCycles()
		leads = append(leads, lead)
	}
	return leads
}

// merits puts first what is proved, and then what needs least to happen: a function that deadlocks with itself needs only load.
func (c *candidate) merits() []int {
	alone := c.Kind == cycles.Upgrade || !slices.ContainsFunc(c.Ring, func(s cycles.Step) bool { return s.Function != c.Ring[0].Function })
	return []int{count(c.isProved), count(c.fails), count(c.Level == cycles.Deadlock), count(c.Kind == cycles.Detected), -len(c.Ring), count(alone), c.reach}
}
