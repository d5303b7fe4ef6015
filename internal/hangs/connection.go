package hangs

import (
	"slices"

	"github.com/lockdep/lockdep/internal/callsite"
	"github.com/lockdep/lockdep/internal/wire"
	"github.com/lockdep/lockdep/locks"
	"github.com/lockdep/lockdep/locks/model"
)

// A pool is a pgxpool.Pool or a sql.DB. The zero pool is none.
type pool struct {
	wire.Pool
	// isSQL is set for a sql.DB, which has no hooks and whose size is not known.
	isSQL bool
}

// A Connection follows who holds one connection. It is not safe for concurrent use.
type Connection struct {
	tracker  *Tracker
	session  *locks.Session
	database string
	pool     pool
	// lacksHooks is set if nothing will tell when its rows are closed.
	lacksHooks bool

	hold *hold
	// taker is the call that took it from its pool, and last the one that last sent something.
	taker, last   Call
	inTransaction bool
}

// Connection starts to follow one. Call it on the goroutine that has connected.
func (t *Tracker) Connection(session *locks.Session, database string) *Connection {
	db := callsite.ConnectingDB()
	return &Connection{tracker: t, session: session, database: database, pool: pool{wire.Pool{Address: db}, db != 0}}
}

// LacksHooks says that only its bytes will be seen.
func (c *Connection) LacksHooks() { c.lacksHooks = true }

// Acquired says that a pgxpool has handed it out. by is zero unless the program called Acquire itself.
func (c *Connection) Acquired(from wire.Pool, by Call) {
	c.pool, c.taker = pool{Pool: from}, Call{}
	if by.Caller != nil {
		c.take(by, false)
		c.begin(by, model.Acquired, false)
	}
}

// Sending is called just before statements are sent.
func (c *Connection) Sending(by Call, next []locks.Execution) {
	c.last = by
	switch h := c.hold; {
	case h == nil || !h.assumed || c.inTransaction:
	case h.holding == model.OpenRows || by.Route.Has(callsite.FromDB):
		c.giveBack() // It has been back in its sql.DB since.
	case by.goroutine() != h.goroutine:
		c.end(false) // Whether it was handed over or taken anew, its first holder has it no more.
		c.taker = Call{}
	}
	migrates := slices.ContainsFunc(next, func(x locks.Execution) bool { return x.Plan.Migrates() })
	if c.taker.Caller == nil && c.pool.Address != 0 {
		c.take(by, migrates)
	}
	if slices.ContainsFunc(next, func(x locks.Execution) bool { return x.Plan.TakesLocks() }) {
		c.compareLocks(by, next, migrates)
	}
	switch {
	case c.hold != nil, c.pool.Address == 0:
	case by.Route.Has(callsite.FromConn):
		c.begin(by, model.Acquired, c.pool.isSQL)
	case by.Route.LeavesRowsOpen():
		c.begin(by, model.OpenRows, c.lacksHooks)
	}
	if c.hold != nil && (migrates || slices.ContainsFunc(next, func(x locks.Execution) bool { return x.Plan.Listens() })) {
		c.change(func(h *hold) { h.isAlone = true })
	}
}

// take notes the other connections of the pool that the caller holds.
func (c *Connection) take(by Call, migrates bool) {
	c.taker = by
	holds, descent := c.tracker.holdsAround(by, func(h *hold) bool { return h.conn != c && h.pool.Address == c.pool.Address })
	for _, h := range holds {
		c.nest(h, by, descent, nesting{isAlone: migrates})
	}
}

// maxComparisons bounds the work on one pair of call sites, as in a loop.
const maxComparisons = 64

// compareLocks looks for a lock that the statements want, and that their caller holds on another connection.
func (c *Connection) compareLocks(by Call, next []locks.Execution, migrates bool) {
	t := c.tracker
	holds, descent := t.holdsAround(by, func(h *hold) bool {
		return h.conn != c && h.conn.database == c.database && h.holding != model.OpenRows && t.compared[[2]*model.Site{h.by.Site, by.Site}] < maxComparisons
	})
	for _, h := range holds {
		pair := [2]*model.Site{h.by.Site, by.Site}
		t.mu.Lock()
		put(&t.compared, pair, t.compared[pair]+1)
		t.mu.Unlock()
		for _, conflict := range c.session.Conflicts(next, h.conn.session) {
			if conflict.Waits && h.goroutine == descent.Goroutine && !h.assumed && !isIgnored(by) {
				t.warnOfOwnLock(conflict.Held, conflict.Want)
			}
			n := nesting{held: conflict.Held, want: conflict.Want, isAlone: migrates}
			n.class = conflict.Held.Class
			c.nest(h, by, descent, n)
		}
	}
}

func (c *Connection) begin(by Call, holding model.Holding, assumed bool) {
	c.hold = &hold{conn: c, pool: c.pool, by: by, holding: holding, assumed: assumed}
	c.tracker.begin(c.hold)
}

func (c *Connection) change(f func(*hold)) {
	c.tracker.mu.Lock()
	defer c.tracker.mu.Unlock()
	f(c.hold)
}

func (c *Connection) end(broke bool) {
	if h := c.hold; h != nil {
		c.hold = nil
		c.tracker.end(h, broke)
	}
}

// Ready takes the server's transaction status, once it is idle.
func (c *Connection) Ready(inTransaction bool) {
	began := inTransaction && !c.inTransaction
	c.inTransaction = inTransaction
	switch h := c.hold; {
	case began && c.last.Caller != nil && (h == nil || h.holding == model.OpenRows):
		c.end(false)
		c.begin(c.last, model.InTransaction, false)
	case inTransaction, h != nil && h.holding != model.InTransaction:
	case c.pool.isSQL:
		c.giveBack()
	default:
		c.end(false)
	}
}

// CallEnded says that a call has returned, and its rows are closed.
func (c *Connection) CallEnded() {
	if c.pool.isSQL && c.hold != nil && c.hold.holding == model.OpenRows {
		c.giveBack()
	}
}

// Released says that it went back to a pgxpool.
func (c *Connection) Released() { c.giveBack() }

func (c *Connection) giveBack() {
	c.end(false)
	taker := c.taker
	c.taker = Call{}
	switch {
	case c.inTransaction: // The pool closes it.
	case taker.Caller == nil && c.pool.isSQL: // a ping
	case taker.Caller == nil, c.pool.Size == 1, c.pool.CleansUp:
		c.session.Released()
	case !c.pool.isSQL || taker.Route.Has(callsite.FromDB|callsite.FromConn): // A Stmt may belong to a Conn.
		if c.session.ReleasedBy(taker.Caller); c.tracker.Witness != nil {
			c.tracker.Witness.Released(c.session)
		}
	}
}

// Closed says that the connection has ended.
func (c *Connection) Closed(by Call) {
	if c.hold != nil && by.Route.Has(callsite.ClosesDB) {
		c.giveBack() // It was idle, so its Conn had been closed.
	}
	c.end(true)
}
