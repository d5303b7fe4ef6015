package bench

import (
	"context"
	"fmt"
	"io"
	"os"
	"runtime/metrics"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/tracelog"

	"github.com/lockdep/lockdep/internal/recorder"
	"github.com/lockdep/lockdep/internal/testserver"
)

func TestMain(m *testing.M) { os.Exit(testserver.Main(m)) }

var ctx = context.Background()

const schema = `
CREATE TABLE account (id bigint PRIMARY KEY, email text UNIQUE, balance bigint NOT NULL DEFAULT 0) WITH (fillfactor = 50);
CREATE TABLE invoice (id bigint PRIMARY KEY, paid bigint NOT NULL DEFAULT 0) WITH (fillfactor = 50);
CREATE TABLE payment (id bigserial PRIMARY KEY, account_id bigint REFERENCES account, amount bigint);
CREATE TABLE reading (id bigint, text text);
INSERT INTO account SELECT g, 'user' || g FROM generate_series(1, 100000) g;
INSERT INTO invoice SELECT generate_series(1, 100000);
ANALYZE`

const rows = 100_000

func check[T any](b *testing.B) func(T, error) T {
	return func(v T, err error) T {
		if err != nil {
			b.Fatal(err)
		}
		return v
	}
}

func exec(b *testing.B, conn *pgx.Conn, sql string, args ...any) {
	if _, err := conn.Exec(ctx, sql, args...); err != nil {
		b.Fatal(err)
	}
}

func connect(b *testing.B, config *pgx.ConnConfig, tracer pgx.QueryTracer) *pgx.Conn {
	config = config.Copy()
	config.Tracer = tracer
	conn := check[*pgx.Conn](b)(pgx.ConnectConfig(ctx, config))
	b.Cleanup(func() { _ = conn.Close(ctx) })
	return conn
}

func database(b *testing.B) *pgx.ConnConfig {
	config := testserver.Config(b)
	exec(b, connect(b, config, nil), schema)
	return config
}

func discardingLog() pgx.QueryTracer {
	return &tracelog.TraceLog{
		LogLevel: tracelog.LogLevelInfo,
		Logger: tracelog.LoggerFunc(func(_ context.Context, level tracelog.LogLevel, message string, data map[string]any) {
			fmt.Fprintln(io.Discard, level, message, data)
		}),
	}
}

// compare does the work on an untraced connection, under lockdep and under
// tracelog, in turns, so that a busy machine slows all three alike. It reports
// the ratios of the median times.
func compare(b *testing.B, config *pgx.ConnConfig, turns int, work func(conn *pgx.Conn, turn int)) {
	r := &recorder.Recorder{}
	conns := []*pgx.Conn{connect(b, config, nil), connect(b, config, r.Tracer()), connect(b, config, discardingLog())}
	times, allocated := make([][]time.Duration, len(conns)), make([]uint64, len(conns))
	n := 0
	for b.Loop() {
		for turn := range turns {
			for i := range conns {
				which := (i + turn) % len(conns)
				n++
				before, start := totalAllocated(), time.Now()
				work(conns[which], n)
				times[which] = append(times[which], time.Since(start))
				allocated[which] += totalAllocated() - before
			}
		}
	}
	if r.Take().Watched.Statements == 0 {
		b.Fatal("nothing was traced")
	}
	untraced := median(times[0])
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(untraced/1e3, "untraced-µs")
	b.ReportMetric(median(times[1])/untraced, "lockdep-ratio")
	b.ReportMetric(median(times[2])/untraced, "tracelog-ratio")
	b.ReportMetric((float64(allocated[1])-float64(allocated[0]))/float64(len(times[0])), "extra-bytes")
}

// totalAllocated does not use runtime.ReadMemStats, which stops the world and
// slows the allocations that follow.
func totalAllocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func median(times []time.Duration) float64 {
	slices.Sort(times)
	return float64(times[len(times)/2])
}

// pay is a transaction of six statements, BEGIN and COMMIT among them.
func pay(b *testing.B, conn *pgx.Conn, id int) {
	tx := check[pgx.Tx](b)(conn.Begin(ctx))
	var balance, payment int64
	if err := tx.QueryRow(ctx, "SELECT id, balance FROM account WHERE id = $1 FOR UPDATE", id).Scan(nil, &balance); err != nil {
		b.Fatal(err)
	}
	if err := tx.QueryRow(ctx, "INSERT INTO payment (account_id, amount) VALUES ($1, $2) RETURNING id", id, 5).Scan(&payment); err != nil {
		b.Fatal(err)
	}
	exec(b, conn, "UPDATE account SET balance = $2 WHERE id = $1", id, balance-5)
	exec(b, conn, "UPDATE invoice SET paid = paid + $2 WHERE id = $1", id, 5)
	if err := tx.Commit(ctx); err != nil {
		b.Fatal(err)
	}
}

// compareTransactions runs compare on transactions, each with a number of its own.
// A commit that does not write its log makes the hardest case for a tracer.
func compareTransactions(b *testing.B, transaction func(b *testing.B, conn *pgx.Conn, n int)) {
	// Each turn must bear its share of garbage collection, or a median would miss it.
	const turns, perTurn = 45, 500
	for _, setting := range []string{"on", "off"} {
		b.Run("synchronous_commit="+setting, func(b *testing.B) {
			config := database(b)
			config.RuntimeParams["synchronous_commit"] = setting
			compare(b, config, turns, func(conn *pgx.Conn, turn int) {
				for i := range perTurn {
					transaction(b, conn, turn*perTurn+i)
				}
			})
		})
	}
}

func BenchmarkShortTransactions(b *testing.B) {
	compareTransactions(b, func(b *testing.B, conn *pgx.Conn, n int) { pay(b, conn, 1+n%rows) })
}

func BenchmarkLargeSelect(b *testing.B) {
	compare(b, database(b), 60, func(conn *pgx.Conn, _ int) {
		var id, balance int64
		var email string
		result, _ := conn.Query(ctx, "SELECT id, email, balance FROM account")
		if _, err := pgx.ForEachRow(result, []any{&id, &email, &balance}, func() error { return nil }); err != nil {
			b.Fatal(err)
		}
	})
}

func BenchmarkLargeCopy(b *testing.B) {
	compare(b, database(b), 60, func(conn *pgx.Conn, _ int) {
		exec(b, conn, "BEGIN")
		source := pgx.CopyFromSlice(rows, func(i int) ([]any, error) { return []any{i, "some text"}, nil })
		check[int64](b)(conn.CopyFrom(ctx, pgx.Identifier{"reading"}, []string{"id", "text"}, source))
		exec(b, conn, "ROLLBACK")
	})
}

func BenchmarkInlinedValues(b *testing.B) {
	compareTransactions(b, func(b *testing.B, conn *pgx.Conn, n int) {
		id := 1 + n%rows
		exec(b, conn, "BEGIN")
		exec(b, conn, fmt.Sprintf("SELECT id, balance FROM account WHERE id = %d FOR UPDATE", id))
		exec(b, conn, fmt.Sprintf("INSERT INTO payment (account_id, amount) VALUES (%d, %d) RETURNING id", id, n))
		exec(b, conn, fmt.Sprintf("UPDATE account SET balance = %d WHERE id = %d", n, id))
		exec(b, conn, fmt.Sprintf("UPDATE invoice SET paid = paid + %d WHERE id = %d", n, id))
		exec(b, conn, "COMMIT")
	})
}
