package invisible

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

func (s *side) sendBatch(amounts ...int) {
	batch := &pgx.Batch{}
	for _, amount := range amounts {
		batch.Queue(deposit, amount, 1)
	}
	results := s.conn.SendBatch(s.ctx, batch)
	for range amounts {
		tag, err := results.Exec()
		s.see("batch item: tag %q, error %s", tag, describe(err))
	}
	s.outcome("batch", pgconn.CommandTag{}, results.Close())
}

// inEachWay runs a case once for each way of sending that has its own path to the server.
// A statement that is new to its connection brings a lookup, and one that is not is read late.
func (s *side) inEachWay(do func(send func())) {
	for _, send := range []func(){
		func() { s.query(deposit, 1, 1) },
		func() { s.exec("UPDATE account SET balance = 7") },
		func() { s.sendBatch(1, 2) },
	} {
		s.reconnect()
		do(send)
		s.reconnect()
		send()
		do(send)
	}
}

func TestContextCancelledBeforehand(t *testing.T) {
	compare(t, func(s *side) {
		s.inEachWay(func(send func()) {
			s.exec("BEGIN")
			live := s.ctx
			cancelled, cancel := context.WithCancel(live)
			cancel()
			s.ctx = cancelled
			send()
			s.ctx = live
			send()
			s.exec("COMMIT")
		})
	}, "cancelled true")
}

func TestContextCancelledWhileWaiting(t *testing.T) {
	compare(t, func(s *side) {
		s.inEachWay(func(send func()) {
			s.elsewhere("BEGIN; SELECT FROM account FOR UPDATE")
			s.exec("BEGIN")
			live, pid := s.ctx, s.conn.PgConn().PID()
			ctx, cancel := context.WithCancel(live)
			go func() {
				defer cancel()
				const isWaiting = "SELECT cardinality(pg_blocking_pids($1)) > 0"
				for waiting := false; !waiting && s.other.QueryRow(live, isWaiting, pid).Scan(&waiting) == nil; {
				}
			}()
			s.ctx = ctx
			send()
			<-ctx.Done()
			s.ctx = live
			s.elsewhere("ROLLBACK")
		})
	}, "cancelled true", "closed true")
}

func TestKilledBackend(t *testing.T) {
	compare(t, func(s *side) {
		for _, opening := range []string{"SELECT 1", "BEGIN"} {
			s.inEachWay(func(send func()) {
				s.exec(opening)
				s.elsewhere(fmt.Sprintf("SELECT pg_terminate_backend(%d, 60000)", s.conn.PgConn().PID()))
				send()
				send()
			})
		}
		s.reconnect()
		s.exec("UPDATE account SET balance = 0 WHERE pg_terminate_backend(pg_backend_pid())")
	}, "57P01", "conn closed")
}

func TestRowsLeftUnread(t *testing.T) {
	compare(t, func(s *side) {
		const many = "INSERT INTO account SELECT n, n FROM generate_series(3, $1::int) n RETURNING id"
		s.exec("BEGIN")
		rows, _ := s.conn.Query(s.ctx, many, 5000)
		s.see("first row %t", rows.Next())
		s.exec("DELETE FROM invoice")
		s.sendBatch(1)
		rows.Close()
		s.outcome("unread", rows.CommandTag(), rows.Err())
		s.exec(bill, 2, 1)
		s.exec("ROLLBACK")

		rows, _ = s.conn.Query(s.ctx, "SELECT id FROM account FOR UPDATE")
		s.see("never closed, first row %t", rows.Next())
	}, "conn busy", `tag "INSERT 0 4998"`)
}

