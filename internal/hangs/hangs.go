// Package hangs finds the waits that the server cannot see. A connection is a lock too,
// and a pool has few of them. So it follows which goroutine holds each connection, and
// notes when that one, or a goroutine that it has started, uses another.
package hangs

import (
	"io"
	"slices"
	"sync"

	"github.com/lockdep/lockdep/internal/callsite"
	"github.com/lockdep/lockdep/locks"
	"github.com/lockdep/lockdep/locks/model"
)

// A Call is the code that uses a connection.
type Call struct {
	*locks.Caller
	Route callsite.Route
}

// A Tracker follows the connections of a process. It is safe for concurrent use.
type Tracker struct {
	// Here returns the running goroutine's call.
	Here func() Call
	// Stderr is told at once of a test that is about to wait for itself.
	Stderr io.Writer
	// Witness is nil, except under the command prove.
	Witness Witness

	// mu guards these, and the fields of each hold that change.
	mu    sync.Mutex
	holds []*hold
	ended map[nestingID]*nesting
	// compared counts how often the locks of two sites have been compared.
	compared map[[2]*model.Site]int
	warned   map[[2]*model.Site]bool
}

// A hold is a time during which some code has a connection to itself.
type hold struct {
	conn      *Connection
	pool      pool
	by        Call
	goroutine uint64
	// assumed is set if no hook will tell of its end, so that the source must show that it lasts.
	assumed bool

	holding model.Holding
	// isAlone is set once it has listened, or migrated.
	isAlone  bool
	nestings map[nestingID]*nesting
}

// A nesting is the use of a second connection during a hold.
type nesting struct {
	nestingID
	// held and want are zero unless a lock of the second conflicts with one of the first.
	held, want model.Lock
	isAlone    bool
	// isSpawned is set if the second is used by a goroutine that the holder has started.
	isSpawned bool
	spawn     model.Frame
	during    string
	// end is where the hold ended, or nil if it never did.
	end *model.Site
}

type nestingID struct {
	first, second *model.Site
	holding       model.Holding
	class         model.Class
	assumed       bool
}

// maxNestings bounds those that a hold or a process keeps.
const maxNestings = 2000

func (c Call) goroutine() uint64 { return callsite.LatestGoroutine(c.Root) }

func (t *Tracker) begin(h *hold) {
	h.goroutine = h.by.goroutine()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.holds = append(t.holds, h)
}

// end keeps a hold's nestings if its own goroutine ends it. Had that handed the connection
// to another, it could have waited for a second without keeping the first from its pool.
func (t *Tracker) end(h *hold, broke bool) {
	t.mu.Lock()
	t.holds = slices.DeleteFunc(t.holds, func(other *hold) bool { return other == h })
	nestings := h.nestings
	h.nestings = nil
	t.mu.Unlock()
	if len(nestings) == 0 || broke && !h.assumed {
		return
	}
	ender := h.by
	if !h.assumed {
		if ender = t.Here(); ender.goroutine() != h.goroutine {
			return
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, n := range nestings {
		n.end = ender.Site
		t.keep(n, h)
	}
}

func (t *Tracker) keep(n *nesting, of *hold) {
	n.isAlone = n.isAlone || of.isAlone
	if t.ended[n.nestingID] == nil && len(t.ended) < maxNestings {
		put(&t.ended, n.nestingID, n)
	}
}

// holdsAround returns the holds of the running goroutine, or of the one that started it, that pass a test.
func (t *Tracker) holdsAround(c Call, matters func(*hold) bool) (holds []*hold, d callsite.Descent) {
	t.mu.Lock()
	for _, h := range t.holds {
		if (h.by.Root == c.Root || !c.Route.Has(callsite.InTest)) && matters(h) {
			holds = append(holds, h)
		}
	}
	t.mu.Unlock()
	switch {
	case holds == nil:
	case c.Route.Has(callsite.InTest):
		d.Goroutine = c.goroutine()
	default:
		d = callsite.DescentOfGoroutine()
	}
	return slices.DeleteFunc(holds, func(h *hold) bool { return h.goroutine != d.Goroutine && h.goroutine != d.Parent }), d
}

// nest adds a nesting to a hold, unless test code has a part in it.
func (c *Connection) nest(h *hold, second Call, d callsite.Descent, n nesting) {
	t := c.tracker
	n.first, n.second, n.assumed, n.during = h.by.Site, second.Site, h.assumed, h.by.During
	if n.isSpawned = h.goroutine != d.Goroutine; n.isSpawned {
		n.spawn = d.Go
	}
	if isIgnored(h.by) || isIgnored(second) || n.involvesTestCode() {
		return
	}
	if t.Witness != nil {
		t.Witness.Nested(Nesting{h.conn.session, c.session, n.first, n.second, n.held, n.want, t, h})
	}
	t.mu.Lock()
	n.holding = h.holding
	isNew := h.nestings[n.nestingID] == nil && t.ended[n.nestingID] == nil && len(h.nestings) < maxNestings
	t.mu.Unlock()
	if !isNew {
		return
	}
	hasSessionLock, isOnlyOne := h.conn.session.AdvisoryLocks()
	n.isAlone, n.assumed = n.isAlone || isOnlyOne, n.assumed && (!hasSessionLock || n.holding != model.Acquired)
	t.mu.Lock()
	defer t.mu.Unlock()
	put(&h.nestings, n.nestingID, &n)
}

func isIgnored(c Call) bool { return c.Ignored || c.IgnoredSite || c.Sandbox }

// involvesTestCode reports whether the holder is test code, or any function between it and either connection.
func (n *nesting) involvesTestCode() bool {
	first, second := callsite.Frames(n.first), callsite.Frames(n.second)
	if n.isSpawned {
		return len(first) == 0 || len(second) == 0 || callsite.SupportsTests(first[0]) || callsite.SupportsTests(n.spawn) || slices.ContainsFunc(second, callsite.SupportsTests)
	}
	shared := callsite.SharedCalls(first, second)
	return shared == 0 || slices.ContainsFunc(slices.Concat(first[:len(first)-shared+1], second[:len(second)-shared+1]), callsite.SupportsTests)
}

func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}
