package schema

import (
	"maps"
	"slices"

	"github.com/lockdep/lockdep/internal/catalog"
)

const (
	// readAhead is how many more tables are read along with one that a statement
	// names and that is quite new.
	readAhead = 16
	// maxPaths bounds the search paths that a connection remembers.
	maxPaths = 256
)

// load fetches what has been wanted. now is the connection's present settings.
func (s *snapshot) load(query catalog.Query, now settings) error {
	w := s.wishes
	s.wishes = wishes{}
	defer clear(s.described) // They may have lacked what comes now.
	if !w.wanted.IsEmpty() || w.wantedPaths != nil {
		if err := s.check(query, w.wanted, now); err != nil {
			return err
		}
	}
	if err := s.loadHeirs(query, w.wantedHeirs); err != nil {
		return err
	}
	s.loadPolicies(query, w.wantedPolicies, now)
	for _, other := range w.wantedPaths {
		if _, known := s.paths[other]; known {
			continue
		}
		changes, possible := other.changesFrom(now)
		if !possible {
			s.paths[other] = nil // Its names stay unread, which gives a note.
			continue
		}
		path, err := query.PathWith(changes)
		if err != nil {
			return err
		}
		s.paths[other] = withoutSystem(path)
	}
	return nil
}

func withoutSystem(schemas []string) []string {
	return slices.DeleteFunc(schemas, func(schema string) bool { return schema == "pg_catalog" })
}

// check asks for the version of what is wanted and of its companions, and reads
// those of which the cache has another.
func (s *snapshot) check(query catalog.Query, probe catalog.Probe, now settings) error {
	s.addCompanions(&probe)
	state, err := query.Check(probe)
	if err != nil {
		return err
	}
	s.release = state.Release
	s.takePath(state, now)
	isSystem := func(o catalog.Object) bool { return state.NameOf(o).Schema == "pg_catalog" }
	state.Functions = slices.DeleteFunc(state.Functions, isSystem)
	if err := s.takeTables(query, state.Tables, len(probe.TableOIDs) == 0); err != nil {
		return err
	}
	if err := s.takeDependents(query, state.Dependents); err != nil {
		return err
	}
	if err := s.takeFunctions(query, state.Functions); err != nil {
		return err
	}
	s.takeNames(probe, state)
	return nil
}

