// Package baseline reads and writes the list of steps that a team has accepted.
// docs/baseline.md describes the format.
package baseline

import (
	"cmp"
	"strings"

	"github.com/lockdep/lockdep/cycles"
)

// A Step is a [cycles.Step] without what changes when lines move.
type Step struct {
	// Held and Wanted are names of classes.
	Held, Wanted string
	// By is the function that takes both locks or, in a migration, the statement
	// that asks for the second.
	By        string
	Migration bool
}

// StepOf returns the step as a baseline lists it.
func StepOf(s cycles.Step) Step {
	step := Step{Held: asSaved(s.Held.Class.String()), Wanted: asSaved(s.Edge.Want.Class.String()), By: asSaved(s.Function)}
	if s.Edge.Path != nil && s.Edge.Path.DDL {
		// Every migration is sent from the same line of a migration library.
		step.By, step.Migration = tidyStatement(asSaved(s.Edge.Want.SQL)), true
	}
	return step
}

// asSaved replaces bytes that are not UTF-8 as a record does, so that a step is
// the same before and after it has been through one.
func asSaved(s string) string { return string([]rune(s)) }

func tidyStatement(sql string) string {
	return strings.TrimRight(strings.Join(strings.Fields(sql), " "), "; ")
}

// String returns the step's line, without a reason.
func (s Step) String() string {
	link := inFunction
	if s.Migration {
		link = byStatement
	}
	return strings.Join([]string{quote(s.Held), arrow, quote(s.Wanted), link, quote(s.By)}, " ")
}

func (s Step) compare(t Step) int {
	return cmp.Or(cmp.Compare(s.Held, t.Held), cmp.Compare(s.Wanted, t.Wanted), cmp.Compare(s.String(), t.String()))
}

// An Entry accepts one step.
type Entry struct {
	Step   Step
	Reason string
	// Comments has the comment lines straight above the entry.
	Comments []string
	// Line is where the entry was read, or 0.
	Line int
}

// A File is the content of a baseline.
type File struct {
	// Comments has the comment lines that belong to no entry.
	Comments []string
	Entries  []Entry
}

// New returns a baseline that has only an explanation of itself.
func New() File {
	return File{Comments: []string{
		"# Lock orders that lockdep accepts. Update them with: go tool lockdep baseline",
		"# Each line reads: HELD -> WANTED in FUNCTION # REASON",
	}}
}
