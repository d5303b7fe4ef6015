// Package schema says what the names in a statement mean, at little cost.
//
// A [Cache] keeps the definitions of tables and functions for the whole process.
// Each [Connection] has a snapshot of those that it has used and has checked to be
// current. It starts a new snapshot whenever DDL may have happened, and filling
// that takes one cheap query for many tables, unless they really have changed.
package schema

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/lockdep/lockdep/internal/catalog"
	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/locks/internal/recent"
)

// maxEntries bounds each of a cache's maps. A full one is emptied, since most of
// it then belongs to the schemas and goroutines of tests that have finished.
const maxEntries = 20_000

// A Cache is shared by all connections. The zero Cache is ready, and is safe for concurrent use.
type Cache struct {
	// WatchesDDL is set when the tables of DDL must be looked up too.
	WatchesDDL atomic.Bool
	// Aliases ties together the classes that a table had before and after an ALTER.
	Aliases Aliases

	// migrations counts the traced transactions that changed definitions, and
	// newSenders the first statements of tests and goroutines. Snapshots compare them.
	migrations, newSenders atomic.Uint64

	snapshots atomic.Uint64
	// left is the snapshot of the connection that closed last.
	left atomic.Pointer[snapshot]

	bodies      recent.Cache[string, parser.Body]
	expressions recent.Cache[string, Expression]
	health      health

	mu         sync.Mutex
	senders    map[Sender]bool
	tables     map[objectID]*definition
	dependents map[objectID]*catalog.Dependents
	functions  map[objectID]*Function
	// companions has, by a table's name, what was last used along with it.
	companions map[string]*usage
}

// An objectID has no database, so that copies of one template share their definitions.
type objectID struct {
	server catalog.Server
	oid    catalog.OID
}

// A Sender is the test or goroutine that sends a statement.
type Sender struct {
	Root      string
	Goroutine uint64
}

// greet counts a sender that is new. Tests change tables on connections that nobody
// traces, and the start of a test or subtest is the only sign of that.
func (c *Cache) greet(sender Sender) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.senders[sender] {
		put(&c.senders, sender, true)
		c.newSenders.Add(1)
	}
}

// Clear lets go of the definitions that no connection is using.
func (c *Cache) Clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tables, c.dependents, c.functions = nil, nil, nil
}

func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil || len(*m) >= maxEntries {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

// body parses a function once for all its copies, such as those in each test's own schema.
func (c *Cache) body(routine parser.Routine) *parser.Body {
	key := fmt.Sprint(routine)
	body := c.bodies.Get(key)
	if body == nil {
		body = parser.ParseBody(routine)
		c.bodies.Put(key, body, len(routine.Source)/8)
	}
	return body
}

// A usage lists the tables and functions that one snapshot used. When a later one
// wants one of those tables it checks them all, since a query costs much more than
// one more table in it. They are bare names, so they serve in another test's schema too.
type usage struct{ tables, functions []string }

const maxUsage = 48

func addName(names []string, name string) []string {
	if len(names) >= maxUsage || slices.Contains(names, name) {
		return names
	}
	return append(names, name)
}

func (c *Cache) useTable(u *usage, name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	u.tables = addName(u.tables, name)
	put(&c.companions, name, u)
}

func (c *Cache) useFunction(u *usage, name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	u.functions = addName(u.functions, name)
}

// companionsOf returns what is likely to be wanted soon after these tables.
func (c *Cache) companionsOf(server catalog.Server, names []string, oids []catalog.OID) (likely usage) {
	c.mu.Lock()
	defer c.mu.Unlock()
	names = slices.Clone(names)
	for _, oid := range oids {
		if t := c.tables[objectID{server, oid}]; t != nil {
			names = append(names, t.Name)
		}
	}
	for _, name := range names[:min(len(names), maxUsage)] {
		u := c.companions[name]
		if u == nil {
			continue
		}
		for _, table := range u.tables {
			likely.tables = addName(likely.tables, table)
		}
		for _, function := range u.functions {
			likely.functions = addName(likely.functions, function)
		}
	}
	return likely
}

// hasMet reports whether a table of this name, in any schema, has been read before.
func (c *Cache) hasMet(table string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.companions[table] != nil
}
