package check

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/internal/baseline"
	"github.com/lockdep/lockdep/internal/project"
	"github.com/lockdep/lockdep/internal/report"
	"github.com/lockdep/lockdep/internal/store"
)

// baselines has the files that the records name, by their path in the project.
type baselines map[string]loaded

type loaded struct {
	file  baseline.File
	steps map[baseline.Step]bool
	err   error
}

func readBaselines(p project.Project, records []store.Record) baselines {
	all := baselines{}
	for _, r := range records {
		path := r.Options.Baseline
		if _, done := all[path]; done || path == "" {
			continue
		}
		file, err := baseline.Read(p.Abs(path))
		if errors.Is(err, fs.ErrNotExist) {
			file, err = baseline.New(), fmt.Errorf("%w; write it with: go tool lockdep baseline", err)
		}
		steps := map[baseline.Step]bool{}
		for _, entry := range file.Entries {
			for _, reading := range entry.Step.Readings() {
				steps[reading] = true
			}
		}
		all[path] = loaded{file: file, steps: steps, err: err}
	}
	return all
}

func (b baselines) accept(f Finding, s cycles.Step) bool {
	if len(b) == 0 {
		return false
	}
	return slices.ContainsFunc(baseline.Spellings(s), func(step baseline.Step) bool {
		return slices.ContainsFunc(f.records, func(r *store.Record) bool { return b[r.Options.Baseline].steps[step] })
	})
}

// acceptAll reports whether every step that needs an entry has one. In a ring of several
// classes, a step within one class only lengthens the ring that the others make, and
// whether the search takes that detour has changed between releases.
func (b baselines) acceptAll(f Finding) bool {
	crosses := func(s cycles.Step) bool { return s.Held.Class != s.Edge.Want.Class }
	severalClasses := len(f.Classes) > 1 && slices.ContainsFunc(f.Steps, crosses)
	return len(f.Steps) > 0 && !slices.ContainsFunc(f.Steps, func(s cycles.Step) bool {
		return (crosses(s) || !severalClasses) && !b.accept(f, s)
	})
}

func (b baselines) haveMigrations() bool {
	for _, one := range b {
		if slices.ContainsFunc(one.file.Entries, func(e baseline.Entry) bool { return e.Step.Migration }) {
			return true
		}
	}
	return false
}

// BaselinePaths returns the baselines that the records name, sorted.
func (c *Check) BaselinePaths() []string { return slices.Sorted(maps.Keys(c.baselines)) }

// Stale returns the entries that no finding has. They mean something only after
// a whole run.
func (c *Check) Stale() []report.StaleEntry {
	isStale := c.staleness()
	var stale []report.StaleEntry
	for _, path := range c.BaselinePaths() {
		for _, entry := range c.baselines[path].file.Entries {
			if isStale(entry) {
				stale = append(stale, report.StaleEntry{File: path, Line: entry.Line, Text: entry.Step.String()})
			}
		}
	}
	return stale
}

// staleness returns a test for the entries that match no step.
func (c *Check) staleness() func(baseline.Entry) bool {
	if c.searchUnfinished() {
		return func(baseline.Entry) bool { return false }
	}
	live := liveSteps(c.findings)
	return func(e baseline.Entry) bool { return live.acceptedBy(e.Step) == nil }
}

// searchUnfinished reports whether any entry may be on a ring that the search did not reach.
func (c *Check) searchUnfinished() bool {
	return slices.ContainsFunc(c.findings, func(f Finding) bool { return f.Kind == cycles.Unfinished })
}

// stepsBySpelling has the steps of findings, as they are named today, under each of their spellings.
type stepsBySpelling map[baseline.Step][]baseline.Step

func (live stepsBySpelling) acceptedBy(entry baseline.Step) (steps []baseline.Step) {
	for _, reading := range entry.Readings() {
		steps = append(steps, live[reading]...)
	}
	return steps
}

func liveSteps(findings []Finding) stepsBySpelling {
	live := stepsBySpelling{}
	for _, f := range findings {
		for _, s := range slices.Concat(f.Steps, f.Echoes) {
			spellings := baseline.Spellings(s)
			for _, spelling := range spellings {
				if !slices.Contains(live[spelling], spellings[0]) {
					live[spelling] = append(live[spelling], spellings[0])
				}
			}
		}
	}
	return live
}
