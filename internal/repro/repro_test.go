package repro_test

import (
	_ "embed"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5"

	"github.com/lockdep/lockdep"
	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/internal/recorder"
	"github.com/lockdep/lockdep/internal/repro"
	"github.com/lockdep/lockdep/internal/testserver"
	"github.com/lockdep/lockdep/locks"
)

var updating = flag.Bool("update", false, "rewrite the golden files")

//go:embed testdata/schema.sql
var schema string

func TestMain(m *testing.M) {
	recorder.WatchDDL()
	os.Exit(testserver.Main(m))
}

// A call is a statement and its arguments, which the server reads as text.
type call []string

type path []call

func tx(calls ...call) path { return slices.Concat(path{{"BEGIN"}}, calls, path{{"COMMIT"}}) }

func update(table, id string) call {
	return call{"UPDATE " + table + " SET n = n + 1 WHERE id = $1", id}
}

func forUpdate(table, id string) call {
	return call{"SELECT * FROM " + table + " WHERE id = $1 FOR UPDATE", id}
}

func reset(t *testing.T, cfg *pgx.ConnConfig) {
	t.Helper()
	conn := connect(t, cfg)
	_, err := conn.Exec(t.Context(), schema)
	must(t, err)
	must(t, conn.Close(t.Context()))
}

// edgesOf runs each path alone on new tables.
func edgesOf(t *testing.T, cfg *pgx.ConnConfig, paths []path) []locks.Edge {
	t.Helper()
	traced := cfg.Copy()
	traced.Tracer = lockdep.NewTracer()
	lockdep.TakeEdges()
	for _, p := range paths {
		reset(t, cfg)
		conn := connect(t, traced)
		for _, c := range p {
			var args []any
			for _, arg := range c[1:] {
				args = append(args, arg)
			}
			_, err := conn.Exec(t.Context(), c[0], args...)
			if c[0] != failing {
				must(t, err)
			}
		}
		must(t, conn.Close(t.Context()))
	}
	return lockdep.TakeEdges()
}

// gravest returns the first finding.
func gravest(t *testing.T, cfg *pgx.ConnConfig, paths []path) cycles.Cycle {
	t.Helper()
	found, _ := cycles.Find(edgesOf(t, cfg, paths))
	for _, level := range []cycles.Level{cycles.Deadlock, cycles.Risk, cycles.Note} {
		if i := slices.IndexFunc(found, func(c cycles.Cycle) bool { return c.Level == level }); i >= 0 {
			return found[i]
		}
	}
	t.Fatal("nothing was found")
	return cycles.Cycle{}
}

const (
	secondEntry = "00000000-0000-0000-0000-000000000002"
	upsertStock = "INSERT INTO stock (id) SELECT unnest($1::bigint[]) ON CONFLICT (id) DO UPDATE SET n = 1"
	failing     = "INSERT INTO stock (id) VALUES (1)"
	lockStock   = "SELECT * FROM stock WHERE id IN ($1, $2) ORDER BY id FOR UPDATE"
	insertTag   = "INSERT INTO tag (name) VALUES ($1) ON CONFLICT DO NOTHING"
	insertTags  = "INSERT INTO tag (name) VALUES ($1), ($2) ON CONFLICT DO NOTHING"
	updateShelf = "UPDATE shelf SET n = 1 WHERE aisle = $1 AND bay = $2"
	lockText    = "SELECT pg_advisory_xact_lock(hashtext($1))"
	lockTwoKeys = "SELECT pg_advisory_xact_lock($1), pg_advisory_xact_lock($2)"
)

