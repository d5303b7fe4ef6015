package wire

import (
	"context"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/lockdep/lockdep/internal/testserver"
)

// Package tracer tests the rest of this package, through pgx in each of its modes.
func TestMain(m *testing.M) { os.Exit(testserver.Main(m)) }

// A journal is a watcher and observer that writes down what it is told, and keeps no request.
type journal struct {
	events   []string
	faults   []error
	onExpect func(requests []*Request, lookup Lookup)
}

type stackCall []uintptr

func (c stackCall) Stack() []uintptr { return c }

func (j *journal) add(format string, args ...any) {
	j.events = append(j.events, fmt.Sprintf(format, args...))
}

func (j *journal) Connected(string) Observer { return j }
func (j *journal) Hidden(Call)               { j.add("hidden") }
func (j *journal) Failed(err error, _ Call)  { j.faults = append(j.faults, err) }
func (j *journal) Sent()                     {}
func (j *journal) Start(r *Request)          { j.add("start %.40s", r.SQL) }
func (j *journal) Columns([]Column) bool     { return true }
func (j *journal) Row(values [][]byte)       { j.add("row %.40q", values) }
func (j *journal) Complete(tag string)       { j.add("complete %s", tag) }
func (j *journal) Fail(sqlState string)      { j.add("fail %s", sqlState) }
func (j *journal) Ready(status byte)         { j.add("ready %c", status) }
func (j *journal) Released()                 { j.add("released") }
func (j *journal) Closed(call Call)          { j.add("closed by a caller: %t", call != nil) }

func (j *journal) Called(_ context.Context, stack []uintptr) Call {
	return stackCall(slices.Clone(stack))
}

func (j *journal) Expect(requests []*Request, lookup Lookup) {
	if j.onExpect != nil {
		j.onExpect(requests, lookup)
	}
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
