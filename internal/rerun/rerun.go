// Package rerun is the outer part of the command prove. It picks the tests of a finding, and
// runs them again with a trial for package prover.
package rerun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/internal/callsite"
	"github.com/lockdep/lockdep/internal/check"
	"github.com/lockdep/lockdep/internal/project"
	"github.com/lockdep/lockdep/internal/proof"
	"github.com/lockdep/lockdep/internal/repro"
	"github.com/lockdep/lockdep/internal/store"
	"github.com/lockdep/lockdep/locks/model"
)

// A Runner tries the findings of one check. Close it afterwards.
type Runner struct {
	Project project.Project
	Check   *check.Check
	// Limit is the time for one finding, and Args are added to the tests' own flags.
	Limit time.Duration
	Args  []string
	// Progress is told of each build and run. Output gets what the tests print, and may be nil.
	Progress func(doing string)
	Output   io.Writer

	scratch  string
	binaries map[*store.Record]binary
}

// Close removes the test binaries.
func (r *Runner) Close() error { return os.RemoveAll(r.scratch) }

// An attempt is a run of one test, or of all if it names none, that waits for one step.
type attempt struct {
	step   *cycles.Step
	record *store.Record
	test   string
}

// Try returns an error only for a fault of this machine's, such as a full disk.
func (r *Runner) Try(ctx context.Context, c cycles.Cycle) (best proof.Result, err error) {
	if result, isSettled := withoutTests(c); isSettled {
		return result, nil
	}
	if r.scratch == "" {
		if r.scratch, err = os.MkdirTemp("", "lockdep-prove"); err != nil {
			return best, err
		}
	}
	c.Steps = distinctSteps(c.Steps)
	var excuse, warning string
	reached, left := map[*cycles.Step]bool{}, r.Limit
	for _, a := range r.attempts(c) {
		if reached[a.step] || best.Outcome == proof.Proved || ctx.Err() != nil || a.test == "" && best.Outcome == proof.NotReproduced {
			continue
		}
		if left <= 0 {
			excuse = fmt.Sprintf("no test came to its path within %s; see -timeout", r.Limit)
			break
		}
		b := r.build(ctx, a.record)
		trial := proof.Trial{Finding: c, Step: *a.step, ResultFile: filepath.Join(r.scratch, "result.json")}
		began := time.Now()
		end, err := r.run(ctx, b, a, trial, left)
		if err != nil {
			return best, err
		}
		if left -= time.Since(began); end.wasKilled {
			warning = "\nA test did not end and was killed, so its clean-up did not run."
		}
		switch result, err := trial.Result(); {
		case errors.Is(err, fs.ErrNotExist):
			if excuse == "" || left <= 0 {
				excuse = end.excuse
			}
		case err != nil:
			return best, err
		default:
			if reached[a.step] = true; result.Outranks(best) {
				best = result
			}
		}
	}
	if best.Outcome == "" {
		best = proof.Untried(cmp.Or(excuse, "the records have no example of its paths"))
	}
	best.Detail += warning
	return best, nil
}

// withoutTests has the results that no run could change.
func withoutTests(c cycles.Cycle) (result proof.Result, isSettled bool) {
	hasIndexBuild := slices.ContainsFunc(c.Classes, func(class model.Class) bool { return class.Kind == model.Snapshots })
	switch {
	case c.Kind == cycles.Detected:
		return proof.Result{Outcome: proof.Proved, Detail: "the server gave 40P01 for it during the tests themselves"}, true
	case c.Doubt == cycles.RunsAlone:
		return proof.Untried("it takes as many holders at once as the pool has connections, and nothing shows that there can be more than one"), true
	case c.Kind.IsHang():
		return result, false
	case hasIndexBuild:
		return proof.Untried("a concurrent index build cannot be rolled back"), true
	}
	if err := repro.Hopeless(c); err != nil {
		return proof.Untried(err.Error()), true
	}
	if !proof.IsTheServers(c.Doubt) {
		return proof.Untried(fmt.Sprintf("its doubt (%s) is whether the program ever sends such values, which no server can tell", c.Doubt)), true
	}
	return result, false
}

// attempts has the tests of the ring's steps and of a few others, and then whole packages. Those are for
// a path that runs on a goroutine of its own or in a suite's method, whose test is only a guess.
func (r *Runner) attempts(c cycles.Cycle) []attempt {
	const maxOthers = 4
	var single, whole []attempt
	steps, paths := slices.Concat(c.Ring, c.Steps), map[*model.Path]bool{nil: true}
	for i := range steps {
		s := &steps[i]
		if paths[s.Edge.Path] || len(paths) > len(c.Ring)+maxOthers {
			continue
		}
		paths[s.Edge.Path] = true
		record := r.Check.RecordOf(*s)
		if record == nil {
			continue
		}
		for _, test := range []string{testOf(s.Edge.Want.Site), testOf(s.Edge.Path.Site), s.Edge.Path.During} {
			if a := (attempt{s, record, test}); test != "" && !slices.Contains(single, a) {
				single = append(single, a)
			}
		}
		if i < len(c.Ring) {
			whole = append(whole, attempt{s, record, ""})
		}
	}
	return append(single, whole...)
}

// distinctSteps keeps the surest of the steps that differ only in their tests, and puts the surest first.
func distinctSteps(steps []cycles.Step) []cycles.Step {
	doubts := func(s cycles.Step) (n int) {
		for _, l := range []model.Lock{s.Held, s.Edge.Want} {
			if l.Uncertain || l.NoGuard || l.Instances == nil {
				n++
			}
		}
		return n
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.SortedStableFunc(slices.Values(steps), func(a, b cycles.Step) int { return doubts(a) - doubts(b) }), func(s cycles.Step) bool {
		key := fmt.Sprintln(callsite.Code(s.Held.Site), s.Held.Mode, callsite.Code(s.Edge.Want.Site), s.Edge.Want.Mode)
		isRepeated := seen[key]
		seen[key] = true
		return isRepeated
	})
}

func testOf(site *model.Site) string {
	if site == nil {
		return ""
	}
	return site.Test
}
