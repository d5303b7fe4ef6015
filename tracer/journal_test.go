package tracer

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5"

	"github.com/lockdep/lockdep/internal/testserver"
)

func TestMain(m *testing.M) { os.Exit(testserver.Main(m)) }

// A journal is a watcher and observer that writes down what it is told.
type journal struct {
	mu       sync.Mutex
	events   []string
	started  []*Request
	columns  []Column
	faults   []error
	onExpect func(requests []*Request, lookup Lookup)
	onSent   func()
}

type stackCall []uintptr

func (c stackCall) Stack() []uintptr { return c }

func (j *journal) add(words ...string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.events = append(j.events, strings.Join(words, " "))
}

func (j *journal) Connected(string) Observer { j.add("connected"); return j }
func (j *journal) Hidden(Call)               { j.add("hidden") }
func (j *journal) Failed(err error, _ Call)  { j.faults = append(j.faults, err) }
func (j *journal) Complete(tag string)       { j.add("complete", tag) }
func (j *journal) Fail(sqlState string)      { j.add("fail", sqlState) }
func (j *journal) Ready(status byte)         { j.add("ready", string(status)) }
func (j *journal) Released()                 { j.add("released") }

func (j *journal) Called(_ context.Context, stack []uintptr) Call {
	return stackCall(slices.Clone(stack))
}

func (j *journal) Expect(requests []*Request, lookup Lookup) {
	if j.onExpect != nil {
		j.onExpect(requests, lookup)
	}
}

func (j *journal) Sent() {
	if j.onSent != nil {
		j.onSent()
	}
}

func (j *journal) Start(request *Request) {
	j.started = append(j.started, request)
	j.add("start", request.SQL)
}

func (j *journal) Columns(columns []Column) bool {
	j.columns = slices.Clone(columns)
	return true
}

func (j *journal) Row(values [][]byte) { j.add("row", fmt.Sprintf("%q", values)) }

func (j *journal) Closed(call Call) {
	if call == nil {
		j.add("broke")
	} else {
		j.add("closed")
	}
}

// want checks the events since the last check, leaving out the idle moments
// between them, whose number depends on what pgx has prepared.
func (j *journal) want(t *testing.T, events ...string) {
	t.Helper()
	j.mu.Lock()
	defer j.mu.Unlock()
	var got []string
	for i, event := range j.events {
		if i == len(j.events)-1 || !strings.HasPrefix(event, "ready") {
			got = append(got, event)
		}
	}
	j.events = nil
	if diff := cmp.Diff(events, got); diff != "" {
		t.Errorf("events (-want +got):\n%s", diff)
	}
}

func (j *journal) last() *Request { return j.started[len(j.started)-1] }

// watched returns a new connection and its journal, which must end without faults.
func watched(t *testing.T, config *pgx.ConnConfig) (*pgx.Conn, *journal) {
	t.Helper()
	j := &journal{}
	config = config.Copy()
	config.Tracer = New(j)
	conn := connect(t, config)
	j.want(t, "connected")
	t.Cleanup(func() {
		if j.faults != nil {
			t.Errorf("the tracer failed: %v", j.faults)
		}
	})
	return conn, j
}

func connect(tb testing.TB, config *pgx.ConnConfig) *pgx.Conn {
	tb.Helper()
	conn, err := pgx.ConnectConfig(tb.Context(), config)
	must(tb, err)
	tb.Cleanup(func() {
		_ = conn.Close(context.Background())
		<-conn.PgConn().CleanupDone()
	})
	return conn
}

func inEachMode(t *testing.T, test func(t *testing.T, conn *pgx.Conn, j *journal)) {
	t.Helper()
	config := testserver.Config(t)
	for mode := pgx.QueryExecModeCacheStatement; mode <= pgx.QueryExecModeSimpleProtocol; mode++ {
		t.Run(mode.String(), func(t *testing.T) {
			config.DefaultQueryExecMode = mode
			conn, j := watched(t, config)
			test(t, conn, j)
		})
	}
}

func isSimple(conn *pgx.Conn) bool {
	return conn.Config().DefaultQueryExecMode == pgx.QueryExecModeSimpleProtocol
}

func run(t *testing.T, conn *pgx.Conn, sql string) {
	t.Helper()
	_, err := conn.Exec(t.Context(), sql)
	must(t, err)
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func functionsOf(call Call) []string {
	var names []string
	for frames, more := runtime.CallersFrames(call.Stack()), true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		names = append(names, frame.Function[strings.LastIndexByte(frame.Function, '/')+1:])
	}
	return names
}
