// Package model has lockdep's plain data: locks, the edges between them, call
// sites and notes. It imports only the standard library. Package locks has the
// same names, as aliases.
package model

import (
	"cmp"
	"strings"
)

// Kind says what sort of thing a [Class] locks.
type Kind string

// The kinds of class.
const (
	Table     Kind = "table"     // a table as a whole
	Rows      Kind = "rows"      // the rows of a table, and their unique keys
	Advisory  Kind = "advisory"  // the advisory keys of one purpose
	Snapshots Kind = "snapshots" // the snapshots that a concurrent index build waits out
	// Detected is no lock. Its edges are the parties to a deadlock that the server
	// detected during the tests, and its name lists the tables of their statements.
	Detected Kind = "40P01"
)

// The shapes of an advisory class whose keys the program computes. Nothing shows how
// such a key is tied to rows, so its class is the place that makes it.
const (
	// MadeAt is named for the place that makes the key.
	MadeAt = "go"
	// SentAt is named for the place that sends it, as its maker could not be found.
	// Two such classes may be one.
	SentAt = "go?"
)

// A Class is a family of locks that two paths can meet on, even though their
// tests used different members of it.
type Class struct {
	Kind Kind `json:"kind"`
	// Name is the table's name without its schema, or the advisory purpose.
	Name string `json:"name"`
	// Shape is a digest of the table's column names, which tells apart unrelated
	// tables of one name, and is empty for an unread table. For a hashed advisory
	// key it is the hash function.
	Shape string `json:"shape,omitempty"`
}

// String returns the name that reports, baselines and guards use: "invoice" for
// rows, "table invoice", "advisory order:" or "snapshots".
func (c Class) String() string {
	if c.Kind == Rows {
		return c.Name
	}
	return strings.TrimSpace(string(c.Kind) + " " + c.Name)
}

// Compare orders classes by name, then by kind and shape.
func (c Class) Compare(other Class) int {
	return cmp.Or(cmp.Compare(c.Name, other.Name), cmp.Compare(c.Kind, other.Kind), cmp.Compare(c.Shape, other.Shape))
}

// A Name identifies one row by one unique key, or one advisory key.
type Name struct {
	// Key lists the key's columns, separated by commas. It is empty for an
	// advisory key.
	Key string `json:"key,omitempty"`
	// Value has the columns' values in their canonical text, separated by NUL.
	Value string `json:"value"`
}

// Values returns the value of each of the key's columns.
func (n Name) Values() []string { return strings.Split(n.Value, "\x00") }

// An Instance is one member of a class, under every name known for it. The name
// that the statement used comes first.
type Instance []Name

// Is reports whether the two instances share a name.
func (i Instance) Is(other Instance) bool {
	for _, a := range i {
		for _, b := range other {
			if a == b {
				return true
			}
		}
	}
	return false
}

// Direction says how a path goes from one instance of a class to the next.
type Direction string

// The directions.
const (
	Ascending  Direction = "ascending"
	Descending Direction = "descending"
	Mixed      Direction = "mixed"     // seen to go neither up nor down
	Unordered  Direction = "unordered" // left to the query plan
)

// Order relates the instances that a path holds to the one it asks for next.
type Order struct {
	Direction Direction `json:"direction"`
	// By lists the columns that Direction refers to.
	By string `json:"by,omitempty"`
	// Sorted is set when an ORDER BY fixes the order, rather than the caller.
	Sorted bool `json:"sorted,omitempty"`
}

// A Pin is a column with its value.
type Pin struct {
	Column string `json:"column"`
	Value  string `json:"value"`
}

// A Reference is one column of a foreign key.
type Reference struct {
	// Name is the foreign key's.
	Name   string `json:"name"`
	Column string `json:"column"`
	// Table and To are the table and the column that it refers to.
	Table string `json:"table"`
	To    string `json:"to"`
}

// CauseKind says what sort of thing took a lock that the SQL does not name.
type CauseKind string

