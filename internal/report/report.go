// Package report renders findings: as text for people, as JSON for programs, as
// GitHub annotations, and as a graph. All output is sorted and stable.
package report

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/internal/proof"
	"github.com/lockdep/lockdep/locks/model"
)

// A Report is what a run has to say. Its slices may be in any order.
type Report struct {
	// Cycles has the findings, without those that the baseline accepts whole.
	Cycles []cycles.Cycle
	Notes  []model.Note
	// Strict is set when risks fail the run: all of them, or at least one that was found.
	Strict bool
	// Fails reports whether one of Cycles fails the run, which depends on the
	// packages that take part in it. If it is nil, Strict decides.
	Fails func(cycles.Cycle) bool
	// Locate returns a frame's file as seen from the project's root, or nothing if
	// it lies elsewhere. If it is nil, the frame's own name for the file is taken.
	Locate func(model.Frame) string
	// Unverified has the import paths of packages that link the tracer and were not checked.
	Unverified []string
	// Full asks the text for every finding, path and note, where it would give a count.
	Full bool
	// Watched says what was looked at. The text has a summary when it is not empty.
	Watched []Package
	// Accepted counts the findings that the baseline accepts whole.
	Accepted int
	// Known reports whether the baseline accepts a step of one of Cycles. Where it
	// accepts some steps of a finding, the others are marked as new. It may be nil.
	Known func(cycles.Cycle, cycles.Step) bool
	// Proofs has what came of trying findings on the server, by their IDs.
	Proofs map[string]proof.Result
	// OnlyProved is set when no other finding fails the run.
	OnlyProved bool
	// Stale has the baseline's entries that match nothing.
	Stale []StaleEntry
}

// A Package is what was watched in one package's tests.
type Package struct {
	ImportPath string `json:"package"`
	model.Watched
	Strict bool `json:"strict,omitempty"`
}

// A StaleEntry is a line of a baseline that no finding matches.
type StaleEntry struct {
	File string `json:"file"`
	Line int    `json:"line"`
	Text string `json:"text"`
}

// ID names a finding by its kind and classes, and a hang by its function too, so the name
// outlives moved lines and other findings.
func ID(c cycles.Cycle) string {
	digest := sha256.New()
	fmt.Fprintf(digest, "%q", c.Kind)
	for _, class := range c.Classes {
		fmt.Fprintf(digest, "%q%q%q", class.Kind, class.Name, class.Shape)
	}
	if c.Kind.IsHang() {
		fmt.Fprintf(digest, "%q", c.Ring[0].Function)
	}
	return fmt.Sprintf("%x", digest.Sum(nil)[:4])
}

// fails reports whether the finding fails the run.
func (r Report) fails(c cycles.Cycle) bool {
	if r.Fails != nil {
		return r.Fails(c)
	}
	return c.Level == cycles.Deadlock || c.Level == cycles.Risk && r.Strict
}

// newSteps returns a test for the steps that have joined a finding since the
// baseline accepted it.
func (r Report) newSteps(c cycles.Cycle) func(cycles.Step) bool {
	known := func(s cycles.Step) bool { return r.Known != nil && r.Known(c, s) }
	accepted := slices.ContainsFunc(c.Steps, known)
	return func(s cycles.Step) bool { return accepted && !known(s) }
}

// sortedCycles returns the findings gravest first, then proved first, and then shortest first.
func (r Report) sortedCycles() []cycles.Cycle {
	gravity := []cycles.Level{cycles.Deadlock, cycles.Risk, cycles.Note}
	return slices.SortedStableFunc(slices.Values(r.Cycles), func(a, b cycles.Cycle) int {
		return cmp.Or(
			cmp.Compare(slices.Index(gravity, a.Level), slices.Index(gravity, b.Level)),
			count(r.isProved(b))-count(r.isProved(a)),
			cmp.Compare(len(a.Ring), len(b.Ring)),
			slices.CompareFunc(a.Classes, b.Classes, model.Class.Compare),
			cmp.Compare(a.Kind, b.Kind),
			cmp.Compare(a.Doubt, b.Doubt),
			slices.CompareFunc(a.Ring, b.Ring, func(a, b cycles.Step) int { return cmp.Compare(a.Function, b.Function) }),
		)
	})
}

func (r Report) sortedStale() []StaleEntry {
	return slices.SortedFunc(slices.Values(r.Stale), func(a, b StaleEntry) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
}

func (r Report) sortedWatched() []Package {
	return slices.SortedStableFunc(slices.Values(r.Watched), func(a, b Package) int {
		return cmp.Compare(a.ImportPath, b.ImportPath)
	})
}
