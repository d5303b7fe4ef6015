package locks_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/internal/recorder"
	"github.com/lockdep/lockdep/internal/testserver"
	"github.com/lockdep/lockdep/locks"
)

func TestMain(m *testing.M) { os.Exit(testserver.Main(m)) }

// A bench is a database with an untraced connection, and a recorder of its own.
type bench struct {
	t        testing.TB
	config   *pgx.ConnConfig
	admin    *pgx.Conn
	recorder *recorder.Recorder
}

func newBench(t testing.TB, setup string) *bench {
	t.Helper()
	b := &bench{t: t, config: testserver.Config(t), recorder: &recorder.Recorder{}}
	b.admin = b.connect(b.config)
	b.exec(b.admin, setup)
	return b
}

func (b *bench) connect(config *pgx.ConnConfig) *pgx.Conn {
	b.t.Helper()
	conn, err := pgx.ConnectConfig(context.Background(), config)
	if err != nil {
		b.t.Fatal(err)
	}
	b.t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

func (b *bench) traced(mode pgx.QueryExecMode) *pgx.Conn {
	b.t.Helper()
	config := b.config.Copy()
	config.Tracer, config.DefaultQueryExecMode = b.recorder.Tracer(), mode
	return b.connect(config)
}

func (b *bench) exec(conn *pgx.Conn, sql string, args ...any) {
	b.t.Helper()
	if _, err := conn.Exec(context.Background(), sql, args...); err != nil {
		b.t.Fatalf("%.200s: %v", sql, err)
	}
}

// close leaves no chance for a later lookup.
func (b *bench) close(conn *pgx.Conn) {
	b.t.Helper()
	if err := conn.Close(context.Background()); err != nil {
		b.t.Fatal(err)
	}
}

// run sends each statement from a call site of its own.
func (b *bench) run(conn *pgx.Conn, statements ...string) {
	b.t.Helper()
	for i, sql := range statements {
		from(i, func() { b.exec(conn, sql) })
	}
}

// from calls f on a stack that differs for each n.
func from(n int, f func()) {
	switch {
	case n == 0:
		f()
	case n%2 == 0:
		from(n/2, f)
	default:
		from(n/2, func() { f() })
	}
}

// findings writes the deadlocks and risks among the edges, as in "deadlock a, b; risk c".
func findings(edges []locks.Edge) string {
	found, _ := cycles.Find(edges)
	var lines []string
	for _, c := range found {
		if c.Level != cycles.Note {
			lines = append(lines, string(c.Level)+" "+strings.Trim(strings.Join(names(c.Classes), ", "), " "))
		}
	}
	if lines == nil {
		return "nothing"
	}
	return strings.Join(lines, "; ")
}

func names(classes []locks.Class) (out []string) {
	for _, c := range classes {
		out = append(out, c.String())
	}
	return out
}

func spell(edges []locks.Edge) string {
	var out strings.Builder
	lock := func(l locks.Lock) string {
		return fmt.Sprintf("%s %s%q%v", l.Class, l.Mode, l.Instances, l.Order.Direction)
	}
	for _, e := range edges {
		for _, held := range e.Held {
			fmt.Fprint(&out, lock(held), " | ")
		}
		fmt.Fprintln(&out, "wants", lock(e.Want))
	}
	return out.String()
}
