package prover

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/lockdep/lockdep/internal/phrase"
	"github.com/lockdep/lockdep/internal/proof"
	"github.com/lockdep/lockdep/internal/replay"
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
	if c.status != idle && !isInSandbox && next[0].Caller.Cleanup {
		return proof.Untried("the path runs in a test's clean-up, which would leave its rows behind if it were rolled back")
	}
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
		result, played := play(ctx, sessions, run.movedTo(moves).withStandIns())
		if result.Outcome != proof.Proved && isInSandbox {
			result = proof.Untried("the test runs inside one transaction, so other connections lack the tables and rows that it made: " + result.Detail)
		}
		if result.Outcome == proof.Proved {
			result.Script = newRerun(p.trial.Finding, c.session.Preview(next, false)).movedTo(moves).script(played, result, sessions.Parents())
		}
		return result
	})
}

const (
	unlock = "/* lockdep */ SELECT pg_catalog.pg_advisory_unlock_all()"
	// undo leaves a transaction that holds nothing, and whose COMMIT fails as it runs the cursor. So the test gets
	// an ordinary error, and its driver keeps the connection for the clean-up.
	undo = "/* lockdep */ ROLLBACK; " + unlock + `; BEGIN;
		DECLARE lockdep CURSOR WITH HOLD FOR SELECT pg_catalog.concat('lockdep prove has rolled this transaction back')::int4;
		SAVEPOINT ` + wire.LookupSavepoint
)

// letGo frees all that the connection holds.
func (c *Connection) letGo(lookup wire.Lookup) (err error) {
	switch {
	case c.status == aborted, c.status == idle && lookup == nil: // That one let go as its statement was prepared.
	case c.status == idle:
		_, err = lookup(unlock)
	case lookup == nil:
		err = errors.New("its connection is busy")
	default:
		_, err = lookup(undo)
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
