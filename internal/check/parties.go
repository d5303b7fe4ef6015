package check

import (
	"slices"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/internal/store"
	"github.com/lockdep/lockdep/locks/model"
)

// A place is where a lock is taken, in terms that hold across packages and
// modules. A finding keeps one example of a step that several packages ran, so
// an edge is traced to its records by places rather than by identity.
type place struct {
	class    string
	function string
	line     int
}

func placeOf(l *model.Lock) place {
	p := place{class: l.Class.Name}
	if l.Site != nil && len(l.Site.Frames) > 0 {
		p.function, p.line = l.Site.Frames[0].Function, l.Site.Frames[0].Line
	}
	return p
}

type move struct{ held, wanted place }

func moveOf(s *cycles.Step) move { return move{placeOf(&s.Held), placeOf(&s.Edge.Want)} }

// withParties finds the records that take part in each cycle. One that cannot
// be traced to any, such as an unfinished search, concerns them all.
func withParties(found []cycles.Cycle, records []store.Record) []Finding {
	makers := makersOfMoves(found, records)
	findings := make([]Finding, len(found))
	for i, cycle := range found {
		takesPart, traced := make([]bool, len(records)), len(cycle.Steps) > 0
		for j := range cycle.Steps {
			indexes := makers[moveOf(&cycle.Steps[j])]
			traced = traced && len(indexes) > 0
			for _, r := range indexes {
				takesPart[r] = true
			}
		}
		findings[i].Cycle = cycle
		for r := range records {
			if takesPart[r] || !traced {
				findings[i].parties = append(findings[i].parties, &records[r])
			}
		}
	}
	return findings
}

// makersOfMoves returns the indexes of the records that make each move of the cycles.
func makersOfMoves(found []cycles.Cycle, records []store.Record) map[move][]int {
	makers := map[move][]int{}
	for _, cycle := range found {
		for i := range cycle.Steps {
			makers[moveOf(&cycle.Steps[i])] = nil
		}
	}
	for r := range records {
		for _, edge := range records[r].Edges {
			wanted := placeOf(&edge.Want)
			for i := range edge.Held {
				m := move{placeOf(&edge.Held[i]), wanted}
				if indexes, ok := makers[m]; ok && !slices.Contains(indexes, r) {
					makers[m] = append(indexes, r)
				}
			}
		}
	}
	return makers
}
