package locks_test

import (
	"context"
	"database/sql"
	"errors"
	"runtime"
	"testing"

	"github.com/jackc/pgx/v5/stdlib"

	"github.com/lockdep/lockdep/locks/testdata/application"
)

const smallTables = "CREATE TABLE a (id int PRIMARY KEY, n int); CREATE TABLE b (LIKE a INCLUDING ALL); INSERT INTO a VALUES (1); INSERT INTO b VALUES (1)"

func (b *bench) database() *sql.DB {
	config := b.config.Copy()
	config.Tracer = b.recorder.Tracer()
	db := stdlib.OpenDB(*config)
	b.t.Cleanup(func() { _ = db.Close() })
	return db
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// bothOrders is a deadlock in a sandbox, and in any other transaction takes nothing the second time.
func bothOrders(t *testing.T, tx *sql.Tx) {
	must(t, application.Lock(tx, "a", "b"))
	must(t, application.Lock(tx, "b", "a"))
}

func awaitRollback(db *sql.DB) {
	for db.Stats().InUse > 0 {
		runtime.Gosched()
	}
}

func TestSandboxBegunWithTheTestsContext(t *testing.T) {
	b := newBench(t, smallTables)
	db := b.database()
	for name, test := range map[string]func(t *testing.T){
		"the clean-up races with database/sql": func(t *testing.T) {
			tx, err := db.BeginTx(t.Context(), nil)
			must(t, err)
			t.Cleanup(func() { _ = tx.Rollback() })
			bothOrders(t, tx)
		},
		"database/sql is first": func(t *testing.T) {
			tx, err := db.BeginTx(t.Context(), nil)
			must(t, err)
			t.Cleanup(func() { awaitRollback(db) })
			bothOrders(t, tx)
		},
		"the application begins it for the test": func(t *testing.T) {
			tx, err := application.Begin(t.Context(), db)
			must(t, err)
			t.Cleanup(func() { awaitRollback(db) })
			bothOrders(t, tx)
		},
		"a subtest uses it": func(t *testing.T) {
			tx, err := application.Begin(t.Context(), db)
			must(t, err)
			t.Run("inner", func(t *testing.T) { bothOrders(t, tx) })
		},
	} {
		for range 3 {
			t.Run(name, test)
			b.expect("deadlock a, b")
		}
	}
}

func TestSandboxStillOpenAfterItsTest(t *testing.T) {
	b := newBench(t, smallTables)
	conn := b.traced(cached)
	t.Run("test", func(t *testing.T) {
		_, err := conn.Begin(t.Context())
		must(t, err)
		b.run(conn, "SAVEPOINT s", updateA, updateB, "RELEASE s", "SAVEPOINT s", updateB, updateA, "RELEASE s")
	})
	b.expect("deadlock a, b")
}

func TestSandboxWhoseConnectionBroke(t *testing.T) {
	b := newBench(t, smallTables)
	b.exec(b.admin, "SELECT pg_advisory_lock(1)")
	for _, want := range []string{"deadlock a, b", "nothing"} {
		for _, awaitClose := range []bool{false, true} {
			conn := b.traced(cached)
			t.Run(want, func(t *testing.T) {
				tx, err := conn.Begin(context.Background())
				must(t, err)
				if want != "nothing" {
					t.Cleanup(func() { _ = tx.Rollback(context.Background()) })
				}
				b.run(conn, "SAVEPOINT s", updateA, updateB, "RELEASE s", "SAVEPOINT s", updateB, updateA, "RELEASE s")
				ctx, cancel := context.WithCancel(context.Background())
				go func() { b.awaitLock(conn); cancel() }()
				if _, err := tx.Exec(ctx, "SELECT pg_advisory_xact_lock(1)"); !errors.Is(err, context.Canceled) {
					t.Fatal(err)
				}
				if awaitClose {
					<-conn.PgConn().CleanupDone()
				}
			})
			<-conn.PgConn().CleanupDone()
			taken := b.recorder.Take()
			if got := findings(taken.Edges); got != want || len(taken.Edges) == 0 {
				t.Errorf("found %s, want %s, from:\n%s", got, want, spell(taken.Edges))
			}
		}
	}
}

func TestCancelledTransactionOfTheApplicationIsAPath(t *testing.T) {
	b := newBench(t, smallTables)
	db := b.database()
	for _, statements := range [][]string{{updateA, updateB}, {updateB, updateA}} {
		ctx, cancel := context.WithCancel(t.Context())
		must(t, application.Run(ctx, db, func(*sql.Tx) { cancel(); awaitRollback(db) }, statements...))
	}
	b.expect("deadlock a, b")
}

func TestDeferredRollback(t *testing.T) {
	inTest := func(t *testing.T, db *sql.DB, setUp string) {
		tx, err := db.BeginTx(t.Context(), nil)
		must(t, err)
		defer func() { must(t, tx.Rollback()) }()
		_, err = tx.Exec(setUp)
		must(t, err)
		bothOrders(t, tx)
	}
	inCallback := func(t *testing.T, db *sql.DB, setUp string) {
		must(t, application.Run(t.Context(), db, func(tx *sql.Tx) { bothOrders(t, tx) }, setUp))
	}
	inApplication := func(t *testing.T, db *sql.DB, setUp string) {
		must(t, application.Run(t.Context(), db, func(*sql.Tx) {}, setUp, "SAVEPOINT s", updateA, updateB, "RELEASE s", "SAVEPOINT s", updateB, updateA))
	}
	const alter = "ALTER TABLE a ADD COLUMN m int"
	for name, c := range map[string]struct {
		run           func(*testing.T, *sql.DB, string)
		schema, setUp string
		watchesDDL    bool
		want          string
	}{
		"a test makes its tables":            {run: inTest, setUp: smallTables, want: "deadlock a, b"},
		"so it does when DDL is watched":     {run: inTest, setUp: smallTables, watchesDDL: true, want: "deadlock a, b"},
		"a helper makes them for a callback": {run: inCallback, setUp: smallTables, want: "deadlock a, b"},
		"a test alters them":                 {run: inTest, schema: smallTables, setUp: alter, want: "deadlock a, b"},
		"a test tries a watched migration":   {run: inTest, schema: smallTables, setUp: alter, watchesDDL: true, want: "nothing"},
		"a test has no DDL":                  {run: inTest, schema: smallTables, setUp: "SELECT 1", want: "nothing"},
		"the application tries a migration":  {run: inApplication, setUp: smallTables, want: "nothing"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, c.schema)
			if c.watchesDDL {
				b.recorder.WatchDDL()
			}
			c.run(t, b.database(), c.setUp)
			b.expect(c.want)
		})
	}
}