var deadlocks = map[string][]path{
	"table order":    {tx(update("account", "1"), update("invoice", "1")), tx(update("invoice", "1"), update("account", "1"))},
	"different rows": {tx(update("account", "1"), update("invoice", "1")), tx(update("invoice", "2"), update("account", "3"))},
	"rows in literals": {
		tx(call{"UPDATE account SET n = 2 WHERE id = 2 -- pay"}, call{"UPDATE invoice\nSET n = 2 WHERE id = 2"}),
		tx(call{"UPDATE invoice SET n = 3 WHERE id = 3; UPDATE account SET n = 4 WHERE id = 4"}),
	},
	"rows by another key": {
		tx(call{"SELECT id, email FROM account WHERE email = $1 FOR UPDATE", "1@example.com"}, update("invoice", "1")),
		tx(update("invoice", "2"), update("account", "2")),
	},
	"awkward composite key": {
		tx(call{updateShelf, "it's\n\\q :x", "2"}, call{updateShelf, "a", "1"}),
		tx(call{updateShelf, "a", "1"}, call{updateShelf, "it's\n\\q :x", "2"}),
	},
	"ring of three": {
		tx(update("account", "1"), update("invoice", "2")), tx(update("invoice", "3"), update("stock", "4")), tx(update("stock", "5"), update("account", "6")),
	},
	"after a savepoint": {
		tx(call{"SAVEPOINT s"}, update("stock", "1"), call{"ROLLBACK TO s"}, update("account", "1"), update("invoice", "1")),
		tx(update("invoice", "2"), update("account", "2")),
	},
	"a lock let go on the way": {
		tx(update("account", "1"), update("stock", "1"), update("invoice", "1")),
		tx(call{"SAVEPOINT s"}, update("stock", "1"), call{"SELECT 1"}, call{"ROLLBACK TO s"}, update("invoice", "1"), update("account", "1")),
	},
	"a row locked again": {
		tx(forUpdate("entry", secondEntry), call{"DELETE FROM entry WHERE id = $1", secondEntry},
			call{"INSERT INTO payment (account_id) VALUES ($1)", "2"}, forUpdate("account", "2")),
	},
	"rows named by their parent": {
		tx(forUpdate("account", "1"), call{"DELETE FROM entry WHERE account_id = $1", "1"}),
		tx(call{"DELETE FROM entry WHERE id = $1", secondEntry}, update("account", "2")),
	},
	"a ring of three on shifted rows": {
		tx(update("account", "1"), update("invoice", "1")), tx(update("invoice", "2"), update("stock", "2")), tx(update("stock", "3"), update("account", "3")),
	},
	"a new value that the path has already": {
		tx(update("account", "1"), update("invoice", "1")),
		tx(call{"SELECT * FROM account WHERE id = $1 FOR KEY SHARE", "1"}, update("invoice", "2"), update("account", "2")),
	},
	"a key that equals a limit": {
		tx(update("account", "2"), update("invoice", "1")),
		tx(update("invoice", "1"), call{"SELECT id FROM account WHERE email = $1 LIMIT 1 FOR UPDATE", "1@example.com"}),
	},
	"a foreign key with a name of its own": {
		tx(forUpdate("invoice", "2"), update("account", "2")),
		tx(update("account", "1"), call{"INSERT INTO line (id, parent, n) VALUES ($1, $2, $3)", "1", "1", "1"}),
	},
	"one parameter for two tables": {
		tx(update("account", "2"), update("invoice", "3")), {{"SELECT settle($1, $1)", "1"}},
	},
	"copies that insert one date": {
		tx(call{"INSERT INTO closing (day, account_id) VALUES ($1, $2)", "2024-02-29", "1"}, forUpdate("account", "1")),
	},
	"an upsert against an update": {
		tx(call{upsertStock, "{1}"}, call{upsertStock, "{2}"}, call{upsertStock, "{3}"}),
		tx(call{upsertStock, "{2}"}, update("stock", "3"), update("stock", "1")),
	},
	"a secret that is only written": {
		tx(call{"UPDATE login SET password = $1 WHERE id = $2", "hunter22", "1"}, update("account", "1")), tx(update("account", "2"), update("login", "2")),
	},
	"a row that the test did not find": {
		tx(call{"UPDATE invoice SET n = 1 WHERE id = $1 AND n = 7", "1"}, update("account", "1")), tx(update("account", "1"), update("invoice", "1")),
	},
	"a row by two keys": {
		tx(call{"UPDATE account SET n = 1 WHERE email = $1", "1@example.com"}, update("invoice", "1")), tx(update("invoice", "1"), update("account", "1")),
	},
	"an upsert that checks its parent": {
		tx(call{"INSERT INTO line (id, parent) VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET n = 1", "11", "1"}, update("account", "1")),
		tx(update("account", "1"), forUpdate("invoice", "1")),
	},
	"an insert that gives way": {
		tx(update("stock", "1"), update("account", "1"), update("invoice", "1")),
		tx(call{"INSERT INTO stock (id) VALUES (1) ON CONFLICT DO NOTHING"}, update("invoice", "1"), update("account", "1")),
	},
	"a failed statement in a savepoint": {
		tx(update("account", "1"), call{"SAVEPOINT s"}, call{failing}, call{"ROLLBACK TO s"}, update("invoice", "1")),
		tx(update("invoice", "1"), update("account", "1")),
	},
	"upgrade":                {tx(call{"SELECT * FROM account WHERE id = $1 FOR SHARE", "1"}, update("account", "1"))},
	"upgrade of a key check": {tx(call{"INSERT INTO entry (account_id) VALUES ($1)", "1"}, forUpdate("account", "1"))},
	"upgrade after an inserted key": {
		tx(call{"INSERT INTO entry (id, account_id) VALUES ($1, $2)", "7d444840-9dc0-11d1-b245-5ffdce74fad2", "1"}, forUpdate("account", "1")),
	},
	"upgrade of a table":    {tx(call{"LOCK account IN SHARE MODE"}, update("account", "1"))},
	"upgrade in a function": {{{"SELECT restock($1)", "1"}}},
	"foreign key": {
		tx(forUpdate("account", "1"), update("invoice", "1")),
		tx(update("invoice", "2"), call{"INSERT INTO entry (account_id) VALUES ($1)", "2"}),
	},
	"deferred foreign key": {
		tx(call{"INSERT INTO receipt (account_id) VALUES ($1)", "2"}, update("invoice", "2")),
		tx(forUpdate("account", "1"), update("invoice", "1")),
	},
	"two key checks": {
		{{"INSERT INTO payment (account_id, stock_id) VALUES ($1, $2)", "1", "1"}},
		tx(forUpdate("stock", "2"), forUpdate("account", "3")),
	},
	"two key checks against one statement": {
		{{"INSERT INTO payment (account_id, stock_id) VALUES ($1, $2)", "1", "1"}},
		{{"WITH s AS (SELECT n FROM stock WHERE id = $1 FOR UPDATE) SELECT * FROM account WHERE id = $2 AND n = (SELECT n FROM s) FOR UPDATE", "2", "3"}},
	},
	"cascade":       {{{"DELETE FROM invoice WHERE id = $1", "1"}}, tx(update("line", "12"), update("invoice", "2"))},
	"trigger":       {{update("parcel", "1")}, tx(update("account", "2"), update("parcel", "2"))},
	"function":      {{{"SELECT settle($1, $2)", "1", "1"}}, tx(update("account", "2"), update("invoice", "3"))},
	"two functions": {{{"SELECT settle($1, $2)", "1", "2"}}, {{"SELECT bill($1, $2)", "3", "4"}}},
	"row order":     {tx(update("account", "1"), update("account", "2")), tx(update("account", "2"), update("account", "1"))},
	"row order on other rows": {
		tx(update("account", "1"), update("account", "2")), tx(update("account", "4"), update("account", "3")),
	},
	"row order in one direction": {tx(update("account", "1"), update("account", "2"))},
	"ring of rows": {
		tx(update("account", "1"), update("account", "2")), tx(update("account", "2"), update("account", "3")), tx(update("account", "3"), update("account", "1")),
	},
	"opposite ORDER BY": {
		tx(call{"SELECT id FROM stock WHERE id < 4 ORDER BY id FOR UPDATE"}), tx(call{"SELECT id FROM stock WHERE id < 4 ORDER BY id DESC FOR UPDATE"}),
	},
	"multi-row upsert":               {{{upsertStock, "{1,2,3}"}}, {{upsertStock, "{3,2,1}"}}},
	"multi-row upsert on other rows": {{{upsertStock, "{1,2}"}}, {{upsertStock, "{4,3}"}}},
	"unique keys":                    {tx(call{insertTag, "go"}, call{insertTag, "sql"}), tx(call{insertTag, "sql"}, call{insertTag, "go"})},
	"unique keys in one statement":   {{{insertTags, "go", "$gate$"}}, {{insertTags, "$gate$", "go"}}},
	"unique key and row":             {tx(call{insertTag, "go"}, update("account", "1")), tx(update("account", "2"), call{insertTag, "sql"})},
	"advisory": {
		tx(call{lockText, "order:1"}, update("account", "1")),
		tx(update("account", "2"), call{"SELECT pg_advisory_xact_lock(hashtext('order:' || $1))", "2"}),
	},
	"advisory pair": {
		tx(call{"SELECT pg_advisory_xact_lock(7, $1)", "1"}, update("account", "1")),
		tx(update("account", "2"), call{"SELECT pg_advisory_xact_lock(7, $1)", "2"}),
	},
	"advisory keys in one statement": {{{lockTwoKeys, "1", "2"}}, {{lockTwoKeys, "2", "1"}}},
	"session advisory": {
		slices.Concat(tx(call{"SELECT pg_advisory_lock(42)"}), tx(update("account", "1")), path{{"SELECT pg_advisory_unlock(42)"}}),
		tx(update("account", "2"), call{"SELECT pg_advisory_xact_lock(42)"}),
	},
	"LOCK TABLE": {tx(call{"LOCK invoice, account IN EXCLUSIVE MODE"}), tx(update("account", "1"), update("invoice", "1"))},
	"two LOCK lists": {
		tx(call{"LOCK invoice, account IN EXCLUSIVE MODE"}), tx(call{"LOCK account, invoice IN SHARE MODE"}),
	},
	"migration": {
		tx(call{"ALTER TABLE invoice ADD due date"}, call{"ALTER TABLE account ADD terms int"}),
		tx(update("account", "1"), update("invoice", "1")),
	},
	"concurrent index": {
		{{"SELECT pg_advisory_lock($1)", "42"}, {"CREATE INDEX CONCURRENTLY ON stock (n)"}, {"SELECT pg_advisory_unlock($1)", "42"}},
	},
}

