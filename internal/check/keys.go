package check

import (
	"github.com/lockdep/lockdep/internal/keyclass"
	"github.com/lockdep/lockdep/internal/store"
	"github.com/lockdep/lockdep/locks/model"
)

// mergeKeyClasses gives the edges the advisory classes that their findings will have, so
// that a finding is traced to its records and the graph has one node for each family.
// The check's edges are those of made, in order.
func (c *Check) mergeKeyClasses(made []madeBy) {
	c.edges = keyclass.FamiliesOf(c.edges).Merge(c.edges)
	rest := c.edges
	for i := range made {
		n := len(made[i].edges)
		made[i].edges, rest = rest[:n], rest[n:]
	}
}

// familiesInRun finds the families of advisory classes from the records' indexes alone.
func familiesInRun(run []store.Summary) keyclass.Families {
	var edges []model.Edge
	for _, s := range run {
		for _, kind := range s.Kinds {
			if kind.Aliases != nil {
				edges = append(edges, model.Edge{Want: model.Lock{Class: kind.Class, Aliases: kind.Aliases}})
			}
		}
	}
	return keyclass.FamiliesOf(edges)
}
