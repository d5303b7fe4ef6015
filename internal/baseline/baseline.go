// Package baseline reads and writes the list of steps that a team has accepted.
// docs/baseline.md describes the format.
package baseline

import (
	"cmp"
	"strings"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/internal/callsite"
	"github.com/lockdep/lockdep/locks/model"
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

// Spellings returns every entry that accepts the step, beginning with [StepOf]. The others
// have a name that its function or one of its classes has had.
func Spellings(s cycles.Step) []Step {
	own := StepOf(s)
	functions := []string{own.By}
	if !own.Migration {
		var begin *model.Site
		if s.Edge.Path != nil {
			begin = s.Edge.Path.Site
		}
		functions = append(functions, callsite.OtherNames(s.Held.Site, s.Edge.Want.Site, begin, own.Held != own.Wanted)...)
	}
	var all []Step
	for _, held := range classNames(s.Held) {
		for _, wanted := range classNames(s.Edge.Want) {
			for _, function := range functions {
				all = append(all, Step{Held: held, Wanted: wanted, By: asSaved(function), Migration: own.Migration})
			}
		}
	}
	return all
}

// Readings returns what an entry may stand for, itself first. It accepts a step if one
// of them is among the step's [Spellings].
func (s Step) Readings() []Step {
	readings := []Step{s}
	if !s.Migration {
		for _, function := range callsite.InlinedForms(s.By) {
			readings = append(readings, Step{Held: s.Held, Wanted: s.Wanted, By: function})
		}
	}
	return readings
}

func classNames(l model.Lock) []string {
	names := []string{asSaved(l.Class.String())}
	for _, alias := range l.Aliases {
		names = append(names, asSaved(alias.String()))
	}
	return names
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
