package keyorder

import (
	"slices"
	"strconv"

	"github.com/lockdep/lockdep/locks/model"
)

// unsortedInserts returns an edge for each path that a test shows to insert keys of the client's choosing in no order.
// Plain inserts otherwise meet only those of other paths, and such a path can meet its own copy.
func unsortedInserts(edges []model.Edge) (found []model.Edge) {
	type run struct {
		path *model.Path
		sql  string
	}
	directions := map[run]model.Direction{}
	for _, e := range edges {
		i := slices.IndexFunc(e.Held, func(l model.Lock) bool {
			return l.Class == e.Want.Class && l.SQL == e.Want.SQL && l.Exact && l.Order.By != ""
		})
		if i < 0 || e.Want.Mode != model.UniqueKey || !e.Want.Exact || e.Path.DDL || !isNatural(e.Want.Instances[0][0]) {
			continue
		}
		held, id := e.Held[i], run{e.Path, e.Want.SQL}
		before, seen := directions[id]
		if directions[id] = held.Order.Direction; held.Order.Direction != model.Mixed && (!seen || before == held.Order.Direction) {
			continue
		}
		held.Exact, e.Want.Exact = false, false
		held.Source = &model.KeyOrder{Chooser: model.ByCaller, PlainInsert: true}
		e.Held = slices.Clone(e.Held)
		for j := range e.Held {
			e.Held[j].Ignored, e.Held[j].Order = true, model.Order{}
		}
		e.Held[i] = held
		found = append(found, e)
	}
	return found
}

// isNatural reports whether a key looks like one that two requests could both have. A lone number or a random ID does not.
func isNatural(key model.Name) bool {
	_, err := strconv.Atoi(key.Value)
	return err != nil && !slices.ContainsFunc(key.Values(), isUUID)
}
