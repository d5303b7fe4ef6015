package held

import (
	"slices"

	"github.com/lockdep/lockdep/locks/internal/request"
	"github.com/lockdep/lockdep/locks/model"
)

// maxInstances bounds the rows that an entry keeps as evidence.
const maxInstances = 16

// A call is a request with the statement that made it.
type call struct {
	request.Lock
	statement *Statement
	// id is the same for requests that the same code makes in the same way, and code
	// is so even if different tests run it.
	id, code request.Digest
	// void is set once the transaction has made the rows that this call missed.
	void bool
}

// An entry is all that one call, however often repeated, has taken. So a loop adds no edges.
type entry struct {
	*call
	summary
}

// A summary describes the rows of an entry.
type summary struct {
	count     int // or request.UnknownCount
	instances []model.Instance
	keys      request.KeySet // those that name every row
	low, high model.Name
	// evidence is a digest of instances.
	evidence                 request.Digest
	commonPins, commonValues []model.Pin
	// found has the values of the predicates by which unnamed rows were found.
	found []request.Digest
}

type rowID struct {
	class request.Digest
	name  model.Name
}

// A rowState has the modes in which one named row is held.
type rowState struct {
	sure, maybe modeSet
	written     bool
	// exists is set once a statement has found the row, or a foreign key's check has.
	exists bool
}

// A set is the locks that a connection holds.
type set struct {
	entries []entry
	rows    map[rowID]rowState
	// log has the transaction's additions in order, so that they can be undone or repeated.
	log     []addition
	session []sessionLock
	// changes goes up with any change but the appending of an entry.
	changes int
}

type addition struct {
	call  *call
	row   request.Row
	count int
	index int
	// before is nil if the entry was new.
	before *summary
	state  rowState
}

// A sessionLock is an advisory lock that outlives its transaction.
type sessionLock struct {
	entry
	// times counts the unlocks that it takes to let go.
	times int
	muted bool
	// returned is set once the connection has gone back to its pool with it, or if it may not be held at all.
	returned bool
}

func (s *set) state(c request.Class, r request.Row) (state rowState) {
	for _, name := range r.Names {
		one := s.rows[rowID{c.ID, name}]
		state = rowState{state.sure | one.sure, state.maybe | one.maybe, state.written || one.written, state.exists || one.exists}
	}
	return state
}

func (s *set) setState(c request.Class, r request.Row, state rowState) {
	for _, name := range r.Names {
		put(&s.rows, rowID{c.ID, name}, state)
	}
}

// hold adds one named row, or count unnamed ones.
func (s *set) hold(c *call, r request.Row, count int) {
	// A path that takes more than its one table usually takes about this many.
	const usualLocks = 10
	if len(s.log) == 1 {
		s.entries, s.log = slices.Grow(s.entries, usualLocks), slices.Grow(s.log, usualLocks)
	}
	added := addition{call: c, row: r, count: count, state: s.state(c.Class, r)}
	added.index = slices.IndexFunc(s.entries, func(e entry) bool { return e.id == c.id })
	if added.index < 0 {
		added.index = len(s.entries)
		s.entries = append(s.entries, entry{c, summary{keys: r.Keys, commonPins: c.Pins, commonValues: c.Values}})
	} else {
		before := s.entries[added.index].summary
		added.before = &before
		s.changes++
	}
	s.log = append(s.log, added)
	s.entries[added.index].add(c, r, count)

	if r.Names == nil {
		return
	}
	state := added.state
	switch {
	case c.Flags.Has(request.OneArm):
	case c.Flags.Has(request.Uncertain):
		state.maybe |= setOf(c.Mode)
	default:
		state.sure |= setOf(c.Mode)
		state.written = state.written || c.Flags.Has(request.Written)
	}
	state.exists = state.exists || c.findsItsRows()
	s.setState(c.Class, r, state)
}

func (c *call) findsItsRows() bool {
	isKeyCheck := c.Through != nil && c.Through.Kind == model.ForeignKey
	return c.Mode != model.UniqueKey && !c.Flags.Has(request.Uncertain|request.Missed) && (isKeyCheck || !c.Flags.Has(request.NoGuard|request.OneArm))
}

