package cycles

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lockdep/lockdep/internal/callsite"
	"github.com/lockdep/lockdep/locks/model"
)

// A step is an edge with one of its held locks picked out as a joint.
type step struct {
	edge                 *model.Edge
	held, want           *model.Lock
	heldClass, wantClass classID
	// These sum up the edge's locks, which on a large graph are slow to fetch for each ring.
	holds              classFilter
	heldMode, wantMode model.Mode
	written, loops     bool
	// wantsAny is set when the wanted lock can be any instance of its class that another holds.
	wantsAny bool

	// The rest is set only for steps that lie in a tangle.
	tangle   *tangle
	function string
	pathSite string
	party    *party
	rank     int
	// heldNames and wantNames have the instances of the joint and of the wanted lock.
	heldNames, wantNames nameFilter
	// plain is set when nothing in the two locks themselves can weaken a ring, or give it a short cut.
	plain bool
}

// A party is the steps that differ only in the instances that the tests used.
type party struct {
	verdict verdict
	ring    []*step
	rank    int
	tangle  int
	// relays is set once it has been found on a ring that has a short cut.
	relays bool
	// spent counts the probes of the present search for it.
	spent int
}

func (s *step) withinClass() bool { return s.heldClass == s.wantClass }

// upgrades reports whether the step wants an instance that its joint holds.
func (s *step) upgrades() bool { return s.withinClass() && s.held.Upgraded }

// moves reports whether it wants another instance of its joint's class.
func (s *step) moves() bool { return s.withinClass() && s.held.Order != model.Order{} }

// waitsFor reports whether a request in this mode can wait for the lock.
func waitsFor(want model.Mode, held model.Mode, written bool) bool {
	return want.Conflicts(held) || want == model.UniqueKey && written
}

// stepsOf leaves out the joints that nothing can meet.
func stepsOf(edges []model.Edge) (steps []*step) {
	wanted := map[model.Class][]model.Mode{}
	keys := keyUses{}
	for i := range edges {
		e := &edges[i]
		if !slices.Contains(wanted[e.Want.Class], e.Want.Mode) {
			wanted[e.Want.Class] = append(wanted[e.Want.Class], e.Want.Mode)
		}
		keys.add(&e.Want, e.Path)
		for j := range e.Held {
			keys.add(&e.Held[j], e.Path)
		}
	}
	for i := range edges {
		e := &edges[i]
		if keys.meetsNobody(&e.Want) {
			continue
		}
		ofEdge := step{edge: e, want: &e.Want, wantMode: e.Want.Mode, holds: filterOf(e.Held), loops: loops(e), wantsAny: wantsAny(&e.Want)}
		for j := range e.Held {
			held := &e.Held[j]
			contended := slices.ContainsFunc(wanted[held.Class], func(m model.Mode) bool { return waitsFor(m, held.Mode, held.Written) })
			if contended && !held.Ignored && !keys.meetsNobody(held) {
				s := ofEdge
				s.held, s.heldMode, s.written = held, held.Mode, held.Written
				steps = append(steps, &s)
			}
		}
	}
	return steps
}

// keyUses tells which keys more than one path has written.
type keyUses map[instanceID]keyUse

type instanceID struct {
	class model.Class
	name  model.Name
}

type keyUse struct {
	path   *model.Path
	shared bool
}

func (k keyUses) add(l *model.Lock, path *model.Path) {
	if l.Mode != model.UniqueKey && !l.Written {
		return
	}
	for _, instance := range l.Instances {
		for _, name := range instance {
			use, seen := k[instanceID{l.Class, name}]
			k[instanceID{l.Class, name}] = keyUse{path, use.shared || seen && (use.path != path || path == nil)}
		}
	}
}

func (k keyUses) meetsNobody(l *model.Lock) bool {
	return l.Mode == model.UniqueKey && l.Exact && !slices.ContainsFunc(l.Instances, func(instance model.Instance) bool {
		return slices.ContainsFunc(instance, func(name model.Name) bool { return k[instanceID{l.Class, name}].shared })
	})
}

