package cycles

import (
	"cmp"
	"slices"

	"github.com/lockdep/lockdep/internal/callsite"
	"github.com/lockdep/lockdep/locks/model"
)

// Two paths that cross once often cross again nearby: a cascade meets each child that the
// other path has locked. That is one bug. A ring of two is an echo of an earlier finding
// if each of its steps shares a statement with a step on another side of that finding.

// demeritsOf is least for the ring that best explains its echoes: an upgrade, or else the
// one whose held locks are the most plainly asked for, by code other than tests, and the earliest.
func demeritsOf(p *sitePair) []int {
	var notUpgrade, cascades, tests, lateness int
	if p.verdict.kind != Upgrade {
		notUpgrade = 1
	}
	for _, s := range p.ring {
		if cascadeOf(s.held) != "" {
			cascades++
		}
		if callsite.IsTestCode(callsite.Split(s.want.Site, s.sites.function).Lead) {
			tests++
		}
		lateness += s.heldAt
	}
	return []int{notUpgrade, cascades, tests, lateness}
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
}

func newOriginals() originals { return originals{map[statement][]side{}, map[*model.Site]string{}} }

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
	if len(ring) > 2 {
		if own != nil && len(own.best.ring) == 2 {
			return own // a third path only lengthens that ring
		}
		return nil
	}
	seconds := o.sidesOf(ring[1])
	for _, a := range o.sidesOf(ring[0]) {
		if !slices.ContainsFunc(seconds, func(b side) bool { return a.finding == b.finding && (a.held != b.held || len(a.finding.classes) == 1) }) {
			continue
		}
		if a.finding.best.component != ring[0].sites.component {
			continue // generic code, at work on unrelated tables
		}
		if a.finding == own {
			return nil
		}
		original = cmp.Or(original, a.finding)
	}
	return original
}