func TestBatchThatFailsMidway(t *testing.T) {
	compare(t, func(s *side) {
		s.sendBatch(1, -1000, 2)
		s.exec("BEGIN")
		s.sendBatch(1, 2)
		s.sendBatch(1, -1000, 2)
		s.sendBatch(1)
		s.exec("ROLLBACK")

		for _, faulty := range []string{"DELETE FROM missing WHERE id = $1", "INSERT INTO invoice VALUES (5, $1)"} {
			batch := &pgx.Batch{}
			batch.Queue(bill, 2, 1)
			batch.Queue(faulty, 99)
			s.outcome(faulty, pgconn.CommandTag{}, s.conn.SendBatch(s.ctx, batch).Close())
		}
	}, "23514", "25P02", "42P01", "23503")
}

func TestPipeline(t *testing.T) {
	compare(t, func(s *side) {
		pipeline := s.conn.PgConn().StartPipeline(s.ctx)
		next := func() {
			result, err := pipeline.GetResults()
			s.see("pipeline: %T, error %s", result, describe(err))
			if reader, ok := result.(*pgconn.ResultReader); ok && reader != nil {
				read := reader.Read()
				s.see("rows %s, tag %q, error %s", read.Rows, read.CommandTag, describe(read.Err))
			}
		}
		send := func(sql string, first, second string) {
			pipeline.SendQueryParams(sql, [][]byte{[]byte(first), []byte(second)}, nil, nil, nil)
		}

		// A lookup between these two would commit the first.
		send(deposit, "5", "1")
		pipeline.SendFlushRequest()
		must(s.t, pipeline.Flush())
		next()
		send(bill, "1", "1")
		must(s.t, pipeline.Sync())
		send(deposit, "1", "1")
		must(s.t, pipeline.Sync())
		for range 4 {
			next()
		}
		s.outcome("pipeline", pgconn.CommandTag{}, pipeline.Close())
	}, "23505", "rows [[1 101]]")
}

func TestCopy(t *testing.T) {
	compare(t, func(s *side) {
		copyAccounts := func(table string, from, count int) {
			source := pgx.CopyFromSlice(count, func(i int) ([]any, error) { return []any{from + i, 0}, nil })
			copied, err := s.conn.CopyFrom(s.ctx, pgx.Identifier{table}, []string{"id", "balance"}, source)
			s.outcome(fmt.Sprint("copied ", copied), pgconn.CommandTag{}, err)
		}
		copyInvoices := func(text io.Reader) {
			tag, err := s.conn.PgConn().CopyFrom(s.ctx, text, "COPY invoice FROM STDIN")
			s.outcome("copy text", tag, err)
		}
		copyAccounts("account", 3, 10_000)
		copyAccounts("account", 1, 10_000)
		copyAccounts("missing", 1, 1)
		s.exec("BEGIN")
		copyInvoices(strings.NewReader("2\t1\n3\t2\n"))
		s.exec("COMMIT")
		copyInvoices(iotest.ErrReader(errors.New("the source failed")))

		var out strings.Builder
		tag, err := s.conn.PgConn().CopyTo(s.ctx, &out, "COPY (DELETE FROM account WHERE id > 2 RETURNING id) TO STDOUT")
		s.outcome(fmt.Sprint("copied out bytes: ", out.Len()), tag, err)
	}, "copied 10000", "23505", "42P01", `tag "COPY 2"`, "the source failed", `tag "COPY 10000"`)
}

func TestListenAndNotify(t *testing.T) {
	compare(t, func(s *side) {
		receive := func() {
			notification, err := s.conn.WaitForNotification(s.ctx)
			must(s.t, err)
			s.see("notified of %s", notification.Payload)
		}
		s.inEachWay(func(send func()) {
			s.exec("LISTEN news")
			// These are on their way when the lookup reads.
			s.elsewhere("NOTIFY news, 'first'; NOTIFY news, 'second'")
			send()
			receive()
			receive()
			s.exec("BEGIN")
			s.exec("NOTIFY news, 'own'")
			s.exec("DELETE FROM invoice WHERE id = $1", 9)
			s.exec("COMMIT")
			receive()
		})
	}, "notified of second", "notified of own")
}
