package tracer

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/lockdep/lockdep/internal/testserver"
)

// lookUpAlways runs sql at every chance, and returns where the answers or
// SQLSTATEs collect.
func lookUpAlways(j *journal, sql string) *[]string {
	var outcomes []string
	j.onExpect = func(_ []*Request, lookup Lookup) {
		if lookup != nil {
			answer, err := lookup(sql)
			outcomes = append(outcomes, string(answer)+sqlState(err))
		}
	}
	return &outcomes
}

func sqlState(err error) string {
	if refusal := new(pgconn.PgError); errors.As(err, &refusal) {
		return refusal.Code
	} else if err != nil {
		return err.Error()
	}
	return ""
}

// senders are the two ways to a lookup: an exec-mode batch has its own.
var senders = map[string]func(context.Context, *pgx.Conn) error{
	"query": func(ctx context.Context, conn *pgx.Conn) error {
		return conn.QueryRow(ctx, "SELECT $1::int", 1).Scan(nil)
	},
	"batch": func(ctx context.Context, conn *pgx.Conn) error {
		batch := &pgx.Batch{}
		batch.Queue("SELECT $1::int", 1)
		return conn.SendBatch(ctx, batch).Close()
	},
}

func TestLookupLeavesNoTrace(t *testing.T) {
	lookups := map[string]string{
		"SET LOCAL search_path = other; SELECT n, 0 FROM generate_series(1, 3) n": "3",
		// This one outlasts the 15 ms after which pgx starts to read in the background.
		"SELECT 'slow' FROM pg_sleep(0.03)": "slow",
		"SELECT WHERE false":                "",
		"SELECT 1/0":                        "22012",
		"not SQL":                           "42601",
	}
	inEachMode(t, func(t *testing.T, conn *pgx.Conn, j *journal) {
		run(t, conn, "SET search_path = mine")
		for _, status := range []byte("IT") {
			for sql, want := range lookups {
				for name, send := range senders {
					outcomes := lookUpAlways(j, sql)
					must(t, send(t.Context(), conn))
					if len(*outcomes) == 0 || (*outcomes)[0] != want {
						t.Errorf("%q before a %s gave %q, want %q", sql, name, *outcomes, want)
					}
					equal(t, "the status", conn.PgConn().TxStatus(), status)
				}
			}
			j.onExpect, j.events = nil, nil
			run(t, conn, "SHOW search_path; BEGIN")
			j.want(t, "start SHOW search_path; BEGIN", `row ["mine"]`, "complete SHOW", "complete BEGIN", "ready T")
		}
	})
}

func TestLookupKeepsNotificationsAndDropsNotices(t *testing.T) {
	config := testserver.Config(t)
	config.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) { t.Errorf("got the notice %q", notice.Message) }
	conn, j := watched(t, config)
	run(t, conn, "LISTEN news")
	lookUpAlways(j, "DROP TABLE IF EXISTS missing; NOTIFY news, 'kept'")
	run(t, conn, "SELECT")
	notification, err := conn.WaitForNotification(t.Context())
	must(t, err)
	equal(t, "the payload", notification.Payload, "kept")
}

