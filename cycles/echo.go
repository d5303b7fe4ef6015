package cycles

import (
	"cmp"
	"slices"

	"github.com/lockdep/lockdep/internal/callsite"
	"github.com/lockdep/lockdep/locks/model"
)

// Two paths that cross once often cross again nearby: a cascade meets each child that the
// other path has locked. That is one bug. A ring is an echo of an earlier finding of two
// paths if each of its steps shares a statement with that finding, and both sides take part.

// demeritsOf is least for the ring that best explains its echoes: an upgrade, a path that
// sorts nothing against itself, or else the one whose held locks are the most plainly asked for, by code other than tests, surest and earliest.
func demeritsOf(p *sitePair) []int {
	var notUpgrade, blameless, cascades, tests, missed, lateness int
	if p.verdict.kind != Upgrade {
		notUpgrade = 1
	}
	for _, s := range p.ring {
		if s.chooser() != model.ByCaller {
			blameless++
		}
		if cascadeOf(s.held) != "" {
			cascades++
		}
		if callsite.IsTestCode(callsite.Split(s.want.Site, s.sites.function).Lead) {
			tests++
		}
		if s.held.NoGuard {
			missed++
		}
		lateness += s.heldAt
	}
	return []int{notUpgrade, blameless, cascades, tests, missed, lateness}
}

// A statement is a place in the code, whichever test leads to it.
type statement struct {
	code string
	// sql is set to tell apart statements that are sent from one line.
	sql string
}

// A side is the steps of a finding that hold one class.
type side struct {
	finding *finding
	held    model.Class
}

type originals struct {
	sides map[statement][]side
	codes map[*model.Site]string
	// unsorted has the finding of each loop, or other source of an order, that no sort mends.
	unsorted map[unsorted]*finding
}

type unsorted struct{ from, loop model.Frame }

func unsortedOf(s *step) (u unsorted, is bool) {
	if s.chooser() != model.ByCaller || len(s.held.Source.Trail) == 0 {
		return u, false
	}
	return unsorted{s.held.Source.Trail[0].Frame, s.held.Source.Loop}, true
}

func newOriginals() originals {
	return originals{map[statement][]side{}, map[*model.Site]string{}, map[unsorted]*finding{}}
}

func (o originals) code(site *model.Site) string {
	code, known := o.codes[site]
	if !known {
		code = callsite.Code(site)
		o.codes[site] = code
	}
	return code
}

func (o originals) add(ring []*step, f *finding) {
	for i := 0; len(ring) == 2 && i < len(ring); i++ {
		if u, is := unsortedOf(ring[i]); is && o.unsorted[u] == nil {
			o.unsorted[u] = f
		}
		here := side{f, ring[i].held.Class}
		for _, l := range []*model.Lock{ring[i].held, ring[i].want} {
			for _, s := range []statement{{o.code(l.Site), ""}, {o.code(l.Site), l.SQL}} {
				if s.code != "" && !slices.Contains(o.sides[s], here) {
					o.sides[s] = append(o.sides[s], here)
				}
			}
		}
	}
}

func (o originals) sidesOf(s *step) []side {
	held, want := statement{code: o.code(s.held.Site)}, statement{code: o.code(s.want.Site)}
	if held == want {
		held.sql, want.sql = s.held.SQL, s.want.SQL
	}
	return slices.Concat(o.sides[held], o.sides[want])
}

// echoedBy returns the finding of which a ring is an echo, or nil. own is the finding of the ring's classes, if there is one.
func (o originals) echoedBy(ring []*step, own *finding) (original *finding) {
	if len(ring) > 2 && own != nil && len(own.best.ring) == 2 {
		return own // a third path only lengthens that ring
	}
	// One unsorted list that locks rows of two tables is one bug.
	if u, is := unsortedOf(ring[0]); is && o.unsorted[u] != nil && o.unsorted[u] != own && all(ring, func(s *step) bool { other, _ := unsortedOf(s); return other == u }) {
		return o.unsorted[u]
	}
	for _, a := range o.sidesOf(ring[0]) {
		// Generic code may be at work on unrelated tables.
		if a.finding.best.component != ring[0].sites.component || !o.completes(a, ring[1:]) {
			continue
		}
		if a.finding == own {
			return nil
		}
		original = cmp.Or(original, a.finding)
	}
	return original
}

// completes reports whether the steps are all on sides of one finding, and some on another side than a.
func (o originals) completes(a side, rest []*step) (opposed bool) {
	for _, s := range rest {
		sides := slices.DeleteFunc(o.sidesOf(s), func(b side) bool { return b.finding != a.finding })
		if len(sides) == 0 {
			return false
		}
		opposed = opposed || len(a.finding.classes) == 1 || slices.ContainsFunc(sides, func(b side) bool { return b.held != a.held })
	}
	return opposed
}
