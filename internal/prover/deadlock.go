package prover

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/internal/phrase"
	"github.com/lockdep/lockdep/internal/proof"
	"github.com/lockdep/lockdep/internal/replay"
	"github.com/lockdep/lockdep/internal/repro"
	"github.com/lockdep/lockdep/internal/wire"
	"github.com/lockdep/lockdep/locks"
)

// tryDeadlock plays the finding if these executions end its path. The path is then undone, so the
// database is as the path found it.
func (c *Connection) tryDeadlock(ctx context.Context, next []locks.Execution, lookup wire.Lookup) proof.Result {
	p := c.prover
	edges := c.session.Preview(next, true)
	own, found := rerunOf(p.step, edges)
	if !found {
		return proof.Result{}
	}
	run := newRerun(p.trial.Finding, edges)
	if _, err := run.plans(); err != nil {
		return proof.Untried(err.Error())
	}
	isInSandbox := c.status != idle && !isSame(c.opener, own.Edge.Path.Site)
	p.stage.Lock()
	defer p.stage.Unlock()
	if err := c.letGo(lookup); err != nil {
		return proof.Untried("the test's transaction could not be rolled back: " + err.Error())
	}
	schemas := schemasOf(own.Edge.Path)
	return c.open(ctx, schemas, func(sessions *replay.Sessions) proof.Result {
		moves, err := schemaMoves(ctx, sessions, run.finding, schemas)
		if err != nil {
			return proof.Untried(err.Error())
		}
		result, played := play(ctx, sessions, run.movedTo(moves))
		if result.Outcome != proof.Proved && isInSandbox {
			result = proof.Untried("the test runs inside one transaction, so other connections lack the tables and rows that it made: " + result.Detail)
		}
		if result.Outcome == proof.Proved {
			result.Script = newRerun(p.trial.Finding, c.session.Preview(next, false)).movedTo(moves).script(played)
		}
		return result
	})
}

// letGo frees all that the connection holds. An open transaction gives way to an aborted one,
// so the test gets an error for its commit, and keeps the connection for its clean-up.
func (c *Connection) letGo(lookup wire.Lookup) error {
	const unlock, divisionByZero = "/* lockdep */ SELECT pg_catalog.pg_advisory_unlock_all()", "22012"
	switch {
	case c.status == aborted:
		return nil
	case c.status == idle && lookup == nil:
		return nil // The driver has prepared its statement, and would lose it.
	case c.status == idle:
		_, err := lookup(unlock)
		return err
	case lookup == nil:
		return errors.New("its connection is busy")
	}
	_, err := lookup("/* lockdep */ ROLLBACK; " + unlock + "; /* lockdep */ BEGIN; /* lockdep */ SELECT 1 / 0")
	if failure := new(*pgconn.PgError); errors.As(err, failure) && (*failure).Code == divisionByZero {
		return nil
	}
	return err
}

// play tries each plan until one deadlocks, and returns its index. Otherwise the first has the say.
func play(ctx context.Context, sessions *replay.Sessions, run rerun) (result proof.Result, index int) {
	plans, err := run.plans()
	if err != nil {
		return proof.Untried(err.Error()), 0
	}
	for i, plan := range plans {
		deadlock, err := sessions.Play(ctx, plan)
		if err != nil {
			fmt.Fprintf(os.Stderr, "lockdep: play %d of %d: %s\n", i+1, len(plans), phrase.Printable(err.Error())) // for prove -v
		}
		switch {
		case err == nil:
			return proof.Result{Outcome: proof.Proved, Detail: fmt.Sprintf("%v\n%s", deadlock, deadlock.Detail)}.Of(run.asRecorded(plan.Steps)), i
		case ctx.Err() != nil:
			return notReproduced(context.Cause(ctx)), 0
		case errors.Is(err, replay.ErrNoRow):
			if result.Outcome == "" {
				result = proof.Untried(err.Error())
			}
		case result.Outcome != proof.NotReproduced:
			result = notReproduced(err)
		}
	}
	return result, 0
}

// A rerun is a finding in which the steps that the test has just taken have this run's values.
type rerun struct {
	finding  cycles.Cycle
	fresh    []*locks.Path
	recorded []cycles.Step
}

func newRerun(c cycles.Cycle, edges []locks.Edge) (r rerun) {
	r.recorded, c.Ring, c.Steps = slices.Concat(c.Ring, c.Steps), slices.Clone(c.Ring), slices.Clone(c.Steps)
	for _, steps := range [][]cycles.Step{c.Ring, c.Steps} {
		for i, recorded := range steps {
			if step, found := rerunOf(recorded, edges); found {
				steps[i], r.fresh = step, append(r.fresh, step.Edge.Path)
			}
		}
	}
	r.finding = c
	return r
}

// asRecorded returns the steps of the records that a ring's stand for.
func (r rerun) asRecorded(ring []cycles.Step) (recorded []cycles.Step) {
	now := slices.Concat(r.finding.Ring, r.finding.Steps)
	for _, s := range ring {
		recorded = append(recorded, r.recorded[slices.IndexFunc(now, func(other cycles.Step) bool {
			return other.Edge.Path == s.Edge.Path && isLike(other.Held, s.Held) && isLike(other.Edge.Want, s.Edge.Want)
		})])
	}
	return recorded
}

func (r rerun) plans() ([]repro.Plan, error) { return repro.Plans(r.finding, r.fresh...) }

// script is empty if masking the secrets has left no such plan.
func (r rerun) script(index int) string {
	plans, _ := r.plans()
	if index >= len(plans) {
		return ""
	}
	r.finding.Doubt = ""
	return plans[index].Script(r.finding)
}
