//go:build recipe

package production

import (
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/lockdep/lockdep"
	"github.com/lockdep/lockdep/lockdeptest"
	"github.com/lockdep/lockdep/recipes"
	"github.com/lockdep/lockdep/recipes/databasesql"
	"github.com/lockdep/lockdep/recipes/sqlc"
)

func TestMain(m *testing.M) { lockdeptest.Verify(m) }

func TestHook(t *testing.T) {
	url := recipes.Database(t)
	pool, err := OpenPool(t.Context(), url, func(cfg *pgxpool.Config) { lockdep.Attach(cfg.ConnConfig) })
	recipes.Must(t, err)
	t.Cleanup(pool.Close)
	recipes.Must(t, sqlc.Pay(t.Context(), pool, 1, 1))
	recipes.Must(t, sqlc.Refund(t.Context(), pool, 2, 2))
}

func TestRegistered(t *testing.T) {
	cfg, err := pgx.ParseConfig(recipes.Database(t))
	recipes.Must(t, err)
	cfg.Tracer = lockdep.NewTracer()
	sqlDB, err := OpenDB(stdlib.RegisterConnConfig(cfg))
	recipes.Must(t, err)
	t.Cleanup(func() { recipes.Must(t, sqlDB.Close()) })
	recipes.Must(t, databasesql.Pay(t.Context(), sqlDB, 1, 1))
	recipes.Must(t, databasesql.Refund(t.Context(), sqlDB, 2, 2))
}
