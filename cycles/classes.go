package cycles

import (
	"maps"
	"slices"

	"github.com/lockdep/lockdep/internal/keyclass"
	"github.com/lockdep/lockdep/locks/model"
)

// synonyms maps a class to another that is the same table, or has the same advisory keys.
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
		if l.Class.Kind == model.Advisory {
			return
		}
		seen[l.Class] = true
		for _, alias := range l.Aliases {
			s.join(l.Class, alias)
		}
	})
	shapes := map[model.Class][]model.Class{}
	for c := range seen {
		unread := model.Class{Kind: c.Kind, Name: c.Name}
		if c != unread && seen[unread] && !slices.Contains(shapes[unread], s.of(c)) {
			shapes[unread] = append(shapes[unread], s.of(c))
		}
	}
	for unread, known := range shapes {
		if len(known) == 1 {
			s.join(unread, known[0])
		}
	}
	maps.Copy(s, keyclass.FamiliesOf(edges).Heads)
	return s
}

// applyTo returns the edges with one class for each table and each family of keys, and
// leaves the caller's as they are.
func (s synonyms) applyTo(edges []model.Edge) []model.Edge {
	if len(s) == 0 {
		return edges
	}
	edges = slices.Clone(keyclass.FamiliesOf(edges).Merge(edges))
	for i := range edges {
		edges[i].Held = slices.Clone(edges[i].Held)
	}
	eachLock(edges, func(l *model.Lock) { l.Class = s.of(l.Class) })
	return edges
}
