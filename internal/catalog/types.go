// Package catalog queries PostgreSQL's system catalogs for what bears on locks:
// keys, foreign keys, views, partitions, triggers and functions. It keeps nothing.
//
// [Query.Check] is cheap, and gives each object's [Version]. The Read methods cost
// several times as much, so callers keep their results for as long as that lasts.
package catalog

import "slices"

// OID identifies an object within one database.
type OID uint32

// A Name is a table or function as a statement wrote it. Without a schema it is
// found by the connection's search path.
type Name struct {
	Schema string `json:"schema"`
	Name   string `json:"name"`
}

// RelationKind is pg_class.relkind.
type RelationKind string

// The kinds of relation that are not treated as plain tables.
const (
	View             RelationKind = "v"
	MaterializedView RelationKind = "m"
	Sequence         RelationKind = "S"
	Partitioned      RelationKind = "p"
	Foreign          RelationKind = "f"
)

// A Table is a table or a view.
type Table struct {
	OID       OID          `json:"oid"`
	Schema    string       `json:"schema"`
	Name      string       `json:"name"`
	Kind      RelationKind `json:"kind"`
	Temporary bool         `json:"temporary"`
	// Root is the topmost table of which this is a partition, or 0.
	Root    OID      `json:"root"`
	Columns []Column `json:"columns"`
	// Keys has the unique indexes, the primary key first.
	Keys []Key `json:"keys"`
	// References has the table's own foreign keys, and ReferencedBy those that point at it.
	References   []*ForeignKey `json:"references"`
	ReferencedBy []*ForeignKey `json:"referencedBy"`
	// Triggers has the enabled triggers in firing order, those of foreign keys included.
	Triggers []*Trigger `json:"triggers"`
	// Views has the views that read the table.
	Views []OID `json:"views"`
	// HasRules is set when a rule other than a view's own rewrites statements on it.
	HasRules bool `json:"hasRules"`
	// Definition is a view's query. It is empty if the view was locked when read.
	Definition string `json:"-"`
}

// Column returns the index of the named column, or -1.
func (t *Table) Column(name string) int {
	for i := range t.Columns {
		if t.Columns[i].Name == name {
			return i
		}
	}
	return -1
}

// A Column is one column of a table.
type Column struct {
	Name string `json:"name"`
	// Number is pg_attribute.attnum.
	Number int `json:"number"`
	// Type is the name of the column's type, or of a domain's base type.
	Type       string `json:"type"`
	HasDefault bool   `json:"hasDefault"`
	// Generated is set when the default is an identity or calls a function, unless it reads a setting.
	Generated bool `json:"generated"`
	// Calls has the functions that the default calls, other than built-in ones.
	Calls []OID `json:"calls"`
}

// A Key is a unique index.
type Key struct {
	Name string `json:"name"`
	// Columns has "" for an expression.
	Columns []string `json:"columns"`
	Primary bool     `json:"primary"`
	// Partial is set when the index has a WHERE clause.
	Partial bool `json:"partial"`
}

// NamesRows reports whether the key's columns identify any row of the table.
func (k Key) NamesRows() bool { return !k.Partial && !slices.Contains(k.Columns, "") }

// Action is what a foreign key does when its parent goes or changes its key.
type Action string

// The actions, as pg_constraint spells them.
const (
	NoAction   Action = "a"
	Restrict   Action = "r"
	Cascade    Action = "c"
	SetNull    Action = "n"
	SetDefault Action = "d"
)

// A ForeignKey ties the columns of a child table to a unique key of its parent.
type ForeignKey struct {
	OID           OID      `json:"oid"`
	Name          string   `json:"name"`
	Child         OID      `json:"child"`
	Parent        OID      `json:"parent"`
	Columns       []string `json:"columns"`
	ParentColumns []string `json:"parentColumns"`
	// SetColumns has those of ON DELETE SET NULL (...), if it lists any.
	SetColumns []string `json:"setColumns"`
	// Index is the name of the parent's unique index.
	Index    string `json:"index"`
	OnDelete Action `json:"onDelete"`
	OnUpdate Action `json:"onUpdate"`
}

// TriggerType is the set of bits in pg_trigger.tgtype.
type TriggerType int

// The bits. A trigger that is neither Before nor InsteadOf fires after.
const (
	EachRow TriggerType = 1 << iota
	Before
	OnInsert
	OnDelete
	OnUpdate
	OnTruncate
	InsteadOf
)

// A Trigger runs a function, or the check or action of a foreign key.
type Trigger struct {
	OID  OID         `json:"oid"`
	Name string      `json:"name"`
	Type TriggerType `json:"type"`
	// Function is 0 for a foreign key's trigger.
	Function OID `json:"function"`
	// ForeignKey is the key that the trigger enforces, or 0. Checks is set on the
	// child's side of it.
	ForeignKey OID  `json:"foreignKey"`
	Checks     bool `json:"checks"`
	// Columns has those of UPDATE OF.
	Columns    []string `json:"columns"`
	Deferrable bool     `json:"deferrable"`
	Deferred   bool     `json:"deferred"`
	// OldTable and NewTable name the transition tables.
	OldTable string `json:"oldTable"`
	NewTable string `json:"newTable"`
	// Conditional is set by a WHEN clause. Definition is then the CREATE TRIGGER
	// statement, unless the table was locked when read.
	Conditional bool   `json:"conditional"`
	Definition  string `json:"-"`
}

// A Function is a function or procedure that is not written in C.
type Function struct {
	OID      OID    `json:"oid"`
	Name     string `json:"name"`
	Language string `json:"language"`
	Source   string `json:"source"`
	// Standard is set when the body is BEGIN ATOMIC or RETURN, rather than a string.
	Standard bool    `json:"standard"`
	Params   []Param `json:"params"`
	// Defaults counts the last input parameters that may be left out.
	Defaults int `json:"defaults"`
	// Result is the name of the result's type, such as "void" or "trigger".
	Result     string `json:"result"`
	ReturnsSet bool   `json:"returnsSet"`
	Procedure  bool   `json:"procedure"`
	// Strict is set when a NULL argument keeps it from running.
	Strict bool `json:"strict"`
	// SearchPath is the function's own setting, or empty.
	SearchPath string `json:"searchPath"`
}

// ParamMode is an entry of pg_proc.proargmodes.
type ParamMode string

// The modes of a parameter. Any other is an output.
const (
	In       ParamMode = "i"
	InOut    ParamMode = "b"
	Variadic ParamMode = "v"
)

// A Param is one parameter of a function. Its name may be empty.
type Param struct {
	Name string    `json:"name"`
	Mode ParamMode `json:"mode"`
}
