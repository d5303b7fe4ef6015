package cycles

import (
	"slices"
	"strings"

	"github.com/lockdep/lockdep/locks/model"
)

// This file has what the Go source, where it was read, says of a ring within one class.

func (s *step) chooser() model.Chooser {
	if s.held.Source == nil {
		return ""
	}
	return s.held.Source.Chooser
}

func (s *step) isImagined() bool { return s.held.Source != nil && s.held.Source.Imagined }

func anyChosen(ring []*step, choosers ...model.Chooser) bool {
	return slices.ContainsFunc(ring, func(s *step) bool { return slices.Contains(choosers, s.chooser()) })
}

// fixedOrder returns the order that the source or an ORDER BY fixes, or nil.
func (s *step) fixedOrder() *model.KeyOrder {
	if order := s.held.Order; order.Sorted {
		fixed := &model.KeyOrder{Chooser: model.BySort}
		for column := range strings.SplitSeq(order.By, ",") {
			fixed.By = append(fixed.By, model.SortKey{Column: column, Descending: order.Direction == model.Descending})
		}
		return fixed
	}
	if s.chooser() == model.BySort || s.chooser() == model.ByCode {
		return s.held.Source
	}
	return nil
}

// takesBothOrders reports whether the source shows that the paths can take two keys both
// ways: one leaves the order to its caller, or two sort differently.
func takesBothOrders(ring []*step) bool {
	if anyChosen(ring, model.ByCaller) {
		return true
	}
	if len(ring) != 2 || !anyChosen(ring, model.BySort, model.ByCode) {
		return false
	}
	a, b := ring[0].fixedOrder(), ring[1].fixedOrder()
	byOtherKeys := ring[0].chooser() == model.BySort && ring[1].chooser() == model.BySort && ring[0].held.Order.By != ring[1].held.Order.By
	return a != nil && b != nil && (a.Opposes(b) || byOtherKeys)
}

// keepsOneOrder reports whether the source shows that the moving steps never disagree.
// Only the tests' values show whether two functions' constants do.
func keepsOneOrder(moving []*step) bool {
	if anyChosen(moving, model.Unshared) {
		return true
	}
	if takesBothOrders(moving) {
		return false
	}
	areOthersConstants := all(moving, func(s *step) bool { return s.fixedOrder() != nil }) && slices.ContainsFunc(moving, func(s *step) bool {
		return s.chooser() == model.ByCode && s.held.Source.Rule == model.Constants && !all(moving, func(other *step) bool { return isCopy(s, other) })
	})
	return anyChosen(moving, model.Declared) ||
		anyChosen(moving, model.BySort, model.ByCode) && all(moving, func(s *step) bool { return s.fixedOrder() != nil }) && !areOthersConstants
}

// loopsInOneOrder reports whether a ring is of copies of one path, whose loop keeps to one order.
func loopsInOneOrder(ring []*step) bool {
	return all(ring, func(s *step) bool {
		return isCopy(s, ring[0]) && !slices.ContainsFunc(s.edge.Held, func(l model.Lock) bool {
			return l.Order != (model.Order{}) && (l.Source == nil || l.Source.Chooser == model.ByCaller || l.Source.Chooser == model.Unfollowed)
		})
	})
}
