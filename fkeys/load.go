package fkeys

import (
	"slices"
	"strings"

	"github.com/lockdep/lockdep/internal/catalog"
)

func (c *Catalog) loadTables(query catalog.Query, names []Name, oids []OID) error {
	var probe catalog.Probe
	probe.Schemas, probe.Tables = split(names)
	state, err := query.Check(probe)
	if err != nil {
		return err
	}
	named := map[Name]OID{}
	for _, name := range names {
		if found := matches(state, state.Tables, name); len(found) > 0 {
			named[name], oids = found[0], append(oids, found[0])
		}
	}
	indexes := map[OID]OID{}
	for len(oids) > 0 {
		oids, err = c.readTables(query, state.Release, oids, indexes)
		if err != nil {
			return err
		}
	}
	for name, oid := range named {
		if table, isIndex := indexes[oid]; isIndex {
			oid = table
		}
		c.tables.byName[name] = c.tables.byOID[oid]
	}
	return nil
}

// readTables returns the tables that these refer to, and notes the table of each index.
func (c *Catalog) readTables(query catalog.Query, release catalog.Release, oids []OID, indexes map[OID]OID) (next []OID, err error) {
	oids = slices.DeleteFunc(oids, func(oid OID) bool { return oid == 0 || c.tables.byOID[oid] != nil })
	if len(oids) == 0 {
		return nil, nil
	}
	tables, err := query.ReadTables(release, oids, 0, false)
	if err != nil {
		return nil, err
	}
	dependents, err := query.ReadDependents(release, oids)
	if err != nil {
		return nil, err
	}
	for _, t := range tables {
		if t.IndexOf != 0 {
			indexes[t.OID], next = t.IndexOf, append(next, t.IndexOf)
			continue
		}
		i := slices.IndexFunc(dependents, func(d *catalog.Dependents) bool { return d.OID == t.OID })
		c.tables.byOID[t.OID], next = dependents[i].With(t.Table), append(next, t.Root)
		for _, key := range t.References {
			next = append(next, key.Parent)
		}
	}
	return next, nil
}

func (c *Catalog) loadFunctions(query catalog.Query, names []Name, oids []OID) error {
	probe := catalog.Probe{FunctionOIDs: oids}
	probe.Schemas, probe.Functions = split(names)
	state, err := query.Check(probe)
	if err != nil {
		return err
	}
	for _, object := range state.Functions {
		oids = append(oids, object.OID)
	}
	functions, err := query.ReadFunctions(oids)
	for _, f := range functions {
		if c.functions.byOID[f.OID] == nil {
			c.functions.byOID[f.OID] = &f.Function
		}
	}
	state.Path = slices.DeleteFunc(state.Path, func(schema string) bool { return schema == "pg_catalog" })
	for _, name := range names {
		for _, oid := range matches(state, state.Functions, name) {
			if function := c.functions.byOID[oid]; function != nil {
				c.functions.byName[name] = append(c.functions.byName[name], function)
			}
		}
	}
	return err
}

func split(names []Name) (schemas, bare []string) {
	for _, name := range names {
		schemas, bare = append(schemas, name.Schema), append(bare, name.Name)
	}
	return schemas, bare
}

// matches returns the objects that a name can mean, in the order of the search path.
func matches(state catalog.State, objects []catalog.Object, name Name) (oids []OID) {
	schemas := []string{name.Schema}
	switch name.Schema {
	case "":
		schemas = state.Path
	case "pg_temp":
		schemas = slices.DeleteFunc(slices.Clone(state.Path), func(schema string) bool { return !strings.HasPrefix(schema, "pg_temp_") })
	}
	for _, schema := range schemas {
		for _, object := range objects {
			if state.NameOf(object) == (Name{Schema: schema, Name: name.Name}) {
				oids = append(oids, object.OID)
			}
		}
	}
	return oids
}
