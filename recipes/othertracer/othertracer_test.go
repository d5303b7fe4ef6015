//go:build recipe

package othertracer

import (
	"context"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lockdep/lockdep"
	"github.com/lockdep/lockdep/lockdeptest"
	"github.com/lockdep/lockdep/recipes"
	"github.com/lockdep/lockdep/recipes/sqlc"
)

func TestMain(m *testing.M) { lockdeptest.Verify(m) }

// counter stands for the tracer that an application sets for itself.
type counter struct{ queries int }

func (c *counter) TraceQueryStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryStartData) context.Context {
	c.queries++
	return ctx
}

func (*counter) TraceQueryEnd(context.Context, *pgx.Conn, pgx.TraceQueryEndData) {}

func TestBothTracersSee(t *testing.T) {
	cfg, err := pgxpool.ParseConfig(recipes.Database(t))
	recipes.Must(t, err)
	own := new(counter)
	cfg.ConnConfig.Tracer = own
	lockdep.Attach(cfg.ConnConfig)
	pool, err := pgxpool.NewWithConfig(t.Context(), cfg)
	recipes.Must(t, err)
	defer pool.Close()

	recipes.Must(t, sqlc.Pay(t.Context(), pool, 1, 1))
	recipes.Must(t, sqlc.Refund(t.Context(), pool, 2, 2))
	if want := 8; own.queries != want {
		t.Errorf("the other tracer saw %d queries, want the %d that the application sent", own.queries, want)
	}
}