func (s *snapshot) addCompanions(probe *catalog.Probe) {
	likely := s.cache.companionsOf(s.server, probe.Tables, probe.TableOIDs)
	for _, d := range s.tables {
		if d != nil {
			likely.tables = slices.DeleteFunc(likely.tables, func(name string) bool { return name == d.Name })
		}
	}
	for _, f := range s.functions {
		if f != nil {
			likely.functions = slices.DeleteFunc(likely.functions, func(name string) bool { return name == f.Name })
		}
	}
	probe.Tables, probe.Functions = union(probe.Tables, likely.tables), union(probe.Functions, likely.functions)
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// takePath keeps the paths of other settings, even a predecessor's, until the schemas change.
func (s *snapshot) takePath(state catalog.State, now settings) {
	switch {
	case s.paths == nil, len(s.paths) >= maxPaths && !s.checked, state.SchemasVersion != s.schemasVersion && !s.checked:
		s.paths = map[settings][]string{}
	case !s.checked:
		s.paths = maps.Clone(s.paths)
	}
	if !s.checked {
		s.checked, s.server, s.database, s.schemasVersion = true, state.Server, state.Database, state.SchemasVersion
		s.progress, s.ownWrites = state.Progress, 0
		delete(s.paths, now)
	}
	if _, known := s.paths[now]; !known {
		s.paths[now] = withoutSystem(state.Path)
	}
}

// takeNames marks as absent all that was probed for and not found. What the
// snapshot knows already stays, since earlier statements are yet to be analysed by it.
func (s *snapshot) takeNames(probe catalog.Probe, state catalog.State) {
	tables, functions := map[catalog.Name]catalog.OID{}, map[catalog.Name][]catalog.OID{}
	for _, object := range state.Tables {
		tables[state.NameOf(object)] = object.OID
	}
	for _, object := range state.Functions {
		functions[state.NameOf(object)] = append(functions[state.NameOf(object)], object.OID)
	}
	for _, schema := range withoutSystem(state.Searched(probe)) {
		for _, table := range probe.Tables {
			name := catalog.Name{Schema: schema, Name: table}
			putIfNew(s.tableOIDs, name, tables[name])
		}
		for _, function := range probe.Functions {
			name := catalog.Name{Schema: schema, Name: function}
			putIfNew(s.functionOIDs, name, functions[name])
		}
	}
	for _, oid := range probe.TableOIDs {
		putIfNew(s.tables, oid, nil)
	}
	for _, oid := range probe.Dependents {
		putIfNew(s.dependents, oid, nil)
	}
	for _, oid := range probe.Referenced {
		putIfNew(s.referenced, oid, state.Referenced[oid])
	}
	for _, oid := range probe.FunctionOIDs {
		putIfNew(s.functions, oid, nil)
	}
}

func putIfNew[K comparable, V any](m map[K]V, key K, value V) {
	if _, known := m[key]; !known {
		m[key] = value
	}
}

// takeCached gives the snapshot the objects whose version the cache has, and returns the others.
func takeCached[T any](s *snapshot, objects []catalog.Object, cached *map[objectID]*T, into map[catalog.OID]*T, version func(*T) catalog.Version) (unread []catalog.OID) {
	s.cache.mu.Lock()
	defer s.cache.mu.Unlock()
	for _, object := range objects {
		switch known := (*cached)[objectID{s.server, object.OID}]; {
		case into[object.OID] != nil:
		case known != nil && version(known) == object.Version:
			into[object.OID] = known
		default:
			unread = append(unread, object.OID)
		}
	}
	return unread
}

func share[T any](s *snapshot, cached *map[objectID]*T, oid catalog.OID, object *T) {
	s.cache.mu.Lock()
	defer s.cache.mu.Unlock()
	put(cached, objectID{s.server, oid}, object)
}

func (s *snapshot) takeTables(query catalog.Query, objects []catalog.Object, mayReadAhead bool) error {
	unread := takeCached(s, objects, &s.cache.tables, s.tables, func(d *definition) catalog.Version { return d.Version })
	if len(unread) == 0 {
		return nil
	}
	ahead := 0
	isNew := func(o catalog.Object) bool { return slices.Contains(unread, o.OID) && !s.cache.hasMet(o.Name) }
	if mayReadAhead && slices.ContainsFunc(objects, isNew) {
		ahead = readAhead
	}
	tables, err := query.ReadTables(s.release, unread, ahead, s.cache.WatchesDDL.Load())
	readTogether := &usage{}
	for _, t := range tables {
		d := s.cache.newDefinition(t)
		if !t.Incomplete {
			share(s, &s.cache.tables, t.OID, d)
		}
		if slices.Contains(unread, t.OID) {
			s.tables[t.OID] = d
		} else if !s.cache.hasMet(t.Name) {
			s.cache.useTable(readTogether, t.Name)
		}
	}
	return err
}

func (s *snapshot) takeDependents(query catalog.Query, objects []catalog.Object) error {
	unread := takeCached(s, objects, &s.cache.dependents, s.dependents, func(d *catalog.Dependents) catalog.Version { return d.Version })
	if len(unread) == 0 {
		return nil
	}
	all, err := query.ReadDependents(s.release, unread)
	for _, dependents := range all {
		share(s, &s.cache.dependents, dependents.OID, dependents)
		s.dependents[dependents.OID] = dependents
	}
	return err
}

func (s *snapshot) takeFunctions(query catalog.Query, objects []catalog.Object) error {
	unread := takeCached(s, objects, &s.cache.functions, s.functions, func(f *Function) catalog.Version { return f.Version })
	if len(unread) == 0 {
		return nil
	}
	functions, err := query.ReadFunctions(unread)
	for _, read := range functions {
		f := s.cache.newFunction(read)
		if !read.Incomplete() {
			share(s, &s.cache.functions, f.OID, f)
		}
		s.functions[f.OID] = f
	}
	return err
}

// isUntouched reports whether the connection's own transactions are all that the server
// has run since the snapshot was last current. Nobody else can then have run DDL.
func (s *snapshot) isUntouched(query catalog.Query) bool {
	if !s.checked {
		return false
	}
	now, err := query.Progress()
	if err != nil || !now.OnlyEnded(s.ownWrites, s.progress) {
		return false
	}
	s.progress, s.ownWrites = now, 0
	return true
}
