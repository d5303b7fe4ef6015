package cycles

import (
	"cmp"
	"slices"

	"github.com/lockdep/lockdep/internal/span"
	"github.com/lockdep/lockdep/internal/witness"
	"github.com/lockdep/lockdep/locks/model"
)

func all(ring []*step, test func(*step) bool) bool {
	return !slices.ContainsFunc(ring, func(s *step) bool { return !test(s) })
}

// grade gives a ring its level. Without a witness it is nothing. With one it is a
// deadlock, unless the witness rests on something that the tests do not show.
func (j *judge) grade(ring []*step) verdict {
	kind, seen := kindOf(ring), j.closedByTests(ring)
	doubt := weakness(ring, kind)
	bothOrders := kind == RowOrder && takesBothOrders(ring)
	if kind == RowOrder {
		moving := slices.DeleteFunc(slices.Clone(ring), func(s *step) bool { return !s.moves() })
		sorted := func(s *step) bool { return s.held.Order.Sorted }
		switch {
		case len(moving) < 2: // one path cannot come back to the row that it left
			return verdict{}
		case seen && !agree(moving):
		case keepsOneOrder(moving):
			return verdict{}
		case bothOrders:
		case anyChosen(moving, model.Unfollowed):
			doubt = cmp.Or(doubt, Unfollowed)
		case !agree(moving):
		case anyChosen(moving, model.BySort, model.ByCode):
			return verdict{}
		case all(moving, sorted):
			return verdict{}
		case !seen || slices.ContainsFunc(moving, sorted):
			doubt = OneDirection
		}
	}
	w := witnessOf(ring)
	if w == nil {
		return verdict{}
	}
	guard := w.PossibleGuard()
	switch {
	case guard.Tie == witness.ComputedKey && (!seen || doubt != ""):
		return verdict{}
	case guard.Tie == witness.OnlyOwner && kind == RowOrder && !seen && anyChosen(ring, model.ByCaller, model.Unfollowed):
		return verdict{}
	case doubt == OneDirection:
		return verdict{level: Note, kind: kind, doubt: doubt}
	case doubt == "" && !seen:
		doubt = needsOtherOrder(ring, kind)
	}
	switch {
	case doubt == Loop && loopsInOneOrder(ring):
		return verdict{}
	case doubt != "" && guard.Tie == witness.OnlyOwner:
		return verdict{Note, kind, OwnerLockedFirst, guard.Class}
	case doubt != "":
		return verdict{level: Risk, kind: kind, doubt: doubt}
	case guard.Tie == witness.UnknownKeys:
		return verdict{level: Risk, kind: kind, doubt: UnknownKeys}
	case guard.Tie == witness.ComputedKey, guard.Tie >= witness.EqualValues && !seen:
		return verdict{Risk, kind, OwnerLockedFirst, guard.Class}
	case !seen && (guard.Tie == witness.Untied && kind == Upgrade || len(ring) > 2 && sharesClass(ring) || !bothOrders && j.needsOtherRows(ring)):
		return verdict{level: Risk, kind: kind, doubt: OtherRows}
	}
	return verdict{level: Deadlock, kind: kind}
}

func witnessOf(ring []*step) *witness.Witness {
	steps := make([]witness.Step, len(ring))
	for i, s := range ring {
		steps[i] = s.forWitness()
	}
	return witness.Of(steps)
}

// needsOtherOrder returns a doubt if the witness may have a path take the rows of one
// class in an order that its code rules out.
func needsOtherOrder(ring []*step, kind Kind) Doubt {
	switch {
	case kind == RowOrder && takesBothOrders(ring):
	case kind == RowOrder:
		return OtherRows
	case slices.ContainsFunc(ring, (*step).loops):
		return Loop
	}
	return ""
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
		if s.isImagined() || !shareInstance(s.want, ring[(i+1)%len(ring)].held) {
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

// sharesClass reports whether two steps hold one class in conflicting modes. A long ring
// ties so many rows together that those are likely to be one, through keys that no lock shows.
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
		case s.isUncertain():
			return UncertainLock
		case s.held.Source != nil && s.held.Source.PlainInsert:
			return PlainInserts
		case kind != Upgrade && s.moves() && s.held.Order.Direction == model.Unordered:
			if s.held.At != s.want.At || !slices.Equal(s.held.Through, s.want.Through) {
				return UnnamedRows
			}
			return PlanOrder
		case pinsDiffer(s.want, ring[(i+1)%len(ring)].held):
			return DifferentPins
		}
	}
	return ""
}

func (s *step) isUncertain() bool {
	return s.held.Uncertain || s.want.Uncertain || s.upgrades() && s.want.Assumed
}

func pinsDiffer(a, b *model.Lock) bool {
	return slices.ContainsFunc(a.Pins, func(x model.Pin) bool {
		return slices.ContainsFunc(b.Pins, func(y model.Pin) bool { return span.Contradict(x, y) })
	})
}

func (s *step) loops() bool { return s.edge.loops }

// loops reports whether a path asks for an instance while holding another of its class.
func loops(e *model.Edge) bool {
	return slices.ContainsFunc(e.Held, func(l model.Lock) bool {
		return l.Order != (model.Order{}) && l.Class == e.Want.Class && !l.Exact && !e.Want.Exact
	})
}
