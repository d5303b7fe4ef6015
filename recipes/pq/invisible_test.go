//go:build !recipe

package pq

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lib/pq"

	"github.com/lockdep/lockdep"
	"github.com/lockdep/lockdep/internal/recorder"
	"github.com/lockdep/lockdep/internal/testserver"
	"github.com/lockdep/lockdep/locks"
	"github.com/lockdep/lockdep/recipes"
)

// These tests run the same work on lib/pq with the dialer and without, and compare all that it sees.

func TestMain(m *testing.M) { os.Exit(testserver.Main(m)) }

const (
	deposit  = "UPDATE accounts SET balance = balance + $1 WHERE id = $2 RETURNING balance"
	balances = "SELECT balance FROM accounts WHERE id > $1 ORDER BY id"
)

type side struct {
	t   *testing.T
	url string
	// dialer is nil on the untraced side.
	dialer *lockdep.Dialer
	// db has one connection. other is never traced.
	db, other *sql.DB
	seen      []string
}

type querier interface {
	QueryContext(context.Context, string, ...any) (*sql.Rows, error)
}

func compare(t *testing.T, work func(*side), wanted ...string) {
	for _, options := range []string{"", "binary_parameters=yes"} {
		t.Run(options, func(t *testing.T) {
			untraced := runSide(t, nil, options, work)
			recorder.Take()
			if traced := runSide(t, lockdep.NewDialer(), options, work); traced != untraced {
				t.Errorf("untraced:\n%s\ntraced:\n%s", untraced, traced)
			}
			for _, text := range wanted {
				if !strings.Contains(untraced, text) {
					t.Errorf("the work never saw %q:\n%s", text, untraced)
				}
			}
			taken := recorder.Take()
			lostSight := slices.ContainsFunc(taken.Notes, func(n locks.Note) bool {
				return n.Kind == locks.Fault || n.Kind == locks.Untraced && !strings.HasPrefix(n.Message, "only test code")
			})
			if len(taken.Edges) == 0 || taken.Watched.Named == 0 || lostSight {
				t.Errorf("lockdep made %d edges, named the rows of %d statements, and noted %v", len(taken.Edges), taken.Watched.Named, taken.Notes)
			}
		})
	}
}

func runSide(t *testing.T, dialer *lockdep.Dialer, options string, work func(*side)) string {
	s := &side{t: t, url: recipes.Database(t), dialer: dialer}
	config, err := pq.NewConfig(s.url)
	recipes.Must(t, err)
	s.other = s.open(config, nil)
	config.BinaryParameters = options != ""
	s.db = s.open(config, dialer)
	work(s)

	// Each piece of work ends with a transaction that lockdep must make an edge of.
	tx := s.begin(nil)
	s.query(tx, deposit, 1, 1)
	s.query(tx, "SELECT id FROM invoices WHERE id = $1 FOR UPDATE", 1)
	s.see("commit", tx.Commit())
	s.query(s.db, balances, 0)
	return strings.Join(s.seen, "\n")
}

func (s *side) open(config pq.Config, dialer *lockdep.Dialer) *sql.DB {
	connector, err := pq.NewConnectorConfig(config)
	recipes.Must(s.t, err)
	if dialer != nil {
		connector.Dialer(dialer)
	}
	db := sql.OpenDB(pq.ConnectorWithNoticeHandler(connector, func(notice *pq.Error) { s.see("notice "+notice.Message, nil) }))
	db.SetMaxOpenConns(1)
	s.t.Cleanup(func() { recipes.Must(s.t, db.Close()) })
	return db
}

func (s *side) see(what string, err error) {
	if failure := new(*pq.Error); errors.As(err, failure) {
		what += " " + string((*failure).Code)
	} else if err != nil {
		what += " " + err.Error()
	}
	s.seen = append(s.seen, what)
}

func (s *side) begin(options *sql.TxOptions) *sql.Tx {
	tx, err := s.db.BeginTx(s.t.Context(), options)
	recipes.Must(s.t, err)
	return tx
}

func (s *side) query(q querier, sql string, args ...any) {
	s.read(q.QueryContext(s.t.Context(), sql, args...))
}

func (s *side) read(rows *sql.Rows, err error) {
	var values []string
	for err == nil && rows.Next() {
		var value string
		err = rows.Scan(&value)
		values = append(values, value)
	}
	if rows != nil {
		err = errors.Join(err, rows.Err(), rows.Close())
	}
	s.see(fmt.Sprint("rows ", values), err)
}

