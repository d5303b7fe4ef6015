package cycles

import (
	"slices"

	"github.com/lockdep/lockdep/internal/lockgraph"
	"github.com/lockdep/lockdep/internal/witness"
	"github.com/lockdep/lockdep/locks/model"
)

// A judge knows the rules. The search knows none, and asks only what is in this
// file, [judge.allGuarded] and [likenessOf].
type judge struct {
	// declared has the classes that the user named as guards.
	declared map[model.Class]bool
	// These have the answers of [judge.exclusion].
	ofEdges  map[[2]int32]exclusion
	ofCopies map[[2]*step]exclusion
}

func newJudge(guards []model.Class) *judge {
	j := &judge{declared: map[model.Class]bool{}, ofEdges: map[[2]int32]exclusion{}, ofCopies: map[[2]*step]exclusion{}}
	for _, guard := range guards {
		j.declared[guard] = true
	}
	return j
}

// A verdict is what a ring is worth. The zero verdict is nothing.
type verdict struct {
	level Level
	kind  Kind
	doubt Doubt
	guard model.Class
}

// meets reports whether what a wants can be what b holds.
func (*judge) meets(a, b *step) bool {
	return lockgraph.WaitsFor(a.edge.wants, b.holds) && mayBeOneInstance(a, b)
}

// mayFollow reports whether any witness can have a wait for b. It spares the search
// all the long rings with that joint.
func (*judge) mayFollow(a, b *step) bool {
	may, known := a.edge.mayWaitFor[b]
	if !known {
		may = witness.CanMeet(a.forWitness().Path, b.forWitness())
		a.edge.mayWaitFor[b] = may
	}
	return may
}

// together reports whether two steps can be reached at once.
func (j *judge) together(a, b *step) bool { return j.exclusion(a, b) != guarded }

// hasBystander reports whether a step waits for a table that the step after next
// holds as well. The ring is then a shorter one with a needless step in it.
func (*judge) hasBystander(ring []*step) bool {
	for i := 0; len(ring) > 2 && i < len(ring); i++ {
		want := ring[i].want
		if want.Class.Kind == model.Table && slices.ContainsFunc(ring[(i+2)%len(ring)].edge.Held, func(l model.Lock) bool {
			return l.Class == want.Class && l.Mode.Conflicts(want.Mode) && !l.Ignored && !l.Uncertain
		}) {
			return true
		}
	}
	return false
}

// ceiling returns a level that the ring's verdict cannot exceed. It must be cheap:
// it is there to spare calls of [judge.verdict].
func (j *judge) ceiling(ring []*step) Level {
	kind := kindOf(ring)
	if weakness(ring, kind) != "" || (needsOtherOrder(ring, kind) != "" || len(ring) > 2 && sharesClass(ring)) && !j.closedByTests(ring) {
		return Risk
	}
	return Deadlock
}

// mayBeDeadlock reports whether any longer ring that begins with these steps can be one.
func (*judge) mayBeDeadlock(open []*step) bool {
	seen := true
	for i, s := range open {
		if s.isUncertain() || i > 0 && pinsDiffer(open[i-1].want, s.held) {
			return false
		}
		seen = seen && (i == 0 || shareInstance(open[i-1].want, s.held))
	}
	return seen || !slices.ContainsFunc(open, (*step).loops) && !sharesClass(open)
}

// verdict judges a ring in which each step meets the next, and all can be reached
// at once. It may be slow.
func (j *judge) verdict(ring []*step) verdict { return j.grade(ring) }
