package bench

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lockdep/lockdep/internal/recorder"
)

func liveMegabytes() float64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / (1 << 20)
}

func BenchmarkMillionTransactions(b *testing.B) {
	const total, perBatch, early = 1_000_000, 500, 5_000
	r := &recorder.Recorder{}
	conn := connect(b, database(b), r.Tracer())
	for b.Loop() {
		for done := 0; done < total; done += perBatch {
			if done == early {
				b.ReportMetric(liveMegabytes(), "MB-after-5000")
			}
			batch := &pgx.Batch{}
			for id := done; id < done+perBatch; id++ {
				batch.Queue("BEGIN")
				batch.Queue("INSERT INTO invoice (id) VALUES ($1)", rows+1+id)
				batch.Queue("SELECT id FROM account WHERE id = $1 FOR UPDATE", 1+id)
				batch.Queue("ROLLBACK")
			}
			if err := conn.SendBatch(ctx, batch).Close(); err != nil {
				b.Fatal(err)
			}
		}
	}
	b.ReportMetric(liveMegabytes(), "MB-at-end")
	if seen := r.Take().Watched.Transactions; seen < total {
		b.Fatalf("only %d transactions were traced", seen)
	}
}

// BenchmarkOneLongTransaction locks rows one statement at a time, and then all in
// one. Its figures are per row, so they stay level if the cost is linear.
func BenchmarkOneLongTransaction(b *testing.B) {
	ways := map[string]func(conn *pgx.Conn, n int){
		"loop": func(conn *pgx.Conn, n int) {
			for id := range n {
				exec(b, conn, "SELECT id FROM account WHERE id = $1 FOR UPDATE", id+1)
			}
		},
		"statement": func(conn *pgx.Conn, n int) {
			exec(b, conn, "SELECT id FROM account WHERE id <= $1 ORDER BY id FOR UPDATE", n)
		},
	}
	for _, way := range []string{"loop", "statement"} {
		for _, n := range []int{rows / 10, rows} {
			b.Run(fmt.Sprint(way, "/", n), func(b *testing.B) {
				r := &recorder.Recorder{}
				conn := connect(b, database(b), r.Tracer())
				var elapsed time.Duration
				for b.Loop() {
					before, start := liveMegabytes(), time.Now()
					exec(b, conn, "BEGIN")
					ways[way](conn, n)
					b.ReportMetric(float64(len(r.Take().Edges)), "edges") // which also works out all that is held
					elapsed = time.Since(start)
					b.ReportMetric((liveMegabytes()-before)*(1<<20)/float64(n), "held-bytes/row")
					exec(b, conn, "ROLLBACK")
					r.Take() // so that the next run starts with nothing held
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(float64(elapsed.Nanoseconds())/1e3/float64(n), "µs/row")
			})
		}
	}
}
