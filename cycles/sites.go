package cycles

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lockdep/lockdep/internal/callsite"
	"github.com/lockdep/lockdep/locks/model"
)

// A sitePair is the steps that take the same two locks from the same two call
// sites. It is what a finding lists, so the search looks for the best ring of each.
type sitePair struct {
	siteKey
	// position is its place among all the pairs, once they are sorted.
	position  int
	component int

	// ring is its best so far, and verdict is what that is worth.
	ring    []*step
	verdict verdict
	// bystander is set once it has been seen on a ring with a needless step.
	bystander bool
}

type siteKey struct {
	heldClass, wantClass model.Class
	// releasedFunction keeps apart the steps that older baselines list apart.
	function, releasedFunction string
	heldSite, wantSite         string
	heldMode, wantMode         model.Mode
	// migration tells apart the steps of migrations, which share their call sites.
	migration string
}

func (a *siteKey) compare(b *siteKey) int {
	if c := a.heldClass.Compare(b.heldClass); c != 0 {
		return c
	}
	if c := a.wantClass.Compare(b.wantClass); c != 0 {
		return c
	}
	return cmp.Or(strings.Compare(a.function, b.function),
		strings.Compare(a.heldSite, b.heldSite), strings.Compare(a.wantSite, b.wantSite),
		cmp.Compare(a.heldMode, b.heldMode), cmp.Compare(a.wantMode, b.wantMode), strings.Compare(a.migration, b.migration),
		strings.Compare(a.releasedFunction, b.releasedFunction))
}

// groupBySites gives each step its pair, and returns the pairs in order.
func groupBySites(components [][]*step) (pairs []*sitePair) {
	names := siteNames{lines: map[*model.Site]string{}, functions: map[[3]*model.Site]stepNames{}}
	byKey := map[siteKey]*sitePair{}
	steps := slices.Concat(components...)
	senders := sendersOf(steps)
	for _, s := range steps {
		key := siteKey{
			heldClass: s.held.Class, heldMode: s.held.Mode, heldSite: names.line(s.held.Site),
			wantClass: s.want.Class, wantMode: s.want.Mode, wantSite: names.line(s.want.Site),
		}
		var begin *model.Site
		if path := s.edge.Path; path != nil {
			begin = path.Site
			if path.DDL {
				key.migration = s.held.SQL + "\x00" + s.want.SQL
			}
		}
		named := names.function(s.held.Site, s.want.Site, begin)
		key.function, key.releasedFunction = named.function, named.released
		switch {
		case !named.oneStack:
		case key.migration != "":
			key.function = callsite.PastTool(s.want.Site, key.function)
		case s.held.Class != s.want.Class:
			key.function = callsite.PastShared(s.want.Site, key.function, senders.reversing(s))
		}
		s.edge.begin = names.line(begin)
		s.sites = byKey[key]
		if s.sites == nil {
			s.sites = &sitePair{siteKey: key}
			byKey[key] = s.sites
			pairs = append(pairs, s.sites)
		}
	}
	slices.SortFunc(pairs, func(a, b *sitePair) int { return a.compare(&b.siteKey) })
	for i, p := range pairs {
		p.position = i
	}
	return pairs
}

// siteNames works out each name once, since many steps share their sites.
type siteNames struct {
	lines     map[*model.Site]string
	functions map[[3]*model.Site]stepNames
}

type stepNames struct {
	function, released string
	// oneStack is set when both locks have the same stack, as in a batch or a loop.
	oneStack bool
}

func (n siteNames) line(site *model.Site) string {
	line, known := n.lines[site]
	if !known {
		line = site.String()
		n.lines[site] = line
	}
	return line
}

func (n siteNames) function(held, want, begin *model.Site) stepNames {
	names, known := n.functions[[3]*model.Site{held, want, begin}]
	if !known {
		names = stepNames{
			function: callsite.StepFunction(held, want, begin), released: callsite.ReleasedFunction(held, want, begin),
			oneStack: slices.Equal(callsite.Frames(held), callsite.Frames(want)),
		}
		n.functions[[3]*model.Site{held, want, begin}] = names
	}
	return names
}

// senders has the statements of the steps, by the classes that they hold and want.
type senders map[[2]model.Class]map[sentFrom]bool

type sentFrom struct {
	sql  string
	site *model.Site
}

func sendersOf(steps []*step) senders {
	all := senders{}
	for _, s := range steps {
		order := [2]model.Class{s.held.Class, s.want.Class}
		if all[order] == nil {
			all[order] = map[sentFrom]bool{}
		}
		all[order][sentFrom{s.held.SQL, s.held.Site}] = true
		all[order][sentFrom{s.want.SQL, s.want.Site}] = true
	}
	return all
}

// reversing returns a test for the lines that also send other SQL, which takes a step's
// classes in the opposite order. Such a line only passes on what its callers decide.
func (all senders) reversing(s *step) func(model.Frame) bool {
	return func(line model.Frame) bool {
		for other := range all[[2]model.Class{s.want.Class, s.held.Class}] {
			if other.sql != s.want.SQL && slices.Contains(callsite.Frames(other.site), line) {
				return true
			}
		}
		return false
	}
}

// sortSteps orders the components and their steps by content, so that the search
// goes the same way whatever the order of the edges.
func sortSteps(components [][]*step) {
	for _, steps := range components {
		slices.SortFunc(steps, compareSteps)
	}
	slices.SortFunc(components, func(a, b []*step) int { return compareSteps(a[0], b[0]) })
	for i, steps := range components {
		for _, s := range steps {
			s.sites.component = i
		}
	}
}

func compareSteps(a, b *step) int {
	if a.sites != b.sites {
		return a.sites.position - b.sites.position
	}
	if c := cmp.Or(compareLocks(a.held, b.held), compareLocks(a.want, b.want), strings.Compare(a.edge.begin, b.edge.begin)); c != 0 {
		return c
	}
	for i := range min(len(a.edge.Held), len(b.edge.Held)) {
		if c := compareLocks(&a.edge.Held[i], &b.edge.Held[i]); c != 0 {
			return c
		}
	}
	return cmp.Or(len(a.edge.Held)-len(b.edge.Held), a.alike.compare(b.alike.likeness))
}

func compareLocks(a, b *model.Lock) int {
	if a.Class != b.Class {
		return a.Class.Compare(b.Class)
	}
	c := cmp.Or(cmp.Compare(a.Mode, b.Mode), cmp.Compare(a.At, b.At), strings.Compare(a.SQL, b.SQL),
		cmp.Compare(len(a.Through), len(b.Through)), cmp.Compare(a.Order.Direction, b.Order.Direction))
	if c != 0 {
		return c
	}
	return slices.CompareFunc(a.Instances, b.Instances, func(x, y model.Instance) int {
		return slices.CompareFunc(x, y, func(m, n model.Name) int { return strings.Compare(m.Value, n.Value) })
	})
}
