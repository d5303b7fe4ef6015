package held

import (
	"slices"

	"github.com/lockdep/lockdep/locks/internal/request"
	"github.com/lockdep/lockdep/locks/model"
)

// An overlap says how much of a request its connection holds already.
type overlap struct {
	// covered is set when the request cannot wait, and doubtful when it may be so.
	covered, doubtful bool
	// own is set for a row that the transaction inserted.
	own bool
	// modes has those in which the very row is held.
	modes   modeSet
	written bool
	// assumed has the modes of rows that are taken to be this one, since one side has no names.
	assumed modeSet
	// assumedFromBefore is set when an earlier statement locked some of those, or a key or trigger did so by name.
	assumedFromBefore bool
}

// overlap compares what is held with a request for one named row, or for count unnamed ones.
func (s *set) overlap(c *call, r request.Row, count int) overlap {
	state := s.state(c.Class, r)
	o := overlap{modes: state.sure, written: state.written, own: state.sure.has(inserted)}
	maybe, candidates, isTable := state.maybe, 0, c.Class.Kind == model.Table
	for e := range s.all {
		if e.Class.ID != c.Class.ID || e.Flags.Has(request.OneArm) {
			continue
		}
		switch mode := setOf(e.Mode); {
		case !isTable && e.keys&r.Keys != 0: // Both have names by one key, so state has the answer.
			if e.instances != nil && e.count == 1 && e.instances[0].Is(r.Names) && !e.Flags.Has(request.Uncertain) {
				o.modes |= mode // except for a session-level lock, which has no state
			}
		case !isTable && (c.Flags.Has(request.Exact) || c.Flags.Has(request.Distinct) && e.id != c.id),
			e.Flags.Has(request.Distinct) && e.statement == c.statement && e.id != c.id:
		case e.Mode == inserted && r.Names != nil:
			o.doubtful = o.doubtful || e.Flags.Has(request.KeyMayBeKnown)
		case e.Flags.Has(request.Uncertain) && e.Mode != inserted:
			maybe |= mode
		case isTable, e.includes(r):
			o.modes |= mode
		default:
			o.assumed |= mode
			o.assumedFromBefore = o.assumedFromBefore || e.statement != c.statement || e.keys != 0 && e.Through != nil
			candidates = sumOfCounts(candidates, e.count)
		}
	}
	if candidates != request.UnknownCount && count > candidates {
		o.assumed = 0 // It wants more rows than are held, so some are new.
	}
	o.own = o.own || o.assumed.has(inserted) || maybe.has(inserted)
	o.covered = o.own || (o.modes | o.assumed).covers(c.Mode)
	o.doubtful = o.doubtful || maybe != 0 && maybe.covers(c.Mode)
	return o
}

// includes reports whether a named row is sure to be among the unnamed ones that an entry first took.
func (e *entry) includes(r request.Row) bool {
	return !e.Flags.Has(request.Uncertain|request.NoGuard) && e.Mode != inserted && e.Predicate.Includes(r)
}

// mayLack reports whether a request for unnamed rows may be for others than those held: it
// finds them as an earlier one did but by other values, or is for all the siblings of rows that are held by name.
func (s *set) mayLack(c *call) (may bool) {
	wanted := c.Predicate
	for e := range s.locks {
		switch {
		case e.Class.ID != c.Class.ID || e.Mode == model.UniqueKey:
		case e.keys != 0:
			may = may || wanted.Siblings && e.statement != c.statement
		case wanted.Values != 0 && e.Predicate.Shape == wanted.Shape && !slices.Contains(e.found, wanted.Values) && !slices.Contains(e.found, 0):
			may = true
		default:
			return false
		}
	}
	return may
}

// A position says where a wanted row lies among those of an entry of its class. Its
// fields become those of the held [model.Lock].
type position struct {
	upgraded bool
	order    model.Order
}

// positionOf compares an entry with a wait for its class.
func (e *entry) positionOf(w wait) (p position) {
	if w.Class.Kind == model.Table {
		return position{upgraded: true}
	}
	if e.id == w.id && w.order != (model.Order{}) {
		return position{order: w.order}
	}
	if e.keys&w.row.Keys == 0 {
		p.upgraded = w.overlap.assumed.has(e.Mode) || e.Flags.Has(request.Uncertain|request.OneArm)
		if !p.upgraded && !w.Flags.Has(request.Exact) {
			p.order = model.Order{Direction: model.Unordered}
		}
		return p
	}
	for _, name := range w.row.Names {
		if name.Key != e.low.Key {
			continue
		}
		low, high := w.row.Compare(name, e.low), w.row.Compare(name, e.high)
		p.upgraded = low == 0 || high == 0 || low > 0 && high < 0 && w.overlap.modes.has(e.Mode)
		switch {
		case low == 0 && high == 0:
		case high >= 0:
			p.order = model.Order{Direction: model.Ascending, By: name.Key}
		case low <= 0:
			p.order = model.Order{Direction: model.Descending, By: name.Key}
		default:
			p.order = model.Order{Direction: model.Mixed, By: name.Key}
		}
		return p
	}
	return position{upgraded: w.overlap.modes.has(e.Mode)}
}
