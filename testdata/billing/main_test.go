package billing

import (
	"context"
	"crypto/rand"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/lockdep/lockdep"
	"github.com/lockdep/lockdep/lockdeptest"
)

// This is one of the two lines that lockdep needs.
func TestMain(m *testing.M) { lockdeptest.Verify(m) }

// newStore gives a test a schema of its own, on the server that DATABASE_URL names.
func newStore(t *testing.T) Store {
	t.Helper()
	url := os.Getenv("DATABASE_URL")
	if url == "" {
		t.Fatal("set DATABASE_URL, or run make demo at the top of the repository")
	}
	cfg, err := pgxpool.ParseConfig(url)
	must(t, err)
	cfg.ConnConfig.Tracer = lockdep.NewTracer() // This is the other.

	schema := "billing_" + strings.ToLower(rand.Text())
	cfg.ConnConfig.RuntimeParams["search_path"] = schema
	pool, err := pgxpool.NewWithConfig(t.Context(), cfg)
	must(t, err)
	t.Cleanup(func() {
		defer pool.Close()
		_, err := pool.Exec(context.Background(), "DROP SCHEMA IF EXISTS "+schema+" CASCADE")
		must(t, err)
	})
	_, err = pool.Exec(t.Context(), "CREATE SCHEMA "+schema+";"+Schema)
	must(t, err)
	return Store{Pool: pool}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