func TestNoLookupWhereItWouldDisturb(t *testing.T) {
	config := testserver.Config(t)
	for name, work := range map[string]func(t *testing.T, conn *pgx.Conn, fromHere func()){
		"aborted transaction": func(t *testing.T, conn *pgx.Conn, fromHere func()) {
			_, _ = conn.Exec(t.Context(), "BEGIN; SELECT 1/0")
			fromHere()
			run(t, conn, "ROLLBACK")
		},
		"unnamed statement kept for later": func(t *testing.T, conn *pgx.Conn, fromHere func()) {
			_, err := conn.Prepare(t.Context(), "", "SELECT 1")
			must(t, err)
			fromHere()
			for range 2 {
				must(t, senders["query"](t.Context(), conn))
				must(t, conn.PgConn().ExecPrepared(t.Context(), "", nil, nil, nil).Read().Err)
			}
		},
		"suspended unnamed portal": func(t *testing.T, conn *pgx.Conn, fromHere func()) {
			run(t, conn, "BEGIN")
			exchange(t, conn, &pgproto3.Parse{Query: "SELECT generate_series(1, 2)"}, &pgproto3.Bind{},
				&pgproto3.Execute{MaxRows: 1}, &pgproto3.Sync{})
			fromHere()
			exchange(t, conn, &pgproto3.Parse{Name: "other", Query: "SELECT"}, &pgproto3.Sync{})
			exchange(t, conn, &pgproto3.Execute{}, &pgproto3.Sync{})
		},
		"pipeline that is answered and not synced": func(t *testing.T, conn *pgx.Conn, fromHere func()) {
			pipeline := conn.PgConn().StartPipeline(t.Context())
			pipeline.SendQueryParams("SELECT 1", nil, nil, nil, nil)
			pipeline.SendFlushRequest()
			must(t, pipeline.Flush())
			results, err := pipeline.GetResults()
			must(t, err)
			must(t, results.(*pgconn.ResultReader).Read().Err)
			fromHere()
			for range 2 {
				pipeline.SendQueryParams("SELECT 2", nil, nil, nil, nil)
				must(t, pipeline.Sync())
			}
			must(t, pipeline.Close())
		},
	} {
		t.Run(name, func(t *testing.T) {
			conn, j := watched(t, config)
			var outcomes *[]string
			work(t, conn, func() { outcomes = lookUpAlways(j, "SELECT 1") })
			equal(t, "the number of lookups", len(*outcomes), 0)
		})
	}
}

func TestLookupIsRefusedAfterExpect(t *testing.T) {
	conn, j := watched(t, testserver.Config(t))
	var kept Lookup
	j.onExpect = func(_ []*Request, lookup Lookup) { kept = lookup }
	run(t, conn, "SELECT")
	_, err := kept("SELECT 1")
	equal(t, "the error", sqlState(err), "a lookup is valid during Expect only")
}

func TestLookupOnKilledBackend(t *testing.T) {
	for name, send := range senders {
		t.Run(name, func(t *testing.T) {
			inEachMode(t, func(t *testing.T, conn *pgx.Conn, j *journal) {
				killer := conn.Config()
				killer.Tracer = nil
				run(t, connect(t, killer), fmt.Sprintf("SELECT pg_terminate_backend(%d, 60000)", conn.PgConn().PID()))
				outcomes := lookUpAlways(j, "SELECT 1")
				equal(t, "the caller's error", sqlState(send(t.Context(), conn)), "57P01")
				equal(t, "the number of lookups", len(*outcomes), 1)
				equal(t, "the last event", j.events[len(j.events)-1], "broke")
			})
		})
	}
}

func TestContextEndsDuringLookup(t *testing.T) {
	for name, send := range senders {
		t.Run(name, func(t *testing.T) {
			inEachMode(t, func(t *testing.T, conn *pgx.Conn, j *journal) {
				untraced := conn.Config()
				untraced.Tracer = nil
				blocker := connect(t, untraced)
				run(t, blocker, "SELECT pg_advisory_lock(1)")
				ctx, cancel := context.WithCancel(t.Context())
				go func() {
					defer cancel()
					for waiting := false; !waiting; {
						const sql = "SELECT cardinality(pg_blocking_pids($1)) > 0"
						if blocker.QueryRow(ctx, sql, conn.PgConn().PID()).Scan(&waiting) != nil {
							return
						}
					}
				}()
				lookUpAlways(j, "SELECT pg_advisory_xact_lock(1)")
				if err := send(ctx, conn); !errors.Is(err, context.Canceled) {
					t.Errorf("got %v, want the context's error", err)
				}
				<-ctx.Done()
				run(t, blocker, "SELECT pg_advisory_unlock(1)")

				// pgx keeps the connection if it had not begun to send.
				if !conn.IsClosed() {
					j.events = nil
					run(t, conn, "SELECT 2")
					j.want(t, "start SELECT 2", `row ["2"]`, "complete SELECT 1", "ready I")
				}
			})
		})
	}
}
