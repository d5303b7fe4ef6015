package keys

import (
	"cmp"
	"maps"
	"slices"

	"github.com/lockdep/lockdep/locks/model"
)

const (
	maxNumbers = 20_000
	// numbersPerClass is how many of a class's keys go into its aliases. They tie it to the
	// classes of other packages' records, and to baselines that name a key by its number.
	numbersPerClass = 32
)

// A use is what has been done with one number.
type use struct {
	classes []model.Class
	site    *model.Site
	// recurs is set when other stacks have sent it too, as they have any key on a ring.
	recurs bool
}

func (c *Classes) saw(number, class model.Class, site *model.Site) {
	u := c.uses[number]
	if u == nil {
		if len(c.uses) >= maxNumbers {
			return
		}
		u = &use{site: site}
		put(&c.uses, number, u)
	}
	u.recurs = u.recurs || site != u.site
	if !slices.Contains(u.classes, class) {
		u.classes = append(u.classes, class)
	}
}

// Take returns each class's aliases, and the numbers of the computed keys, and starts
// afresh. Neither depends on the order in which the keys were seen.
func (c *Classes) Take() (aliases map[model.Class][]model.Class, numbers []model.Class) {
	c.mu.Lock()
	defer c.mu.Unlock()
	uses := c.uses
	c.uses = nil
	rank := func(number model.Class) int {
		if uses[number].recurs {
			return 0
		}
		return 1
	}
	aliases, kept := map[model.Class][]model.Class{}, map[model.Class]int{}
	for _, number := range slices.SortedFunc(maps.Keys(uses), func(a, b model.Class) int { return cmp.Or(rank(a)-rank(b), a.Compare(b)) }) {
		sharers := uses[number].classes
		if slices.ContainsFunc(sharers, func(class model.Class) bool { return class != number }) {
			numbers = append(numbers, number)
		}
		for _, class := range sharers {
			for _, other := range sharers {
				// A class may share any number of keys, each of which is a class with it for an alias.
				if other != class && other.Name != number.Name && !slices.Contains(aliases[class], other) {
					aliases[class] = append(aliases[class], other)
				}
			}
			if class != number && kept[class] < numbersPerClass {
				kept[class]++
				aliases[class] = append(aliases[class], number)
			}
		}
	}
	for _, others := range aliases {
		slices.SortFunc(others, model.Class.Compare)
	}
	return aliases, numbers
}
