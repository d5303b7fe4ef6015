package check

import (
	"slices"

	"github.com/lockdep/lockdep/internal/lockgraph"
	"github.com/lockdep/lockdep/internal/project"
	"github.com/lockdep/lockdep/internal/store"
	"github.com/lockdep/lockdep/locks/model"
)

// Among is [New] for [Check.First] alone: it checks own, which was published as
// file, among the other records of its run. Of their edges it decodes only those
// that can share a ring with own's, so that a package's check does not grow with
// the packages before it. There is an error for each record that cannot be read.
func Among(p project.Project, own store.Record, file string, others []store.Summary) (*Check, []error) {
	records := []store.Record{own}
	for _, s := range others {
		records = append(records, store.Record{Header: s.Header})
	}
	theirs, errs := edgesOfOthers(file, others)
	return newCheck(p, records, append([]madeBy{{own.Edges, []int{0}}}, theirs...)), errs
}

func edgesOfOthers(file string, others []store.Summary) ([]madeBy, []error) {
	if len(others) == 0 {
		return nil, nil
	}
	own, err := store.Summarize(file)
	if err != nil {
		return nil, []error{err}
	}
	run := append([]store.Summary{own}, others...)
	made, errs := sample(run, ordersOnRings(run))
	return append(made, madeBy{edges: namesakes(run)}), errs
}

// ordersOnRings returns each record's orders that can be in a finding in which the
// first record takes part. It may return more, since it takes all tables of one
// name for one class.
func ordersOnRings(run []store.Summary) [][]lockgraph.Order {
	var classes lockgraph.Set[string]
	var locks lockgraph.Set[lockgraph.Lock]
	var orders []lockgraph.Order
	families := familiesInRun(run)
	for _, s := range run {
		numbers := make([]int32, len(s.Kinds))
		for i, kind := range s.Kinds {
			class := classes.Add(families.Head(kind.Class).Name)
			numbers[i] = locks.Add(lockgraph.Lock{Class: class, Mode: kind.Mode, Written: kind.Written})
		}
		for _, o := range s.Orders {
			orders = append(orders, lockgraph.Order{Held: numbers[o.Held], Want: numbers[o.Want]})
		}
	}
	rings := lockgraph.Rings(locks.Values, orders)

	// A package takes part in a step that has its places, whatever the modes.
	classesOf := func(o lockgraph.Order) [2]int32 {
		return [2]int32{locks.Values[o.Held].Class, locks.Values[o.Want].Class}
	}
	own, concerns := map[[2]int32]bool{}, map[int32]bool{}
	for _, o := range orders[:len(run[0].Orders)] {
		own[classesOf(o)] = true
	}
	for i, ring := range rings {
		if ring != 0 && !concerns[ring] && own[classesOf(orders[i])] {
			concerns[ring] = true
		}
	}

	onRings := make([][]lockgraph.Order, len(run))
	for r, s := range run {
		for i, o := range s.Orders {
			if concerns[rings[i]] {
				onRings[r] = append(onRings[r], o)
			}
		}
		rings = rings[len(s.Orders):]
	}
	return onRings
}

// namesakes returns an edge that holds nothing for each class that shares its name
// with an altered or unread table. cycles.Find decides which of those are one table
// from all that it is shown, so it must see them even if their edges are left out.
func namesakes(run []store.Summary) (edges []model.Edge) {
	inDoubt := map[string]bool{}
	for _, s := range run {
		for _, kind := range s.Kinds {
			if kind.Class.Shape == "" && kind.Class.Kind != model.Advisory || kind.Aliases != nil {
				inDoubt[kind.Class.Name] = true
			}
		}
	}
	shown := map[model.Class][]model.Class{}
	for _, s := range run {
		for _, kind := range s.Kinds {
			if !inDoubt[kind.Class.Name] {
				continue
			}
			if aliases, seen := shown[kind.Class]; !seen || !slices.Equal(aliases, kind.Aliases) {
				shown[kind.Class] = kind.Aliases
				edges = append(edges, model.Edge{Want: model.Lock{Class: kind.Class, Mode: kind.Mode, Aliases: kind.Aliases}})
			}
		}
	}
	return edges
}
