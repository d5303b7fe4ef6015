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
			steps[entry.Step] = true
		}
		all[path] = loaded{file: file, steps: steps, err: err}
	}
	return all
}

func (b baselines) accept(f Finding, s cycles.Step) bool {
	step := baseline.StepOf(s)
	return slices.ContainsFunc(f.records, func(r *store.Record) bool { return b[r.Options.Baseline].steps[step] })
}

func (b baselines) acceptAll(f Finding) bool {
	return len(f.Steps) > 0 && !slices.ContainsFunc(f.Steps, func(s cycles.Step) bool { return !b.accept(f, s) })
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

func (c *Check) staleness() func(baseline.Entry) bool {
	live := map[baseline.Step]bool{}
	for _, f := range c.findings {
		if f.Kind == cycles.Unfinished {
			// Any entry may be on a ring that the search did not reach.
			return func(baseline.Entry) bool { return false }
		}
		for _, s := range f.Steps {
			live[baseline.StepOf(s)] = true
		}
	}
	return func(e baseline.Entry) bool { return !live[e.Step] }
}

// A Revision says how to bring a baseline up to date.
type Revision struct {
	// Reason is given to new entries. Without one, none are added.
	Reason string
	// Prune drops stale entries.
	Prune bool
}

// Revise returns the new content of one of [Check.BaselinePaths], and how many
// entries it gains and loses. It adds the steps that fail the packages using it.
func (c *Check) Revise(path string, how Revision) (file baseline.File, added, dropped int, err error) {
	old := c.baselines[path]
	if old.err != nil && !errors.Is(old.err, fs.ErrNotExist) {
		return file, 0, 0, old.err
	}
	file = baseline.File{Comments: old.file.Comments, Entries: slices.Clone(old.file.Entries)}
	if how.Prune {
		file.Entries = slices.DeleteFunc(file.Entries, c.staleness())
	}
	kept := len(file.Entries)
	listed := maps.Clone(old.steps)
	for _, f := range c.findings {
		usesPath := slices.ContainsFunc(f.records, func(r *store.Record) bool { return r.Options.Baseline == path })
		if how.Reason == "" || !usesPath || !f.Fails() {
			continue
		}
		for _, s := range f.Steps {
			if step := baseline.StepOf(s); !listed[step] && !c.baselines.accept(f, s) {
				listed[step] = true
				file.Entries = append(file.Entries, baseline.Entry{Step: step, Reason: how.Reason})
			}
		}
	}
	return file, len(file.Entries) - kept, len(old.file.Entries) - kept, nil
}
