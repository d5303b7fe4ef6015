package cycles

import (
	"hash/maphash"
	"slices"

	"github.com/lockdep/lockdep/locks/model"
)

// A classID stands for a class, and is much cheaper to compare and to look up.
type classID int32

// A classTable has each class at the index of its ID. IDs sort as their classes do.
type classTable []model.Class

// numberClasses gives the steps the IDs of their classes.
func numberClasses(steps []*step) (table classTable) {
	asMet := map[model.Class]classID{}
	number := func(c model.Class) classID {
		id, known := asMet[c]
		if !known {
			id = classID(len(table))
			asMet[c], table = id, append(table, c)
		}
		return id
	}
	for _, s := range steps {
		s.heldClass, s.wantClass = number(s.held.Class), number(s.want.Class)
	}
	slices.SortFunc(table, model.Class.Compare)
	sorted := make([]classID, len(table))
	for id, c := range table {
		sorted[asMet[c]] = classID(id)
	}
	for _, s := range steps {
		s.heldClass, s.wantClass = sorted[s.heldClass], sorted[s.wantClass]
	}
	return table
}

func (t classTable) classes(ids []classID) []model.Class {
	classes := make([]model.Class, len(ids))
	for i, id := range ids {
		classes[i] = t[id]
	}
	return classes
}

func sortedSet(ids []classID) []classID {
	slices.Sort(ids)
	return slices.Compact(ids)
}

// A classFilter has a bit for each of some classes. Two that share no bit share no class.
type classFilter uint64

func filterOf(held []model.Lock) (filter classFilter) {
	for i := range held {
		filter |= 1 << (maphash.String(digestSeed, held[i].Class.Name) % 64)
	}
	return filter
}

// A nameFilter is like a classFilter, for the names of instances.
type nameFilter uint64

func namesOf(l *model.Lock) (filter nameFilter) {
	if isWhole(l.Class) {
		return ^filter
	}
	for _, instance := range l.Instances {
		for _, name := range instance {
			filter |= 1 << (maphash.String(digestSeed, name.Value) % 64)
		}
	}
	return filter
}

// synonyms maps a class to another that is the same table.
type synonyms map[model.Class]model.Class

func (s synonyms) of(c model.Class) model.Class {
	for {
		other, found := s[c]
		if !found {
			return c
		}
		c = other
	}
}

func (s synonyms) join(a, b model.Class) {
	// The greater shape stands for both, so that an unread table's empty one never does.
	switch a, b = s.of(a), s.of(b); {
	case a.Compare(b) < 0:
		s[a] = b
	case a.Compare(b) > 0:
		s[b] = a
	}
}

func eachLock(edges []model.Edge, visit func(*model.Lock)) {
	for i := range edges {
		visit(&edges[i].Want)
		for j := range edges[i].Held {
			visit(&edges[i].Held[j])
		}
	}
}

// unify ties the classes of a table before and after an ALTER, and a table known
// only by name to the one table of that name.
func unify(edges []model.Edge) synonyms {
	s, seen := synonyms{}, map[model.Class]bool{}
	eachLock(edges, func(l *model.Lock) {
		seen[l.Class] = true
		for _, alias := range l.Aliases {
			s.join(l.Class, alias)
		}
	})
	shapes := map[model.Class][]model.Class{}
	for c := range seen {
		unread := model.Class{Kind: c.Kind, Name: c.Name}
		if c.Kind != model.Advisory && c != unread && seen[unread] && !slices.Contains(shapes[unread], s.of(c)) {
			shapes[unread] = append(shapes[unread], s.of(c))
		}
	}
	for unread, known := range shapes {
		if len(known) == 1 {
			s.join(unread, known[0])
		}
	}
	return s
}

// applyTo returns the edges with one class for each table, and leaves the caller's as they are.
func (s synonyms) applyTo(edges []model.Edge) []model.Edge {
	if len(s) == 0 {
		return edges
	}
	edges = slices.Clone(edges)
	for i := range edges {
		edges[i].Held = slices.Clone(edges[i].Held)
	}
	eachLock(edges, func(l *model.Lock) { l.Class = s.of(l.Class) })
	return edges
}
