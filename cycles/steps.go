package cycles

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lockdep/lockdep/locks"
)

// A step is an edge with one of its held locks picked out as a joint.
type step struct {
	edge       *locks.Edge
	held, want *locks.Lock

	// The rest is set only for steps that lie in a tangle.
	function           string
	heldSite, wantSite string
	pathSite           string
	party              *party
	rank               int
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

func (s *step) withinClass() bool { return s.held.Class == s.want.Class }

// upgrades reports whether the step wants an instance that its joint holds.
func (s *step) upgrades() bool { return s.withinClass() && s.held.Upgraded }

// moves reports whether it wants another instance of its joint's class.
func (s *step) moves() bool { return s.withinClass() && s.held.Order != locks.Order{} }

// waitsFor reports whether a request in this mode can wait for the lock.
func waitsFor(want locks.Mode, held locks.Mode, written bool) bool {
	return want.Conflicts(held) || want == locks.UniqueKey && written
}

// stepsOf leaves out the joints that nothing can meet.
func stepsOf(edges []locks.Edge) (steps []*step) {
	wanted := map[locks.Class][]locks.Mode{}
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
		for j := range e.Held {
			held := &e.Held[j]
			contended := slices.ContainsFunc(wanted[held.Class], func(m locks.Mode) bool { return waitsFor(m, held.Mode, held.Written) })
			if contended && !held.Ignored && !keys.meetsNobody(held) {
				steps = append(steps, &step{edge: e, held: held, want: &e.Want})
			}
		}
	}
	return steps
}

// keyUses tells which keys more than one path has written.
type keyUses map[instanceID]keyUse

type instanceID struct {
	class locks.Class
	name  locks.Name
}

type keyUse struct {
	path   *locks.Path
	shared bool
}

func (k keyUses) add(l *locks.Lock, path *locks.Path) {
	if l.Mode != locks.UniqueKey && !l.Written {
		return
	}
	for _, instance := range l.Instances {
		for _, name := range instance {
			use, seen := k[instanceID{l.Class, name}]
			k[instanceID{l.Class, name}] = keyUse{path, use.shared || seen && (use.path != path || path == nil)}
		}
	}
}

func (k keyUses) meetsNobody(l *locks.Lock) bool {
	return l.Mode == locks.UniqueKey && l.Exact && !slices.ContainsFunc(l.Instances, func(instance locks.Instance) bool {
		return slices.ContainsFunc(instance, func(name locks.Name) bool { return k[instanceID{l.Class, name}].shared })
	})
}

// partiesOf sorts the tangles' steps, so that the search is the same whatever the
// order of the edges, and groups them.
func partiesOf(tangles []*tangle) (parties []*party) {
	lines := map[*locks.Site]string{}
	line := func(site *locks.Site) string {
		if _, known := lines[site]; !known {
			lines[site] = site.String()
		}
		return lines[site]
	}
	var all []*step
	for _, t := range tangles {
		for _, s := range t.steps {
			s.function, s.heldSite, s.wantSite = functionOf(s.held.Site, s.want.Site), line(s.held.Site), line(s.want.Site)
			if s.edge.Path != nil {
				s.pathSite = line(s.edge.Path.Site)
			}
		}
		all = append(all, t.steps...)
	}
	slices.SortFunc(all, func(a, b *step) int {
		if c := compareParties(a, b); c != 0 {
			return c
		}
		return compareEvidence(a, b)
	})
	for i, s := range all {
		if i == 0 || compareParties(all[i-1], s) != 0 {
			parties = append(parties, &party{rank: i})
		}
		s.party, s.rank = parties[len(parties)-1], i
	}
	for i, t := range tangles {
		for _, s := range t.steps {
			s.party.tangle = i
		}
	}
	return parties
}

func compareParties(a, b *step) int {
	if c := a.held.Class.Compare(b.held.Class); c != 0 {
		return c
	}
	if c := a.want.Class.Compare(b.want.Class); c != 0 {
		return c
	}
	c := cmp.Or(strings.Compare(a.function, b.function), strings.Compare(a.heldSite, b.heldSite), strings.Compare(a.wantSite, b.wantSite),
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
		slices.CompareFunc(a.edge.Held, b.edge.Held, func(x, y locks.Lock) int { return compareLocks(&x, &y) }))
}

func compareLocks(a, b *locks.Lock) int {
	return cmp.Or(a.Class.Compare(b.Class), cmp.Compare(a.Mode, b.Mode), cmp.Compare(a.At, b.At), strings.Compare(a.SQL, b.SQL),
		cmp.Compare(len(a.Through), len(b.Through)), cmp.Compare(a.Order.Direction, b.Order.Direction),
		slices.CompareFunc(a.Instances, b.Instances, func(x, y locks.Instance) int {
			return slices.CompareFunc(x, y, func(m, n locks.Name) int { return strings.Compare(m.Value, n.Value) })
		}))
}

// functionOf returns the function in which two stacks part. For one and the same
// stack it is the innermost, or the one that calls generated code.
func functionOf(held, want *locks.Site) string {
	if want == nil || len(want.Frames) == 0 {
		return ""
	}
	w := want.Frames
	at := len(w) - 1
	if held == nil || len(held.Frames) == 0 || held.Frames[len(held.Frames)-1].Function != w[at].Function {
		return withoutClosure(w[handWritten(w)].Function)
	}
	h := held.Frames
	for i := len(h) - 1; i > 0 && at > 0 && h[i] == w[at] && h[i-1].Function == w[at-1].Function; i-- {
		at--
	}
	if slices.Equal(h, w) {
		at = handWritten(w)
	}
	return withoutClosure(w[at].Function)
}

func handWritten(frames []locks.Frame) int {
	isGenerated := func(f locks.Frame) bool {
		return strings.HasSuffix(f.File, ".sql.go") || strings.HasSuffix(f.File, ".gen.go")
	}
	// What generated code calls is a wrapper, which every query shares.
	i := max(0, slices.IndexFunc(frames, isGenerated))
	for i < len(frames)-1 && isGenerated(frames[i]) {
		i++
	}
	return i
}

// withoutClosure drops suffixes such as ".func1.2", which change when closures are added.
func withoutClosure(function string) string {
	for {
		dot := strings.LastIndexByte(function, '.')
		last := function[dot+1:]
		stem := strings.TrimRight(last, "0123456789")
		if dot < 0 || stem == last || stem != "" && stem != "func" && stem != "gowrap" && stem != "deferwrap" {
			return function
		}
		function = function[:dot]
	}
}
