package locks

import "math/bits"

// A standing is how a request relates to what its connection holds already.
type standing struct {
	// covered is set when the request cannot wait, and doubtful when it may be so.
	covered, doubtful bool
	// own is set for a row that the transaction inserted.
	own bool
	// modes has those in which the very instance is held.
	modes   modeSet
	written bool
	// assumed has the modes of rows that are taken to be this one, for want of names.
	assumed modeSet
	// assumedFromBefore is set when some of them come from an earlier statement.
	assumedFromBefore bool
}

// over returns the strongest mode held.
func (s standing) over() Mode {
	modes := (s.modes | s.assumed) &^ setOf(owned, UniqueKey)
	return Mode(max(0, bits.Len32(uint32(modes))-1))
}

// covers reports whether whoever could block mode is already kept out by these modes.
func (held modeSet) covers(mode Mode) bool {
	if mode == UniqueKey {
		return held&between(ForShare, UniqueKey) != 0
	}
	var keptOut modeSet
	for rest := held; rest != 0; rest &= rest - 1 {
		keptOut |= conflicts[bits.TrailingZeros32(uint32(rest))]
	}
	return conflicts[mode]&^keptOut == 0
}

type modeSet uint32

func setOf(modes ...Mode) (set modeSet) {
	for _, m := range modes {
		set |= 1 << m
	}
	return set
}

// between is every mode from first to last.
func between(first, last Mode) modeSet { return 1<<(last+1) - 1<<first }

// conflicts has, for each mode, those that conflict with it.
var conflicts = func() (sets [AwaitSnapshots + 1]modeSet) {
	for a := range Mode(len(sets)) {
		for b := range Mode(len(sets)) {
			if a.Conflicts(b) {
				sets[a] |= setOf(b)
			}
		}
	}
	return sets
}()

// standing judges a request for one named row, or for count unnamed ones.
func (h *holdings) standing(req *request, r row, count int) standing {
	state := h.state(req.class, r)
	s := standing{modes: state.sure, written: state.written, own: state.sure&setOf(owned) != 0}
	maybe, candidates := state.maybe, 0
	for held := range h.each {
		if held.class.id != req.class.id || held.traits.has(loose) {
			continue
		}
		switch mode := setOf(held.mode); {
		case req.class.Kind != Table && held.keys&r.keys != 0:
			if held.instances != nil && held.count == 1 && held.instances[0].Is(r.names) && !held.traits.has(uncertain) {
				s.modes |= mode // a session-level lock has no entry among the rows
			}
		case req.class.Kind != Table && (req.traits.has(exact) || req.traits.has(distinct) && held.id != req.id),
			held.traits.has(distinct) && held.origin == req.origin && held.id != req.id:
		case held.mode == owned && r.names != nil:
			s.doubtful = s.doubtful || held.traits.has(learnable)
		case held.traits.has(uncertain) && held.mode != owned:
			maybe |= mode
		case req.class.Kind == Table:
			s.modes |= mode
		default:
			s.assumed |= mode
			s.assumedFromBefore = s.assumedFromBefore || held.origin != req.origin
			candidates = sumOfCounts(candidates, held.count)
		}
	}
	if candidates != unknownCount && count > candidates {
		s.assumed = 0 // there are too many for that
	}
	s.own = s.own || s.assumed&setOf(owned) != 0 || maybe&setOf(owned) != 0
	s.covered = s.own || (s.modes | s.assumed).covers(req.mode)
	s.doubtful = s.doubtful || maybe != 0 && maybe.covers(req.mode)
	return s
}

func sumOfCounts(a, b int) int {
	if a == unknownCount || b == unknownCount {
		return unknownCount
	}
	return a + b
}

// A kinship is how a holding stands to the instance that an edge wants.
type kinship struct {
	upgraded bool
	order    Order
}

// kinship relates a holding of the wanted class to the wanted row. inner is the
// order of the wanting statement's own rows, if the statement fixes or hides it.
func (held *holding) kinship(req *request, r row, s standing, inner Order) (k kinship) {
	if req.class.Kind == Table {
		return kinship{upgraded: true}
	}
	if held.id == req.id && inner != (Order{}) {
		return kinship{order: inner}
	}
	if held.keys&r.keys == 0 {
		if k.upgraded = s.assumed&setOf(held.mode) != 0 || held.traits.has(uncertain|loose); !k.upgraded && !req.traits.has(exact) {
			k.order = Order{Direction: Unordered}
		}
		return k
	}
	for _, name := range r.names {
		if name.Key != held.low.Key {
			continue
		}
		low, high := r.compare(name, held.low), r.compare(name, held.high)
		k.upgraded = low == 0 || high == 0 || low > 0 && high < 0 && s.modes&setOf(held.mode) != 0
		switch {
		case low == 0 && high == 0:
		case high >= 0:
			k.order = Order{Direction: Ascending, By: name.Key}
		case low <= 0:
			k.order = Order{Direction: Descending, By: name.Key}
		default:
			k.order = Order{Direction: Mixed, By: name.Key}
		}
		return k
	}
	return kinship{upgraded: s.modes&setOf(held.mode) != 0}
}