func (s *summary) add(c *call, r request.Row, count int) {
	s.count, s.keys = sumOfCounts(s.count, count), s.keys&r.Keys
	if !slices.Equal(s.commonPins, c.Pins) {
		s.commonPins = nil
	}
	if !slices.Equal(s.commonValues, c.Values) {
		s.commonValues = slices.DeleteFunc(slices.Clone(s.commonValues), func(v model.Pin) bool { return !slices.Contains(c.Values, v) })
	}
	if r.Names == nil {
		if len(s.found) < maxInstances {
			s.found = append(slices.Clip(s.found), c.Predicate.Values)
		}
		return
	}
	name := r.Names[0]
	switch {
	case s.instances == nil:
		s.low, s.high = name, name
	case name.Key != s.low.Key:
	case r.Compare(name, s.high) > 0:
		s.high = name
	case r.Compare(name, s.low) < 0:
		s.low = name
	}
	if len(s.instances) < maxInstances {
		s.instances, s.evidence = append(slices.Clip(s.instances), r.Names), s.evidence.Mix(request.DigestOf(name.Value))
	}
}

func sumOfCounts(a, b int) int {
	if a == request.UnknownCount || b == request.UnknownCount {
		return request.UnknownCount
	}
	return a + b
}

// voidMisses forgets the statements that looked for a row and missed it, now that the
// transaction makes it. Had they found it, the code would have gone another way.
func (s *set) voidMisses(c request.Class, r request.Row, maker *Statement) {
	state := s.state(c, r)
	for _, e := range s.entries {
		if e.Class.ID != c.ID || !e.Flags.Has(request.Missed) || e.Mode == model.UniqueKey || e.statement == maker {
			continue
		}
		if e.keys&r.Keys == 0 || state.sure.has(e.Mode) {
			e.void = true
			s.setState(c, r, rowState{sure: state.sure & setOf(model.UniqueKey)})
			s.changes++
		}
	}
}

// undo lets go of what was added since the log had this length, and returns it.
func (s *set) undo(mark int) []addition {
	undone := slices.Clone(s.log[min(mark, len(s.log)):])
	for _, added := range slices.Backward(undone) {
		s.setState(added.call.Class, added.row, added.state)
		if added.before == nil {
			s.entries = s.entries[:added.index]
		} else {
			s.entries[added.index].summary = *added.before
		}
		s.changes++
	}
	s.log = s.log[:len(s.log)-len(undone)]
	return undone
}

// redo takes again, without waiting, what undo returned.
func (s *set) redo(undone []addition) {
	for _, added := range undone {
		s.hold(added.call, added.row, added.count)
	}
}

// all visits the session-level locks, and then the transaction's in the order taken.
func (s *set) all(visit func(*entry) bool) {
	for i := range s.session {
		if !visit(&s.session[i].entry) {
			return
		}
	}
	for i := range s.entries {
		if !s.entries[i].void && !visit(&s.entries[i]) {
			return
		}
	}
}

// locks is like all, but leaves out the inserted rows.
func (s *set) locks(visit func(*entry) bool) {
	for e := range s.all {
		if e.Mode != inserted && !visit(e) {
			return
		}
	}
}

func (s *set) findSession(l request.Lock, r request.Row) int {
	return slices.IndexFunc(s.session, func(held sessionLock) bool {
		return held.Class.ID == l.Class.ID && held.Mode == l.Mode && (r.Names == nil || held.instances == nil || held.instances[0].Is(r.Names))
	})
}

func (s *set) lockSession(c *call, r request.Row, muted, inDoubt bool) {
	if i := s.findSession(c.Lock, r); i >= 0 {
		s.session[i].times++
		return
	}
	held := sessionLock{entry: entry{c, summary{keys: r.Keys}}, times: 1, muted: muted, returned: inDoubt}
	held.add(c, r, 1)
	s.session = append(s.session, held)
	s.changes++
}

func (s *set) unlockSession(l request.Lock, r request.Row) {
	i := s.findSession(l, r)
	if i < 0 {
		return
	}
	s.session[i].times--
	if s.session[i].times == 0 {
		s.session = slices.Delete(s.session, i, i+1)
		s.changes++
	}
}

func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}
