package schema

import "github.com/lockdep/lockdep/internal/catalog"

// A suite with a pool for each test would check every table on a new backend, where that
// costs most. So a connection that closes leaves its snapshot for the next one.

// Close lets another connection have the snapshot. No scope may be used afterwards.
func (c *Connection) Close() {
	s := c.current
	if s == nil || !s.checked || s.err != nil || c.history.now.temporary != nil || s.isIncomplete() {
		return
	}
	c.current, c.running = nil, c.cache.newSnapshot(nil)
	c.cache.left.Store(s)
}

// isIncomplete reports whether a read gave up on something that the next may get.
func (s *snapshot) isIncomplete() bool {
	for _, d := range s.tables {
		if d != nil && d.Incomplete {
			return true
		}
	}
	for _, f := range s.functions {
		if f != nil && f.Incomplete() {
			return true
		}
	}
	return false
}

// takeOver returns the snapshot that was left last, if it is of this database and the
// server has run nothing since but its connection's own transactions. Otherwise it returns nil.
func (c *Cache) takeOver(query catalog.Query, now settings) *snapshot {
	s := c.left.Swap(nil)
	if s == nil || s.migrations != c.migrations.Load() {
		return nil
	}
	newSenders := c.newSenders.Load()
	here, err := query.Position()
	if err != nil || here.Server != s.server || here.Database != s.database || !here.Progress.OnlyEnded(s.ownWrites, s.progress) {
		return nil
	}
	s.progress, s.ownWrites, s.newSenders = here.Progress, 0, newSenders
	// The same settings may mean another path to this connection.
	s.serial, s.policies = c.snapshots.Add(1), map[securing][]Policy{}
	s.paths, s.needs, s.used = map[settings][]string{now: withoutSystem(here.Path)}, needs{followed: map[need]effects{}}, &usage{}
	return s
}
