// Package keyclass makes one class of the advisory classes that share a key. Keys
// that a program computes are classed by the place that makes or sends them, and two
// places may well have the same keys.
package keyclass

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/lockdep/lockdep/locks/model"
)

// maxAliases bounds the names that a merged class keeps. Numbers are the first to go.
const maxAliases = 256

// IsNumber reports whether a class is a single advisory key, named by its number.
func IsNumber(c model.Class) bool {
	if c.Kind != model.Advisory {
		return false
	}
	_, err := strconv.ParseInt(c.Name, 10, 64)
	return err == nil
}

// compare puts first the class whose name says most.
func compare(a, b model.Class) int {
	rank := func(c model.Class) int {
		switch {
		case c.Shape == model.MadeAt:
			return 0
		case c.Shape != model.SentAt:
			return 3
		case IsNumber(c):
			return 2
		}
		return 1
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), a.Compare(b))
}

// Families are the sets of advisory classes that aliases tie together, directly or not.
type Families struct {
	// Heads has the class that stands for each of the others. It does not depend on the edges' order.
	Heads map[model.Class]model.Class
	// others has each head's family, without it.
	others map[model.Class][]model.Class
}

// FamiliesOf returns the families among the locks of some edges.
func FamiliesOf(edges []model.Edge) Families {
	f := Families{Heads: map[model.Class]model.Class{}, others: map[model.Class][]model.Class{}}
	// Locks of one class usually share their aliases, which need joining only once.
	joined := map[model.Class][]model.Class{}
	add := func(l *model.Lock) {
		if l.Aliases == nil || l.Class.Kind != model.Advisory || slices.Equal(joined[l.Class], l.Aliases) {
			return
		}
		joined[l.Class] = l.Aliases
		for _, alias := range l.Aliases {
			f.join(l.Class, alias)
		}
	}
	for i := range edges {
		add(&edges[i].Want)
		for j := range edges[i].Held {
			add(&edges[i].Held[j])
		}
	}
	for _, member := range slices.SortedFunc(maps.Keys(f.Heads), compare) {
		head := f.Head(member)
		f.Heads[member] = head
		if len(f.others[head]) < maxAliases {
			f.others[head] = append(f.others[head], member)
		}
	}
	return f
}

// Head returns the class that stands for c, which may be c.
func (f Families) Head(c model.Class) model.Class {
	for {
		head, found := f.Heads[c]
		if !found {
			return c
		}
		c = head
	}
}

func (f Families) join(a, b model.Class) {
	switch a, b = f.Head(a), f.Head(b); {
	case compare(a, b) < 0:
		f.Heads[b] = a
	case compare(a, b) > 0:
		f.Heads[a] = b
	}
}

// Merge returns the edges with one class for each family, and the family's other
// classes as its aliases. It leaves the caller's edges as they are.
func (f Families) Merge(edges []model.Edge) []model.Edge {
	if len(f.Heads) == 0 {
		return edges
	}
	inFamily := func(l model.Lock) bool { return l.Class.Kind == model.Advisory && f.others[f.Head(l.Class)] != nil }
	edges = slices.Clone(edges)
	for i := range edges {
		e := &edges[i]
		wanted := e.Want.Class
		if inFamily(e.Want) {
			f.merge(&e.Want)
		}
		if !slices.ContainsFunc(e.Held, inFamily) {
			continue
		}
		e.Held = slices.Clone(e.Held)
		for j := range e.Held {
			held := &e.Held[j]
			if !inFamily(*held) {
				continue
			}
			wasApart := held.Class != wanted
			if f.merge(held); wasApart && held.Class == e.Want.Class {
				held.Order = orderOf(held.Instances, e.Want.Instances)
			}
		}
	}
	return edges
}

func (f Families) merge(l *model.Lock) {
	// Two constants stay two locks, although a computed key may be either.
	l.Exact = l.Exact || l.Class.Shape == "" && IsNumber(l.Class)
	l.Class = f.Head(l.Class)
	l.Aliases = f.others[l.Class]
}

// orderOf says how a path went from some keys to another, which it took for one of another class.
func orderOf(held, wanted []model.Instance) model.Order {
	var up, down bool
	for _, from := range held {
		for _, to := range wanted {
			c := slices.Compare(integersOf(from), integersOf(to))
			up, down = up || c < 0, down || c > 0
		}
	}
	switch {
	case up && down:
		return model.Order{Direction: model.Mixed}
	case up:
		return model.Order{Direction: model.Ascending}
	case down:
		return model.Order{Direction: model.Descending}
	}
	return model.Order{}
}

func integersOf(key model.Instance) (integers []int64) {
	for _, name := range key {
		for _, text := range name.Values() {
			n, _ := strconv.ParseInt(text, 10, 64) // The hashed half of a pair counts as 0.
			integers = append(integers, n)
		}
	}
	return integers
}