// The kinds of cause.
const (
	ForeignKey  CauseKind = "foreign key"          // the check of a referenced row
	DeferredKey CauseKind = "deferred foreign key" // the same, at COMMIT
	Cascade     CauseKind = "cascade of"           // an ON DELETE or ON UPDATE action
	UniqueIndex CauseKind = "unique index"
	Trigger     CauseKind = "trigger"
	Function    CauseKind = "function"
	View        CauseKind = "view"
	Partition   CauseKind = "partition"
	// ChildCheck is how NO ACTION and RESTRICT look for the children of a row. It waits only for one that is being deleted.
	ChildCheck CauseKind = "check for children by"
	Child      CauseKind = "inheritance child"
	Policy     CauseKind = "policy"
)

// A Cause is one link of the chain from a statement to a lock.
type Cause struct {
	Kind CauseKind `json:"kind"`
	Name string    `json:"name"`
	// Line is the line within a function's body, or 0.
	Line int `json:"line,omitempty"`
}

// A Lock is what one statement holds, or asks for, in one class and one mode.
type Lock struct {
	Class Class `json:"class"`
	Mode  Mode  `json:"mode"`
	// Instances has the first few instances taken. It is empty for a table, and
	// for rows that could not be named. A wanted lock has at most one.
	Instances []Instance `json:"instances,omitempty"`

	// Site is where the statement was sent from.
	Site *Site `json:"site,omitempty"`
	// SQL is the statement, cut if it is very long.
	SQL string `json:"sql"`
	// At is the statement's index in the path's example, which may end before it.
	At int `json:"at"`
	// Through leads from the statement to a lock that it does not name.
	Through []Cause `json:"through,omitempty"`

	// Uncertain is set when the statement may not take the lock at all.
	Uncertain bool `json:"uncertain,omitempty"`
	// NoGuard is set when the lock cannot be relied on to keep others out, as
	// when the statement matched no row.
	NoGuard bool `json:"noGuard,omitempty"`
	// Ignored is set for a lock taken under lockdep.Ignore. It only guards.
	Ignored bool `json:"ignored,omitempty"`
	// Written is set when the rows were changed, so that an insert of their keys waits.
	Written bool `json:"written,omitempty"`
	// Exact is set when the lock meets only its own instances, and never others
	// of its class that are exact too: a plainly inserted key, or a constant pair.
	Exact bool `json:"exact,omitempty"`
	// Pins has the columns that the statement ties to constants.
	Pins []Pin `json:"pins,omitempty"`
	// Owners names the tables that these rows refer to by foreign keys, directly or not.
	Owners []string `json:"owners,omitempty"`
	// References has the columns of the table's foreign keys.
	References []Reference `json:"references,omitempty"`
	// Values has the columns that are known to have one value in all these rows, and that may
	// tie them to others: those of keys, and ids. It leaves out those that name the rows.
	Values []Pin `json:"values,omitempty"`
	// Aliases has the classes that the same table had before or after an ALTER. For
	// advisory keys it has those that were seen to share one, and some keys' own numbers.
	Aliases []Class `json:"aliases,omitempty"`

	// Upgraded is set on a held lock that includes the edge's wanted instance.
	Upgraded bool `json:"upgraded,omitempty"`
	// Order is set on a held lock that has other instances of the wanted class.
	Order Order `json:"order,omitzero"`
	// Source is set beside Order when the Go source shows who decides it.
	Source *KeyOrder `json:"source,omitempty"`
	// Varies is set on a lock that is held before such keys, if its own key differs from call to call.
	Varies bool `json:"varies,omitempty"`
	// Over is, on a wanted lock, the mode in which its instance is held already.
	Over Mode `json:"over,omitzero"`
	// Hang is set on the wanted lock of an edge that is a hang.
	Hang *Hang `json:"hang,omitempty"`
	// Assumed is set on a wanted lock whose Over is a guess, for want of names.
	Assumed bool `json:"assumed,omitempty"`
}
