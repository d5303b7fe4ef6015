package lockdeptest_test

import (
	"cmp"
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/lockdep/lockdep/internal/testserver"
)

// This file has the scripts' commands that use the database.

// testKey finds a script's own test.
type testKey struct{}

func connect(ts *testscript.TestScript, url string, use func(context.Context, *pgx.Conn)) {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, url)
	ts.Check(err)
	defer conn.Close(ctx)
	use(ctx, conn)
}

func adminURL(ts *testscript.TestScript) string {
	return cmp.Or(ts.Getenv("ADMIN_URL"), ts.Getenv("DATABASE_URL"))
}

// demote has the tests connect as a role that is no superuser, and sets PASSWORD to its password.
func demote(ts *testscript.TestScript, _ bool, _ []string) {
	url := testserver.Owner(ts.Value(testKey{}).(testing.TB), ts.Getenv("DATABASE_URL"))
	config, err := pgx.ParseConfig(url)
	ts.Check(err)
	ts.Setenv("ADMIN_URL", ts.Getenv("DATABASE_URL"))
	ts.Setenv("DATABASE_URL", url)
	ts.Setenv("PASSWORD", config.Password)
}

// sql [-admin] FILE runs the statements in a file.
func sql(ts *testscript.TestScript, _ bool, args []string) {
	url := ts.Getenv("DATABASE_URL")
	if args[0] == "-admin" {
		url = adminURL(ts)
	}
	connect(ts, url, func(ctx context.Context, conn *pgx.Conn) {
		_, err := conn.Exec(ctx, ts.ReadFile(args[len(args)-1]))
		ts.Check(err)
	})
}

// until CONDITION waits for the server to find it true.
func until(ts *testscript.TestScript, _ bool, args []string) {
	connect(ts, adminURL(ts), func(ctx context.Context, conn *pgx.Conn) {
		for holds, deadline := false, time.Now().Add(3*time.Minute); !holds; time.Sleep(10 * time.Millisecond) {
			if ts.Check(conn.QueryRow(ctx, "SELECT "+args[0]).Scan(&holds)); time.Now().After(deadline) {
				ts.Fatalf("%s never came true", args[0])
			}
		}
	})
}

const dumpQuery = `
	SELECT concat_ws(' ', oid::regclass, relkind, CASE WHEN relkind = 'r' THEN
		query_to_xml(format('SELECT t::text FROM %s t ORDER BY 1', oid::regclass), true, true, '')::text END) FROM pg_class WHERE oid >= 16384
	UNION ALL SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE NOT tgisinternal
	UNION ALL SELECT oid::regprocedure::text FROM pg_proc WHERE oid >= 16384
	ORDER BY 1`

// dump FILE waits for all other connections to end, and writes down the database's tables, rows, triggers and functions.
func dump(ts *testscript.TestScript, _ bool, args []string) {
	until(ts, false, []string{"count(*) = 1 FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend'"})
	connect(ts, adminURL(ts), func(ctx context.Context, conn *pgx.Conn) {
		rows, _ := conn.Query(ctx, dumpQuery)
		lines, err := pgx.CollectRows(rows, pgx.RowTo[string])
		ts.Check(err)
		ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.Join(lines, "\n")), 0o666))
	})
}
