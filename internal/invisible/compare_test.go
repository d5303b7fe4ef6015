package invisible

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"go.uber.org/goleak"

	"github.com/lockdep/lockdep"
	"github.com/lockdep/lockdep/internal/recorder"
	"github.com/lockdep/lockdep/internal/testserver"
	"github.com/lockdep/lockdep/locks"
)

func TestMain(m *testing.M) {
	code := testserver.Main(m)
	// pgx 5.8 leaks this when a batch is cancelled, with or without a tracer.
	pgxLeak := goleak.IgnoreTopFunction("github.com/jackc/pgx/v5/pgconn/ctxwatch.(*ContextWatcher).Watch.func1")
	if err := goleak.Find(pgxLeak); code == 0 && err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

const schema = `
	DROP SCHEMA IF EXISTS app CASCADE;
	CREATE SCHEMA app;
	CREATE TABLE account (id int PRIMARY KEY, balance int NOT NULL CHECK (balance >= 0));
	CREATE TABLE invoice (id int PRIMARY KEY, account_id int REFERENCES account INITIALLY DEFERRED);
	INSERT INTO account VALUES (1, 100), (2, 100);
	INSERT INTO invoice VALUES (1, 1)`

const (
	deposit  = "UPDATE account SET balance = balance + $1 WHERE id = $2 RETURNING id, balance"
	balances = "SELECT id, balance FROM account WHERE id > $1 ORDER BY id"
	bill     = "INSERT INTO invoice VALUES ($1, $2)"
)

// A side is one run of the work, with the tracer or without.
type side struct {
	t      *testing.T
	ctx    context.Context
	config *pgx.ConnConfig
	// conn is new, so its first statement on each table brings a lookup.
	conn *pgx.Conn
	// other is never traced.
	other *pgx.Conn
	seen  []string
}

// compare runs the work on both sides in each exec mode. What the work sees must
// include all the wanted texts, which shows that it reached the case it is about.
func compare(t *testing.T, work func(*side), wanted ...string) {
	t.Helper()
	config := testserver.Config(t)
	config.RuntimeParams["search_path"] = "app"
	for mode := pgx.QueryExecModeCacheStatement; mode <= pgx.QueryExecModeSimpleProtocol; mode++ {
		t.Run(mode.String(), func(t *testing.T) {
			config.DefaultQueryExecMode = mode
			untraced := runSide(t, config, nil, work)
			recorder.Take()
			traced := runSide(t, config, lockdep.NewTracer(), work)

			if diff := cmp.Diff(untraced, traced); diff != "" {
				t.Errorf("the tracer made a difference (-untraced +traced):\n%s", diff)
			}
			for _, text := range wanted {
				if all := strings.Join(untraced, "\n"); !strings.Contains(all, text) {
					t.Errorf("the work never saw %q:\n%s", text, all)
				}
			}
			checkWatched(t, recorder.Take())
		})
	}
}

func runSide(t *testing.T, config *pgx.ConnConfig, tracer pgx.QueryTracer, work func(*side)) []string {
	s := &side{t: t, ctx: t.Context(), config: config.Copy()}
	s.other = s.connect(config)
	defer disconnect(s.other)
	s.elsewhere(schema)

	s.config.Tracer = tracer
	s.config.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) { s.see("notice: %s", notice.Message) }
	s.reconnect()
	defer func() { disconnect(s.conn) }()
	work(s)

	// Each piece of work ends with a transaction that lockdep must make an edge of.
	s.reconnect()
	s.exec("BEGIN")
	s.query(deposit, 1, 1)
	s.query("SELECT id FROM invoice WHERE id = $1 FOR UPDATE", 1)
	s.exec("COMMIT")
	s.query(balances, 0)
	return s.seen
}

func checkWatched(t *testing.T, taken recorder.Taken) {
	t.Helper()
	if len(taken.Edges) == 0 || taken.Watched.Named == 0 {
		t.Errorf("lockdep made %d edges and named the rows of %d statements, want some of each", len(taken.Edges), taken.Watched.Named)
	}
	for _, note := range taken.Notes {
		// The work is all test code, which has a note of its own.
		if note.Kind == locks.Untraced && !strings.HasPrefix(note.Message, "only test code") || note.Kind == locks.Fault {
			t.Errorf("lockdep lost sight of the work: %s", note.Message)
		}
	}
}

func (s *side) connect(config *pgx.ConnConfig) *pgx.Conn {
	s.t.Helper()
	conn, err := pgx.ConnectConfig(s.ctx, config)
	must(s.t, err)
	return conn
}

func (s *side) reconnect() {
	s.t.Helper()
	if s.conn != nil {
		disconnect(s.conn)
	}
	s.conn = s.connect(s.config)
}

func disconnect(conn *pgx.Conn) {
	_ = conn.Close(context.Background())
	<-conn.PgConn().CleanupDone()
}

func (s *side) see(format string, args ...any) {
	s.seen = append(s.seen, fmt.Sprintf(format, args...))
}

// outcome notes how a call ended, and the state in which it left the connection.
func (s *side) outcome(what string, tag pgconn.CommandTag, err error) {
	conn := s.conn.PgConn()
	s.see("%s: tag %q, error %s, status %c, closed %t", what, tag, describe(err), conn.TxStatus(), conn.IsClosed())
}

func describe(err error) string {
	if err == nil {
		return "none"
	}
	return fmt.Sprintf("%T %q (cancelled %t, timeout %t, safe to retry %t)",
		err, err, errors.Is(err, context.Canceled), pgconn.Timeout(err), pgconn.SafeToRetry(err))
}

func (s *side) exec(sql string, args ...any) {
	tag, err := s.conn.Exec(s.ctx, sql, args...)
	s.outcome(sql, tag, err)
}

func (s *side) query(sql string, args ...any) {
	rows, _ := s.conn.Query(s.ctx, sql, args...)
	s.read(sql, rows)
}

func (s *side) read(what string, rows pgx.Rows) {
	for rows.Next() {
		values, err := rows.Values()
		s.see("row %v, error %s", values, describe(err))
	}
	if rows.Err() == nil {
		for _, field := range rows.FieldDescriptions() {
			s.see("column %s, format %d", field.Name, field.Format)
		}
	}
	s.outcome(what, rows.CommandTag(), rows.Err())
}

// elsewhere runs SQL in another session.
func (s *side) elsewhere(sql string) {
	s.t.Helper()
	_, err := s.other.Exec(s.ctx, sql)
	must(s.t, err)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
