package model

import (
	"fmt"
	"strings"
)

// An Edge is a moment of one path: it holds some locks and waits for another.
// Edges share the values behind their pointers and slices, so treat them as
// read-only.
type Edge struct {
	Path *Path  `json:"path,omitempty"`
	Held []Lock `json:"held"`
	Want Lock   `json:"want"`
}

// A Path is one run of a transaction, or of a statement outside any.
type Path struct {
	// Site is where the BEGIN or the lone statement was sent from.
	Site *Site `json:"site,omitempty"`
	// DDL is set for a migration: a transaction with DDL or TRUNCATE.
	DDL bool `json:"ddl,omitempty"`
	// Example has the statements as the test ran them. It begins with those that
	// took session-level locks still held, and has a BEGIN unless the path ran
	// outside a transaction.
	Example []Statement `json:"example,omitempty"`
	// Cut is set when the example stops early, at the limit on its size.
	Cut bool `json:"cut,omitempty"`
	// During is set if Site shows no test. It names the one that had last sent a statement.
	During string `json:"during,omitempty"`
}

// A Statement is one command of an example, with the values of $1, $2 and so on.
type Statement struct {
	SQL  string     `json:"sql"`
	Args []Argument `json:"args,omitempty"`
}

// An Argument is a parameter's value in PostgreSQL's text format.
type Argument struct {
	Text string `json:"text,omitempty"`
	Null bool   `json:"null,omitempty"`
	// Unread is set when the value came in a binary format that is not known.
	Unread bool `json:"unread,omitempty"`
}

// A Site is the user's part of a call stack.
type Site struct {
	// Frames has the innermost frame first. It leaves out the standard library,
	// drivers and ORMs.
	Frames []Frame `json:"frames"`
	// Test names the test function, when the stack shows it.
	Test string `json:"test,omitempty"`
	// Compiled has the frames as the compiler named them, if that differs. It depends on
	// what was inlined, and serves the baselines and patterns that have those names.
	Compiled []Frame `json:"compiled,omitempty"`
}

// String writes the site as one line, which is what lockdep.IgnoreSites matches:
// "function file:line" for each frame, innermost first, joined by " < ".
func (s *Site) String() string {
	if s == nil {
		return ""
	}
	frames := make([]string, len(s.Frames))
	for i, f := range s.Frames {
		frames[i] = fmt.Sprintf("%s %s:%d", f.Function, f.File, f.Line)
	}
	return strings.Join(frames, " < ")
}

// A Frame is one call in a [Site].
type Frame struct {
	// Function is the full name, such as "example.com/app/billing.(*Store).Pay". A closure
	// has the name of the function or package-level variable around it, and then ".func".
	Function string `json:"function"`
	// File is relative to the main module's root, with forward slashes. For
	// another module it is the package's import path and the file's name.
	File string `json:"file"`
	Line int    `json:"line"`
}

// NoteKind sorts notes by their cause.
type NoteKind string

// The kinds of note.
const (
	Unnamed    NoteKind = "unnamed"    // rows or keys that could not be named
	Unreadable NoteKind = "unreadable" // SQL, a body or a table that could not be read
	Limit      NoteKind = "limit"      // a limit on size or depth was reached
	LeftHeld   NoteKind = "left held"  // a session-level lock went back to the pool
	Untraced   NoteKind = "untraced"   // a connection whose statements were not seen
	Fault      NoteKind = "fault"      // a panic inside lockdep, which it recovered from
)

// A Note tells of something that lockdep could not read or decide. Only a
// [Fault] can fail a run, and only a strict one.
type Note struct {
	Kind NoteKind `json:"kind"`
	// Message says what happened, in lower case and without a full stop.
	Message string `json:"message"`
	// Remedy is a sentence on what to do about it. It may be empty.
	Remedy string `json:"remedy,omitempty"`
	Site   *Site  `json:"site,omitempty"`
	SQL    string `json:"sql,omitempty"`
	// Class is set on a note that matters only if a finding has its statement's lock of that class.
	Class Class `json:"class,omitzero"`
}

// Watched counts what a run looked at.
type Watched struct {
	Statements   int `json:"statements"`
	Transactions int `json:"transactions"`
	// Locking counts the statements that locked existing rows, and Named those
	// of them whose rows were all named.
	Locking int `json:"locking"`
	Named   int `json:"named"`
	// Classes has every class that was locked, sorted, whether or not an edge has it.
	Classes []Class `json:"classes,omitempty"`
}
