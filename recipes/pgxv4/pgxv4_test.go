//go:build recipe

package pgxv4

import (
	"testing"

	"github.com/jackc/pgx/v4/pgxpool"

	"github.com/lockdep/lockdep"
	"github.com/lockdep/lockdep/lockdeptest"
	"github.com/lockdep/lockdep/recipes"
)

func TestMain(m *testing.M) { lockdeptest.Verify(m) }

func open(t *testing.T) *pgxpool.Pool {
	cfg, err := pgxpool.ParseConfig(recipes.Database(t))
	recipes.Must(t, err)
	cfg.ConnConfig.DialFunc = lockdep.NewDialer().DialContext
	pool, err := pgxpool.ConnectConfig(t.Context(), cfg)
	recipes.Must(t, err)
	t.Cleanup(pool.Close)
	return pool
}

func TestPay(t *testing.T) { recipes.Must(t, Pay(t.Context(), open(t), 1, 1)) }

func TestRefund(t *testing.T) { recipes.Must(t, Refund(t.Context(), open(t), 2, 2)) }
