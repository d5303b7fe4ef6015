package suite

import (
	"context"
	_ "embed"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
)

var (
	//go:embed common.sql
	commonSQL string
	//go:embed feature.sql
	featureSQL string
)

// testFeature is the body of each generated test.
func testFeature(t *testing.T, feature int) {
	app, ctx := newApp(t, feature), t.Context()
	board, err := app.SignUp(ctx, t.Name())
	must(t, err)
	card, err := app.AddCard(ctx, board, "urgent")
	must(t, err)
	must(t, app.Finish(ctx, card, "done in time"))
	finished, err := app.Finished(ctx, board)
	must(t, err)
	if finished != 1 {
		t.Errorf("%d cards are finished, want 1", finished)
	}
	must(t, app.DeleteBoard(ctx, board))
}

var sharedPool *pgxpool.Pool

func newApp(t *testing.T, feature int) App {
	app := App{Feature: feature}
	switch shape := os.Getenv("SUITE_SHAPE"); shape {
	case "SharedPool", "RolePerTransaction":
		if sharedPool == nil {
			sharedPool = newPool(t, "public")
		}
		app.Pool = sharedPool
		if shape == "RolePerTransaction" {
			app.Preamble = []string{"SET LOCAL ROLE pg_database_owner", "SET LOCAL search_path = public"}
		}
	case "PoolPerTest":
		app.Pool = newPool(t, "public")
		t.Cleanup(app.Pool.Close)
	case "SchemaPerTest":
		schema := strings.ToLower(t.Name())
		app.Pool = newPool(t, schema)
		t.Cleanup(func() {
			defer app.Pool.Close()
			_, err := app.Pool.Exec(context.Background(), "DROP SCHEMA "+schema+" CASCADE")
			must(t, err)
		})
		_, err := app.Pool.Exec(t.Context(), "CREATE SCHEMA "+schema+";"+commonSQL+app.sql(featureSQL))
		must(t, err)
	default:
		t.Fatalf("unknown shape %q", shape)
	}
	return app
}

func newPool(t *testing.T, searchPath string) *pgxpool.Pool {
	config, err := pgxpool.ParseConfig(os.Getenv("DATABASE_URL"))
	must(t, err)
	config.ConnConfig.RuntimeParams["search_path"] = searchPath
	// A commit that does not wait for its log makes the hardest case for a tracer.
	config.ConnConfig.RuntimeParams["synchronous_commit"] = "off"
	trace(config.ConnConfig)
	pool, err := pgxpool.NewWithConfig(context.Background(), config)
	must(t, err)
	return pool
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
