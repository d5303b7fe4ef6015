package schema

import (
	"slices"

	"github.com/lockdep/lockdep/internal/catalog"
)

// A snapshot is the part of a database's catalog that one connection has used since
// DDL last may have happened. It only grows. Asking it for something that it has
// not checked gives nothing, and adds that to what the next load fetches.
type snapshot struct {
	cache  *Cache
	serial uint64
	// migrations and newSenders are the cache's counts when it began.
	migrations, newSenders uint64

	// These are known after its first check. Until then they are its predecessor's.
	checked        bool
	server         catalog.Server
	release        catalog.Release
	database       string
	schemasVersion catalog.Version
	paths          map[settings][]string

	// progress is the server's when the snapshot was last known to be current, and
	// ownWrites counts the connection's own writing transactions since.
	progress  catalog.Progress
	ownWrites uint64

	// Each name has its schema. A zero or nil value means that there is no such thing.
	tableOIDs    map[catalog.Name]catalog.OID
	functionOIDs map[catalog.Name][]catalog.OID
	tables       map[catalog.OID]*definition
	dependents   map[catalog.OID]*catalog.Dependents
	functions    map[catalog.OID]*Function
	referenced   map[catalog.OID][]int
	heirs        map[catalog.OID][]*Heir
	policies     map[securing][]Policy

	described map[catalog.OID]*Table
	used      *usage
	needs

	wishes
	// err is why a load failed. The snapshot then loads no more.
	err error
}

// wishes lists what the next load fetches.
type wishes struct {
	wanted         catalog.Probe
	wantedPaths    []settings
	wantedHeirs    []catalog.OID
	wantedPolicies []securing
}

func (c *Cache) newSnapshot(before *snapshot) *snapshot {
	s := &snapshot{
		cache: c, serial: c.snapshots.Add(1), migrations: c.migrations.Load(), newSenders: c.newSenders.Load(),
		tableOIDs: map[catalog.Name]catalog.OID{}, functionOIDs: map[catalog.Name][]catalog.OID{},
		tables: map[catalog.OID]*definition{}, dependents: map[catalog.OID]*catalog.Dependents{}, functions: map[catalog.OID]*Function{},
		referenced: map[catalog.OID][]int{}, heirs: map[catalog.OID][]*Heir{}, policies: map[securing][]Policy{},
		described: map[catalog.OID]*Table{}, used: &usage{}, needs: needs{followed: map[need]effects{}},
	}
	if before != nil {
		s.server, s.database, s.schemasVersion, s.paths = before.server, before.database, before.schemasVersion, before.paths
	}
	return s
}

// want adds to one of the lists of what to load.
func want[T comparable](s *snapshot, list *[]T, item T) {
	s.misses++
	if !slices.Contains(*list, item) {
		*list = append(*list, item)
	}
}

// path returns the schemas in which names are found under some settings.
func (s *snapshot) path(under settings) (schemas []string, known bool) {
	schemas, known = s.paths[under]
	if known && s.checked {
		return schemas, true
	}
	want(s, &s.wantedPaths, under)
	return nil, false
}

// tableNamed returns nil for a table that is absent or not yet known. An index stands for its table.
func (s *snapshot) tableNamed(name catalog.Name) (d *definition, known bool) {
	oid, known := s.tableOIDs[name]
	if !known {
		want(s, &s.wanted.Schemas, name.Schema)
		want(s, &s.wanted.Tables, name.Name)
	}
	d = s.table(oid)
	if d != nil && d.IndexOf != 0 {
		_, known = s.tables[d.IndexOf]
		d = s.table(d.IndexOf)
	}
	return d, known
}

func (s *snapshot) table(oid catalog.OID) *definition {
	d, known := s.tables[oid]
	if !known && oid != 0 {
		want(s, &s.wanted.TableOIDs, oid)
	}
	return d
}

func (s *snapshot) dependentsOf(table catalog.OID) *catalog.Dependents {
	dependents, known := s.dependents[table]
	if !known {
		want(s, &s.wanted.Dependents, table)
	}
	return dependents
}

func (s *snapshot) functionsNamed(name catalog.Name) (overloads []*Function, known bool) {
	oids, known := s.functionOIDs[name]
	if !known {
		want(s, &s.wanted.Schemas, name.Schema)
		want(s, &s.wanted.Functions, name.Name)
	}
	for _, oid := range oids {
		if f := s.functions[oid]; f != nil {
			overloads = append(overloads, f)
		}
	}
	return overloads, known
}

func (s *snapshot) function(oid catalog.OID) (f *Function, known bool) {
	f, known = s.functions[oid]
	if !known {
		want(s, &s.wanted.FunctionOIDs, oid)
	}
	return f, known
}
