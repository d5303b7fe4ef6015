package lockdeptest

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/lockdep/lockdep/internal/check"
	"github.com/lockdep/lockdep/internal/phrase"
	"github.com/lockdep/lockdep/internal/project"
	"github.com/lockdep/lockdep/internal/recorder"
	"github.com/lockdep/lockdep/internal/store"
	"github.com/lockdep/lockdep/internal/testbinary"
	"github.com/lockdep/lockdep/locks"
)

// A process is one test binary's part in a run.
type process struct {
	settings
	project project.Project
	dir     store.Dir
	// lost is why there is no project or no dir.
	lost error
	run  store.Run
	mark store.Mark
}

// begin leaves a mark, which stays if the tests never return.
func begin(s settings) process {
	p := process{settings: s, run: store.RunOf(os.Args[0])}
	if p.project, p.lost = project.Here(); p.lost == nil {
		p.dir, p.lost = store.DirOf(p.project)
	}
	p.mark = store.NewMark(p.project, p.run)
	p.mark.InVerify = true
	if p.lost == nil {
		p.dir.Leave(p.mark)
	}
	return p
}

// conclude publishes what was taken, and judges it with what the run's other
// packages have published. Of those in a cycle, the last to end sees it whole.
func (p process) conclude(taken recorder.Taken, testsFailed bool) check.Verdict {
	own := p.record(taken, testsFailed)
	c, errs := p.exchange(own)
	verdict := c.First()
	// Asking whether the run is whole takes a go command, so it comes last.
	if unknown := c.UnknownGuards(); unknown != nil && errs == nil && c.Covers(p.project, false) == nil {
		errs = unknown
	}
	if err := p.tellCache(own); err != nil {
		errs = append(errs, err)
	}
	verdict.Errors = append(verdict.Errors, errs...)
	return verdict
}

func (p process) tellCache(own store.Record) error {
	if !p.allowCache && own.Watched.Statements > 0 {
		return stayOutOfCache()
	}
	return declareInputs(p.baselinePath())
}

// baselinePath is absolute, or empty if there is no baseline.
func (p process) baselinePath() string {
	if p.baseline == "" {
		return ""
	}
	return project.Resolve(p.project.Module, p.baseline)
}

// exchange publishes the record, and checks it with the others or, failing that, alone.
func (p process) exchange(own store.Record) (*check.Check, []error) {
	alone := func() *check.Check { return check.New(p.project, []store.Record{own}) }
	file, err := "", p.lost
	if err == nil {
		file, err = p.dir.Publish(own)
	}
	if err != nil {
		if own.Watched.Statements == 0 {
			return alone(), nil // The others miss nothing.
		}
		return alone(), []error{fmt.Errorf("%w\n  This package was checked alone, so cycles that it shares with others go unseen.\n"+
			"  Set LOCKDEP_DIR to a writable directory with free space", err)}
	}
	p.dir.Settle(p.mark, own.Header)
	p.dir.Tidy(p.run, own.Header)
	if len(own.Edges) == 0 && len(p.guards) == 0 {
		return alone(), nil // Nothing in the others could concern this package.
	}
	others, unread := p.dir.OthersInRun(p.run, file)
	c, errs := check.Among(p.project, own, file, others)
	return c, append(unread, errs...)
}

func (p process) record(taken recorder.Taken, testsFailed bool) store.Record {
	h := p.mark.Header()
	h.Filter = testbinary.Filter(h.Package) // The flags are parsed by now, and TestMain may have set some.
	h.Flags = testbinary.OwnFlags()
	h.Finished, h.TestsFailed, h.Watched = time.Now().UTC(), testsFailed, taken.Watched
	h.Options = store.Options{Strict: p.strict, DDL: p.ddl, Guards: p.guards}
	if p.baseline != "" {
		h.Options.Baseline = p.project.Rel(p.baselinePath())
	}
	errs := slices.Concat(p.errs, taken.Misuse)
	if taken.Watched.Statements == 0 && h.Filter == "" && !testsFailed && !p.allowEmpty && taken.Misuse == nil {
		errs = append(errs, nothingTraced(taken.Notes))
	}
	if err := recorder.Process().LookupErr(); err != nil {
		errs = append(errs, nothingLookedUp(err))
	}
	for _, err := range errs {
		h.Errors = append(h.Errors, err.Error())
	}
	return store.Record{Header: h, Notes: taken.Notes, Edges: taken.Edges}
}

func nothingTraced(notes []locks.Note) error {
	if i := slices.IndexFunc(notes, func(n locks.Note) bool { return n.Kind == locks.Untraced }); i >= 0 {
		return fmt.Errorf("no statement was traced, because %s\n  %s", phrase.Printable(notes[i].Message), notes[i].Remedy)
	}
	return errors.New(`no statement was traced, so nothing was checked
  Attach the tracer where the tests connect:
      cfg.ConnConfig.Tracer = lockdep.NewTracer()  // pgx v5
      connector.Dialer(lockdep.NewDialer())        // lib/pq
  If the tests may all skip, pass lockdeptest.AllowEmpty() to Verify`)
}

func nothingLookedUp(cause error) error {
	return fmt.Errorf("%s\n  The locks of keys, foreign keys and triggers went unseen, so a pass would mean nothing.\n"+
		"  Run the tests on a server whose catalogs lockdep can read", phrase.Printable(cause.Error()))
}
