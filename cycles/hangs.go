package cycles

import (
	"cmp"
	"slices"

	"github.com/lockdep/lockdep/internal/callsite"
	"github.com/lockdep/lockdep/locks/model"
)

// IsHang reports whether a finding of the kind is a wait that the server cannot see. Its ring has one step.
func (k Kind) IsHang() bool { return k == PoolWait || k == OwnLock || k == LeftHeld }

func kindOfHang(s Step) Kind {
	switch {
	case s.Edge.Want.Class == model.Pool:
		return LeftHeld
	case s.Held.Class == model.Connection:
		return PoolWait
	}
	return OwnLock
}

func compareHangs(a, b Step) int {
	return cmp.Or(
		cmp.Compare(a.Function, b.Function), cmp.Compare(kindOfHang(a), kindOfHang(b)), a.Held.Class.Compare(b.Held.Class),
		cmp.Compare(levelOfHang(b).rank(), levelOfHang(a).rank()),
		cmp.Compare(a.Edge.Want.Site.String(), b.Edge.Want.Site.String()), cmp.Compare(a.Held.Site.String(), b.Held.Site.String()))
}

func levelOfHang(s Step) Level {
	if s.Edge.Want.Hang.Alone && kindOfHang(s) != OwnLock || s.Edge.Want.Hang.Alone && s.Edge.Want.Hang.Holding == model.Acquired {
		return Risk
	}
	return Deadlock
}

// hangs returns one finding for each function, kind and class. A call that waits for its own
// lock and for its own pool has one fix, so the second is an echo of the first.
func hangs(edges []model.Edge) (found []Cycle) {
	var steps []Step
	for _, e := range edges {
		if e.Want.Hang != nil && len(e.Held) > 0 {
			steps = append(steps, Step{Function: e.Want.Hang.Function, Held: e.Held[0], Edge: e})
		}
	}
	slices.SortFunc(steps, compareHangs)
	for _, s := range steps {
		isSameCall := func(other Step) bool {
			return other.Function == s.Function && callsite.Code(other.Edge.Want.Site) == callsite.Code(s.Edge.Want.Site)
		}
		kind, last := kindOfHang(s), len(found)-1
		original := slices.IndexFunc(found, func(c Cycle) bool {
			return c.Kind == OwnLock && c.Level.rank() >= levelOfHang(s).rank() && slices.ContainsFunc(c.Steps, isSameCall)
		})
		switch {
		case original >= 0 && found[original].Classes[0] != s.Held.Class:
			found[original].Echoes = append(found[original].Echoes, s)
		case last >= 0 && found[last].Kind == kind && found[last].Ring[0].Function == s.Function && found[last].Classes[0] == s.Held.Class:
			found[last].Steps = append(found[last].Steps, s)
		default:
			c := Cycle{Level: levelOfHang(s), Kind: kind, Classes: []model.Class{s.Held.Class}, Ring: []Step{s}, Steps: []Step{s}}
			if c.Level == Risk {
				c.Doubt = RunsAlone
			}
			found = append(found, c)
		}
	}
	return found
}
