package schema

import (
	"slices"
	"sync"

	"github.com/lockdep/lockdep/locks/model"
)

// Aliases remembers the classes that each table has had. A class follows a table's
// columns, so an ALTER changes it. The zero value is ready, and is safe for concurrent use.
type Aliases struct {
	mu       sync.Mutex
	latest   map[tableID]model.Class
	families map[model.Class][]model.Class
}

type tableID struct {
	objectID
	database string
}

// saw takes the class that a table has now.
func (a *Aliases) saw(id tableID, class model.Class) {
	a.mu.Lock()
	defer a.mu.Unlock()
	before := a.latest[id]
	if before == class {
		return
	}
	put(&a.latest, id, class)
	if before.Name != class.Name || slices.Contains(a.families[before], class) {
		return
	}
	family := slices.Concat(a.families[before], a.families[class], []model.Class{before, class})
	slices.SortFunc(family, model.Class.Compare)
	family = slices.Compact(family)
	for _, member := range family {
		put(&a.families, member, family)
	}
}

// Of returns the other classes that stand for the same table.
func (a *Aliases) Of(class model.Class) (aliases []model.Class) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.families) == 0 || class.Kind != model.Table && class.Kind != model.Rows {
		return nil
	}
	for _, member := range a.families[model.Class{Kind: model.Table, Name: class.Name, Shape: class.Shape}] {
		member.Kind = class.Kind
		if member != class {
			aliases = append(aliases, member)
		}
	}
	return aliases
}