func TestScriptsDeadlockTheServer(t *testing.T) {
	for name, paths := range deadlocks {
		t.Run(name, func(t *testing.T) {
			cfg := testserver.Config(t)
			script, err := repro.Script(gravest(t, cfg, paths))
			must(t, err)
			t.Log("\n" + script)
			reset(t, cfg)
			arrange(t, cfg, script)
			if err := play(t, cfg, script); !hasCode(err, "40P01") {
				t.Errorf("got %v, want a deadlock", err)
			}
		})
	}
}

// The sorted lock finds nothing, and would guard the upserts if its rows were there.
func TestRingOnMissingRowsGivesWayToAnother(t *testing.T) {
	cfg := testserver.Config(t)
	edges := edgesOf(t, cfg, []path{
		tx(call{lockStock, "21", "22"}, call{upsertStock, "{21,22}"}), tx(call{lockStock, "22", "21"}, call{upsertStock, "{22,21}"}),
	})
	stepsHolding := func(mode locks.Mode) (steps []cycles.Step) {
		for _, e := range edges {
			for _, held := range e.Held {
				if held.Mode == mode && e.Want.Mode == mode && held.At == e.Want.At {
					steps = append(steps, cycles.Step{Held: held, Edge: e})
				}
			}
		}
		return steps
	}
	updates := stepsHolding(locks.ForNoKeyUpdate)
	c := cycles.Cycle{Kind: cycles.RowOrder, Ring: []cycles.Step{stepsHolding(locks.ForUpdate)[0], updates[len(updates)-1]}}
	if script, err := repro.Script(c); err == nil {
		t.Errorf("got a script for a ring that cannot close:\n%s", script)
	}

	c.Steps = slices.Concat(updates, stepsHolding(locks.UniqueKey))
	script, err := repro.Script(c)
	must(t, err)
	reset(t, cfg)
	arrange(t, cfg, script)
	if err := play(t, cfg, script); !hasCode(err, "40P01") {
		t.Errorf("got %v, want a deadlock\n%s", err, script)
	}
}

