package locks

import (
	"hash/maphash"
	"math/bits"
	"slices"
	"strings"

	"github.com/lockdep/lockdep/internal/value"
)

// A digest identifies something within one process.
type digest uint64

var digestSeed = maphash.MakeSeed()

func digestOf[T comparable](v T) digest { return digest(maphash.Comparable(digestSeed, v)) }

func (d digest) mix(other digest) digest {
	high, low := bits.Mul64(uint64(d)^0x9e3779b97f4a7c15, uint64(other)^0xbf58476d1ce4e5b9)
	return digest(high ^ low)
}

// traits are the yes-or-no facts of a request. Most become fields of its Lock.
type traits uint16

const (
	uncertain traits = 1 << iota
	noGuard
	ignored
	written
	exact
	// loose is held in one arm of an upsert only, so it spares no later request.
	loose
	// learnable is an own row whose key the program may have learnt unseen.
	learnable
	noWait
	// distinct rows are known to be other than those already held.
	distinct
)

func (t traits) has(other traits) bool { return t&other != 0 }

// owned is the mode of a row that the transaction inserted. It is no lock, since
// nobody else can see the row.
const owned Mode = 0

// A request is one statement's call for locks of one class, in one mode.
type request struct {
	class   class
	mode    Mode
	traits  traits
	pins    []Pin
	owners  []string
	origin  *Execution
	through *cause
	// id is the same for requests that the same code makes in the same way.
	id digest
}

// A row is an instance, with the keys that name it. The zero row is unnamed.
type row struct {
	names Instance
	keys  keySet
	// textual is set when its first name is a text, even if that looks like a number.
	textual bool
}

func (r row) compare(a, b Name) int {
	if r.textual {
		return strings.Compare(a.Value, b.Value)
	}
	return value.Compare(a.Value, b.Value)
}

// maxInstances bounds the instances that a holding keeps as evidence.
const maxInstances = 16

// A holding is all that one request, however often repeated, has taken.
type holding struct {
	*request
	span
}

// A span sums up the instances of a holding.
type span struct {
	count     int // or unknownCount
	instances []Instance
	keys      keySet // those that name every instance
	low, high Name
	evidence  digest
	common    []Pin
}

type rowID struct {
	class digest
	name  Name
}

// A rowState has the modes in which one named instance is held.
type rowState struct {
	sure, maybe modeSet
	written     bool
}

// holdings is the set of locks that a connection holds.
type holdings struct {
	list    []holding
	rows    map[rowID]rowState
	log     []taken
	session []sessionLock
}

// taken logs one addition, so that it can be undone or repeated.
type taken struct {
	request *request
	row     row
	count   int
	index   int
	before  span // zero if the holding was new
	state   rowState
}

// A sessionLock is an advisory lock that outlives its transaction.
type sessionLock struct {
	holding
	stacked int
	muted   bool
}

func (h *holdings) state(c class, r row) (state rowState) {
	for _, name := range r.names {
		s := h.rows[rowID{c.id, name}]
		state = rowState{state.sure | s.sure, state.maybe | s.maybe, state.written || s.written}
	}
	return state
}

func (h *holdings) setState(c class, r row, state rowState) {
	for _, name := range r.names {
		put(&h.rows, rowID{c.id, name}, state)
	}
}

// hold adds one named row, or count unnamed ones.
func (h *holdings) hold(req *request, r row, count int) {
	entry := taken{request: req, row: r, count: count, state: h.state(req.class, r)}
	entry.index = slices.IndexFunc(h.list, func(held holding) bool { return held.id == req.id })
	if entry.index < 0 {
		entry.index = len(h.list)
		h.list = append(h.list, holding{req, span{keys: r.keys, common: req.pins}})
	} else {
		entry.before = h.list[entry.index].span
	}
	h.log = append(h.log, entry)
	h.list[entry.index].add(r, count, req.pins)

	state := entry.state
	switch {
	case req.traits.has(loose):
	case req.traits.has(uncertain):
		state.maybe |= setOf(req.mode)
	default:
		state.sure |= setOf(req.mode)
		state.written = state.written || req.traits.has(written)
	}
	h.setState(req.class, r, state)
}

func (s *span) add(r row, count int, pins []Pin) {
	if count == unknownCount || s.count == unknownCount {
		s.count = unknownCount
	} else {
		s.count += count
	}
	if !slices.Equal(s.common, pins) {
		s.common = nil
	}
	if s.keys &= r.keys; r.names == nil {
		return
	}
	name := r.names[0]
	switch {
	case s.instances == nil:
		s.low, s.high = name, name
	case name.Key != s.low.Key:
	case r.compare(name, s.high) > 0:
		s.high = name
	case r.compare(name, s.low) < 0:
		s.low = name
	}
	if len(s.instances) < maxInstances {
		s.instances, s.evidence = append(slices.Clip(s.instances), r.names), s.evidence.mix(digestOf(name.Value))
	}
}

// undo lets go of what was taken since the log had this length, and returns it.
func (h *holdings) undo(mark int) []taken {
	undone := slices.Clone(h.log[min(mark, len(h.log)):])
	for _, entry := range slices.Backward(undone) {
		h.setState(entry.request.class, entry.row, entry.state)
		if entry.before.count == 0 {
			h.list = h.list[:entry.index]
		} else {
			h.list[entry.index].span = entry.before
		}
	}
	h.log = h.log[:len(h.log)-len(undone)]
	return undone
}

// redo takes again, without waiting, what undo returned.
func (h *holdings) redo(undone []taken) {
	for _, entry := range undone {
		h.hold(entry.request, entry.row, entry.count)
	}
}

// endTransaction lets go of all but the session-level locks.
func (h *holdings) endTransaction() {
	const worthKeeping = 256
	if len(h.log) > worthKeeping || len(h.rows) > worthKeeping {
		h.list, h.log, h.rows = nil, nil, nil
		return
	}
	clear(h.list)
	clear(h.log)
	clear(h.rows)
	h.list, h.log = h.list[:0], h.log[:0]
}

// each visits the session-level locks, and then the transaction's in the order taken.
func (h *holdings) each(visit func(held *holding) bool) {
	for i := range h.session {
		if !visit(&h.session[i].holding) {
			return
		}
	}
	for i := range h.list {
		if !visit(&h.list[i]) {
			return
		}
	}
}

func (h *holdings) findSession(c class, mode Mode, r row) int {
	return slices.IndexFunc(h.session, func(held sessionLock) bool {
		return held.class.id == c.id && held.mode == mode && (r.names == nil || held.instances == nil || held.instances[0].Is(r.names))
	})
}

func (h *holdings) lockSession(req *request, r row, muted bool) {
	if i := h.findSession(req.class, req.mode, r); i >= 0 {
		h.session[i].stacked++
		return
	}
	lasting := *req // the request's own memory goes to the next path
	held := sessionLock{holding: holding{&lasting, span{keys: r.keys}}, stacked: 1, muted: muted}
	held.add(r, 1, nil)
	h.session = append(h.session, held)
}

func (h *holdings) unlockSession(c class, mode Mode, r row) {
	if i := h.findSession(c, mode, r); i >= 0 {
		if h.session[i].stacked--; h.session[i].stacked == 0 {
			h.session = slices.Delete(h.session, i, i+1)
		}
	}
}
