//go:build overlap

package billing

import (
	"errors"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/lockdep/lockdep"
)

// TestOverlap shows that the reported deadlock is real, by arranging the timing
// that production leaves to chance. Run it with go test -tags overlap -run Overlap.
func TestOverlap(t *testing.T) {
	store := newStore(t)
	account, invoice := billedAccount(t, store, 100)
	ctx := lockdep.Ignore(t.Context())

	// Both paths queue for the account: Pay first, and then Refund with the invoice locked.
	gate, err := store.Pool.Begin(ctx)
	must(t, err)
	defer gate.Rollback(ctx)
	_, err = gate.Exec(ctx, "SELECT FROM account WHERE id = $1 FOR UPDATE", account)
	must(t, err)

	results := make(chan error, 2)
	last := gate.Conn().PgConn().PID()
	for _, path := range []func() error{
		func() error { return store.Pay(ctx, account, invoice, 60) },
		func() error { return store.Refund(ctx, invoice) },
	} {
		go func() { results <- path() }()
		for ahead := last; last == ahead && len(results) == 0; {
			const waiter = "SELECT coalesce(min(pid), $1) FROM pg_stat_activity WHERE $1 = ANY(pg_blocking_pids(pid))"
			must(t, store.Pool.QueryRow(ctx, waiter, ahead).Scan(&last))
		}
	}
	must(t, gate.Rollback(ctx))

	err = errors.Join(<-results, <-results)
	if failure := (*pgconn.PgError)(nil); !errors.As(err, &failure) || failure.Code != "40P01" {
		t.Fatalf("got %v, want a deadlock", err)
	}
	t.Log(err)
}
