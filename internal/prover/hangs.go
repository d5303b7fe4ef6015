package prover

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/internal/hangs"
	"github.com/lockdep/lockdep/internal/phrase"
	"github.com/lockdep/lockdep/internal/proof"
	"github.com/lockdep/lockdep/internal/replay"
	"github.com/lockdep/lockdep/internal/repro"
	"github.com/lockdep/lockdep/internal/value"
	"github.com/lockdep/lockdep/internal/wire"
	"github.com/lockdep/lockdep/locks"
	"github.com/lockdep/lockdep/locks/model"
)

// The server sees no deadlock in a hang, so a proof of one shows the wait.

var _ hangs.Witness = (*Prover)(nil)

// Nested implements [hangs.Witness].
func (p *Prover) Nested(n hangs.Nesting) {
	holder, second := p.connectionOf(n.Holder), p.connectionOf(n.Second)
	if !isSame(n.SecondSite, p.step.Edge.Want.Site) || !isSame(n.HolderSite, p.step.Edge.Path.Site) {
		return
	}
	switch kind := p.trial.Finding.Kind; {
	case kind == cycles.PoolWait && n.Held.Class == (model.Class{}):
		p.try(func(ctx context.Context) proof.Result { return holder.tryPoolWait(ctx, n) })
	case kind == cycles.OwnLock && isLike(n.Held, p.step.Held):
		p.try(func(ctx context.Context) proof.Result { return second.tryOwnLock(ctx, n, holder.pid) })
	}
}

// Released implements [hangs.Witness].
func (p *Prover) Released(session *locks.Session) {
	if c := p.connectionOf(session); c.reached && p.trial.Finding.Kind == cycles.LeftHeld {
		c.reached = false
		p.try(c.tryLeftHeld)
	}
}

func (p *Prover) connectionOf(session *locks.Session) *Connection {
	c, _ := p.connections.Load(session)
	return c.(*Connection)
}

// tryPoolWait keeps the second connection from its caller, as an empty pool would, and sees whether the first goes back.
func (c *Connection) tryPoolWait(ctx context.Context, n hangs.Nesting) proof.Result {
	const patience = time.Second
	select {
	case <-time.After(patience):
	case <-ctx.Done():
		return proof.Result{}
	}
	if n.HasEnded() {
		return notReproduced(errors.New("the holder gave its connection back while the second was withheld"))
	}
	return proof.Result{Outcome: proof.Proved, Detail: fmt.Sprintf(
		"the second connection was withheld for %s, as by an empty pool, and all that time the caller kept its first, process %d", patience, c.pid)}
}

// tryOwnLock sends the second connection's statement for the row that the first holds.
func (c *Connection) tryOwnLock(ctx context.Context, n hangs.Nesting, holder uint32) proof.Result {
	request := c.requests[0]
	for _, r := range c.requests {
		if proof.Wording(r.SQL) == proof.Wording(n.Want.SQL) {
			request = r
		}
	}
	if request.OnlyPrepares {
		return proof.Result{}
	}
	sql, err := repro.Meeting(statementOf(request), n.Want, n.Held)
	if err != nil {
		return proof.Untried(err.Error())
	}
	return c.open(ctx, nil, func(sessions *replay.Sessions) proof.Result {
		waiter, err := sessions.WaitBehind(ctx, sql, holder, n.Held.Class)
		switch {
		case err != nil:
			return notReproduced(err)
		case n.HasEnded():
			return notReproduced(errors.New("the holder ended its transaction while the second connection waited"))
		}
		return proof.Result{Outcome: proof.Proved, Detail: fmt.Sprintf(
			"the server showed the second statement, in process %d, waiting for %s behind process %d, which is the caller's own first connection",
			waiter, phrase.Class(c.prover.step.Held.Class), holder)}
	})
}

func statementOf(request *wire.Request) model.Statement {
	s := model.Statement{SQL: request.SQL}
	for _, arg := range request.Args {
		v := value.Decode(arg.Type, arg.Binary, arg.Data)
		s.Args = append(s.Args, model.Argument{Text: v.Text, Null: v.State == value.Null, Unread: v.State == value.Unknown})
	}
	return s
}

// tryLeftHeld asks on another connection for a lock that this one has taken back to its pool.
func (c *Connection) tryLeftHeld(ctx context.Context) proof.Result {
	return c.open(ctx, nil, func(sessions *replay.Sessions) proof.Result {
		sql, err := sessions.AdvisoryLockOf(ctx, c.pid)
		if err != nil {
			return notReproduced(err)
		}
		waiter, err := sessions.WaitBehind(ctx, sql, c.pid, c.prover.step.Held.Class)
		if err != nil {
			return notReproduced(err)
		}
		return proof.Result{Outcome: proof.Proved, Detail: fmt.Sprintf(
			"process %d went back to its pool with the lock, and the server showed process %d waiting behind it", c.pid, waiter)}
	})
}
