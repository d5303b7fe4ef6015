package schema

import (
	"slices"
	"strings"

	"github.com/lockdep/lockdep/internal/catalog"
	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/locks/internal/request"
)

// A Scope says what names meant when one statement ran. It sends no query, and has
// all that the statement can reach unless the lookup failed or was never safe.
type Scope struct {
	snapshot *snapshot
	names    names
}

// Digest is the same for scopes in which every name means the same.
func (s Scope) Digest() request.Digest {
	return request.DigestOf(s.names).Mix(request.Digest(s.snapshot.serial))
}

// Release is the server's.
func (s Scope) Release() catalog.Release { return s.snapshot.release }

// IsPrivate reports whether a name is the server's, or that of one of the session's temporary tables.
func (s Scope) IsPrivate(name parser.Name) bool { return s.names.isPrivate(name) }

// Table returns nil if no table or view of that name is known.
func (s Scope) Table(name parser.Name, path FunctionPath) *Table {
	d, _ := s.find(name, path)
	return s.snapshot.describe(d)
}

// TableByOID returns nil if no such table is known.
func (s Scope) TableByOID(oid catalog.OID) *Table { return s.snapshot.describe(s.snapshot.table(oid)) }

// IsAbsent reports whether a lookup has shown that there is no table of that name.
func (s Scope) IsAbsent(name parser.Name, path FunctionPath) bool {
	d, known := s.find(name, path)
	return d == nil && known && !s.IsPrivate(name) && !parser.MayBeSystem(name)
}

// IsTaken reports whether the schema in which CREATE would put a name has a relation of that name.
func (s Scope) IsTaken(name parser.Name, path FunctionPath) bool {
	schemas, _ := s.schemasFor(name, path)
	i := slices.IndexFunc(schemas, func(schema string) bool { return !strings.HasPrefix(schema, "pg_temp_") })
	return i >= 0 && s.Table(parser.Name{Schema: schemas[i], Name: name.Name}, path) != nil
}

// Err returns why a lookup failed, if one did.
func (s Scope) Err() error { return s.snapshot.err }

func (s Scope) find(name parser.Name, path FunctionPath) (d *definition, known bool) {
	if s.IsPrivate(name) {
		return nil, true
	}
	schemas, known := s.schemasFor(name, path)
	if !known {
		want(s.snapshot, &s.snapshot.wanted.Tables, name.Name) // so that one query gives both
	}
	for _, schema := range schemas {
		found, knownHere := s.snapshot.tableNamed(catalog.Name{Schema: schema, Name: name.Name})
		known = known && knownHere
		if found != nil && known {
			return found, true
		}
	}
	return nil, known
}

// Functions returns a name's overloads, in the order of the search path. It leaves
// out the server's own, and those written in C.
func (s Scope) Functions(name parser.Name, path FunctionPath) (overloads []*Function, known bool) {
	schemas, known := s.schemasFor(name, path)
	if !known {
		want(s.snapshot, &s.snapshot.wanted.Functions, name.Name)
	}
	for _, schema := range schemas {
		found, knownHere := s.snapshot.functionsNamed(catalog.Name{Schema: schema, Name: name.Name})
		overloads, known = append(overloads, found...), known && knownHere
	}
	return overloads, known
}

// FunctionByOID returns nil for a function that is written in C.
func (s Scope) FunctionByOID(oid catalog.OID) (f *Function, known bool) {
	return s.snapshot.function(oid)
}

func (s Scope) schemasFor(name parser.Name, path FunctionPath) (schemas []string, known bool) {
	switch {
	case name.Schema == "pg_temp":
		schemas, known = s.snapshot.path(s.names.settings)
		return slices.DeleteFunc(slices.Clone(schemas), func(schema string) bool { return !strings.HasPrefix(schema, "pg_temp_") }), known
	case name.Schema != "":
		return []string{name.Schema}, true
	case path != "":
		return path.schemas(), true
	}
	return s.snapshot.path(s.names.settings)
}
