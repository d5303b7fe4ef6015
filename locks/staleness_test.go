package locks_test

import (
	"context"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const childOfA = twoTables + "ALTER TABLE child ADD FOREIGN KEY (a) REFERENCES a;"

// repeat runs the statements often enough for all that they need to be cached.
func (b *bench) repeat(conn *pgx.Conn, statements ...string) {
	b.t.Helper()
	for range 3 {
		b.run(conn, statements...)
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

func TestSchemaChangeOnAnotherConnectionIsSeen(t *testing.T) {
	b := newBench(t, twoTables)
	conn := b.traced(cached)
	b.run(conn, slices.Concat(aThenB, bThenChild)...)
	b.expect("nothing")
	b.run(b.traced(cached), "ALTER TABLE child ADD FOREIGN KEY (a) REFERENCES a")
	b.run(conn, slices.Concat(aThenB, bThenChild)...)
	b.expect("deadlock a, b")
}

func TestUntracedSchemaChangeIsSeenByTheNextTest(t *testing.T) {
	b := newBench(t, twoTables)
	conn := b.traced(cached)
	b.run(conn, bThenChild...)
	b.exec(b.admin, "ALTER TABLE child ADD FOREIGN KEY (a) REFERENCES a")
	t.Run("next", func(*testing.T) { b.run(conn, slices.Concat(aThenB, bThenChild)...) })
	b.expect("deadlock a, b")
}

func TestTableThatAppearsLaterIsLookedUpAgain(t *testing.T) {
	b := newBench(t, twoTables)
	conn := b.traced(cached)
	if _, err := conn.Exec(context.Background(), "INSERT INTO later VALUES (1)"); err == nil {
		t.Fatal("the table is there already")
	}
	b.exec(b.admin, "CREATE TABLE later (a int REFERENCES a)")
	b.run(conn, slices.Concat(aThenB, bThenChild[:2], []string{"INSERT INTO later VALUES (1)", "COMMIT"})...)
	b.expect("deadlock a, b")
}

const addKey = "ALTER TABLE child ADD FOREIGN KEY (a) REFERENCES a"

// Each change makes the second path lock a after b, or stop doing so.
func TestUntracedDDLBetweenSubtestsOfOneTable(t *testing.T) {
	const (
		locksA   = "CREATE OR REPLACE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN UPDATE a SET n = 1 WHERE id = 1; RETURN NULL; END $$;"
		idle     = "CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN NULL; END $$;"
		trigger  = "CREATE TRIGGER t AFTER INSERT ON child FOR EACH ROW EXECUTE FUNCTION f();"
		view     = "ALTER TABLE child RENAME TO free; CREATE TABLE tied (a int REFERENCES a); CREATE VIEW child AS SELECT a FROM free;"
		deadlock = "deadlock a, b"
	)
	for name, c := range map[string]struct{ setup, change, want string }{
		"a new foreign key":      {"", addKey, deadlock},
		"a dropped foreign key":  {addKey, "ALTER TABLE child DROP CONSTRAINT child_a_fkey", "nothing"},
		"a new trigger":          {locksA, trigger, deadlock},
		"a disabled trigger":     {locksA + trigger, "ALTER TABLE child DISABLE TRIGGER t", "nothing"},
		"a replaced function":    {idle + trigger, locksA, deadlock},
		"a replaced view":        {view, "CREATE OR REPLACE VIEW child AS SELECT a FROM tied", deadlock},
		"a table that hides it":  {"", "CREATE SCHEMA AUTHORIZATION CURRENT_USER; CREATE TABLE child (a int REFERENCES a)", deadlock},
		"two tables that swap":   {"CREATE TABLE tied (a int REFERENCES a)", "ALTER TABLE child RENAME TO free; ALTER TABLE tied RENAME TO child", deadlock},
		"a new default":          {"CREATE FUNCTION g() RETURNS int LANGUAGE sql AS 'UPDATE a SET n = 1 WHERE id = 1 RETURNING 1'; ALTER TABLE child ADD n int", "ALTER TABLE child ALTER n SET DEFAULT g()", deadlock},
		"no change but its rows": {addKey, "TRUNCATE child", deadlock},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, twoTables+c.setup)
			conn := b.traced(cached)
			for _, change := range []string{"", c.change} {
				b.exec(b.admin, change)
				b.recorder.Take()
				t.Run("row", func(*testing.T) { b.run(conn, slices.Concat(aThenB, bThenChild)...) })
			}
			b.expect(c.want)
		})
	}
}

