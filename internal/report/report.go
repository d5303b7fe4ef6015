// Package report renders findings: as text for people, as JSON for programs, as
// GitHub annotations, and as a graph. All output is sorted and stable.
package report

import (
	"crypto/sha256"
	"fmt"
	"io"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/locks"
)

// A Report is what a run has to say. Its slices may be in any order.
type Report struct {
	// Cycles has the findings, without those that the baseline accepts whole.
	Cycles []cycles.Cycle
	Notes  []locks.Note
	// Strict is set when risks fail the run.
	Strict bool
	// Full asks the text for every finding, path and note, where it would give a count.
	Full bool
	// Watched says what was looked at. The text has a summary when it is not empty.
	Watched []Package
	// Accepted counts the findings that the baseline accepts whole.
	Accepted int
	// Known reports whether the baseline accepts a step of one of Cycles. Where it
	// accepts some steps of a finding, the others are marked as new. It may be nil.
	Known func(cycles.Cycle, cycles.Step) bool
	// Stale has the baseline's entries that match nothing.
	Stale []StaleEntry
}

// A Package is what was watched in one package's tests.
type Package struct {
	ImportPath string `json:"package"`
	locks.Watched
}

// A StaleEntry is a line of a baseline that no finding matches.
type StaleEntry struct {
	File string `json:"file"`
	Line int    `json:"line"`
	Text string `json:"text"`
}

// ID names a finding by its kind and classes, so the name outlives moved lines
// and other findings.
func ID(c cycles.Cycle) string {
	digest := sha256.New()
	fmt.Fprintf(digest, "%q", c.Kind)
	for _, class := range c.Classes {
		fmt.Fprintf(digest, "%q%q%q", class.Kind, class.Name, class.Shape)
	}
	return fmt.Sprintf("%x", digest.Sum(nil)[:4])
}

// Text writes the report for a terminal. It writes nothing when there is nothing to say.
func Text(w io.Writer, r Report) error { return nil }

// JSON writes the whole report in the versioned format.
func JSON(w io.Writer, r Report) error { return nil }

// GitHub writes the report as workflow annotations. moduleDir is the main
// module's directory within the repository, with forward slashes, or empty.
func GitHub(w io.Writer, r Report, moduleDir string) error { return nil }

// Mermaid draws the order in which the edges take classes, with the findings marked.
func Mermaid(w io.Writer, edges []locks.Edge, found []cycles.Cycle) error { return nil }

// DOT is [Mermaid] in the language of Graphviz.
func DOT(w io.Writer, edges []locks.Edge, found []cycles.Cycle) error { return nil }
