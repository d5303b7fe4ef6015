package catalog

import (
	"slices"
	"strings"
)

// A VersionedTable is a table without its [Dependents].
type VersionedTable struct {
	Table
	Version Version `json:"version"`
	// Owners names its nearer ancestors by foreign key, once for each way to reach
	// them. The version covers only the parents among them.
	Owners []string `json:"owners"`
	// Ancestors names the tables of which it is a partition, the nearest first.
	Ancestors []string `json:"ancestors"`
	// List is set for a partition by list. Column is empty for an expression, and Bound is the FOR VALUES clause.
	List struct{ Column, Bound string } `json:"list"`
	// DeferrableKeys says of each deferrable unique constraint whether it is initially deferred.
	DeferrableKeys map[string]bool `json:"-"`
	// IndexOf is set when the relation is an index, and is its table.
	IndexOf OID `json:"indexOf"`
	// Incomplete is set when another session's lock kept a definition from being read.
	Incomplete bool `json:"-"`
	// Numbers has the columns of References.
	Numbers KeyNumbers `json:"-"`
}

// KeyNumbers has the columns of foreign keys by number, under each key's OID.
// Renaming a column changes the version of only one of a key's two tables, so the
// names that were read with the other may be out of date.
type KeyNumbers map[OID]keyNumbers

type keyNumbers struct {
	// ParentName is at hand even when the parent has not been read.
	ParentName    string `json:"parentName"`
	ChildNumbers  []int  `json:"childNumbers"`
	ParentNumbers []int  `json:"parentNumbers"`
	SetNumbers    []int  `json:"setNumbers"`
}

// Current returns a key with the names that its tables' columns have now.
func (n KeyNumbers) Current(key *ForeignKey, child, parent *Table) *ForeignKey {
	return n[key.OID].named(*key, child.Columns, parent.Columns)
}

func (n keyNumbers) named(key ForeignKey, child, parent columnNames) *ForeignKey {
	key.Columns, key.SetColumns, key.ParentColumns = child.of(n.ChildNumbers), child.of(n.SetNumbers), parent.of(n.ParentNumbers)
	return &key
}

// Dependents is what points at a table. Few statements need it, and it can be large.
type Dependents struct {
	OID     OID
	Version Version
	Keys    []*ForeignKey
	Numbers KeyNumbers
	// Triggers has those that run the keys' actions.
	Triggers []*Trigger
	Views    []OID
}

// With returns a copy of a table that has its dependents.
func (d *Dependents) With(t Table) *Table {
	t.ReferencedBy, t.Views = d.Keys, d.Views
	t.Triggers = inFiringOrder(slices.Concat(t.Triggers, d.Triggers))
	return &t
}

// A VersionedFunction is a function as it was at one version.
type VersionedFunction struct {
	Function
	Version Version `json:"version"`
	// ParamTypes has the name of each parameter's type.
	ParamTypes []string `json:"paramTypes"`
}

// Incomplete reports whether another session's lock kept the body from being read.
func (f *VersionedFunction) Incomplete() bool { return f.Standard && f.Source == "" }

// columnNames has a table's columns, or some of them.
type columnNames []Column

func (c columnNames) of(numbers []int) []string {
	names := make([]string, len(numbers))
	for i, number := range numbers {
		for j := range c {
			if c[j].Number == number {
				names[i] = c[j].Name
			}
		}
	}
	return names
}

// These types are rows as the queries give them, with columns by number.
type (
	tableRow struct {
		VersionedTable
		Keys []struct {
			Key
			Numbers []int `json:"numbers"`
			// Deferred is nil unless the key is deferrable.
			Deferred *bool `json:"deferred"`
		} `json:"keys"`
		Triggers []*triggerRow `json:"triggers"`
	}
	triggerRow struct {
		Trigger
		Numbers  []int          `json:"numbers"`
		Enabled  bool           `json:"enabled"`
		Enforces *foreignKeyRow `json:"enforces"`
	}
	foreignKeyRow struct {
		ForeignKey
		keyNumbers
		// OtherColumns has those of the table at the key's other end.
		OtherColumns columnNames `json:"otherColumns"`
	}
	dependentsRow struct {
		Object
		Columns  columnNames   `json:"columns"`
		Views    []OID         `json:"views"`
		Triggers []*triggerRow `json:"triggers"`
	}
)