func TestRenamedColumnOfAParentStillNamesItsRows(t *testing.T) {
	b := newBench(t, childOfA)
	conn := b.traced(cached)
	for _, change := range []string{"", "ALTER TABLE a RENAME id TO number"} {
		b.exec(b.admin, change)
		b.recorder.Take()
		t.Run("row", func(*testing.T) { b.run(conn, bThenChild...) })
	}
	if edges := spell(b.recorder.Take().Edges); !strings.Contains(edges, `wants a FOR KEY SHARE[[{"number" "1"}]]`) {
		t.Errorf("the parent's row has no name in:\n%s", edges)
	}
}

func TestNamesFollowWhatTheSessionDoes(t *testing.T) {
	const (
		other     = "CREATE SCHEMA other; CREATE TABLE other.child (a int REFERENCES a);"
		temporary = "CREATE TEMP TABLE child (a int)"
	)
	function := func(body string) string {
		return "CREATE FUNCTION f() RETURNS void LANGUAGE plpgsql AS $$ BEGIN " + body + "; END $$"
	}
	for name, c := range map[string]struct {
		setup  string
		before []string
		want   string
	}{
		"DDL in a function":               {function(addKey), []string{"SELECT f()"}, "deadlock a, b"},
		"dynamic DDL in a function":       {function("EXECUTE format('ALTER TABLE %I ADD FOREIGN KEY (a) REFERENCES a', 'child')"), []string{"SELECT f()"}, "deadlock a, b"},
		"a path that a function sets":     {other + function("PERFORM set_config('search_path', 'other, public', false)"), []string{"SELECT f()"}, "deadlock a, b"},
		"a path that is computed":         {other, []string{"SELECT set_config('search_path', lower('OTHER, public'), false)"}, "deadlock a, b"},
		"a local path that has ended":     {other, []string{"BEGIN", "SET LOCAL search_path = other, public", "TABLE child", "COMMIT"}, "nothing"},
		"a path that was rolled back":     {other, []string{"BEGIN", "SAVEPOINT s", "SET search_path = other, public", "ROLLBACK TO s", "COMMIT"}, "nothing"},
		"a path that was reset":           {other, []string{"SET search_path = other, public", "TABLE child", "RESET ALL"}, "nothing"},
		"a temporary table":               {addKey, []string{temporary}, "nothing"},
		"a temporary table, until commit": {addKey, []string{"BEGIN", temporary + " ON COMMIT DROP", "INSERT INTO child VALUES (1)", "COMMIT"}, "deadlock a, b"},
		"a temporary table, rolled back":  {addKey, []string{"BEGIN", temporary, "ROLLBACK"}, "deadlock a, b"},
		"a temporary table, dropped":      {addKey, []string{temporary, "DROP TABLE child"}, "deadlock a, b"},
		"a temporary table, discarded":    {addKey, []string{temporary, "DISCARD TEMP"}, "deadlock a, b"},
		"a function's, until commit":      {addKey + ";" + function(temporary+" ON COMMIT DROP"), []string{"BEGIN", "SELECT f()", "INSERT INTO child VALUES (1)", "COMMIT"}, "deadlock a, b"},
		"DDL that was rolled back":        {"", []string{"BEGIN", addKey, "INSERT INTO child VALUES (1)", "ROLLBACK"}, "nothing"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, twoTables+c.setup)
			conn := b.traced(cached)
			b.repeat(conn, bThenChild...)
			b.run(conn, c.before...)
			b.recorder.Take()
			b.run(conn, slices.Concat(aThenB, bThenChild)...)
			b.expect(c.want)
		})
	}
}

