package locks_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

const childOfA = twoTables + "ALTER TABLE child ADD FOREIGN KEY (a) REFERENCES a;"

// repeat makes the statements routine, and leaves their last run untold.
func (b *bench) repeat(conn *pgx.Conn, statements ...string) {
	b.t.Helper()
	for range 3 {
		b.run(conn, statements...)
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

func TestRepeatedStatementsFollowTheSchema(t *testing.T) {
	const other = "CREATE SCHEMA other; CREATE TABLE other.child (a int REFERENCES a);"
	for name, change := range map[string]func(b *bench, conn *pgx.Conn){
		"own DDL": func(b *bench, conn *pgx.Conn) {
			b.exec(conn, "ALTER TABLE child ADD FOREIGN KEY (a) REFERENCES a")
		},
		"another connection's DDL": func(b *bench, _ *pgx.Conn) {
			b.exec(b.traced(cached), "ALTER TABLE child ADD FOREIGN KEY (a) REFERENCES a")
		},
		"search path, set after a failed try": func(b *bench, conn *pgx.Conn) {
			const set = "SET search_path = other, public"
			for _, line := range []string{"BEGIN", "! SELECT 1 / 0", "! " + set, "ROLLBACK", set} {
				b.play(conn, line)
			}
		},
		"set_config": func(b *bench, conn *pgx.Conn) {
			b.exec(conn, "SELECT set_config('app.user_name', 'other, public', false)")
			b.exec(conn, "SELECT set_config('search_path', 'other, public', false)")
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, twoTables+other)
			conn := b.traced(cached)
			b.repeat(conn, slices.Concat(aThenB, bThenChild)...)
			change(b, conn)
			b.run(conn, bThenChild...)
			b.close(conn)
			b.expect("deadlock a, b")
		})
	}
}

func TestRepeatedStatementsNoticeAReplacedTable(t *testing.T) {
	const free, referring = "DROP TABLE child; CREATE TABLE child (a int)", "DROP TABLE child; CREATE TABLE child (a int REFERENCES a)"
	insert := slices.Concat(bThenChild[:2], []string{"INSERT INTO child VALUES (1) RETURNING a", "COMMIT"})
	for replacement, want := range map[string]string{referring: "deadlock a, b", free: "nothing"} {
		b := newBench(t, twoTables)
		conn := b.traced(cached)
		b.repeat(conn, slices.Concat(aThenB, insert)...)
		b.exec(b.admin, replacement)
		b.repeat(conn, insert...)
		if replacement == free { // which must not count for what has run already
			b.exec(b.traced(cached), "ALTER TABLE child ADD FOREIGN KEY (a) REFERENCES a")
			b.exec(conn, "SELECT 1")
		}
		b.close(conn)
		b.expect(want)
	}
}

func TestHookLeftOpenMakesNothingElseRoutine(t *testing.T) {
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

func TestChainedTransactionsOutlastAReplay(t *testing.T) {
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