// ReadTables reads the tables that exist. Planning the query costs as much as
// reading a dozen, so it can read some ahead: those made next in the last one's schema.
func (q Query) ReadTables(oids []OID, ahead int) ([]*VersionedTable, error) {
	rows, err := ask[[]*tableRow](q, "tables.sql", struct {
		OIDs  []OID
		Last  OID
		Ahead int
	}{oids, slices.Max(oids), ahead})
	tables := make([]*VersionedTable, len(rows))
	var texts []definition
	for i, row := range rows {
		t := row.table()
		for _, trigger := range t.Triggers {
			if trigger.Conditional {
				texts = append(texts, definition{"pg_get_triggerdef", trigger.OID, &trigger.Definition})
			}
		}
		if t.Kind == View || t.Kind == MaterializedView {
			texts = append(texts, definition{"pg_get_viewdef", t.OID, &t.Definition})
		}
		tables[i] = t
	}
	q.readDefinitions(texts)
	for _, t := range tables {
		t.Incomplete = (t.Kind == View || t.Kind == MaterializedView) && t.Definition == "" ||
			slices.ContainsFunc(t.Triggers, func(trigger *Trigger) bool { return trigger.Conditional && trigger.Definition == "" })
	}
	return tables, err
}

func (row *tableRow) table() *VersionedTable {
	t, columns := row.VersionedTable, columnNames(row.Columns)
	t.DeferrableKeys = map[string]bool{}
	for _, key := range row.Keys {
		if key.Deferred != nil {
			t.DeferrableKeys[key.Name] = *key.Deferred
		}
		key.Columns = columns.of(key.Numbers)
		t.Keys = append(t.Keys, key.Key)
	}
	t.Triggers, t.References, t.Numbers = triggersOf(row.Triggers, columns, true)
	return &t
}

// triggersOf returns a table's enabled triggers, and the foreign keys of them all.
// isChild says which end of those keys the table is.
func triggersOf(rows []*triggerRow, own columnNames, isChild bool) (triggers []*Trigger, keys []*ForeignKey, numbers KeyNumbers) {
	numbers = KeyNumbers{}
	for _, row := range rows {
		trigger := row.Trigger
		trigger.Columns = own.of(row.Numbers)
		if row.Enforces != nil {
			trigger.Function, trigger.ForeignKey, trigger.Checks = 0, row.Enforces.OID, isChild
			keys, numbers[row.Enforces.OID] = append(keys, row.Enforces.key(own, isChild)), row.Enforces.keyNumbers
		}
		if row.Enabled {
			triggers = append(triggers, &trigger)
		}
	}
	slices.SortFunc(keys, func(a, b *ForeignKey) int { return int(a.OID) - int(b.OID) })
	return inFiringOrder(triggers), slices.CompactFunc(keys, func(a, b *ForeignKey) bool { return a.OID == b.OID }), numbers
}

func (row *foreignKeyRow) key(own columnNames, isChild bool) *ForeignKey {
	child, parent := row.OtherColumns, own
	if isChild {
		child, parent = parent, child
	}
	return row.named(row.ForeignKey, child, parent)
}

func inFiringOrder(triggers []*Trigger) []*Trigger {
	slices.SortFunc(triggers, func(a, b *Trigger) int { return strings.Compare(a.Name, b.Name) })
	return triggers
}

// ReadDependents reads what points at each of the tables.
func (q Query) ReadDependents(tables []OID) ([]*Dependents, error) {
	rows, err := ask[[]dependentsRow](q, "dependents.sql", tables)
	all := make([]*Dependents, len(rows))
	for i, row := range rows {
		all[i] = &Dependents{OID: row.OID, Version: row.Version, Views: row.Views}
		all[i].Triggers, all[i].Keys, all[i].Numbers = triggersOf(row.Triggers, row.Columns, false)
	}
	return all, err
}

// ReadFunctions reads the functions that exist and are not written in C.
func (q Query) ReadFunctions(oids []OID) ([]*VersionedFunction, error) {
	functions, err := ask[[]*VersionedFunction](q, "functions.sql", oids)
	var texts []definition
	for _, function := range functions {
		if function.Standard {
			texts = append(texts, definition{"pg_get_function_sqlbody", function.OID, &function.Source})
		}
	}
	q.readDefinitions(texts)
	return functions, err
}

// A definition is a text that a function of the server rebuilds from its trees.
type definition struct {
	Function string
	OID      OID
	into     *string
}

// readDefinitions leaves the texts empty if it fails, which their readers report.
func (q Query) readDefinitions(wanted []definition) {
	if len(wanted) == 0 {
		return
	}
	texts, _ := ask[[]string](q, "definitions.sql", wanted)
	for i := range min(len(texts), len(wanted)) {
		*wanted[i].into = texts[i]
	}
}
