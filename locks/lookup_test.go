package locks_test

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"
)

// A wiretap is a connection's socket that keeps the queries written to it.
type wiretap struct {
	net.Conn
	written *bytes.Buffer
}

func (w wiretap) Write(p []byte) (int, error) {
	w.written.Write(p)
	return w.Conn.Write(p)
}

// tap makes later connections write to the buffer too.
func (b *bench) tap() *bytes.Buffer {
	written := &bytes.Buffer{}
	b.config = b.config.Copy()
	dial := b.config.DialFunc
	b.config.TLSConfig, b.config.Fallbacks = nil, nil
	b.config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		return wiretap{conn, written}, err
	}
	return written
}

const (
	mark = "/* lockdep */"
	// Only the query that reads tables' definitions asks for this.
	readsTables  = "attisdropped"
	checksTables = "schemasVersion"
)

func TestLaterTestsOnlyCheckTheirTables(t *testing.T) {
	b := newBench(t, childOfA+"GRANT ALL ON a, b, child TO pg_monitor")
	written := b.tap()
	shared := b.traced(cached)
	paths := slices.Concat(aThenB, bThenChild[:1], []string{"SET LOCAL ROLE pg_monitor", "SET LOCAL search_path = public"}, bThenChild[1:])
	t.Run("first", func(*testing.T) { b.run(shared, paths...) })
	if !strings.Contains(written.String(), readsTables) {
		t.Fatal("the first test read no table")
	}
	for name, c := range map[string]struct {
		conn    *pgx.Conn
		lookups int
	}{"on the same connection": {shared, 1}, "on a new one, which asks for the role's path too": {b.traced(cached), 2}} {
		b.exec(b.admin, "TRUNCATE child") // another connection's transaction, which could have been DDL
		written.Reset()
		t.Run(name, func(t *testing.T) {
			b.repeat(c.conn, paths...)
			if sent := written.String(); strings.Count(sent, checksTables) != c.lookups || strings.Contains(sent, readsTables) {
				t.Errorf("want %d lookups and no table read, in:\n%q", c.lookups, sent)
			}
		})
	}
}

func TestEveryLookupIsMarked(t *testing.T) {
	b := newBench(t, childOfA+`CREATE VIEW v AS TABLE b; CREATE FUNCTION f() RETURNS int LANGUAGE sql RETURN 1`)
	written := b.tap()
	conn := b.traced(cached)
	written.Reset()
	own := []string{"BEGIN", "UPDATE v SET n = f()", "DELETE FROM a WHERE id = 2", "COMMIT"}
	b.run(conn, own...)
	lookups := 0
	for backend := pgproto3.NewBackend(written, nil); ; {
		message, err := backend.Receive()
		if err != nil {
			break
		}
		query, isQuery := message.(*pgproto3.Query)
		if !isQuery || slices.Contains(own, query.String) {
			continue
		}
		lookups++
		// The server's statistics count each command of a text apart.
		for command := range strings.SplitSeq(query.String, ";") {
			if !strings.Contains(command, mark) {
				t.Errorf("no mark in %.100q", command)
			}
		}
	}
	if lookups == 0 {
		t.Error("no lookup was seen")
	}
}

func TestUpdateReadsNoChildren(t *testing.T) {
	setup := twoTables + "CREATE SCHEMA far;"
	for i := range 20 {
		setup += fmt.Sprintf("CREATE TABLE far.child%d (a int REFERENCES a ON DELETE CASCADE);", i)
	}
	b := newBench(t, setup)
	written := b.tap()
	conn := b.traced(cached)
	const readsChildren = "pg_rewrite WHERE oid = d.objid"
	b.exec(conn, "UPDATE a SET n = 1 WHERE id = 1")
	if strings.Contains(written.String(), readsChildren) {
		t.Error("an update of no key read what refers to its table")
	}
	b.exec(conn, "DELETE FROM a WHERE id = 1")
	if edges := spell(b.recorder.Take().Edges); !strings.Contains(written.String(), readsChildren) || !strings.Contains(edges, "wants child19 FOR UPDATE") {
		t.Errorf("the delete did not cascade:\n%s", edges)
	}
}

// A stall is a socket on which the server's reply to a lookup does not come.
type stall struct {
	net.Conn
	reached, resume chan struct{}
	once            *sync.Once
}

func (s stall) Write(p []byte) (int, error) {
	if bytes.Contains(p, []byte(mark)) {
		s.once.Do(func() { close(s.reached) })
		<-s.resume
	}
	return s.Conn.Write(p)
}

func TestTakeDoesNotWaitForALookup(t *testing.T) {
	b := newBench(t, twoTables)
	s := stall{reached: make(chan struct{}), resume: make(chan struct{}), once: &sync.Once{}}
	b.config = b.config.Copy()
	dial := b.config.DialFunc
	b.config.TLSConfig, b.config.Fallbacks = nil, nil
	b.config.DialFunc = func(ctx context.Context, network, address string) (conn net.Conn, err error) {
		s.Conn, err = dial(ctx, network, address)
		return s, err
	}
	conn, done := b.traced(cached), make(chan error)
	b.run(conn, "BEGIN", "SELECT pg_advisory_xact_lock(1)", "SELECT pg_advisory_xact_lock(2)")
	go func() {
		_, err := conn.Exec(context.Background(), aThenB[1])
		done <- err
	}()
	<-s.reached
	if edges := b.recorder.Take().Edges; len(edges) != 1 {
		t.Errorf("took these edges, want the one between the advisory locks:\n%s", spell(edges))
	}
	close(s.resume)
	if err := <-done; err != nil {
		t.Fatal(err)
	}
	if edges := spell(b.recorder.Take().Edges); !strings.Contains(edges, "wants a FOR UPDATE") {
		t.Errorf("the stalled statement is missing from:\n%s", edges)
	}
}
