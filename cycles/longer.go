package cycles

import (
	"slices"

	"github.com/lockdep/lockdep/internal/lockgraph"
)

// A walk looks for rings of three or more steps, the shortest first.
type walk struct {
	*search
	budget int
	// goal is the node at which the ring began, and distances has each node's from it.
	goal      *node
	distances []int
	// visited marks the nodes of the open ring.
	visited []bool
	// cutShort is set when a longer ring might have closed.
	cutShort bool
	// attempts is that of the first step's likeness.
	attempts *attempts
	// wasted counts the probes that found no ring. A function's callers and tests share one limit on them.
	wasted map[order]int
	// left is how many the first step may still use.
	left int
}

// An order is one function's taking of two classes.
type order struct {
	function   string
	held, want lockgraph.Lock
}

func (s *search) longerRings(c component) {
	w := walk{search: s, budget: maxProbesPerComponent, visited: make([]bool, len(c)), wasted: map[order]int{}}
	predecessors := c.predecessors()
	for _, n := range c {
		w.goal, w.distances = n, distancesTo(n.index, predecessors)
		for _, a := range n.out {
			w.fromArc(a)
		}
	}
}

// attempts is what came of the searches from alike steps.
type attempts struct {
	// endedAt counts them by the rank of the level that their call sites were left with.
	endedAt [4]int
	// rest has the other steps of the best ring found, and level is that ring's.
	rest  []*step
	level Level
}

// fromArc starts rings with each of an arc's steps.
func (w *walk) fromArc(a *arc) {
	byLikeness := map[*alike]*attempts{}
	for _, first := range a.steps {
		if first.sites.verdict.level == Deadlock || a.from == a.to && !first.upgrades() || !w.canEnd(first) {
			continue
		}
		if byLikeness[first.alike] == nil {
			byLikeness[first.alike] = &attempts{}
		}
		w.start(first)
		w.attempts = byLikeness[first.alike]
		before, order := w.probes, order{first.sites.function, first.holds, first.edge.wants}
		if w.left = maxProbes; w.wasted[order] >= maxWasted {
			w.left = minProbes
		}
		w.deepen(a)
		if first.sites.ring == nil {
			w.wasted[order] += w.probes - before
		}
		// A guard depends on the rows, so it says nothing of steps that have others.
		if w.probes > before && !w.firstWasGuarded {
			w.attempts.endedAt[first.sites.verdict.level.rank()]++
		}
		w.shareBestRing(first)
	}
}

// shareBestRing keeps a step's ring for the alike steps after it or, if one before
// it had a better ring, tries the step in that one's place.
func (w *walk) shareBestRing(first *step) {
	pair, best := first.sites, w.attempts
	at := slices.Index(pair.ring, first)
	switch better := pair.verdict.level.rank() - best.level.rank(); {
	case better > 0 && at >= 0:
		best.rest, best.level = slices.Concat(pair.ring[at+1:], pair.ring[:at]), pair.verdict.level
	case better < 0:
		last := len(best.rest) - 1
		for _, next := range best.rest[:last] {
			if !w.fits(next) {
				return
			}
			w.ring = append(w.ring, next)
		}
		w.closeWith(best.rest[last])
	}
}

// canEnd reports whether any step that leads back to the goal meets the first.
func (w *walk) canEnd(first *step) bool {
	return slices.ContainsFunc(w.goal.in, func(a *arc) bool {
		return slices.ContainsFunc(a.sample, func(last *step) bool { return w.judge.meets(last, first) })
	})
}

func (w *walk) deepen(first *arc) {
	w.visited[first.to.index], w.cutShort = true, true
	for length := max(3, w.distances[first.to.index]+1); w.cutShort && w.mayProbe(); length++ {
		w.cutShort = false
		w.extend(first.to, length-1, first.from == first.to)
	}
	w.visited[first.to.index] = false
}

// extend adds a number of steps that lead from n back to the goal. A ring may
// stay at a node for one upgrade, and stayed says that it just has.
func (w *walk) extend(n *node, steps int, stayed bool) {
	if w.ring[0].sites.verdict.level == Risk && !w.judge.mayBeDeadlock(w.ring) {
		return
	}
	for _, a := range n.out {
		to, stays := a.to.index, a.to == n
		switch {
		case w.distances[to] >= steps:
			w.cutShort = w.cutShort || !w.visited[to]
			continue
		case stays && (stayed || n == w.goal):
			continue
		case !stays && a.to == w.goal && steps > 1, !stays && a.to != w.goal && w.visited[to]:
			continue
		}
		for _, next := range a.sample {
			switch {
			case !w.mayProbe():
				return
			case stays && !next.upgrades():
			case steps == 1:
				w.closeWith(next)
			case w.fits(next) && w.judge.mayFollow(w.ring[len(w.ring)-1], next):
				w.ring, w.visited[to] = append(w.ring, next), true
				w.extend(a.to, steps-1, stays)
				w.ring, w.visited[to] = w.ring[:len(w.ring)-1], stays
			}
		}
	}
}

// mayProbe reports whether to go on for the call sites that start the ring.
func (w *walk) mayProbe() bool {
	switch pair := w.ring[0].sites; {
	case pair.verdict.level == Deadlock:
		return false
	case w.attempts.endedAt[pair.verdict.level.rank()] >= samples:
		return false // alike steps got no further than this
	case (pair.ring != nil || pair.bystander) && w.effort.onTwo+w.effort.onLonger >= maxProbesToImprove:
		return false
	case w.effort.onLonger >= maxProbes || w.budget == 0 || w.left == 0:
		w.giveUp()
		return false
	}
	w.effort.onLonger++
	w.budget--
	w.left--
	w.probes++
	return true
}
