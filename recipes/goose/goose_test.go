//go:build recipe

package goose

import (
	"database/sql"
	"os"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/lockdep/lockdep"
	"github.com/lockdep/lockdep/internal/testserver"
	"github.com/lockdep/lockdep/lockdeptest"
	"github.com/lockdep/lockdep/recipes"
	"github.com/lockdep/lockdep/recipes/databasesql"
)

func TestMain(m *testing.M) {
	lockdeptest.Verify(m, lockdeptest.DDL(), lockdeptest.Baseline("goose/lockdep.baseline"))
}

// TestAccepted stops at the migration that the baseline knows.
func TestAccepted(t *testing.T) {
	sqlDB, provider := open(t)
	_, err := provider.UpTo(t.Context(), 2)
	recipes.Must(t, err)
	pay(t, sqlDB)
}

func TestNew(t *testing.T) {
	sqlDB, provider := open(t)
	_, err := provider.Up(t.Context())
	recipes.Must(t, err)
	pay(t, sqlDB)
}

func open(t *testing.T) (*sql.DB, *goose.Provider) {
	cfg, err := pgx.ParseConfig(testserver.URL(t))
	recipes.Must(t, err)
	cfg.Tracer = lockdep.NewTracer()
	sqlDB := stdlib.OpenDB(*cfg)
	t.Cleanup(func() { recipes.Must(t, sqlDB.Close()) })
	provider, err := goose.NewProvider(goose.DialectPostgres, sqlDB, os.DirFS("migrations"))
	recipes.Must(t, err)
	return sqlDB, provider
}

// pay takes accounts and then invoices. The migrations do the opposite.
func pay(t *testing.T, sqlDB *sql.DB) {
	for _, insert := range []string{"INSERT INTO accounts VALUES (1, 100)", "INSERT INTO invoices VALUES (1, 'open')"} {
		_, err := sqlDB.ExecContext(t.Context(), insert)
		recipes.Must(t, err)
	}
	recipes.Must(t, databasesql.Pay(t.Context(), sqlDB, 1, 1))
}
