package lockdep_test

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lockdep/lockdep"
	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/internal/recorder"
	"github.com/lockdep/lockdep/internal/testserver"
	"github.com/lockdep/lockdep/locks"
)

func TestMain(m *testing.M) { os.Exit(testserver.Main(m)) }

func newPool(t *testing.T, configure func(*pgx.ConnConfig)) *pgxpool.Pool {
	recorder.Take()
	cfg, err := pgxpool.ParseConfig(testserver.URL(t))
	if err != nil {
		t.Fatal(err)
	}
	configure(cfg.ConnConfig)
	pool, err := pgxpool.NewWithConfig(context.Background(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(pool.Close)
	exec(t, pool, "CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (LIKE a INCLUDING ALL); INSERT INTO a VALUES (1); INSERT INTO b VALUES (1)")
	return pool
}

func exec(t *testing.T, pool *pgxpool.Pool, sql string) {
	if _, err := pool.Exec(context.Background(), sql); err != nil {
		t.Fatal(err)
	}
}

type beginner interface {
	Begin(context.Context) (pgx.Tx, error)
}

func lockInOrder(t *testing.T, db beginner, first, second string) {
	ctx := context.Background()
	err := pgx.BeginFunc(ctx, db, func(tx pgx.Tx) error {
		_, errFirst := tx.Exec(ctx, "SELECT FROM "+first+" WHERE id = @id FOR UPDATE", pgx.NamedArgs{"id": 1})
		_, errSecond := tx.Exec(ctx, "SELECT FROM "+second+" WHERE id = @id FOR UPDATE", pgx.NamedArgs{"id": 1})
		return errors.Join(errFirst, errSecond)
	})
	if err != nil {
		t.Fatal(err)
	}
}

func seed(t *testing.T, db beginner) { lockInOrder(t, db, "b", "a") }

type counter struct{ queries int }

func (c *counter) TraceQueryStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryStartData) context.Context {
	c.queries++
	return ctx
}

func (c *counter) TraceQueryEnd(context.Context, *pgx.Conn, pgx.TraceQueryEndData) {}

func TestAttachKeepsTheOtherTracer(t *testing.T) {
	other := &counter{}
	pool := newPool(t, func(cfg *pgx.ConnConfig) { cfg.Tracer = other; lockdep.Attach(cfg) })
	lockInOrder(t, pool, "a", "b")
	seed(t, pool)
	if notes := lockdep.TakeUnnamed(); len(notes) > 0 {
		t.Errorf("notes: %v", notes)
	}
	found, err := cycles.Find(lockdep.TakeEdges())
	if err == nil || other.queries != 9 {
		t.Fatalf("the error is %v, and the other tracer saw %d queries", err, other.queries)
	}
	step := found[0].Ring[0]
	site := step.Held.Site
	if !strings.HasSuffix(step.Function, "lockdep_test.lockInOrder") || site.Test != t.Name() || site.Frames[0].File != "lockdep_test.go" ||
		site.Frames[0].Line+1 != step.Edge.Want.Site.Frames[0].Line || strings.Contains(site.String(), "pgx") {
		t.Errorf("the step is in %s, and holds from %s", step.Function, site)
	}
	if again := lockdep.TakeEdges(); again != nil {
		t.Errorf("%d edges were not drained", len(again))
	}
}

func TestIgnoreSites(t *testing.T) {
	pool := newPool(t, func(cfg *pgx.ConnConfig) { lockdep.Attach(cfg, lockdep.IgnoreSites(`\.seed lockdep_test\.go:\d+ <`)) })
	lockInOrder(t, pool, "a", "b")
	seed(t, pool)
	edges := lockdep.TakeEdges()
	if _, err := cycles.Find(edges); err != nil || edges == nil {
		t.Errorf("%d edges, and %v", len(edges), err)
	}
}

func TestBadPatternIsAnError(t *testing.T) {
	lockdep.NewTracer(lockdep.IgnoreSites("seed("))
	if misuse := recorder.Take().Misuse; len(misuse) != 1 || !strings.Contains(misuse[0].Error(), "missing closing )") {
		t.Errorf("got %v", misuse)
	}
}

func TestSandboxSplitsAtSavepoints(t *testing.T) {
	pool := newPool(t, func(cfg *pgx.ConnConfig) { lockdep.Attach(cfg) })
	for ctx, isSandbox := range map[context.Context]bool{context.Background(): false, lockdep.Sandbox(context.Background()): true} {
		tx, err := pool.Begin(ctx)
		if err != nil {
			t.Fatal(err)
		}
		lockInOrder(t, tx, "a", "b")
		seed(t, tx)
		if err := tx.Rollback(ctx); err != nil {
			t.Fatal(err)
		}
		if _, err := cycles.Find(lockdep.TakeEdges()); (err != nil) != isSandbox {
			t.Errorf("in a sandbox: %t, the error is %v", isSandbox, err)
		}
	}
}

// queryHooksOnly forwards the one interface that pgx requires.
type queryHooksOnly struct{ pgx.QueryTracer }

func TestNotes(t *testing.T) {
	for kind, c := range map[locks.NoteKind]struct {
		tracer pgx.QueryTracer
		sql    string
	}{
		locks.Untraced: {queryHooksOnly{lockdep.NewTracer()}, "SELECT 1"},
		locks.LeftHeld: {lockdep.NewTracer(), "SELECT pg_advisory_lock(1)"},
		locks.Unnamed:  {lockdep.NewTracer(), "DELETE FROM a WHERE id > 0; DELETE FROM b WHERE id = 1"},
	} {
		exec(t, newPool(t, func(cfg *pgx.ConnConfig) { cfg.Tracer = c.tracer }), c.sql)
		if notes := lockdep.TakeUnnamed(); !slices.ContainsFunc(notes, func(n locks.Note) bool { return n.Kind == kind && n.Site.Test == t.Name() }) {
			t.Errorf("no note of kind %q among %v", kind, notes)
		}
	}
}
