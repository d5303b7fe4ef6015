package check

import (
	"math/big"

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

// madeBy is some edges, with the indexes of the records that have them or their like.
type madeBy struct {
	edges   []model.Edge
	records []int
}

// withRecords finds the records that take part in each cycle. One that cannot
// be traced to any, such as an unfinished search, concerns them all.
func withRecords(found []cycles.Cycle, records []store.Record, made []madeBy) []Finding {
	makers := makersOfMoves(found, made)
	findings := make([]Finding, len(found))
	for i, cycle := range found {
		takesPart, traced := new(big.Int), len(cycle.Steps) > 0
		for j := range cycle.Steps {
			set := makers[moveOf(&cycle.Steps[j])]
			traced = traced && set.Sign() > 0
			takesPart.Or(takesPart, set)
		}
		findings[i].Cycle = cycle
		for r := range records {
			if takesPart.Bit(r) == 1 || !traced {
				findings[i].records = append(findings[i].records, &records[r])
			}
		}
	}
	return findings
}

// makersOfMoves returns the records that make each move of the cycles, with a bit for each.
func makersOfMoves(found []cycles.Cycle, made []madeBy) map[move]*big.Int {
	makers := map[move]*big.Int{}
	for _, cycle := range found {
		for i := range cycle.Steps {
			makers[moveOf(&cycle.Steps[i])] = new(big.Int)
		}
	}
	for _, m := range made {
		records := new(big.Int)
		for _, r := range m.records {
			records.SetBit(records, r, 1)
		}
		for i := range m.edges {
			edge := &m.edges[i]
			wanted := placeOf(&edge.Want)
			for j := range edge.Held {
				if set := makers[move{placeOf(&edge.Held[j]), wanted}]; set != nil {
					set.Or(set, records)
				}
			}
		}
	}
	return makers
}