func TestTransactionsAreUnchanged(t *testing.T) {
	compare(t, func(s *side) {
		tx := s.begin(&sql.TxOptions{Isolation: sql.LevelRepeatableRead})
		s.query(tx, "LOCK accounts IN ROW SHARE MODE")
		s.query(s.other, deposit, 5, 2) // The snapshot has yet to be taken.
		s.query(tx, balances, 1)
		s.query(s.other, deposit, 5, 2)
		s.query(tx, deposit, 1, 2)
		s.query(tx, "SELECT id FROM invoices")
		s.see("commit", tx.Commit())
		s.query(s.db, "DO $$ BEGIN RAISE NOTICE 'hello'; DELETE FROM invoices WHERE id = 2; END $$")
		s.query(s.db, "SELECT id FROM missing WHERE id = $1", 1)
	}, "rows [105]", "40001", "25P02", "notice hello", "42P01")
}

func TestPreparedStatementsAreUnchanged(t *testing.T) {
	compare(t, func(s *side) {
		s.query(s.db, "SELECT $1::int", 1) // It leaves an unnamed statement behind.
		statement, err := s.db.PrepareContext(s.t.Context(), deposit)
		recipes.Must(s.t, err)
		for id := range 3 {
			s.read(statement.QueryContext(s.t.Context(), 7, id))
		}
		s.see("close", statement.Close())
		s.see("ping", s.db.PingContext(s.t.Context()))
	}, "rows []", "rows [107]")
}

func TestCopyIsUnchanged(t *testing.T) {
	compare(t, func(s *side) {
		for _, first := range []int{10, 2} {
			tx := s.begin(nil)
			statement, err := tx.PrepareContext(s.t.Context(), "COPY invoices (id, state) FROM STDIN")
			recipes.Must(s.t, err)
			for id := first; id < first+5000 && err == nil; id++ {
				_, err = statement.ExecContext(s.t.Context(), id, "open")
			}
			if err == nil {
				_, err = statement.ExecContext(s.t.Context())
			}
			s.see("copy", err)
			if _ = statement.Close(); err == nil { // It repeats the error.
				s.see("commit", tx.Commit())
			}
			_ = tx.Rollback()
			s.query(s.db, "SELECT count(*) FROM invoices")
		}
	}, "rows [5002]", "copy 23505")
}

func TestListeningIsUnchanged(t *testing.T) {
	compare(t, func(s *side) {
		var listener *pq.Listener
		if s.dialer == nil {
			listener = pq.NewListener(s.url, time.Second, time.Second, nil)
		} else {
			listener = pq.NewDialListener(s.dialer, s.url, time.Second, time.Second, nil)
		}
		s.see("listen", listener.Listen("news"))
		for _, payload := range []string{"first", "second"} {
			s.query(s.db, "SELECT pg_notify('news', $1)::text FROM accounts WHERE id = 1 FOR UPDATE", payload)
			s.see("got "+(<-listener.Notify).Extra, listener.Ping())
		}
		s.see("close", listener.Close())
	}, "got first", "got second")
}

func TestCancellationIsUnchanged(t *testing.T) {
	compare(t, func(s *side) {
		holder, err := s.other.BeginTx(s.t.Context(), nil)
		recipes.Must(s.t, err)
		s.query(holder, deposit, 1, 1)
		ctx, cancel := context.WithCancel(s.t.Context())
		go func() {
			defer cancel()
			for waits := false; !waits; time.Sleep(time.Millisecond) {
				if holder.QueryRow("SELECT count(*) > 0 FROM pg_locks WHERE transactionid = pg_current_xact_id()::xid AND NOT granted").Scan(&waits) != nil {
					return
				}
			}
		}()
		_, err = s.db.ExecContext(ctx, deposit, 1, 1)
		s.see("cancelled", err)
		s.see("rollback", holder.Rollback())
	}, "cancelled 57014")
}

func TestKilledBackendIsUnchanged(t *testing.T) {
	compare(t, func(s *side) {
		tx := s.begin(nil)
		var pid int
		recipes.Must(s.t, tx.QueryRow("SELECT pg_backend_pid()").Scan(&pid))
		s.query(s.other, "SELECT pg_terminate_backend($1, 60000)", pid)
		s.query(tx, deposit, 1, 1)
		s.see("rollback", tx.Rollback())
	}, "rows [true]", "bad connection")
}
