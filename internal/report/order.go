package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/internal/phrase"
	"github.com/lockdep/lockdep/locks/model"
)

// orderLines tells how a step goes from one row to the next, with the trail in the source if there is one.
func orderLines(s cycles.Step) []string {
	source := s.Held.Source
	if source == nil {
		return []string{testedOrder(s)}
	}
	var rows [][]string
	for _, w := range source.Trail {
		rows = append(rows, []string{position(w.Frame), phrase.Printable(w.Text)})
	}
	if source.Loop.Line > 0 {
		rows = append(rows, []string{position(source.Loop), "this loop keeps that order"})
	}
	first := map[model.Chooser]string{
		model.ByCaller: "any", model.Unfollowed: "not known", model.Declared: "declared safe",
		model.BySort: "by " + sortColumns(source.By), model.ByCode: phrase.Printable(source.Rule),
	}[source.Chooser]
	if source.Imagined {
		first += ". The tests passed one item, and the code takes more"
	}
	return append([]string{first}, aligned(rows)...)
}

func sortColumns(by []model.SortKey) string {
	return strings.Join(each(by, func(k model.SortKey) string {
		name := cmp.Or(phrase.Printable(k.Column), "value")
		if k.Descending {
			return name + " descending"
		}
		return name
	}), ", ")
}

// mendSource returns a remedy for each path of a finding whose source leaves the order open, or sorts its own way.
func mendSource(f finding) (ways []remedy) {
	var sorts []string
	for _, p := range f.paths {
		source, where := p.Held.Source, "the statement at "+place(p.Step, p.Held)
		if source == nil {
			continue
		}
		if source.Loop.Line > 0 {
			where = "the loop at " + position(source.Loop)
		}
		switch members, key := members(p.Held.Class), sortKey(p.Step); {
		case source.Chooser == model.Unfollowed && p.inRing:
			ways = append(ways, remedy{fmt.Sprintf("Sort the %s by %s before %s. If they are in order already, put this above it:", members, key, where), "//lockdep:ordered reason"})
		case source.Chooser == model.ByCaller && source.Loop.Line == 0 && p.Held.At != p.Edge.Want.At:
			ways = append(ways, advice("In %s, lock the one with the lower %s first, whichever that is: compare them before %s.", pathName(p.Step), key, where))
		case source.Chooser == model.ByCaller:
			ways = append(ways, advice("Sort the %s by %s before %s.", members, key, where))
		case p.inRing:
			sorts = append(sorts, pathName(p.Step))
		}
	}
	if ways == nil && sorts != nil && !slices.ContainsFunc(f.Ring, func(s cycles.Step) bool { return s.Held.Source == nil && !s.Held.Order.Sorted }) {
		return []remedy{advice("Have %s use one order, such as by %s ascending.", parties(f.Cycle), sortKey(f.Ring[0]))}
	}
	return ways
}

// testedOrder tells how a step went in its test from one row to the next.
func testedOrder(s cycles.Step) string {
	order := s.Held.Order
	if order.Direction == model.Unordered {
		return "left to the query plan"
	}
	var parts []string
	if held, want := heldInstance(s), wantedInstance(s); held != nil && want != nil {
		parts = append(parts, phrase.Instance(held)+", then "+phrase.Instance(want))
	}
	switch {
	case order.Sorted:
		parts = append(parts, fmt.Sprintf("%s, by ORDER BY %s", order.Direction, sortKey(s)))
	case order.Direction != "":
		parts = append(parts, fmt.Sprintf("%s, in the caller's order", order.Direction))
	default:
		parts = append(parts, "in the caller's order")
	}
	return strings.Join(parts, ": ")
}

func wantedInstance(s cycles.Step) model.Instance {
	if len(s.Edge.Want.Instances) == 0 {
		return nil
	}
	return s.Edge.Want.Instances[0]
}

// heldInstance returns an instance that the step holds, other than the one it wants.
func heldInstance(s cycles.Step) model.Instance {
	for _, instance := range s.Held.Instances {
		if !instance.Is(wantedInstance(s)) {
			return instance
		}
	}
	return nil
}