func TestDDLThroughAnotherAddress(t *testing.T) {
	b := newBench(t, twoTables)
	conn := b.traced(cached)
	b.repeat(conn, bThenChild...)
	// The dialer takes this other name to the same server.
	network, address := pgconn.NetworkAddress(b.config.Host, b.config.Port)
	b.config = b.config.Copy()
	b.config.Host = "another-name"
	b.config.LookupFunc = func(context.Context, string) ([]string, error) { return []string{"127.0.0.1"}, nil }
	b.config.DialFunc = func(context.Context, string, string) (net.Conn, error) { return net.Dial(network, address) }
	b.exec(b.traced(cached), addKey)
	b.run(conn, slices.Concat(aThenB, bThenChild)...)
	b.expect("deadlock a, b")
}

func TestSearchPathSetInABatch(t *testing.T) {
	for _, mode := range []pgx.QueryExecMode{cached, pgx.QueryExecModeExec, pgx.QueryExecModeDescribeExec, pgx.QueryExecModeSimpleProtocol} {
		t.Run(mode.String(), func(t *testing.T) {
			b := newBench(t, twoTables+"CREATE SCHEMA other; CREATE TABLE other.child (a int REFERENCES a)")
			conn := b.traced(mode)
			b.repeat(conn, slices.Concat(aThenB, bThenChild)...)
			batch := &pgx.Batch{}
			batch.Queue("SELECT set_config('search_path', $1, true)", "other, public")
			batch.Queue(bThenChild[1])
			batch.Queue(bThenChild[2])
			if err := conn.SendBatch(context.Background(), batch).Close(); err != nil {
				t.Fatal(err)
			}
			b.close(conn)
			b.expect("deadlock a, b")
		})
	}
}

// A transaction that is taken to have written, and has not, would hide one that ran DDL.
func TestUntracedDDLAfterAWriteThatChangedNothing(t *testing.T) {
	const setup = `CREATE VIEW v AS TABLE b; CREATE TABLE ruled (n int); CREATE RULE r AS ON INSERT TO ruled DO INSTEAD NOTHING;
		CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN NEW; END $$;
		CREATE TRIGGER t INSTEAD OF UPDATE ON v FOR EACH ROW EXECUTE FUNCTION f()`
	for _, write := range []string{"UPDATE b SET n = 1 WHERE id = 7", "UPDATE v SET n = 1", "INSERT INTO ruled VALUES (1)", "EXPLAIN UPDATE b SET n = 1"} {
		b := newBench(t, twoTables+setup)
		conn := b.traced(cached)
		b.run(conn, bThenChild...)
		b.exec(conn, write)
		b.exec(b.admin, addKey)
		t.Run("next", func(*testing.T) { b.run(conn, slices.Concat(aThenB, bThenChild)...) })
		b.expect("deadlock a, b")
	}
}

func TestNextConnectionTakesOverOnlyWhatIsCurrent(t *testing.T) {
	for name, c := range map[string]struct{ change, path, want string }{
		"no change":    {"", "public", "nothing"},
		"untraced DDL": {addKey, "public", "deadlock a, b"},
		"another path": {"", "other, public", "deadlock a, b"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, twoTables+"CREATE SCHEMA other; CREATE TABLE other.child (a int REFERENCES a)")
			first := b.traced(cached)
			b.run(first, slices.Concat(aThenB, bThenChild)...)
			b.close(first)
			b.exec(b.admin, c.change)
			b.config = b.config.Copy()
			b.config.RuntimeParams["search_path"] = c.path
			b.run(b.traced(cached), bThenChild...)
			b.expect(c.want)
		})
	}
}
