package cycles

import (
	"slices"

	"github.com/lockdep/lockdep/locks/model"
)

func all(ring []*step, test func(*step) bool) bool {
	return !slices.ContainsFunc(ring, func(s *step) bool { return !test(s) })
}

// grade applies the table of levels in docs/rules.md.
func (j *judge) grade(ring []*step) verdict {
	v := verdict{level: Deadlock, kind: kindOf(ring)}
	seen := j.closedByTests(ring)
	if v.kind == RowOrder {
		moving := slices.DeleteFunc(slices.Clone(ring), func(s *step) bool { return !s.moves() })
		if len(moving) < 2 {
			return verdict{} // one path cannot come back to the row that it left
		}
		if agree(moving) {
			if all(moving, func(s *step) bool { return s.held.Order.Sorted }) {
				return verdict{}
			}
			if !seen || !all(moving, func(s *step) bool { return !s.held.Order.Sorted }) {
				return verdict{level: Note, kind: RowOrder, doubt: OneDirection}
			}
		}
	}
	var ownerships int
	v.guard, ownerships = firstLocked(ring)
	v.doubt = weakness(ring, v.kind)
	switch {
	case v.doubt != "":
	case seen:
		return v
	case v.kind == RowOrder:
		v.doubt = OtherRows
	case slices.ContainsFunc(ring, (*step).loops):
		v.doubt = Loop
	case ownerships > 0:
		return verdict{Risk, v.kind, OwnerLockedFirst, v.guard}
	case v.kind == Upgrade && v.guard != model.Class{}, len(ring) > 2 && sharesClass(ring), j.needsOtherRows(ring):
		v.doubt = OtherRows
	default:
		return v
	}
	v.level = Risk
	if ownerships == 1 {
		// Rows with one owner each cannot be shared by holders of different owners.
		v.level, v.doubt = Note, OwnerLockedFirst
	}
	return v
}

func kindOf(ring []*step) Kind {
	switch {
	case !all(ring, (*step).withinClass):
		return Inversion
	case !all(ring, (*step).upgrades):
		return RowOrder
	}
	// Paths that hold several rows may each upgrade a different one.
	first := ring[0].want
	if all(ring, (*step).moves) && first.Instances != nil && !all(ring, func(s *step) bool { return shareInstance(first, s.want) }) {
		return RowOrder
	}
	return Upgrade
}

// agree reports whether the steps all go up, or all go down, by the same columns.
func agree(moving []*step) bool {
	first := moving[0].held.Order
	return (first.Direction == model.Ascending || first.Direction == model.Descending) &&
		all(moving, func(s *step) bool { return s.held.Order.Direction == first.Direction && s.held.Order.By == first.By })
}

// closedByTests reports whether the very rows and keys of the tests close the ring.
func (j *judge) closedByTests(ring []*step) bool {
	for i, s := range ring {
		if !shareInstance(s.want, ring[(i+1)%len(ring)].held) {
			return false
		}
	}
	return !j.needsOtherRows(ring)
}

func (j *judge) needsOtherRows(ring []*step) bool {
	for i, s := range ring {
		if slices.ContainsFunc(ring[:i], func(other *step) bool { return j.exclusion(other, s) == otherRowsOnly }) {
			return true
		}
	}
	return false
}

// sharesClass reports whether two steps hold one class in conflicting modes. On a
// long ring the contended rows often make those the same instance, through keys that they
// have in common, and it would then be a guard.
func sharesClass(ring []*step) bool {
	for i, s := range ring {
		for _, other := range ring[:i] {
			for x, y := range conflicts(s.edge, other.edge) {
				if !x.Exact && !y.Exact {
					return true
				}
			}
		}
	}
	return false
}

// weakness returns what makes a ring doubtful whichever rows it is on.
func weakness(ring []*step, kind Kind) Doubt {
	for i, s := range ring {
		switch {
		case s.held.Uncertain, s.want.Uncertain, s.upgrades() && s.want.Assumed:
			return UncertainLock
		case kind != Upgrade && s.moves() && s.held.Order.Direction == model.Unordered:
			return PlanOrder
		case pinsDiffer(s.want, ring[(i+1)%len(ring)].held):
			return DifferentPins
		}
	}
	return ""
}

func pinsDiffer(a, b *model.Lock) bool {
	return slices.ContainsFunc(a.Pins, func(x model.Pin) bool {
		return slices.ContainsFunc(b.Pins, func(y model.Pin) bool { return x.Column == y.Column && x.Value != y.Value })
	})
}

// loops reports whether a step's path asks for an instance while holding another of its class.
func (s *step) loops() bool {
	e := s.edge
	for i := range e.Held {
		if l := &e.Held[i]; l.Order != (model.Order{}) && l.Class == e.Want.Class && !l.Exact && !e.Want.Exact {
			return true
		}
	}
	return false
}
