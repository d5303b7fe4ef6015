package proof

import (
	"slices"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/locks/model"
)

// A play changes the tests' values, so its 40P01 shows only what the server does with them.
// Whether the program can send such values is for the rules to say.

// IsTheServers reports whether a doubt is about what the server does, and not about what the program sends.
func IsTheServers(d cycles.Doubt) bool {
	return slices.Contains([]cycles.Doubt{"", cycles.UncertainLock, cycles.PlanOrder, cycles.UnnamedRows, cycles.PlainInserts}, d)
}

// CanBeSent reports whether a ring has no other doubts than the server's. A finding shows only its first.
func CanBeSent(ring []cycles.Step) bool {
	var edges []model.Edge
	var classes []model.Class
	for _, s := range ring {
		e := s.Edge
		e.Held, e.Want.Uncertain, e.Want.Assumed = slices.Clone(e.Held), false, false
		for i, l := range e.Held {
			e.Held[i].Uncertain = l.Uncertain && (l.Class != s.Held.Class || l.At != s.Held.At)
		}
		edges, classes = append(edges, e), append(classes, s.Held.Class)
	}
	classes = slices.Compact(slices.SortedFunc(slices.Values(classes), model.Class.Compare))
	found, _ := cycles.Find(edges) // The error repeats the deadlocks.
	return slices.ContainsFunc(found, func(c cycles.Cycle) bool {
		return slices.Equal(c.Classes, classes) && IsTheServers(c.Doubt) &&
			(c.Doubt == "" || c.Doubt == cycles.PlainInserts || !slices.ContainsFunc(ring, mayKeepItsOrder))
	})
}

// mayKeepItsOrder reports whether a step sent two keys in an order that a play might wrongly turn round.
func mayKeepItsOrder(s cycles.Step) bool {
	order := s.Held.Order
	return order.Direction != "" && order.Direction != model.Unordered && !order.Sorted && (s.Held.Source == nil || s.Held.Source.Chooser != model.ByCaller)
}
