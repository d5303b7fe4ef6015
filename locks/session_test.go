package locks_test

import (
	"context"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/lockdep/lockdep/internal/recorder"
	"github.com/lockdep/lockdep/locks"
)

const twoTables = `
CREATE TABLE a (id int PRIMARY KEY, n int); INSERT INTO a SELECT generate_series(1, 20000);
CREATE TABLE b (id int PRIMARY KEY, n int); INSERT INTO b VALUES (1);
CREATE TABLE child (a int);`

var (
	aThenB     = []string{"BEGIN", "SELECT 1 FROM a WHERE id = 1 FOR UPDATE", "UPDATE b SET n = 1 WHERE id = 1", "COMMIT"}
	bThenChild = []string{"BEGIN", "UPDATE b SET n = 1 WHERE id = 1", "INSERT INTO child VALUES (1)", "COMMIT"}
)

const cached = pgx.QueryExecModeCacheStatement

func (b *bench) expect(want string) {
	b.t.Helper()
	if edges := b.recorder.Take().Edges; findings(edges) != want {
		b.t.Errorf("found %s, want %s, from:\n%s", findings(edges), want, spell(edges))
	}
}

func (b *bench) expectNote(kind locks.NoteKind, text string) {
	b.t.Helper()
	notes := b.recorder.Take().Notes
	if !slices.ContainsFunc(notes, func(n locks.Note) bool {
		return n.Kind == kind && strings.Contains(n.Message, text) && n.Site.Test == b.t.Name() && n.SQL != ""
	}) {
		b.t.Errorf("no %s note with %q and its call site among %.500v", kind, text, notes)
	}
}

func TestCopyChecksForeignKeys(t *testing.T) {
	b := newBench(t, childOfA)
	conn := b.traced(cached)
	b.run(conn, slices.Concat(aThenB, bThenChild[:2])...)
	if _, err := conn.CopyFrom(context.Background(), pgx.Identifier{"child"}, []string{"a"}, pgx.CopyFromRows([][]any{{1}, {2}})); err != nil {
		t.Fatal(err)
	}
	b.exec(conn, "COMMIT")
	b.expect("deadlock a, b")
}

func TestTryLockThatFailedHoldsNothing(t *testing.T) {
	b := newBench(t, twoTables)
	conn := b.traced(cached)
	b.run(conn, "BEGIN", "UPDATE b SET n = 1 WHERE id = 1", "SELECT pg_advisory_xact_lock(5)", "COMMIT")
	b.exec(b.admin, "SELECT pg_advisory_lock(5)")
	b.run(conn, "BEGIN", "SELECT pg_try_advisory_xact_lock(5)", "UPDATE b SET n = 1 WHERE id = 1", "COMMIT")
	b.expect("nothing")
}

func TestIgnoredStatementStillGuards(t *testing.T) {
	b := newBench(t, twoTables)
	conn := b.traced(cached)
	ignored := func(sql string) {
		if _, err := conn.Exec(recorder.Ignore.Mark(context.Background()), sql); err != nil {
			t.Fatal(err)
		}
	}
	bThenA := []string{"UPDATE b SET n = 1 WHERE id = 1", "UPDATE a SET n = 1 WHERE id = 1", "COMMIT"}
	for _, rest := range [][]string{aThenB[1:], bThenA} {
		b.exec(conn, "BEGIN")
		ignored("SELECT pg_advisory_xact_lock(1)")
		b.run(conn, rest...)
	}
	b.expect("nothing")

	b.run(conn, aThenB...)
	b.run(conn, "BEGIN", bThenA[0])
	ignored(bThenA[1])
	b.run(conn, "COMMIT")
	ignored("BEGIN")
	b.run(conn, bThenA...)
	b.expect("nothing")
}

func TestRefusedLookupIsANote(t *testing.T) {
	b := newBench(t, twoTables+"GRANT ALL ON a, b TO pg_monitor; REVOKE SELECT ON pg_trigger FROM PUBLIC")
	conn := b.traced(cached)
	b.run(conn, slices.Concat([]string{"SET ROLE pg_monitor"}, aThenB)...)
	b.expectNote(locks.Unreadable, "permission denied for table pg_trigger")
}

