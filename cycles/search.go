package cycles

import (
	"cmp"
	"hash/maphash"
	"slices"

	"github.com/lockdep/lockdep/locks/model"
)

// The search stops on a count of probes, never on a clock, so that its result is
// the same on every machine.
const (
	maxProbes = 5_000_000
	// maxProbesPerParty is the effort for a pair of call sites that has no ring
	// yet, and maxProbesToImprove for one that has a lesser finding.
	maxProbesPerParty  = 20_000
	maxProbesToImprove = 1_000
	// variantsPerSort is how many steps that differ only in their instances are tried.
	variantsPerSort = 4
)

type finder struct {
	judge
	budget     int
	unfinished []classID

	ring []*step
	goal *node
	// distances has each node's from the goal, by index.
	distances []int32
	// cutShort is set when a longer ring might have closed.
	cutShort bool
}

// search finds the best ring for each party of a tangle: all rings of two, and
// then longer ones for the parties that are not yet in a deadlock.
func (f *finder) search(t *tangle) {
	t.order()
	t.ruler = newRuler(t.nodes)
	for _, s := range t.steps {
		s.party.spent = 0
	}
	for _, n := range t.nodes {
		for _, a := range n.out {
			if back := t.graph.arcs[[2]*node{a.to, n}]; back != nil {
				f.pair(a, back)
			}
		}
	}
	for _, n := range t.nodes {
		f.goal = n
		for _, a := range n.out {
			for _, s := range a.steps {
				f.deepen(t, a, s)
			}
		}
	}
}

func (f *finder) pair(a, back *arc) {
	for _, s := range a.steps {
		// A step's own copy comes first, and may not be among the varied ones.
		if f.ring = append(f.ring[:0], s); a == back && f.mayProbe() {
			f.tryLast(s)
		}
		for _, other := range back.varied {
			if !f.mayProbe() {
				break
			}
			f.tryLast(other)
		}
	}
}

func (f *finder) tryLast(s *step) {
	if f.fits(f.ring, s) {
		f.ring = append(f.ring, s)
		f.close()
		f.ring = f.ring[:len(f.ring)-1]
	}
}

func (f *finder) deepen(t *tangle, first *arc, s *step) {
	f.ring = append(f.ring[:0], s)
	if len(t.nodes) == 1 || first.from == first.to && !s.upgrades() || s.party.verdict.level == Deadlock {
		return
	}
	f.distances, f.cutShort = t.ruler.to(f.goal), true
	for length := max(3, int(f.distances[first.to.index])+1); f.cutShort && f.mayProbe(); length++ {
		f.cutShort, first.to.stacked = false, true
		f.extend(first.to, length-1, first.from == first.to)
		first.to.stacked = false
	}
}

// extend adds the steps that lead from n back to the goal. A path may stay at a
// node for one upgrade, and stayed says that it just has.
func (f *finder) extend(n *node, steps int, stayed bool) {
	distances := f.distances
	for i, to := range n.targets {
		if int(distances[to]) > steps-1 {
			f.cutShort = f.cutShort || !n.out[i].to.stacked
			continue
		}
		a := n.out[i]
		stays := a.to == n
		if stays && (stayed || n == f.goal) || !stays && (a.to == f.goal && steps > 1 || a.to != f.goal && a.to.stacked) {
			continue
		}
		for _, s := range a.varied {
			if !f.mayProbe() {
				return
			}
			if stays && !s.upgrades() || !f.fits(f.ring, s) {
				continue
			}
			if f.ring = append(f.ring, s); steps == 1 {
				f.close()
			} else {
				a.to.stacked = true
				f.extend(a.to, steps-1, stays)
				a.to.stacked = stays
			}
			f.ring = f.ring[:len(f.ring)-1]
		}
	}
}

// mayProbe reports whether to go on for the party that starts the ring.
func (f *finder) mayProbe() bool {
	first := f.ring[0]
	p := first.party
	if p.verdict.level == Deadlock || (p.ring != nil || p.relays) && p.spent >= maxProbesToImprove {
		return false
	}
	if p.spent++; p.spent <= maxProbesPerParty && f.budget > 0 {
		f.budget--
		return true
	}
	for _, class := range [...]classID{first.heldClass, first.wantClass} {
		if p.ring == nil && !slices.Contains(f.unfinished, class) {
			f.unfinished = append(f.unfinished, class)
		}
	}
	return false
}

