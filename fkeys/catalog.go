// Package fkeys reads what a database's catalog says about locks: keys, foreign
// keys, views, partitions, triggers and functions. It reads through a plain query
// function, and only what it is asked for.
package fkeys

import (
	"slices"

	"github.com/lockdep/lockdep/internal/catalog"
)

// A Query runs SQL and returns the one value of its result. The SQL may be
// several statements, of which only the last returns a row, and they must share
// a transaction.
type Query func(sql string) ([]byte, error)

// A Catalog is what has been read of one connection's database. Asking for
// something unread returns nothing and notes it for the next [Catalog.Load].
// The zero Catalog is empty and ready. It is not safe for concurrent use.
type Catalog struct {
	tables    index[*Table, *Table]
	functions index[[]*Function, *Function]
	failures  map[Name]error
}

// An index holds what names and OIDs have resolved to, with nil for "no such thing".
type index[Named, Object any] struct {
	byName      map[Name]Named
	byOID       map[OID]Object
	wantedNames []Name
	wantedOIDs  []OID
}

func (x *index[Named, Object]) name(name Name) (found Named, read bool) {
	if found, read = x.byName[name]; !read && !slices.Contains(x.wantedNames, name) {
		x.wantedNames = append(x.wantedNames, name)
	}
	return found, read
}

func (x *index[Named, Object]) oid(oid OID) (found Object, read bool) {
	if found, read = x.byOID[oid]; !read && !slices.Contains(x.wantedOIDs, oid) {
		x.wantedOIDs = append(x.wantedOIDs, oid)
	}
	return found, read
}

// take returns what is wanted, and marks it as read and absent until a result says otherwise.
func (x *index[Named, Object]) take() (names []Name, oids []OID) {
	if x.byName == nil {
		x.byName, x.byOID = map[Name]Named{}, map[OID]Object{}
	}
	names, oids = x.wantedNames, x.wantedOIDs
	x.wantedNames, x.wantedOIDs = nil, nil
	for _, name := range names {
		x.byName[name] = *new(Named)
	}
	for _, oid := range oids {
		x.byOID[oid] = *new(Object)
	}
	return names, oids
}

func (x *index[Named, Object]) wanting() bool { return len(x.wantedNames)+len(x.wantedOIDs) > 0 }

// Table returns the table, view or indexed table of that name, or nil. read is
// false if the name has not been looked up.
func (c *Catalog) Table(name Name) (table *Table, read bool) { return c.tables.name(name) }

// TableByOID is like [Catalog.Table].
func (c *Catalog) TableByOID(oid OID) (table *Table, read bool) { return c.tables.oid(oid) }

// Functions returns the overloads of a name, in the order of the search path.
func (c *Catalog) Functions(name Name) (functions []*Function, read bool) {
	return c.functions.name(name)
}

// FunctionByOID returns a function, or nil for one that is written in C.
func (c *Catalog) FunctionByOID(oid OID) (function *Function, read bool) {
	return c.functions.oid(oid)
}

// Forget makes a table's name unread again.
func (c *Catalog) Forget(name Name) { delete(c.tables.byName, name) }

// Failure returns the error with which the lookup of a name failed, if it did.
func (c *Catalog) Failure(name Name) error { return c.failures[name] }

// Wanting reports whether anything unread has been asked for since the last Load.
func (c *Catalog) Wanting() bool { return c.tables.wanting() || c.functions.wanting() }

// Load reads everything that has been asked for, along with the tables that those
// tables refer to. What it fails to read counts as absent, with a [Catalog.Failure].
func (c *Catalog) Load(query Query) {
	if c.tables.wanting() {
		names, oids := c.tables.take()
		c.fail(names, c.loadTables(catalog.Query(query), names, oids))
	}
	if c.functions.wanting() {
		names, oids := c.functions.take()
		c.fail(names, c.loadFunctions(catalog.Query(query), names, oids))
	}
}

func (c *Catalog) fail(names []Name, err error) {
	if err == nil {
		return
	}
	if c.failures == nil {
		c.failures = map[Name]error{}
	}
	for _, name := range names {
		c.failures[name] = err
	}
}