func TestLockedViewIsANote(t *testing.T) {
	b := newBench(t, twoTables+"CREATE VIEW v AS SELECT * FROM b")
	conn := b.traced(cached)
	b.run(b.admin, "BEGIN", "LOCK b")
	if _, err := conn.Exec(context.Background(), "SET lock_timeout = 1; UPDATE v SET n = 1"); err == nil {
		t.Fatal("the update did not wait")
	}
	b.expectNote(locks.Unreadable, "view v could not be read")
}

func TestStatementPastALimitStillRuns(t *testing.T) {
	b := newBench(t, twoTables)
	var n int
	sql := "SELECT " + strings.Repeat("abs(", 300) + "-7" + strings.Repeat(")", 300)
	if err := b.traced(cached).QueryRow(context.Background(), sql).Scan(&n); err != nil || n != 7 {
		t.Fatal(n, err)
	}
	b.expectNote(locks.Limit, "200 levels of nesting")
}

func TestTooManyDistinctLocksIsANote(t *testing.T) {
	b := newBench(t, "")
	b.exec(b.traced(cached), "SELECT pg_advisory_xact_lock(k) FROM generate_series(1, 500) k")
	b.expectNote(locks.Limit, "400 distinct locks")
}

func TestEdgesDoNotGrowWithTheRun(t *testing.T) {
	b := newBench(t, twoTables)
	conn := b.traced(cached)
	edgesAfter := func(transactions, rows int) int {
		batch := &pgx.Batch{}
		for i := range transactions {
			batch.Queue("BEGIN")
			for j := range rows {
				batch.Queue("UPDATE a SET n = 1 WHERE id = $1", 1+i+j)
			}
			batch.Queue("COMMIT")
		}
		if err := conn.SendBatch(context.Background(), batch).Close(); err != nil {
			t.Fatal(err)
		}
		return len(b.recorder.Take().Edges)
	}
	if few, many := edgesAfter(30, 3), edgesAfter(600, 3); few != many || few == 0 {
		t.Errorf("30 transactions left %d edges, and 600 left %d", few, many)
	}
	if short, long := edgesAfter(1, 50), edgesAfter(1, 12_000); short != long {
		t.Errorf("a loop of 50 left %d edges, and one of 12,000 left %d", short, long)
	}
}

func TestRepeatedStatementsAreAllSeen(t *testing.T) {
	b := newBench(t, twoTables)
	conn := b.traced(cached)
	const lock, transactions = "UPDATE a SET n = 1 WHERE id = $1", 333
	for i := range transactions {
		first, second := i+1, i+2
		if i == transactions-1 {
			first, second = second, first
		}
		b.exec(conn, "BEGIN")
		b.exec(conn, lock, first)
		b.exec(conn, lock, second)
		if i < transactions-1 {
			b.exec(conn, "COMMIT")
		}
	}
	// The one that goes backwards is the last, and is still open.
	taken := b.recorder.Take()
	if got := taken.Watched.Statements; got != 4*transactions-1 || !strings.HasSuffix(findings(taken.Edges), " a") {
		t.Errorf("saw %d statements and found %s, from:\n%s", got, findings(taken.Edges), spell(taken.Edges))
	}
}

func TestStatementAfterAHookLeftOpenIsSeen(t *testing.T) {
	b := newBench(t, childOfA)
	conn := b.traced(cached)
	b.repeat(conn, aThenB...)
	// pgx has a statement to deallocate after this, fails to, and does not end the hook.
	if conn.QueryRow(context.Background(), "SELECT 1 / $1", 0).Scan(nil) == nil {
		t.Fatal("the query did not fail")
	}
	cancelled, cancel := context.WithCancel(context.Background())
	cancel()
	if _, err := conn.Exec(cancelled, "BEGIN"); err == nil {
		t.Fatal("BEGIN did not fail")
	}
	const bThenChildAlone = "WITH x AS (UPDATE b SET n = 1 WHERE id = 1 RETURNING id) INSERT INTO child SELECT id FROM x"
	if err := conn.PgConn().ExecParams(context.Background(), bThenChildAlone, nil, nil, nil, nil).Read().Err; err != nil {
		t.Fatal(err)
	}
	b.close(conn)
	b.expect("deadlock a, b")
}

