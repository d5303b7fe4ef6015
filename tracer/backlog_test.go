package tracer

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"weak"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lockdep/lockdep/internal/testserver"
)

// A fullJournal also writes down arguments and callers, which it may not keep.
type fullJournal struct{ journal }

func (j *fullJournal) Connected(string) Observer { return j }

func (j *fullJournal) Start(r *Request) {
	j.add("start", fmt.Sprint(r.SQL, r.Args, r.Templates, functionsOf(r.Call)[:3]))
}

func (j *fullJournal) Columns(columns []Column) bool {
	j.add("columns", fmt.Sprint(columns))
	return true
}

// A laggingJournal takes every statement for routine.
type laggingJournal struct {
	fullJournal
	catchUp func()
}

func (j *laggingJournal) Connected(string) Observer { return j }
func (j *laggingJournal) Routine(string, Call) bool { return true }
func (j *laggingJournal) Lags(catchUp func())       { j.catchUp = catchUp }

// assortedWork mixes what can be held back with what cannot. It calls between after each step.
func assortedWork(t *testing.T, config *pgx.ConnConfig, watcher Watcher, between func()) {
	config = config.Copy()
	tracer := New(watcher)
	config.Tracer = tracer
	conn, ctx := connect(t, config), t.Context()
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	random := rand.New(rand.NewPCG(1, 2))
	exec := func(sql string, args ...any) { _, _ = conn.Exec(ctx, sql, args...) }
	usual := []func(){
		func() { exec("BEGIN") },
		func() { exec("ROLLBACK") },
		func() { exec("SELECT 10 / $1::int", random.IntN(8)) },
		func() { exec("SELECT 1; SELECT NULL") },
		func() { _ = conn.QueryRow(ctx, "UNLISTEN *").Scan() },
		func() { tracer.TraceRelease(nil, pgxpool.TraceReleaseData{Conn: conn}) },
	}
	rare := []func(){
		func() { exec("SELECT nonsense($1)", 1) },
		func() { exec("SELECT @n::int", pgx.NamedArgs{"n": random.Int32()}) },
		func() { exec("SELECT length($1)", strings.Repeat("x", maxHeldChunk)) },
		func() { exec("SELECT $1::int", make(chan int)) },
		func() { exec("SELECT generate_series(1, $1::int)", 1000) },
		func() { _, _ = conn.Exec(cancelled, "SELECT 2") },
		func() { _ = conn.PgConn().Exec(ctx, "SELECT 3").Close() },
		func() { _ = conn.DeallocateAll(ctx) },
		func() {
			batch := &pgx.Batch{}
			batch.Queue("SELECT $1::int", 4)
			batch.Queue("SELECT 10 / $1::int", random.IntN(2))
			_ = conn.SendBatch(ctx, batch).Close()
		},
	}
	for step := range 2 * fullEvents {
		// The second half is long enough to fill a backlog.
		if step < fullEvents && random.IntN(4) == 0 {
			rare[random.IntN(len(rare))]()
		} else {
			usual[random.IntN(len(usual))]()
		}
		between()
	}
	exec("ROLLBACK")
	must(t, conn.Close(ctx))
}

func TestALaggerIsToldTheSameInTheEnd(t *testing.T) {
	config := testserver.Config(t)
	for mode := pgx.QueryExecModeCacheStatement; mode <= pgx.QueryExecModeSimpleProtocol; mode++ {
		t.Run(mode.String(), func(t *testing.T) {
			config.DefaultQueryExecMode = mode
			prompt, late, hurried := &fullJournal{}, &laggingJournal{}, &laggingJournal{}
			var told []int
			assortedWork(t, config, prompt, func() { told = append(told, len(prompt.events)) })
			steps, behind := 0, 0
			assortedWork(t, config, late, func() {
				behind = max(behind, told[steps]-len(late.events))
				steps++
			})
			// Another goroutine may ask at any moment.
			done := make(chan struct{}, 1)
			done <- struct{}{}
			assortedWork(t, config, hurried, func() {
				<-done
				go func() { hurried.catchUp(); done <- struct{}{} }()
			})
			<-done

			if behind < 10 || behind > 4*fullEvents {
				t.Errorf("the lagger was at most %d events behind", behind)
			}
			for _, j := range []*laggingJournal{late, hurried} {
				if diff := cmp.Diff(prompt.events, j.events); diff != "" || j.faults != nil {
					t.Errorf("faults %v, and events (-prompt +late):\n%s", j.faults, diff)
				}
			}
		})
	}
}

// A test that leaks connections may count on the collector to close them.
func TestALaggerDoesNotKeepItsConnectionAlive(t *testing.T) {
	config, j := testserver.Config(t), &laggingJournal{}
	config.Tracer = New(j)
	var socket weak.Pointer[link]
	func() {
		conn, err := pgx.ConnectConfig(context.Background(), config)
		must(t, err)
		_, err = conn.Exec(context.Background(), "BEGIN")
		must(t, err)
		socket = weak.Make(&tapOf(conn).link)
	}()
	for range 5 {
		runtime.GC()
	}
	if socket.Value() != nil {
		t.Error("the link to the socket is still reachable")
	}
	equal(t, "the number of events before catching up", len(j.events), 0)
	j.catchUp()
	equal(t, "the number after", len(j.events), 3)
}
