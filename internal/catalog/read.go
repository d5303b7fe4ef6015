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
	// Details has an entry for each column.
	Details []ColumnDetail `json:"-"`
	// Indexes has the keys and the exclusion constraints.
	Indexes []Index `json:"indexes"`
	// HasHeirs is set if it may have partitions or inheritance children.
	HasHeirs bool `json:"hasHeirs"`
	// PartitionKey has "" for an expression.
	PartitionKey []string `json:"-"`
	// CheckCalls has the functions that its CHECK constraints call, other than built-in ones.
	// PoliciesCall is set if its row-level security calls any.
	CheckCalls   []OID `json:"checkCalls"`
	PoliciesCall bool  `json:"policiesCall"`
	// Unvalidated has the parents of the foreign keys that are not valid or not enforced. It is read only for DDL.
	Unvalidated map[string]OID `json:"unvalidated"`
	// IndexOf is set when the relation is an index, and is its table.
	IndexOf OID `json:"indexOf"`
	// Incomplete is set when another session's lock kept a definition from being read.
	Incomplete bool `json:"-"`
	// Numbers has the columns of References.
	Numbers KeyNumbers `json:"-"`
}

// A ColumnDetail says how a column gets its value, and how that compares.
type ColumnDetail struct {
	Identity bool `json:"identity"`
	// Computed is set for a stored generated column.
	Computed bool `json:"computed"`
	// Expression is the default. That of a computed column is read only if a key has the column.
	Expression string `json:"-"`
	// IgnoresCase is set for a collation that is not deterministic.
	IgnoresCase bool `json:"ignoresCase"`
}

// An Index is one in which writers wait for each other.
type Index struct {
	Key
	OID              OID   `json:"oid"`
	Unique           bool  `json:"unique"`
	NullsNotDistinct bool  `json:"nullsNotDistinct"`
	Numbers          []int `json:"numbers"`
	Constraint       struct {
		Deferrable, Deferred bool
		// Operators has those of an exclusion constraint, such as "=(integer,integer)".
		Operators []string
	} `json:"constraint"`
	// Definition is the CREATE INDEX statement of one that has a predicate or an expression.
	Definition string `json:"-"`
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
		Columns []struct {
			Column
			ColumnDetail
			Default struct {
				Text   string
				IsCall bool
				Calls  []OID
			} `json:"default"`
		} `json:"columns"`
		PartitionNumbers []int         `json:"partitionNumbers"`
		Triggers         []*triggerRow `json:"triggers"`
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
func (q Query) ReadTables(release Release, oids []OID, ahead int, forDDL bool) ([]*VersionedTable, error) {
	rows, err := ask[[]*tableRow](q, "tables.sql", struct {
		OIDs         []OID
		Last         OID
		Ahead        int
		ForDDL, Is14 bool
	}{oids, slices.Max(oids), ahead, forDDL, release.Major() == 14})
	tables := make([]*VersionedTable, len(rows))
	var texts []definition
	for i, row := range rows {
		tables[i] = row.table()
		texts = append(texts, tables[i].definitions()...)
	}
	q.readDefinitions(texts)
	for _, t := range tables {
		t.Incomplete = slices.ContainsFunc(t.definitions(), func(d definition) bool { return *d.into == "" })
	}
	return tables, err
}

// definitions lists the texts that only a lock on the table can give.
func (t *VersionedTable) definitions() (texts []definition) {
	for _, trigger := range t.Triggers {
		if trigger.Conditional {
			texts = append(texts, definition{Function: "pg_get_triggerdef", OID: trigger.OID, into: &trigger.Definition})
		}
	}
	if t.Kind == View || t.Kind == MaterializedView {
		texts = append(texts, definition{Function: "pg_get_viewdef", OID: t.OID, into: &t.Definition})
	}
	for i := range t.Indexes {
		if index := &t.Indexes[i]; !index.NamesRows() {
			texts = append(texts, definition{Function: "pg_get_indexdef", OID: index.OID, into: &index.Definition})
		}
	}
	for i, column := range t.Columns {
		if t.Details[i].Computed && (slices.ContainsFunc(t.Indexes, func(index Index) bool { return slices.Contains(index.Columns, column.Name) }) ||
			slices.ContainsFunc(t.References, func(key *ForeignKey) bool { return slices.Contains(key.Columns, column.Name) })) {
			texts = append(texts, definition{OID: t.OID, Column: column.Number, into: &t.Details[i].Expression})
		}
	}
	return texts
}

func (row *tableRow) table() *VersionedTable {
	t := row.VersionedTable
	t.Columns, t.Details = make([]Column, 0, len(row.Columns)), make([]ColumnDetail, 0, len(row.Columns))
	for _, c := range row.Columns {
		readsSetting := strings.Contains(c.Default.Text, "current_setting(") && !strings.Contains(c.Default.Text, "nextval(")
		c.Calls, c.Expression, c.Generated = c.Default.Calls, c.Default.Text, c.Identity || c.Default.IsCall && !readsSetting
		t.Columns, t.Details = append(t.Columns, c.Column), append(t.Details, c.ColumnDetail)
	}
	columns := columnNames(t.Columns)
	for i := range t.Indexes {
		index := &t.Indexes[i]
		if index.Columns = columns.of(index.Numbers); index.Unique {
			t.Keys = append(t.Keys, index.Key)
		}
	}
	t.PartitionKey = columns.of(row.PartitionNumbers)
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
func (q Query) ReadDependents(release Release, tables []OID) ([]*Dependents, error) {
	rows, err := ask[[]dependentsRow](q, "dependents.sql", struct {
		OIDs []OID
		Is14 bool
	}{tables, release.Major() == 14})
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
			texts = append(texts, definition{Function: "pg_get_function_sqlbody", OID: function.OID, into: &function.Source})
		}
	}
	q.readDefinitions(texts)
	return functions, err
}

// A definition is a text that a function of the server rebuilds from its trees.
type definition struct {
	Function string
	OID      OID
	// Column is set in place of Function for the expression of a table's column.
	Column int
	into   *string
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