// partiesOf sorts the tangles and their steps, so that the search is the same
// whatever the order of the edges, and groups the steps.
func partiesOf(steps []*step, tangles []*tangle) (parties []*party) {
	// The classes decide most comparisons, so they are kept at hand.
	type entry struct {
		classes int64
		step    *step
	}
	total := 0
	for _, t := range tangles {
		for _, s := range t.steps {
			s.tangle = t
		}
		total, t.steps = total+len(t.steps), t.steps[:0]
	}
	// In this order the edges lie one after the other in memory.
	all, lines := make([]entry, 0, total), siteLines{}
	for _, s := range steps {
		if s.tangle == nil {
			continue
		}
		var begin *model.Site
		if s.edge.Path != nil {
			begin = s.edge.Path.Site
		}
		s.heldNames, s.wantNames, s.plain = namesOf(s.held), namesOf(s.want), isPlain(s)
		s.function, s.pathSite = callsite.StepFunction(s.held.Site, s.want.Site, begin), lines.of(begin)
		all = append(all, entry{int64(s.heldClass)<<32 | int64(s.wantClass), s})
	}
	slices.SortFunc(all, func(a, b entry) int {
		if a.classes != b.classes {
			return cmp.Compare(a.classes, b.classes)
		}
		if c := lines.compareCalls(a.step, b.step); c != 0 {
			return c
		}
		return compareEvidence(a.step, b.step)
	})
	for i, e := range all {
		if i == 0 || all[i-1].classes != e.classes || lines.compareCalls(all[i-1].step, e.step) != 0 {
			parties = append(parties, &party{rank: i})
		}
		e.step.party, e.step.rank = parties[len(parties)-1], i
		e.step.tangle.steps = append(e.step.tangle.steps, e.step)
	}
	slices.SortFunc(tangles, func(a, b *tangle) int { return a.steps[0].rank - b.steps[0].rank })
	for i, t := range tangles {
		for _, s := range t.steps {
			s.party.tangle = i
		}
	}
	return parties
}

// siteLines writes a site out only when it is needed, and only once.
type siteLines map[*model.Site]string

func (l siteLines) of(site *model.Site) string {
	line, known := l[site]
	if !known {
		line = site.String()
		l[site] = line
	}
	return line
}

func (l siteLines) compare(a, b *model.Site) int {
	if a == b {
		return 0
	}
	return strings.Compare(l.of(a), l.of(b))
}

// compareCalls orders steps between the same classes. It gives 0 for those of one party.
func (l siteLines) compareCalls(a, b *step) int {
	if c := strings.Compare(a.function, b.function); c != 0 {
		return c
	}
	c := cmp.Or(l.compare(a.held.Site, b.held.Site), l.compare(a.want.Site, b.want.Site),
		cmp.Compare(a.held.Mode, b.held.Mode), cmp.Compare(a.want.Mode, b.want.Mode))
	if c != 0 {
		return c
	}
	return strings.Compare(a.migration(), b.migration())
}

// migration tells apart the steps of migrations, which share their call sites.
func (s *step) migration() string {
	if s.edge.Path == nil || !s.edge.Path.DDL {
		return ""
	}
	return s.held.SQL + "\x00" + s.want.SQL
}

func compareEvidence(a, b *step) int {
	return cmp.Or(compareLocks(a.held, b.held), compareLocks(a.want, b.want), strings.Compare(a.pathSite, b.pathSite),
		slices.CompareFunc(a.edge.Held, b.edge.Held, func(x, y model.Lock) int { return compareLocks(&x, &y) }))
}

func compareLocks(a, b *model.Lock) int {
	return cmp.Or(a.Class.Compare(b.Class), cmp.Compare(a.Mode, b.Mode), cmp.Compare(a.At, b.At), strings.Compare(a.SQL, b.SQL),
		cmp.Compare(len(a.Through), len(b.Through)), cmp.Compare(a.Order.Direction, b.Order.Direction),
		slices.CompareFunc(a.Instances, b.Instances, func(x, y model.Instance) int {
			return slices.CompareFunc(x, y, func(m, n model.Name) int { return strings.Compare(m.Value, n.Value) })
		}))
}
