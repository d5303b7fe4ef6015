package cycles

import (
	"encoding/binary"
	"slices"

	"github.com/lockdep/lockdep/locks/model"
)

// A probe is one try at adding a step to a ring. The search stops on a count of
// probes, never on a clock, so that its result is the same on every machine.
const (
	// maxProbes is the effort for a pair of call sites, on rings of two and again on longer ones.
	maxProbes = 20_000
	// Once a function's steps have spent maxWasted in vain, each of the others gets minProbes.
	maxWasted, minProbes = 2_000, 100
	// maxProbesToImprove is the effort on longer rings for a pair that has a lesser finding.
	maxProbesToImprove = 1_000
	// probesPerWitness is what judging a longer ring counts for.
	probesPerWitness = 100
	// maxProbesPerComponent is the effort on longer rings for all of a component's pairs.
	maxProbesPerComponent = 5_000_000
)

// A tally is what the searches of one [Find] did, and left undone.
type tally struct {
	probes, judged int
	// unfinished has the classes of the pairs that reached a limit with no ring.
	unfinished map[model.Class]bool
}

// A search finds the best ring for each pair of call sites in one component.
type search struct {
	*tally
	judge *judge
	// spent counts the probes for each pair of call sites.
	spent map[*sitePair]*effort
	// levels has the levels given so far to each ring of likenesses.
	levels map[string]levels

	// ring is the one being built, and effort is that of its first step.
	ring   []*step
	effort *effort
	// firstWasGuarded is set when a guard kept a step from joining the first.
	firstWasGuarded bool
}

type effort struct{ onTwo, onLonger int }

type levels struct {
	count int
	best  Level
}

// searchComponent tries the rings of two, and then longer ones for the pairs of
// call sites that are not yet in a deadlock.
func searchComponent(c component, j *judge, t *tally) {
	s := &search{tally: t, judge: j, spent: map[*sitePair]*effort{}, levels: map[string]levels{}}
	for _, n := range c {
		for _, a := range n.out {
			if a.back != nil {
				s.ringsOfTwo(a)
			}
		}
	}
	if len(c) > 1 {
		s.longerRings(c)
	}
}

func (s *search) ringsOfTwo(a *arc) {
	for _, first := range a.steps {
		s.start(first)
		// A step's own copy may not be in the sample.
		if a.back == a && s.mayProbeForTwo() {
			s.closeWith(first)
		}
		for _, second := range a.back.sample {
			if !s.mayProbeForTwo() {
				break
			}
			s.closeWith(second)
		}
	}
}

func (s *search) mayProbeForTwo() bool {
	switch {
	case s.ring[0].sites.verdict.level == Deadlock:
		return false
	case s.effort.onTwo >= maxProbes:
		s.giveUp()
		return false
	}
	s.effort.onTwo++
	s.probes++
	return true
}

func (s *search) start(first *step) {
	s.ring, s.firstWasGuarded = append(s.ring[:0], first), false
	s.effort = s.spent[first.sites]
	if s.effort == nil {
		s.effort = &effort{}
		s.spent[first.sites] = s.effort
	}
}

func (s *search) giveUp() {
	if p := s.ring[0].sites; p.ring == nil {
		s.unfinished[p.heldClass], s.unfinished[p.wantClass] = true, true
	}
}

// fits reports whether next can follow the steps of the open ring.
func (s *search) fits(next *step) bool {
	if !s.judge.meets(s.ring[len(s.ring)-1], next) {
		return false
	}
	for i, earlier := range s.ring {
		if !s.judge.together(earlier, next) {
			s.firstWasGuarded = s.firstWasGuarded || i == 0
			return false
		}
	}
	return true
}

// closeWith ends the open ring with a step. If that makes a ring, it goes to each
// of its pairs of call sites that has none as good.
func (s *search) closeWith(last *step) {
	s.ring = append(s.ring, last)
	ring := s.ring
	s.ring = ring[:len(ring)-1]
	if s.judge.hasBystander(ring) {
		ring[0].sites.bystander = ring[0].sites.bystander || s.fits(last)
		return
	}
	if !improves(ring, s.judge.ceiling(ring)) || !s.judge.meets(last, ring[0]) || !s.fits(last) {
		return
	}
	// A ring is judged for the call sites that it may improve, or as a sample of its like.
	key := likenessesOf(ring)
	before := s.levels[key]
	if before.count >= samples && !improves(ring, before.best) {
		return
	}
	for i := 0; len(ring) > 2 && i < len(ring); i++ {
		if !s.judge.mayFollow(ring[i], ring[(i+1)%len(ring)]) {
			return
		}
	}
	s.judged++
	if len(ring) > 2 {
		s.effort.onLonger += probesPerWitness
	}
	v := s.judge.verdict(ring)
	if v.level.rank() > before.best.rank() {
		before.best = v.level
	}
	s.levels[key] = levels{before.count + 1, before.best}
	if !improves(ring, v.level) {
		return
	}
	ring = slices.Clone(ring)
	for _, member := range ring {
		if p := member.sites; v.level.rank() > p.verdict.level.rank() {
			p.ring, p.verdict = ring, v
		}
	}
}

// improves reports whether a level is better than what some step of the ring has.
func improves(ring []*step, level Level) bool {
	return slices.ContainsFunc(ring, func(s *step) bool { return level.rank() > s.sites.verdict.level.rank() })
}

func likenessesOf(ring []*step) string {
	key := make([]byte, 0, 32)
	for _, s := range ring {
		key = binary.AppendUvarint(key, uint64(s.alike.number))
	}
	return string(key)
}
