package bench

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"runtime/metrics"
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

// compare does the work on an untraced connection, under lockdep, under tracelog
// and on a second untraced one, whose ratio shows the noise. They take short turns,
// so that a busy machine slows all alike. The ratios are of total times, as a
// median would leave out garbage collection and all else that is done now and then.
func compare(b *testing.B, turns int, work func(conn *pgx.Conn, turn int)) {
	config, r := database(b), &recorder.Recorder{}
	// A commit that does not wait for its log makes the hardest case for a tracer.
	config.RuntimeParams["synchronous_commit"] = "off"
	conns := []*pgx.Conn{connect(b, config, nil), connect(b, config, r.Tracer()), connect(b, config, discardingLog()), connect(b, config, nil)}
	seconds, allocated := make([]float64, len(conns)), make([]float64, len(conns))
	random, n := rand.New(rand.NewPCG(1, 2)), 0
	for b.Loop() {
		for range turns {
			for _, which := range random.Perm(len(conns)) {
				n++
				before, start := totalAllocated(), time.Now()
				work(conns[which], n)
				seconds[which] += time.Since(start).Seconds()
				allocated[which] += float64(totalAllocated() - before)
			}
		}
	}
	if r.Take().Watched.Statements == 0 {
		b.Fatal("nothing was traced")
	}
	turnsOfEach := float64(n / len(conns))
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(seconds[0]*1e3/turnsOfEach, "untraced-ms/turn")
	b.ReportMetric(seconds[1]/seconds[0], "lockdep-ratio")
	b.ReportMetric(seconds[2]/seconds[0], "tracelog-ratio")
	b.ReportMetric(seconds[3]/seconds[0], "noise-ratio")
	b.ReportMetric((allocated[1]-allocated[0])/turnsOfEach, "extra-bytes/turn")
}

// totalAllocated does not use runtime.ReadMemStats, which stops the world and
// slows the allocations that follow.
func totalAllocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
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
func compareTransactions(b *testing.B, transaction func(conn *pgx.Conn, n int)) {
	const turns, perTurn = 300, 100
	compare(b, turns, func(conn *pgx.Conn, turn int) {
		for i := range perTurn {
			transaction(conn, turn*perTurn+i)
		}
	})
}

func BenchmarkShortTransactions(b *testing.B) {
	compareTransactions(b, func(conn *pgx.Conn, n int) { pay(b, conn, 1+n%rows) })
}

func BenchmarkLargeSelect(b *testing.B) {
	compare(b, 100, func(conn *pgx.Conn, _ int) {
		var id, balance int64
		var email string
		result, _ := conn.Query(ctx, "SELECT id, email, balance FROM account")
		if _, err := pgx.ForEachRow(result, []any{&id, &email, &balance}, func() error { return nil }); err != nil {
			b.Fatal(err)
		}
	})
}

func BenchmarkLargeCopy(b *testing.B) {
	compare(b, 100, func(conn *pgx.Conn, _ int) {
		exec(b, conn, "BEGIN")
		source := pgx.CopyFromSlice(rows, func(i int) ([]any, error) { return []any{i, "some text"}, nil })
		check[int64](b)(conn.CopyFrom(ctx, pgx.Identifier{"reading"}, []string{"id", "text"}, source))
		exec(b, conn, "ROLLBACK")
	})
}

// payInlined is pay with its values written into the SQL, and a comment after each statement.
func payInlined(b *testing.B, conn *pgx.Conn, n int, comment string) {
	id := 1 + n%rows
	exec(b, conn, "BEGIN")
	exec(b, conn, fmt.Sprintf("SELECT id, balance FROM account WHERE id = %d FOR UPDATE%s", id, comment))
	exec(b, conn, fmt.Sprintf("INSERT INTO payment (account_id, amount) VALUES (%d, %d) RETURNING id%s", id, n, comment))
	exec(b, conn, fmt.Sprintf("UPDATE account SET balance = %d WHERE id = %d%s", n, id, comment))
	exec(b, conn, fmt.Sprintf("UPDATE invoice SET paid = paid + %d WHERE id = %d%s", n, id, comment))
	exec(b, conn, "COMMIT")
}

func BenchmarkInlinedValues(b *testing.B) {
	compareTransactions(b, func(conn *pgx.Conn, n int) { payInlined(b, conn, n, "") })
}

// BenchmarkEveryTextParsed has texts that differ in more than their values.
func BenchmarkEveryTextParsed(b *testing.B) {
	random := rand.New(rand.NewPCG(3, 4))
	compareTransactions(b, func(conn *pgx.Conn, n int) {
		payInlined(b, conn, n, fmt.Sprintf(" /* trace %x%x */", random.Uint64(), random.Uint64()))
	})
}
