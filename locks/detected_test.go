package locks_test

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lockdep/lockdep/internal/recorder"
	"github.com/lockdep/lockdep/locks/model"
)

const (
	updateA = "UPDATE a SET n = 1 WHERE id = 1"
	updateB = "UPDATE b SET n = 1 WHERE id = 1"
)

// A contender runs its statements in a transaction, and waits in the last.
type contender struct {
	conn       *pgx.Conn
	statements []string
	// marks has the markers of the statements, by index. The BEGIN's is -1.
	marks map[int]recorder.Marker
}

func (c contender) send(i int, sql string) error {
	ctx := context.Background()
	if marker, ok := c.marks[i]; ok {
		ctx = marker.Mark(ctx)
	}
	_, err := c.conn.Exec(ctx, sql)
	return err
}

// awaitLock returns once a connection is waiting for a lock.
func (b *bench) awaitLock(conn *pgx.Conn) {
	b.t.Helper()
	for waiting := false; !waiting; {
		row := b.admin.QueryRow(context.Background(), "SELECT cardinality(pg_blocking_pids($1)) > 0", int(conn.PgConn().PID()))
		if err := row.Scan(&waiting); err != nil {
			b.t.Fatal(err)
		}
	}
}

// deadlock lets the victim close the ring, and look for it first.
func (b *bench) deadlock(victim int, contenders ...contender) {
	b.t.Helper()
	for i, c := range contenders {
		timeout := map[bool]string{true: "20ms", false: "1h"}[i == victim]
		err := errors.Join(c.send(-2, "SET deadlock_timeout = '"+timeout+"'"), c.send(-1, "BEGIN"))
		for j, sql := range c.statements[:len(c.statements)-1] {
			err = errors.Join(err, c.send(j, sql))
		}
		if err != nil {
			b.t.Fatal(err)
		}
	}
	results := make(chan error)
	for n := range contenders {
		i := (victim + 1 + n) % len(contenders)
		c := contenders[i]
		go func() {
			last := len(c.statements) - 1
			results <- errors.Join(c.send(last, c.statements[last]), c.send(-2, "ROLLBACK"))
		}()
		if i != victim {
			b.awaitLock(c.conn)
		}
	}
	var all error
	for range contenders {
		all = errors.Join(all, <-results)
	}
	b.expectDeadlockError(all)
}

func (b *bench) expectDeadlockError(err error) {
	b.t.Helper()
	if failure := (*pgconn.PgError)(nil); !errors.As(err, &failure) || failure.Code != "40P01" {
		b.t.Fatalf("the server gave %v", err)
	}
}

// detected writes the edges of the deadlocks that the server detected, sorted.
func (b *bench) detected() string {
	b.t.Helper()
	var lines []string
	for _, e := range b.recorder.Take().Edges {
		if e.Want.Class.Kind != model.Detected {
			continue
		}
		held, example := e.Held[0], e.Path.Example
		if len(e.Held) != 1 || held.Class != e.Want.Class || held.Mode != model.AccessExclusive || e.Want.Mode != held.Mode ||
			example[held.At].SQL != held.SQL || example[e.Want.At].SQL != e.Want.SQL || len(e.Path.Site.Frames) == 0 {
			b.t.Errorf("the edge is %+v, on the path %+v", e, e.Path)
		}
		lines = append(lines, fmt.Sprintf("%s: %s -> %s", e.Want.Class.Name, held.SQL, e.Want.SQL))
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

const aAgainstB = "a, b: " + updateA + " -> " + updateB + "\na, b: " + updateB + " -> " + updateA

func TestDetectedDeadlockIsTheSameForEachVictim(t *testing.T) {
	const lock1, lock2, lock3 = "SELECT pg_advisory_xact_lock(1)", "SELECT pg_advisory_xact_lock(2)", "SELECT pg_advisory_xact_lock(3)"
	const alter = "ALTER TABLE b ADD COLUMN m int"
	for name, c := range map[string]struct {
		paths [][]string
		marks map[int]recorder.Marker
		want  string
	}{
		"transactions": {paths: [][]string{{"SELECT 1", updateA, updateB}, {updateB, updateA}}, want: aAgainstB},
		"sandboxes": {
			paths: [][]string{{updateA, "SAVEPOINT s", updateB}, {updateB, updateA}},
			marks: map[int]recorder.Marker{-1: recorder.Sandbox}, want: aAgainstB,
		},
		"a migration": {
			paths: [][]string{{updateA, alter}, {updateB, updateA}},
			want:  "a, b: " + updateA + " -> " + alter + "\na, b: " + updateB + " -> " + updateA,
		},
		"several commands in one text": {
			paths: [][]string{{updateA, updateB + "; DELETE FROM child; SELECT 1"}, {updateB, updateA}},
			want:  "a, b, child: " + updateA + " -> DELETE FROM child\na, b, child: " + updateB + " -> " + updateA,
		},
		"three parties": {
			paths: [][]string{{lock1, lock2}, {lock2, lock3}, {lock3, lock1}},
			want:  fmt.Sprintf("advisory locks: %[1]s -> %[2]s\nadvisory locks: %[2]s -> %[3]s\nadvisory locks: %[3]s -> %[1]s", lock1, lock2, lock3),
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, twoTables)
			var contenders []contender
			for _, path := range c.paths {
				contenders = append(contenders, contender{b.traced(cached), path, c.marks})
			}
			for victim := range contenders {
				b.deadlock(victim, contenders...)
				if got := b.detected(); got != c.want {
					t.Errorf("with victim %d:\n%s\nwant:\n%s", victim, got, c.want)
				}
			}
		})
	}
}

