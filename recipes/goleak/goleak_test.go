//go:build recipe

package goleak

import (
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"go.uber.org/goleak"

	"github.com/lockdep/lockdep"
	"github.com/lockdep/lockdep/lockdeptest"
	"github.com/lockdep/lockdep/recipes"
	"github.com/lockdep/lockdep/recipes/sqlc"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(lockdeptest.Wrap(m)) }

func open(t *testing.T) *pgxpool.Pool {
	cfg, err := pgxpool.ParseConfig(recipes.Database(t))
	recipes.Must(t, err)
	cfg.ConnConfig.Tracer = lockdep.NewTracer()
	pool, err := pgxpool.NewWithConfig(t.Context(), cfg)
	recipes.Must(t, err)
	t.Cleanup(pool.Close)
	return pool
}

func TestPay(t *testing.T) { recipes.Must(t, sqlc.Pay(t.Context(), open(t), 1, 1)) }

func TestRefund(t *testing.T) { recipes.Must(t, sqlc.Refund(t.Context(), open(t), 2, 2)) }

// TestLeak gives goleak something to find.
func TestLeak(t *testing.T) {
	recipes.Must(t, sqlc.Pay(t.Context(), open(t), 1, 1))
	go func() { select {} }()
}
