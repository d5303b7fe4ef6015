package replay

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lockdep/lockdep/internal/phrase"
	"github.com/lockdep/lockdep/internal/repro"
)

// A NoRing is the error of a play whose statements the server accepted, and whose ring did not close.
type NoRing struct {
	Reason string
	// atTheEnd is set if every move went as planned.
	atTheEnd bool
}

func (e *NoRing) Error() string { return e.Reason }

func noRing(format string, args ...any) error { return &NoRing{Reason: fmt.Sprintf(format, args...)} }

// ErrNoRow is wrapped by the error of a play that lacked a row.
var ErrNoRow = errors.New("could not make a row")

var errTooSoon = errors.New("the server gave 40P01 before its waits could be read")

// Play returns the server's 40P01 for a plan's ring, or says why there was none.
func (s *Sessions) Play(ctx context.Context, plan repro.Plan) (deadlock *pgconn.PgError, err error) {
	const tries = 30
	s.parents = nil
	for range tries {
		deadlock, err = s.playOnce(ctx, plan)
		var open *NoRing
		if p, isMissing := s.missingParent(context.WithoutCancel(ctx), err); isMissing {
			s.parents = append(s.parents, p)
		} else if lostRace := errors.As(err, &open) && open.atTheEnd && plan.MayRace; !lostRace && !errors.Is(err, errTooSoon) {
			break
		}
	}
	return deadlock, err
}

func (s *Sessions) playOnce(ctx context.Context, plan repro.Plan) (deadlock *pgconn.PgError, err error) {
	if s.leftBehind != nil {
		return nil, errors.New("an earlier play could not clean up")
	}
	defer func() { s.leftBehind = s.Reset() }()
	// The rows that are there may do, where those that the plan lists cannot be made.
	var lack error
	for _, f := range plan.Fixtures {
		if !f.Exists {
			continue
		}
		if err := s.provide(ctx, f); err != nil && lack == nil {
			lack = fmt.Errorf("%w of %s: %w", ErrNoRow, f, err)
		}
	}
	for _, p := range s.parents {
		if err := s.provideParent(context.WithoutCancel(ctx), p); err != nil && lack == nil {
			lack = fmt.Errorf("%w of %s: %w", ErrNoRow, p.table, err)
		}
	}
	if deadlock, err = s.closeRing(ctx, plan); err != nil && lack != nil && !errors.Is(err, errTooSoon) {
		return nil, lack
	}
	return deadlock, err
}

func (s *Sessions) closeRing(ctx context.Context, plan repro.Plan) (*pgconn.PgError, error) {
	ending, err := s.run(ctx, plan)
	switch {
	case err != nil:
		return nil, err
	case ending.Deadlock != nil && !isRing(ending.waits):
		return nil, errTooSoon
	}
	for i := range plan.Steps {
		if err := s.checkWait(ending, plan, i); err != nil {
			return nil, err
		}
	}
	if ending.Deadlock == nil {
		return nil, noRing("the server let the paths pass each other in its queue")
	}
	return ending.Deadlock, nil
}

func (s *Sessions) run(ctx context.Context, plan repro.Plan) (Ending, error) {
	for _, m := range plan.Moves {
		if err := s.move(ctx, m); hasCode(err, deadlockDetected) {
			break
		} else if err != nil {
			return Ending{}, err
		}
	}
	return s.Settle(ctx)
}

func (s *Sessions) move(ctx context.Context, m repro.Move) error {
	for i, line := range m.Lines {
		if m.Installs {
			if err := s.install(ctx, m.Terminal, line); err != nil {
				return fmt.Errorf("add the trigger that stops an insert halfway: %w", err)
			}
			continue
		}
		isLast := m.Waits && i == len(m.Lines)-1
		switch waits, err := s.Send(ctx, m.Terminal, line, isLast); {
		case err != nil:
			return fmt.Errorf("%s failed at %s: %w", m.Label, phrase.Shorten(line, 80), err)
		case waits && !isLast:
			return noRing("%s waited before it could take its part, at %s", m.Label, phrase.Shorten(line, 80))
		case isLast && !waits:
			return noRing("%s did not have to wait at %s", m.Label, phrase.Shorten(line, 80))
		}
	}
	return nil
}

// install commits a gate's own DDL, which [Sessions.Reset] undoes.
func (s *Sessions) install(ctx context.Context, number int, ddl string) error {
	t, err := s.terminal(ctx, number)
	if err != nil {
		return err
	}
	return t.conn.PgConn().Exec(context.WithoutCancel(ctx), "SET LOCAL lock_timeout = '2s'; "+ddl).Close()
}

// checkWait refuses an ending in which step i did not wait for its own lock, which the next step holds.
func (s *Sessions) checkWait(e Ending, plan repro.Plan, i int) error {
	step, next := plan.Steps[i], (i+1)%len(plan.Steps)
	name, class := phrase.Function(step.Function), step.Edge.Want.Class
	switch failure := s.terminals[i].failure; {
	case failure != nil && !hasCode(failure, deadlockDetected):
		return fmt.Errorf("%s failed at its last statement: %w", name, failure)
	case !slices.Contains(e.waits[i].blockers, next+1):
		return &NoRing{Reason: name + " did not have to wait for " + phrase.Function(plan.Steps[next].Function), atTheEnd: true}
	case !e.waits[i].isFor(class):
		return noRing("%s waited for something else than %s", name, phrase.Class(class))
	}
	return nil
}
