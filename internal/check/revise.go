package check

import (
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/lockdep/lockdep/internal/baseline"
	"github.com/lockdep/lockdep/internal/report"
	"github.com/lockdep/lockdep/internal/store"
)

// A Revision says how to bring a baseline up to date.
type Revision struct {
	// Reason is given to new entries. Without one, none are added or renamed.
	Reason string
	// IDs picks the findings to accept, whether or not they fail. No entry is then pruned.
	// Without any, all findings that fail are accepted.
	IDs []string
	// Whole says that the run was whole, so that an entry which matches nothing is stale.
	Whole bool
}

// A Revised is a baseline's new content, and how it differs from the old.
type Revised struct {
	File          baseline.File
	Added, Pruned []baseline.Entry
	Renamed       []Rename
}

// A Rename is an entry whose reason and comments have passed to another step.
type Rename struct{ From, To baseline.Step }

// Revise works out the new content of one of [Check.BaselinePaths]. It accepts only the
// findings of packages that use that baseline.
func (c *Check) Revise(path string, how Revision) (Revised, error) {
	old := c.baselines[path]
	if old.err != nil && !errors.Is(old.err, fs.ErrNotExist) {
		return Revised{}, old.err
	}
	var stale []baseline.Step
	if how.Whole {
		isStale := c.staleness()
		for _, e := range old.file.Entries {
			if isStale(e) {
				stale = append(stale, e.Step)
			}
		}
	}
	missing := c.missingSteps(path, how)

	// successors has the steps that take an entry's place.
	successors := map[baseline.Step][]baseline.Step{}
	replaced := baseline.Renames(stale, missing)
	for step, before := range replaced {
		successors[before] = []baseline.Step{step}
	}
	// An old name may cover steps that only a whole run and a whole search show.
	if how.Whole && how.Reason != "" && how.IDs == nil && !c.searchUnfinished() {
		live := liveSteps(c.findings)
		for _, e := range old.file.Entries {
			if steps := live.acceptedBy(e.Step); steps != nil {
				successors[e.Step] = steps
			}
		}
	}

	r := Revised{File: baseline.File{Comments: old.file.Comments}}
	listed := maps.Clone(old.steps)
	for _, e := range old.file.Entries {
		next := successors[e.Step]
		var unlisted []baseline.Step
		for _, step := range next {
			if !listed[step] {
				listed[step], unlisted = true, append(unlisted, step)
			}
		}
		switch {
		case how.IDs == nil && next == nil && slices.Contains(stale, e.Step):
			r.Pruned = append(r.Pruned, e)
		case next == nil || slices.Contains(next, e.Step):
			r.File.Entries = append(r.File.Entries, e)
		case len(unlisted) == 0:
			r.merge(e, next[0])
		}
		for _, step := range unlisted {
			r.File.Entries = append(r.File.Entries, baseline.Entry{Step: step, Reason: e.Reason, Comments: e.Comments})
			r.Renamed = append(r.Renamed, Rename{e.Step, step})
		}
	}
	for _, step := range missing {
		if !listed[step] {
			r.Added = append(r.Added, baseline.Entry{Step: step, Reason: how.Reason})
		}
	}
	r.File.Entries = append(r.File.Entries, r.Added...)
	return r, nil
}

// merge renames an entry whose step another entry lists too, and keeps it for its own
// reason and comments.
func (r *Revised) merge(e baseline.Entry, step baseline.Step) {
	r.Renamed = append(r.Renamed, Rename{e.Step, step})
	e.Step = step
	repeats := slices.ContainsFunc(r.File.Entries, func(other baseline.Entry) bool { return other.Step == step && other.Reason == e.Reason })
	if !repeats || len(e.Comments) > 0 {
		r.File.Entries = append(r.File.Entries, e)
	}
}

// missingSteps returns the steps to accept that no entry accepts yet.
func (c *Check) missingSteps(path string, how Revision) (missing []baseline.Step) {
	if how.Reason == "" {
		return nil
	}
	seen := map[baseline.Step]bool{}
	for _, f := range c.findings {
		picked := f.Fails()
		if how.IDs != nil {
			picked = slices.Contains(how.IDs, report.ID(f.Cycle))
		}
		if !picked || c.baselines.acceptAll(f) || !slices.ContainsFunc(f.records, func(r *store.Record) bool { return r.Options.Baseline == path }) {
			continue
		}
		// An echo is a finding of its own in a run that lacks the ring which it echoes.
		for _, s := range slices.Concat(f.Steps, f.Echoes) {
			if step := baseline.StepOf(s); !seen[step] && !c.baselines.accept(f, s) {
				seen[step] = true
				missing = append(missing, step)
			}
		}
	}
	return missing
}
