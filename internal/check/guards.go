package check

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lockdep/lockdep/internal/keyclass"
	"github.com/lockdep/lockdep/locks/model"
)

// classesByName returns every class that was locked. Tables of one name and
// different columns share a key. Only guards need it, so with none it is nil.
func (c *Check) classesByName() map[string][]model.Class {
	if len(c.guardNames()) == 0 {
		return nil
	}
	classes := map[string][]model.Class{}
	for _, r := range c.records {
		for _, class := range r.Watched.Classes {
			if name := class.String(); !slices.Contains(classes[name], class) {
				classes[name] = append(classes[name], class)
			}
		}
	}
	return classes
}

func (c *Check) guardNames() []string {
	var names []string
	for _, r := range c.records {
		names = append(names, r.Options.Guards...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (c *Check) guards() []model.Class {
	classes := c.classesByName()
	var guards []model.Class
	for _, name := range c.guardNames() {
		guards = append(guards, classes[name]...)
	}
	return guards
}

// UnknownGuards returns an error for each guard whose name no lock has. They
// mean something only after a whole run.
func (c *Check) UnknownGuards() []error {
	classes := c.classesByName()
	var errs []error
	for _, name := range c.guardNames() {
		if classes[name] == nil {
			errs = append(errs, fmt.Errorf("Guard(%q) names no lock that the tests took; %s", name, suggest(classes)))
		}
	}
	return errs
}

func suggest(classes map[string][]model.Class) string {
	const shown = 20
	var names, numbers []string
	for _, name := range slices.Sorted(maps.Keys(classes)) {
		switch class := classes[name][0]; {
		case class.Kind == model.Table: // Every table is locked as a whole too, which seldom guards anything.
		case keyclass.IsNumber(class): // There may be one for each key, so they come last.
			numbers = append(numbers, fmt.Sprintf("%q", name))
		default:
			names = append(names, fmt.Sprintf("%q", name))
		}
	}
	names = append(names, numbers...)
	if len(names) == 0 {
		return "remove it"
	}
	if len(names) > shown {
		names = append(names[:shown], fmt.Sprintf("and %d more", len(names)-shown))
	}
	return "use a name as reports print it: " + strings.Join(names, ", ")
}
