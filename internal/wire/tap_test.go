package wire

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/lockdep/lockdep/internal/testserver"
)

// A client speaks the protocol through a tap, as a driver without hooks does.
type client struct {
	t      *testing.T
	socket net.Conn
	pid    uint32
	tap    *Tap
	*journal
}

func connect(t *testing.T, config *pgx.ConnConfig) *pgx.Conn {
	t.Helper()
	conn, err := pgx.ConnectConfig(t.Context(), config)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

func newClient(t *testing.T, config *pgx.ConnConfig) *client {
	t.Helper()
	hijacked, err := connect(t, config).PgConn().Hijack()
	must(t, err)
	t.Cleanup(func() { _ = hijacked.Conn.Close() })
	c := &client{t: t, socket: hijacked.Conn, pid: hijacked.PID, tap: NewTap(hijacked.Conn, hijacked.Conn), journal: &journal{}}
	c.tap.Watch(c.journal, "", hijacked.TxStatus)
	return c
}

// exchange sends messages, and reads the replies until the server is ready. It
// keeps no buffer.
func (c *client) exchange(messages ...pgproto3.Message) error {
	// Small writes split large messages, so that the tap has to join them.
	for stream := encode(c.t, messages...); len(stream) > 0; {
		n, err := c.tap.Write(stream[:min(len(stream), 32<<10)])
		if err != nil {
			return err
		}
		stream = stream[n:]
	}
	header := make([]byte, headerSize)
	for header[0] != readyForQuery {
		_, err := io.ReadFull(c.tap, header)
		if err != nil {
			return err
		}
		size, _ := bodySize(header)
		_, err = io.CopyN(io.Discard, c.tap, int64(size))
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *client) want(events ...string) {
	c.t.Helper()
	if diff := cmp.Diff(events, c.events); diff != "" || c.faults != nil {
		c.t.Errorf("faults %v, and events (-want +got):\n%s", c.faults, diff)
	}
}

func TestTapNeedsNoHooks(t *testing.T) {
	c := newClient(t, testserver.Config(t))
	c.onExpect = func(requests []*Request, lookup Lookup) {
		value, err := lookup("SELECT 'looked up'")
		must(t, err)
		c.add("%s for a known caller: %t", value, len(requests[0].Call.Stack()) > 0)
	}
	must(t, c.exchange(&pgproto3.Query{String: "SELECT 7"}))
	_, err := c.tap.Write(encode(t, &pgproto3.Terminate{}))
	must(t, err)
	c.want("looked up for a known caller: true", "start SELECT 7", `row ["7"]`, "complete SELECT 1", "ready I", "closed by a caller: true")
}

func TestCloseDoesNotWaitForALookup(t *testing.T) {
	config := testserver.Config(t)
	c, blocker := newClient(t, config), connect(t, config)
	_, err := blocker.Exec(t.Context(), "SELECT pg_advisory_lock(1)")
	must(t, err)
	c.onExpect = func(_ []*Request, lookup Lookup) { _, _ = lookup("SELECT pg_advisory_xact_lock(1)") }
	outcome := make(chan error)
	go func() { outcome <- c.exchange(&pgproto3.Query{String: "SELECT 7"}) }()
	for waiting := false; !waiting; {
		must(t, blocker.QueryRow(t.Context(), "SELECT cardinality(pg_blocking_pids($1)) > 0", c.pid).Scan(&waiting))
	}

	_, err = c.tap.Write(encode(t, &pgproto3.Terminate{}))
	must(t, err)
	must(t, c.socket.Close())
	if err := <-outcome; !errors.Is(err, net.ErrClosed) {
		t.Errorf("the query gave %v, want the error of a closed socket", err)
	}
	c.want("start SELECT 7", "closed by a caller: false")
}

func liveBytes() int {
	runtime.GC()
	runtime.GC() // The first only moves the contents of a sync.Pool aside.
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestLargeMessagesAreNotKept(t *testing.T) {
	const size = 4 << 20
	large := func() []byte { return []byte(strings.Repeat("x", size)) }
	withArgument := func(portal string) []pgproto3.Message {
		return []pgproto3.Message{
			&pgproto3.Parse{Query: "SELECT length($1)"},
			&pgproto3.Bind{DestinationPortal: portal, Parameters: [][]byte{large()}, ResultFormatCodes: []int16{1}},
			&pgproto3.Describe{ObjectType: 'P', Name: portal}, &pgproto3.Execute{Portal: portal}, &pgproto3.Sync{},
		}
	}
	query := func(sql string) []pgproto3.Message { return []pgproto3.Message{&pgproto3.Query{String: sql}} }
	repeat := fmt.Sprintf("SELECT repeat('x', %d)", size)

	config := testserver.Config(t)
	for name, messages := range map[string]func(*client) []pgproto3.Message{
		"argument":     func(*client) []pgproto3.Message { return withArgument("") },
		"named portal": func(*client) []pgproto3.Message { return withArgument("p") },
		"text":         func(*client) []pgproto3.Message { return query("SELECT length('" + string(large()) + "')") },
		"row":          func(*client) []pgproto3.Message { return query(repeat) },
		"function call": func(*client) []pgproto3.Message {
			const textsend = 2415 // The OIDs of built-in functions never change.
			return []pgproto3.Message{&pgproto3.FunctionCall{Function: textsend, Arguments: [][]byte{large()}}}
		},
		"lookup": func(c *client) []pgproto3.Message {
			c.onExpect = func(_ []*Request, lookup Lookup) {
				if value, err := lookup(repeat); len(value) != size {
					c.t.Errorf("the lookup gave %d bytes and the error %v", len(value), err)
				}
			}
			return query("SELECT")
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newClient(t, config)
			must(t, c.exchange(&pgproto3.Query{String: "BEGIN"}))
			before := liveBytes()
			must(t, c.exchange(messages(c)...))
			if kept := liveBytes() - before; kept > size/4 {
				t.Errorf("the tap keeps %d bytes after a message of %d", kept, size)
			}
			if !c.tap.idle() || c.tap.follower.status != inTransaction || c.faults != nil {
				t.Errorf("faults %v, and events %q", c.faults, c.events)
			}
		})
	}
}

func TestStatementsAreForgotten(t *testing.T) {
	config := testserver.Config(t)
	config.StatementCacheCapacity = 4
	var tap *Tap
	config.BuildFrontend = func(r io.Reader, w io.Writer) *pgproto3.Frontend {
		tap = NewTap(r, w)
		return pgproto3.NewFrontend(tap, tap)
	}
	conn, ctx := connect(t, config), t.Context()
	tap.Watch(&journal{}, "", conn.PgConn().TxStatus())
	statements := tap.follower.statements

	for i := range 50 {
		must(t, conn.QueryRow(ctx, fmt.Sprint("SELECT ", i)).Scan(nil))
	}
	var onServer int
	must(t, conn.QueryRow(ctx, "SELECT count(*) FROM pg_prepared_statements").Scan(&onServer))
	if len(statements) != onServer {
		t.Errorf("after evictions the tap has %d statements, and the server %d", len(statements), onServer)
	}

	_, err := conn.Prepare(ctx, "Mixed", "SELECT 1")
	must(t, err)
	_, err = conn.Exec(ctx, `deallocate prepare "Mixed";`)
	must(t, err)
	if _, _, ok := tap.Prepared("Mixed"); ok {
		t.Error("the tap still has the deallocated statement")
	}
	must(t, conn.DeallocateAll(ctx))
	if len(statements) > 0 {
		t.Errorf("after DEALLOCATE ALL the tap has %d statements", len(statements))
	}
}
