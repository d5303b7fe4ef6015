package report

import (
	"fmt"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/internal/phrase"
	"github.com/lockdep/lockdep/locks/model"
)

// doubt says why a finding is less than a deadlock.
func doubt(c cycles.Cycle) string {
	switch c.Doubt {
	case "":
		return ""
	case cycles.UncertainLock:
		return uncertainty(c)
	case cycles.PlanOrder:
		return "the query plan picks the order of the rows, and may or may not pick a bad one"
	case cycles.DifferentPins:
		return "the statements tie a column to different constants, so they may never meet on a row"
	case cycles.OtherRows:
		return otherRows(c)
	case cycles.Loop:
		return "a path comes back for another row of a class, as a loop does, and may keep to an order that is safe"
	case cycles.OwnerLockedFirst:
		return fmt.Sprintf("each path first locks its own %s, which keeps them apart if paths that share these rows always lock the same one", phrase.Class(c.Guard))
	case cycles.UnnamedRows:
		return "nothing shows which rows these statements lock, or in what order"
	case cycles.UnknownKeys:
		return "the paths first take advisory locks whose keys are computed in Go, and which keep them apart if they are the same"
	case cycles.Unfollowed:
		return "the source could not be followed to where the order comes from"
	case cycles.PlainInserts:
		return "two paths would have to insert the same keys, and one of them would fail in any case"
	case cycles.RunsAlone:
		return "this code may run only once at a time, as a listener, a leader or a migration does"
	case cycles.OneDirection:
		return "the tests took them in one direction only, which may be chance"
	default:
		return phrase.Printable(string(c.Doubt))
	}
}

func uncertainty(c cycles.Cycle) string {
	for _, s := range c.Ring {
		if want := s.Edge.Want; want.Assumed {
			return fmt.Sprintf("the rows of %s could not be named, so %s may ask for others than those held", phrase.Class(want.Class), place(s, want))
		}
		for _, l := range []model.Lock{s.Held, s.Edge.Want} {
			if l.Uncertain {
				return fmt.Sprintf("the statement at %s may not lock %s %s at all", place(s, l), phrase.Class(l.Class), l.Mode)
			}
		}
	}
	return "one of its locks may not be taken, or may be on other rows"
}

func otherRows(c cycles.Cycle) string {
	if c.Kind == cycles.RowOrder {
		return "it needs other rows than the tests used, and they took theirs in no single order"
	}
	return "the paths hold other rows of one table too, which must differ for it to happen"
}
