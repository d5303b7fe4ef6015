// Package proof has what passes between the command prove and the test that it runs
// again, and says for how long a result holds.
package proof

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/internal/callsite"
	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/locks/model"
)

// An Outcome is how a finding fared on the server.
type Outcome string

// The outcomes.
const (
	Proved        Outcome = "proved"
	NotReproduced Outcome = "not reproduced"
	NotTried      Outcome = "not tried"
)

// A Result is what came of trying a finding.
type Result struct {
	Outcome Outcome `json:"outcome"`
	// Detail is what the server showed, or else the reason. It may have several lines.
	Detail string `json:"detail"`
	// Script is the play of a proved deadlock, for psql.
	Script string `json:"script,omitempty"`
	// Paths has the fingerprints of the ring's steps.
	Paths []string `json:"paths,omitempty"`
}

// Untried returns a result that has only its reason.
func Untried(reason string) Result { return Result{Outcome: NotTried, Detail: reason} }

// Outranks reports whether a result says more than another, which may be the zero one.
func (r Result) Outranks(other Result) bool {
	ranks := []Outcome{NotTried, NotReproduced, Proved}
	return slices.Index(ranks, r.Outcome) > slices.Index(ranks, other.Outcome)
}

// Of ties a result to a ring's paths as they are now, unless it is tied to another's.
func (r Result) Of(ring []cycles.Step) Result {
	if r.Paths != nil {
		return r
	}
	for _, s := range ring {
		r.Paths = append(r.Paths, fingerprint(s))
	}
	return r
}

// HoldsFor reports whether a finding still has each path that was tried.
func (r Result) HoldsFor(c cycles.Cycle) bool {
	present := map[string]bool{}
	for _, s := range slices.Concat(c.Ring, c.Steps) {
		present[fingerprint(s)] = true
	}
	return len(r.Paths) > 0 && !slices.ContainsFunc(r.Paths, func(path string) bool { return !present[path] })
}

// fingerprint has all that a step holds and wants, but no line or value, which change for other reasons.
func fingerprint(s cycles.Step) string {
	spell := func(l model.Lock) string {
		var sender string
		if frames := callsite.Frames(l.Site); len(frames) > 0 {
			sender = frames[0].Function
		}
		return fmt.Sprintln(l.Class, l.Mode, sender, Wording(l.SQL))
	}
	var held []string
	for _, l := range s.Edge.Held {
		held = append(held, spell(l))
	}
	slices.Sort(held)
	var chooser model.Chooser
	if s.Held.Source != nil {
		chooser = s.Held.Source.Chooser
	}
	sum := sha256.Sum256(fmt.Appendln(nil, s.Function, spell(s.Held), spell(s.Edge.Want), slices.Compact(held), chooser))
	return fmt.Sprintf("%x", sum[:8])
}

// Wording is the same for statements that differ only in their values, their schemas and the length of their lists.
func Wording(sql string) string {
	lexemes, _ := parser.Lexemes(sql) // Texts that were cut short are all alike.
	var words []string
	for i, l := range lexemes {
		isQualifier := i+1 < len(lexemes) && lexemes[i+1].Is(".")
		isValue := l.Constant || l.Param > 0 || slices.ContainsFunc([]string{",", "-", "null", "true", "false", "default"}, l.Is)
		if !isQualifier && !isValue && !slices.Contains(words, l.Text) {
			words = append(words, l.Text)
		}
	}
	return strings.Join(words, " ")
}
