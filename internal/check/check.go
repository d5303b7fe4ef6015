// Package check judges records. It is the one check behind both
// lockdeptest.Verify and the lockdep command.
package check

import (
	"fmt"
	"slices"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/internal/phrase"
	"github.com/lockdep/lockdep/internal/project"
	"github.com/lockdep/lockdep/internal/proof"
	"github.com/lockdep/lockdep/internal/report"
	"github.com/lockdep/lockdep/internal/store"
	"github.com/lockdep/lockdep/locks/model"
)

// A Check is the records of a run, with their findings.
type Check struct {
	records   []store.Record
	edges     []model.Edge
	findings  []Finding
	baselines baselines
	proofs    map[string]proof.Result
}

// A Finding is a cycle with the records whose paths take part in it. Only their
// options apply to it, so the verdict is the same whichever package ends last.
type Finding struct {
	cycles.Cycle
	records []*store.Record
}

// Fails reports whether the finding fails a run unless a baseline accepts it.
func (f Finding) Fails() bool {
	strict := slices.ContainsFunc(f.records, func(r *store.Record) bool { return r.Options.Strict })
	return f.Level == cycles.Deadlock || f.Level == cycles.Risk && strict
}

// New finds the cycles among the records, and reads the baselines they name.
func New(p project.Project, records []store.Record) *Check {
	made := make([]madeBy, len(records))
	for r := range records {
		made[r] = madeBy{records[r].Edges, []int{r}}
	}
	return newCheck(p, records, made)
}

func newCheck(p project.Project, records []store.Record, made []madeBy) *Check {
	c := &Check{records: records, baselines: readBaselines(p, records)}
	for _, m := range made {
		if c.edges == nil {
			c.edges = slices.Clip(m.edges) // A lone record's edges need no copy.
		} else {
			c.edges = append(c.edges, m.edges...)
		}
	}
	c.mergeKeyClasses(made)
	found, _ := cycles.Find(c.edges, c.guards()...) // The error repeats the deadlocks.
	if len(found) > 0 {
		c.findings = withRecords(found, records, made)
	}
	return c
}

// Edges returns the edges of all the records.
func (c *Check) Edges() []model.Edge { return c.edges }

// Cycles returns every finding, accepted or not.
func (c *Check) Cycles() []cycles.Cycle {
	all := make([]cycles.Cycle, len(c.findings))
	for i, f := range c.findings {
		all[i] = f.Cycle
	}
	return all
}

// A Verdict is what to tell the user.
type Verdict struct {
	Report report.Report
	// Errors has what fails the run apart from findings.
	Errors []error
	// Failing counts the findings that fail it.
	Failing int
}

// Failed reports whether the run fails.
func (v Verdict) Failed() bool { return v.Failing > 0 || len(v.Errors) > 0 }

// All judges the whole run.
func (c *Check) All() Verdict {
	v := c.judge(func(*store.Record) bool { return true })
	for _, r := range c.records {
		// A filtered rerun adds to its package's line.
		i := slices.IndexFunc(v.Report.Watched, func(p report.Package) bool { return p.ImportPath == r.Package })
		if i < 0 {
			v.Report.Watched = append(v.Report.Watched, report.Package{ImportPath: r.Package, Watched: r.Watched, Strict: r.Options.Strict})
		} else {
			line := &v.Report.Watched[i]
			line.Watched, line.Strict = sum(line.Watched, r.Watched), line.Strict || r.Options.Strict
		}
	}
	return v
}

// First judges what concerns the first record, so that a package does not fail
// for a cycle in which it has no part.
func (c *Check) First() Verdict {
	return c.judge(func(r *store.Record) bool { return r == &c.records[0] })
}

func (c *Check) judge(concerns func(*store.Record) bool) Verdict {
	var v Verdict
	v.Report.Strict, v.Report.Proofs = len(c.records) > 0, c.proofs
	seen := map[string]bool{}
	for i := range c.records {
		r := &c.records[i]
		if !concerns(r) {
			continue
		}
		v.Report.Notes = append(v.Report.Notes, r.Notes...)
		v.Report.Strict = v.Report.Strict && r.Options.Strict
		v.Errors = append(v.Errors, errorsOf(r)...)
		if path := r.Options.Baseline; path != "" && !seen[path] && c.baselines[path].err != nil {
			seen[path] = true
			v.Errors = append(v.Errors, c.baselines[path].err)
		}
	}
	shown := map[string]Finding{}
	for _, f := range c.findings {
		switch {
		case !slices.ContainsFunc(f.records, concerns):
		case c.baselines.acceptAll(f):
			v.Report.Accepted++
		default:
			shown[key(f.Cycle)] = f
			v.Report.Cycles = append(v.Report.Cycles, f.Cycle)
			if f.Fails() {
				v.Failing++
				v.Report.Strict = v.Report.Strict || f.Level == cycles.Risk
			}
		}
	}
	v.Report.Fails = func(cycle cycles.Cycle) bool {
		return Finding{Cycle: cycle, records: shown[key(cycle)].records}.Fails()
	}
	v.Report.Known = func(cycle cycles.Cycle, step cycles.Step) bool {
		return c.baselines.accept(shown[key(cycle)], step)
	}
	return v
}

// errorsOf returns what fails a record's package apart from findings.
func errorsOf(r *store.Record) (errs []error) {
	pkg := phrase.Printable(r.Package)
	for _, message := range r.Errors {
		errs = append(errs, fmt.Errorf("%s: %s", pkg, message))
	}
	if r.Options.Strict && slices.ContainsFunc(r.Notes, func(n model.Note) bool { return n.Kind == model.Fault }) {
		errs = append(errs, fmt.Errorf("%s: lockdep itself panicked, so some locks went unseen, which fails a strict run; see the note", pkg))
	}
	return errs
}

// key tells findings apart: one set of classes may have a deadlock and several risks.
func key(c cycles.Cycle) string { return string(c.Level) + string(c.Doubt) + report.ID(c) }

func sum(a, b model.Watched) model.Watched {
	a.Statements += b.Statements
	a.Transactions += b.Transactions
	a.Locking += b.Locking
	a.Named += b.Named
	a.Classes = slices.Clone(a.Classes)
	for _, class := range b.Classes {
		if !slices.Contains(a.Classes, class) {
			a.Classes = append(a.Classes, class)
		}
	}
	return a
}