// close judges the ring, and gives it to each of its parties that has none as good.
func (f *finder) close() {
	if hasShortCut(f.ring) {
		f.ring[0].party.relays = true
		return
	}
	v := f.judge.ring(f.ring)
	var kept []*step
	sureness := v.level.rank()
	for _, s := range f.ring {
		if sureness <= s.party.verdict.level.rank() {
			continue
		}
		if kept == nil {
			kept = slices.Clone(f.ring)
		}
		s.party.verdict, s.party.ring = v, kept
	}
}

// hasShortCut reports whether a step waits for a table that the step after next
// holds as well. The ring is then a shorter one with a bystander in it.
func hasShortCut(ring []*step) bool {
	for i := 0; len(ring) > 2 && i < len(ring); i++ {
		want := ring[i].want
		if !ring[i].plain && want.Class.Kind == model.Table && slices.ContainsFunc(ring[(i+2)%len(ring)].edge.Held, func(l model.Lock) bool {
			return l.Class == want.Class && l.Mode.Conflicts(want.Mode) && !l.Ignored && !l.Uncertain
		}) {
			return true
		}
	}
	return false
}

// order sorts a tangle by its steps, and picks each arc's varied ones.
func (t *tangle) order() {
	for _, n := range t.nodes {
		for _, a := range n.out {
			slices.SortFunc(a.steps, func(a, b *step) int { return a.rank - b.rank })
			a.rank, a.varied = a.steps[0].rank, varied(a.steps)
		}
		slices.SortFunc(n.out, func(a, b *arc) int { return a.rank - b.rank })
	}
	slices.SortStableFunc(t.nodes, func(a, b *node) int { return a.out[0].rank - b.out[0].rank })
	for i, n := range t.nodes {
		n.index = i
	}
	for _, n := range t.nodes {
		slices.SortFunc(n.out, func(a, b *arc) int { return cmp.Or(a.rank-b.rank, a.to.index-b.to.index) })
		n.targets = make([]int32, len(n.out))
		for i, a := range n.out {
			n.targets[i] = int32(a.to.index)
		}
	}
}

func varied(steps []*step) (kept []*step) {
	if len(steps) <= variantsPerSort {
		return steps
	}
	counts, seen := map[uint64]int{}, map[uint64]bool{}
	for _, s := range steps {
		sort, evidence := s.digests()
		if !seen[evidence] && counts[sort] < variantsPerSort {
			seen[evidence], kept = true, append(kept, s)
			counts[sort]++
		}
	}
	return kept
}

var digestSeed = maphash.MakeSeed()

// digests sums up all that judging looks at: without the instances, and with them.
func (s *step) digests() (sort, evidence uint64) {
	type facts struct {
		class                                      model.Class
		mode, over                                 model.Mode
		order                                      model.Order
		joint, uncertain, noGuard, upgraded, exact bool
		named, assumed                             bool
	}
	var sorts, instances maphash.Hash
	sorts.SetSeed(digestSeed)
	instances.SetSeed(digestSeed)
	add := func(l *model.Lock) {
		if l.Class.Kind == model.Table && l.Mode <= model.RowExclusive && l != s.held && l != s.want {
			return // every statement has these, and they seldom guard
		}
		maphash.WriteComparable(&sorts, facts{l.Class, l.Mode, l.Over, l.Order, l == s.held, l.Uncertain, l.NoGuard, l.Upgraded, l.Exact, l.Instances != nil, l.Assumed})
		for _, pin := range l.Pins {
			maphash.WriteComparable(&sorts, pin)
		}
		for _, instance := range l.Instances {
			for _, name := range instance {
				maphash.WriteComparable(&instances, name)
			}
			if len(instance) > 0 && l.Exact && (l == s.held || l == s.want) {
				maphash.WriteComparable(&sorts, instance[0])
			}
		}
	}
	add(s.want)
	for i := range s.edge.Held {
		add(&s.edge.Held[i])
	}
	return sorts.Sum64(), sorts.Sum64() ^ instances.Sum64()
}
