package replay

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/lockdep/lockdep/internal/phrase"
	"github.com/lockdep/lockdep/locks/model"
)

// This file is about locks that a connection outside the play holds.

// WaitBehind runs a statement until it waits for a lock of a class behind another process.
// It returns the process that waits, which goes on waiting until [Sessions.Reset].
func (s *Sessions) WaitBehind(ctx context.Context, sql string, holder uint32, class model.Class) (waiter uint32, err error) {
	t, err := s.terminal(ctx, 1)
	if err != nil {
		return 0, err
	}
	if sql, err = t.uncommitted(sql, true); err != nil {
		return 0, err
	}
	for t.start(sql); t.isRunning(pollInterval); {
		if w, err := s.waitOf(ctx, t); err != nil || slices.Contains(w.pids, holder) && w.isFor(class) {
			return t.pid, err
		}
	}
	if t.failure != nil {
		return 0, fmt.Errorf("the statement failed: %w", t.failure)
	}
	return 0, noRing("the statement did not have to wait for %s", phrase.Class(class))
}

// AdvisoryLockOf returns a statement that asks for an advisory lock which a process holds.
func (s *Sessions) AdvisoryLockOf(ctx context.Context, pid uint32) (sql string, err error) {
	err = s.watcher.QueryRow(context.WithoutCancel(ctx), `
		SELECT format('SELECT pg_advisory_xact_lock(%s)', CASE objsubid
			WHEN 1 THEN quote_literal(classid::int8 << 32 | objid::int8) || '::int8' ELSE format('%L::int4, %L::int4', classid::int4, objid::int4) END)
		FROM pg_catalog.pg_locks WHERE pid = $1 AND locktype = 'advisory' AND granted LIMIT 1`, pid).Scan(&sql)
	if errors.Is(err, pgx.ErrNoRows) {
		return "", noRing("the connection held no advisory lock when it went back to its pool")
	}
	return sql, err
}