// What a player does not read, such as the rows that must exist, is pinned here.
func TestWording(t *testing.T) {
	for _, name := range []string{"different rows", "cascade", "multi-row upsert", "unique keys in one statement", "a secret that is only written"} {
		t.Run(name, func(t *testing.T) {
			got, err := repro.Script(gravest(t, testserver.Config(t), deadlocks[name]))
			must(t, err)
			file := filepath.Join("testdata", strings.ReplaceAll(name, " ", "-")+".golden")
			if *updating {
				must(t, os.WriteFile(file, []byte(got), 0o644))
			}
			want, err := os.ReadFile(file)
			must(t, err)
			if diff := cmp.Diff(string(want), got); diff != "" {
				t.Errorf("run go test -update if this is meant (-want +got):\n%s", diff)
			}
		})
	}
}

func TestNoScriptSaysWhy(t *testing.T) {
	cfg := testserver.Config(t)
	whole := gravest(t, cfg, deadlocks["different rows"])
	withExample := func(change func(example []locks.Statement) []locks.Statement) cycles.Cycle {
		c := whole
		c.Ring = slices.Clone(c.Ring)
		c.Ring[0].Edge.Path = &locks.Path{Example: change(slices.Clone(c.Ring[0].Edge.Path.Example))}
		return c
	}
	beginningWith := func(s locks.Statement) cycles.Cycle {
		return withExample(func(example []locks.Statement) []locks.Statement { return slices.Replace(example, 0, 1, s) })
	}
	byOffset := func(table string, offset int) call {
		return call{fmt.Sprintf("SELECT id FROM %s WHERE id = 5 + %d FOR UPDATE", table, offset)}
	}

	for want, c := range map[string]cycles.Cycle{
		"stopped before it found a ring": {Kind: cycles.Unfinished},
		"the server found this deadlock": {Kind: cycles.Detected, Ring: whole.Ring},
		"may be a secret": gravest(t, cfg, []path{
			tx(call{"UPDATE login SET n = 1 WHERE token = $1", "first-one"}, update("account", "1")),
			tx(update("account", "1"), call{"UPDATE login SET n = 1 WHERE token = $1", "first-one"}),
		}),
		"would both lock the same member of stock": gravest(t, cfg, []path{
			tx(call{"INSERT INTO stock (id) VALUES (20 + 1)"}, call{"SELECT * FROM account WHERE id = $1 FOR SHARE", "1"}, update("account", "1")),
		}),
		"no example":                {Ring: make([]cycles.Step, 2)},
		"longer than the example":   withExample(func(example []locks.Statement) []locks.Statement { return example[:1] }),
		"$1 could not be read":      beginningWith(locks.Statement{SQL: "SELECT $1", Args: []locks.Argument{{Unread: true}}}),
		"rows of a COPY":            beginningWith(locks.Statement{SQL: "COPY tag FROM STDIN BINARY"}),
		"cannot be typed into psql": beginningWith(locks.Statement{SQL: `SELECT 1 \echo x`}),
		"query plan picks":          gravest(t, cfg, []path{{{"UPDATE stock SET n = 1 WHERE id = ANY($1)", "{1,2}"}}}),
		"no change of the statements' values": gravest(t, cfg, []path{
			tx(byOffset("account", 1), update("invoice", "1")), tx(update("invoice", "1"), byOffset("account", 2)),
		}),
	} {
		if script, err := repro.Script(c); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q\n%s", err, want, script)
		}
	}
}
