package replay

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lockdep/lockdep/locks/model"
)

// A wait is what the server shows of a terminal that waits for others.
type wait struct {
	// blockers has their numbers, and pids has every process that is in the way.
	blockers []int
	pids     []uint32
	// lockType is as in pg_locks, but "tuple" for any wait in a row's line.
	lockType string
	// tables has the awaited one and those that it inherits from. The server shows none for a
	// wait outside a row's line, as for a unique key, so then they are all that both sides have written or locked rows of.
	tables []string
}

const waitQuery = `
WITH RECURSIVE locks AS (SELECT * FROM pg_catalog.pg_locks),
awaited AS (
	SELECT locktype, relation FROM locks WHERE pid = $1 AND (NOT granted OR locktype = 'tuple')
	ORDER BY locktype = 'tuple' DESC LIMIT 1),
blockers AS (SELECT pg_catalog.pg_blocking_pids($1) AS pids),
tables(oid) AS (
	SELECT relation FROM awaited
	UNION SELECT mine.relation FROM awaited, blockers, locks mine JOIN locks theirs USING (relation)
	WHERE awaited.relation IS NULL AND mine.pid = $1 AND theirs.pid = ANY (pids) AND 'AccessShareLock' NOT IN (mine.mode, theirs.mode)
	UNION SELECT inhparent FROM tables JOIN pg_catalog.pg_inherits ON inhrelid = oid)
SELECT pids, coalesce((SELECT locktype FROM awaited), ''), ARRAY(SELECT relname::text FROM pg_catalog.pg_class JOIN tables USING (oid))
FROM blockers`

func (s *Sessions) waitOf(ctx context.Context, t *terminal) (w wait, err error) {
	if err := context.Cause(ctx); err != nil {
		return w, err
	}
	err = s.watcher.QueryRow(context.WithoutCancel(ctx), waitQuery, t.pid).Scan(&w.pids, &w.lockType, &w.tables)
	for i, other := range s.terminals {
		if w.lockType != "" && slices.Contains(w.pids, other.pid) {
			w.blockers = append(w.blockers, i+1)
		}
	}
	return w, err
}

// isFor reports whether the wait is for a lock of a class.
func (w wait) isFor(class model.Class) bool {
	switch class.Kind {
	case model.Advisory:
		return w.lockType == "advisory"
	case model.Table:
		return w.lockType == "relation" && slices.Contains(w.tables, class.Name)
	default:
		return w.lockType != "advisory" && w.lockType != "relation" && slices.Contains(w.tables, class.Name)
	}
}

// An Ending is how a play stood when nothing could move any more.
type Ending struct {
	// Deadlock is the server's error, if it gave one.
	Deadlock *pgconn.PgError
	// waits has each terminal's as they were last seen before that.
	waits []wait
}

// isRing reports whether following the waits can go on for ever.
func isRing(waits []wait) bool {
	stuck := func(number int) bool { return waits[number-1].blockers != nil }
	return slices.ContainsFunc(waits, func(w wait) bool { return w.blockers != nil }) &&
		!slices.ContainsFunc(waits, func(w wait) bool { return w.blockers != nil && !slices.ContainsFunc(w.blockers, stuck) })
}

// Settle waits until the server finds a deadlock, or each terminal has ended its statement or waits for one that has.
func (s *Sessions) Settle(ctx context.Context) (e Ending, err error) {
	for wasStill := false; ; {
		isStill, waits := true, make([]wait, len(s.terminals))
		for i, t := range s.terminals {
			if t.isRunning(pollInterval) {
				if waits[i], err = s.waitOf(ctx, t); err != nil {
					return e, err
				}
				isStill = isStill && waits[i].blockers != nil
			}
			if hasCode(t.failure, deadlockDetected) {
				errors.As(t.failure, &e.Deadlock)
				return e, nil
			}
		}
		if isStill && (isRing(waits) || !isRing(e.waits)) {
			e.waits = waits
		}
		// The waits are read one after another, so it takes two rounds to be sure.
		if isStill = isStill && !isRing(waits); isStill && wasStill {
			return e, nil
		}
		wasStill = isStill
	}
}