func TestChainedTransactionsAreCountedApart(t *testing.T) {
	b := newBench(t, twoTables)
	conn := b.traced(cached)
	const transactions = 200
	long := "UPDATE b SET n = length('" + strings.Repeat("x", 4000) + "') WHERE id = 1;"
	b.exec(conn, "BEGIN;"+strings.Repeat(long+"COMMIT AND CHAIN;", transactions)+"ROLLBACK")
	if taken := b.recorder.Take(); taken.Watched.Transactions != transactions+1 || taken.Notes != nil {
		t.Errorf("saw %d transactions, with the notes %v", taken.Watched.Transactions, taken.Notes)
	}
}

func TestSessionLockKeepsItsStatement(t *testing.T) {
	b := newBench(t, twoTables)
	conn := b.traced(cached)
	const lock = "SELECT pg_advisory_lock(7)"
	b.run(conn, lock)
	for range 100 {
		b.run(conn, "SELECT 1")
	}
	b.run(conn, aThenB...)
	edges := b.recorder.Take().Edges
	if len(edges) == 0 || edges[len(edges)-1].Held[0].SQL != lock {
		t.Errorf("the last edge does not hold the lock of %q: %+v", lock, edges)
	}
}

func (b *bench) transfer(conn *pgx.Conn, from, to int) {
	b.exec(conn, "BEGIN")
	b.exec(conn, "UPDATE a SET n = 0 WHERE id = $1", from)
	b.exec(conn, "UPDATE a SET n = 1 WHERE id = $1", to)
	b.exec(conn, "COMMIT")
}

func TestEdgesDoNotGrowWithTheTests(t *testing.T) {
	b := newBench(t, twoTables)
	conn := b.traced(cached)
	edgesAfter := func(tests int) int {
		for i := range tests {
			from(i, func() { b.transfer(conn, 2*i+1, 2*i+2) })
		}
		return len(b.recorder.Take().Edges)
	}
	if few, many := edgesAfter(40), edgesAfter(160); few != many || few == 0 {
		t.Errorf("40 callers left %d edges, and 160 left %d", few, many)
	}
}

func TestOnePairBothWaysIsFoundAmongManySamples(t *testing.T) {
	b := newBench(t, twoTables)
	conn := b.traced(cached)
	var transfers [][2]int
	for i := range 50 {
		transfers = append(transfers, [2]int{4*i + 1, 4*i + 2}, [2]int{4*i + 4, 4*i + 3})
	}
	transfers = append(transfers, [2]int{1001, 1002}, [2]int{1002, 1001})
	for seed := range uint64(6) {
		for _, pair := range transfers {
			b.transfer(conn, pair[0], pair[1])
		}
		b.expect("deadlock a")
		rand.New(rand.NewPCG(seed, 1)).Shuffle(len(transfers), reflect.Swapper(transfers))
	}
}

func TestPathThatRepeatsIsStillFollowedWhereItDiffers(t *testing.T) {
	const lateTrigger = `CREATE FUNCTION late() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
		IF NEW.n > 90 THEN UPDATE a SET n = 1 WHERE id = 1; END IF; RETURN NULL; END $$;
		CREATE TRIGGER late AFTER UPDATE ON b FOR EACH ROW EXECUTE FUNCTION late();`
	for name, c := range map[string]struct{ setup, second, want string }{
		"in nothing":              {"", "UPDATE b SET n = $1 WHERE id = $2", "nothing"},
		"in what a trigger reads": {lateTrigger, "UPDATE b SET n = $1 WHERE id = $2", "deadlock a, b"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, twoTables+"INSERT INTO b SELECT generate_series(1000, 1100);"+c.setup)
			conn := b.traced(cached)
			b.run(conn, aThenB...)
			const rounds = 100
			for i := range rounds {
				from(i%5, func() {
					_, err := conn.Exec(context.Background(), c.second, i, 1000+i)
					must(t, err)
				})
			}
			taken := b.recorder.Take()
			if got := findings(taken.Edges); got != c.want || taken.Watched.Named < rounds {
				t.Errorf("found %s in %d statements with named rows, want %s", got, taken.Watched.Named, c.want)
			}
		})
	}
}
