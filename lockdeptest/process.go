package lockdeptest

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/lockdep/lockdep/internal/check"
	"github.com/lockdep/lockdep/internal/project"
	"github.com/lockdep/lockdep/internal/recorder"
	"github.com/lockdep/lockdep/internal/store"
	"github.com/lockdep/lockdep/locks"
)

// A process is one test binary's part in a run.
type process struct {
	settings
	project project.Project
	dir     store.Dir
	// lost is why there is no project or no dir.
	lost error
}

func newProcess(s settings) process {
	p := process{settings: s}
	if p.project, p.lost = project.Here(); p.lost == nil {
		p.dir, p.lost = store.DirOf(p.project)
	}
	return p
}

// conclude publishes what was taken, and judges it with what the run's other
// packages have published. Of those in a cycle, the last to end sees it whole.
func (p process) conclude(taken recorder.Taken, testsFailed bool) check.Verdict {
	run := store.RunOf(os.Args[0])
	own := p.record(taken, run, testsFailed)
	c, errs := p.exchange(run, own)
	verdict := c.First()
	// Asking whether the run is whole takes a go command, so it comes last.
	if unknown := c.UnknownGuards(); unknown != nil && errs == nil && c.Covers(p.project, false) == nil {
		errs = unknown
	}
	if !p.allowCache && own.Watched.Statements > 0 {
		if err := stayOutOfCache(); err != nil {
			errs = append(errs, err)
		}
	}
	verdict.Errors = append(verdict.Errors, errs...)
	return verdict
}

// exchange publishes the record, and checks it with the others or, failing that, alone.
func (p process) exchange(run store.Run, own store.Record) (*check.Check, []error) {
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
	p.dir.Tidy(run, own.Header)
	if len(own.Edges) == 0 && len(p.guards) == 0 {
		return alone(), nil // Nothing in the others could concern this package.
	}
	others, unread := p.dir.OthersInRun(run, file)
	c, errs := check.Among(p.project, own, file, others)
	return c, append(unread, errs...)
}

func (p process) record(taken recorder.Taken, run store.Run, testsFailed bool) store.Record {
	importPath, tags := underTest()
	h := store.Header{
		Package:     importPath,
		Root:        p.project.Root,
		Dir:         p.project.Rel(p.project.Dir),
		Tags:        tags,
		Run:         run.ID,
		Finished:    time.Now().UTC(),
		Filter:      filter(importPath),
		TestsFailed: testsFailed,
		Options:     store.Options{Strict: p.strict, DDL: p.ddl, Guards: p.guards},
		Watched:     taken.Watched,
	}
	if p.baseline != "" {
		h.Options.Baseline = p.project.Rel(project.Resolve(p.project.Module, p.baseline))
	}
	errs := slices.Concat(p.errs, taken.Misuse)
	if taken.Watched.Statements == 0 && h.Filter == "" && !testsFailed && !p.allowEmpty {
		errs = append(errs, nothingTraced(taken.Notes))
	}
	for _, err := range errs {
		h.Errors = append(h.Errors, err.Error())
	}
	return store.Record{Header: h, Notes: taken.Notes, Edges: taken.Edges}
}

func nothingTraced(notes []locks.Note) error {
	if i := slices.IndexFunc(notes, func(n locks.Note) bool { return n.Kind == locks.Untraced }); i >= 0 {
		return fmt.Errorf("no statement was traced, because %s\n  %s", notes[i].Message, notes[i].Remedy)
	}
	return errors.New(`no statement was traced, so nothing was checked
  Attach the tracer where the tests connect:
      cfg.ConnConfig.Tracer = lockdep.NewTracer()
  If the tests may all skip, pass lockdeptest.AllowEmpty() to Verify`)
}
