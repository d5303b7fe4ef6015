package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/internal/callsite"
	"github.com/lockdep/lockdep/internal/phrase"
	"github.com/lockdep/lockdep/internal/proof"
	"github.com/lockdep/lockdep/locks/model"
)

// A finding is a cycle made ready for reading.
type finding struct {
	cycles.Cycle
	// paths has those of the ring first, in its order.
	paths []*codePath
	fails bool
	proof proof.Result
	// listed is how many names a sentence about it may list.
	listed int
	// culprit is the step of the ring that is best changed.
	culprit int
	// removes has the other findings that its fix removes.
	removes []cycles.Cycle
}

// A codePath is the steps that one function takes at one pair of lines, from
// however many callers.
type codePath struct {
	cycles.Step
	tests []string
	// inRing is set for a path of the finding's ring, and isNew for one that has
	// joined a finding in the baseline.
	inRing, isNew bool
}

// shownFindings returns the findings that need a fix of their own, and counts those that
// go with them. A full report has these too, each after the one that it goes with.
func (r Report) shownFindings(fixes []finding) (shown []finding, hidden int) {
	for _, lead := range fixes {
		shown = append(shown, lead)
		if !r.Full {
			hidden += len(lead.removes)
			continue
		}
		for _, c := range lead.removes {
			shown = append(shown, r.finding(c))
		}
	}
	return shown, hidden
}

func (r Report) finding(c cycles.Cycle) finding {
	f := finding{Cycle: c, fails: r.fails(c), proof: r.Proofs[ID(c)], listed: r.limit(listedNames)}
	isNew := r.newSteps(c)
	others := slices.SortedStableFunc(slices.Values(c.Steps), compareSteps)
	byKey := map[string]*codePath{}
	for i, s := range slices.Concat(c.Ring, others) {
		key := foldKey(s)
		p := byKey[key]
		if p == nil || i < len(c.Ring) && !sameLocks(p.Step, s) {
			p = &codePath{Step: s, inRing: i < len(c.Ring), isNew: isNew(s)}
			byKey[key] = p
			f.paths = append(f.paths, p)
		}
		p.tests = append(p.tests, testOf(s))
	}
	for _, p := range f.paths {
		p.tests = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(p.tests))), func(test string) bool { return test == "" })
	}
	return f
}

// foldKey is equal for steps that take the same classes at the same lines, as the
// two arms of an upsert do.
func foldKey(s cycles.Step) string {
	key := s.Function
	for _, l := range []model.Lock{s.Held, s.Edge.Want} {
		key += fmt.Sprint("\x00", l.Class, callsite.Split(l.Site, s.Function).Lead)
		if isMigration(s) {
			key += l.SQL // all migrations are sent from one line
		}
	}
	return key + fmt.Sprint(s.Held.Order.Direction)
}

func sameLocks(a, b cycles.Step) bool {
	return foldKey(a) == foldKey(b) && a.Held.Mode == b.Held.Mode && a.Edge.Want.Mode == b.Edge.Want.Mode
}

func compareSteps(a, b cycles.Step) int {
	return cmp.Or(
		cmp.Compare(a.Function, b.Function),
		compareSites(a.Held.Site, b.Held.Site),
		compareSites(a.Edge.Want.Site, b.Edge.Want.Site),
		cmp.Compare(a.Held.SQL, b.Held.SQL),
		cmp.Compare(a.Edge.Want.SQL, b.Edge.Want.SQL),
		cmp.Compare(a.Held.Mode, b.Held.Mode),
		cmp.Compare(a.Edge.Want.Mode, b.Edge.Want.Mode),
		cmp.Compare(foldKey(a), foldKey(b)),
	)
}

func isMigration(s cycles.Step) bool { return s.Edge.Path != nil && s.Edge.Path.DDL }

func pathSite(s cycles.Step) *model.Site {
	if s.Edge.Path == nil {
		return nil
	}
	return s.Edge.Path.Site
}

func testOf(s cycles.Step) string {
	for _, site := range []*model.Site{s.Edge.Want.Site, s.Held.Site, pathSite(s)} {
		if site != nil && site.Test != "" {
			return phrase.Shorten(site.Test, 60)
		}
	}
	return ""
}

// pathName is what sentences call the step's path.
func pathName(s cycles.Step) string {
	if isMigration(s) {
		return "the migration"
	}
	return phrase.Function(s.Function)
}

// title says in one line what is wrong.
func title(c cycles.Cycle) string {
	classes := phrase.Few(each(c.Classes, phrase.Class), 5)
	are := "are"
	if c.Level != cycles.Deadlock {
		are = "may be"
	}
	switch {
	case c.Kind.IsHang():
		return titleOfHang(c)
	case c.Kind == cycles.Unfinished:
		return "the search for longer rings among " + classes + " stopped at its limit"
	case c.Kind == cycles.Detected:
		return "the server detected a deadlock on " + phrase.Shorten(c.Classes[0].Name, 120) + " during the tests (40P01)"
	case c.Kind == cycles.Upgrade:
		return "a shared lock on " + classes + " is strengthened while others can hold it too"
	case c.Kind == cycles.RowOrder && len(c.Classes) > 0:
		return fmt.Sprintf("%s of %s %s locked in differing orders", members(c.Classes[0]), classes, are)
	case slices.ContainsFunc(c.Classes, func(class model.Class) bool { return class.Kind == model.Snapshots }):
		return "a concurrent index build waits for a statement that waits for it"
	case len(c.Classes) == 1:
		return "locks on " + classes + " " + are + " taken in opposite orders"
	case len(c.Ring) > 2:
		return classes + " " + are + " locked in a ring"
	default:
		return classes + " " + are + " locked in opposite orders"
	}
}

// members is the word for a class's instances.
func members(c model.Class) string {
	if c.Kind == model.Advisory {
		return "keys"
	}
	return "rows"
}