func TestRepeatedDeadlockIsKeptOnce(t *testing.T) {
	b := newBench(t, twoTables)
	one, other := contender{conn: b.traced(cached), statements: []string{updateA, updateB}}, contender{conn: b.traced(cached), statements: []string{updateB, updateA}}
	for i := range 4 {
		b.deadlock(i%2, one, other)
	}
	if got := b.detected(); got != aAgainstB {
		t.Errorf("got:\n%s", got)
	}
}

func TestUntracedPartyIsLeftOut(t *testing.T) {
	b := newBench(t, twoTables)
	b.deadlock(0, contender{conn: b.traced(cached), statements: []string{updateA, updateB}}, contender{conn: b.connect(b.config), statements: []string{updateB, updateA}})
	if got := b.detected(); got != "b: "+updateA+" -> "+updateB {
		t.Errorf("got:\n%s", got)
	}
}

func TestDeadlockWithAnIgnoredPartyIsLeftOut(t *testing.T) {
	b := newBench(t, twoTables)
	path := []string{updateA, "SAVEPOINT s", updateB}
	bySite := b.config.Copy()
	bySite.Tracer = b.recorder.Tracer(regexp.MustCompile(`contender\.send`))
	ignored := []contender{{conn: b.connect(bySite), statements: path}}
	for _, i := range []int{-1, 1, 2} {
		ignored = append(ignored, contender{b.traced(cached), path, map[int]recorder.Marker{i: recorder.Ignore}})
	}
	other := contender{conn: b.traced(cached), statements: []string{updateB, updateA}}
	for _, one := range ignored {
		for victim := range 2 {
			b.deadlock(victim, one, other)
			if got := b.detected(); got != "" {
				t.Errorf("with the marks %v and victim %d:\n%s", one.marks, victim, got)
			}
		}
	}
}

func TestSurvivorIsGoneBeforeTheVictimReadsItsError(t *testing.T) {
	b := newBench(t, twoTables)
	victim, survivor := b.traced(cached), b.traced(cached)
	b.run(victim, "SET deadlock_timeout = '500ms'", "BEGIN", updateA)
	b.run(survivor, "SET deadlock_timeout = '1h'", "BEGIN", updateB)
	done := make(chan error)
	go func() {
		_, err := survivor.Exec(context.Background(), updateA)
		done <- err
	}()
	b.awaitLock(survivor)
	unread := victim.PgConn().Exec(context.Background(), updateB)
	if err := <-done; err != nil {
		t.Fatal(err)
	}
	b.run(survivor, "DELETE FROM child", "ROLLBACK", "DELETE FROM child")
	b.close(survivor)
	b.expectDeadlockError(unread.Close())
	if got := b.detected(); got != aAgainstB {
		t.Errorf("got:\n%s", got)
	}
}

func TestRaisedCodeIsNoDeadlock(t *testing.T) {
	b := newBench(t, "")
	_, err := b.traced(cached).Exec(context.Background(), "DO $$ BEGIN RAISE deadlock_detected; END $$")
	b.expectDeadlockError(err)
	if got := b.detected(); got != "" {
		t.Errorf("got:\n%s", got)
	}
}
