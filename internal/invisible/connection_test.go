package invisible

import (
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"go.uber.org/goleak"

	"github.com/lockdep/lockdep/internal/recorder"
)

func (s *side) newPool(size int32) *pgxpool.Pool {
	s.t.Helper()
	config, err := pgxpool.ParseConfig(s.config.ConnString())
	must(s.t, err)
	config.ConnConfig, config.MaxConns = s.config.Copy(), size
	pool, err := pgxpool.NewWithConfig(s.ctx, config)
	must(s.t, err)
	return pool
}

func (s *side) transfer(pool *pgxpool.Pool, invoice int) error {
	return pgx.BeginFunc(s.ctx, pool, func(tx pgx.Tx) error {
		batch := &pgx.Batch{}
		batch.Queue(deposit, 1, 1)
		batch.Queue(deposit, 2, 2)
		if err := tx.SendBatch(s.ctx, batch).Close(); err != nil {
			return err
		}
		_, err := tx.Exec(s.ctx, bill, invoice, 1)
		return err
	})
}

func TestPoolOfOne(t *testing.T) {
	compare(t, func(s *side) {
		pool := s.newPool(1)
		defer pool.Close()
		for _, invoice := range []int{2, 2, 3} {
			s.see("transfer: error %s", describe(s.transfer(pool, invoice)))
		}
		s.see("connections made: %d, taken: %d", pool.Stat().NewConnsCount(), pool.Stat().AcquireCount())
	}, "23505", "connections made: 1, taken: 3")
}

func TestDatabaseSQL(t *testing.T) {
	compare(t, func(s *side) {
		db := stdlib.OpenDB(*s.config)
		defer db.Close()
		tx, err := db.BeginTx(s.ctx, nil)
		must(s.t, err)
		prepared, err := tx.PrepareContext(s.ctx, deposit)
		must(s.t, err)
		for _, amount := range []int{1, -1000} {
			var id, balance int
			err := prepared.QueryRowContext(s.ctx, amount, 1).Scan(&id, &balance)
			s.see("balance %d, error %s", balance, describe(err))
		}
		s.see("commit: error %s", describe(tx.Commit()))
	}, "balance 101", "23514")
}

func TestSixtyFourGoroutines(t *testing.T) {
	const goroutines, each = 64, 3
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	compare(t, func(s *side) {
		pool := s.newPool(16)
		defer pool.Close()
		var (
			group sync.WaitGroup
			errs  [goroutines][each]error
		)
		for g := range goroutines {
			group.Go(func() {
				for i := range each {
					errs[g][i] = s.transfer(pool, 2+g*each+i)
				}
			})
		}
		group.Wait()
		s.see("errors %v", errs)
	}, fmt.Sprintf("row [2 %d]", 100+2*goroutines*each))
}

// Without FORCE, the server refuses to drop a database that has a session.
func TestDropDatabaseAfterThePoolCloses(t *testing.T) {
	compare(t, func(s *side) {
		home := s.config.Database
		s.config.Database = home + "_brief"
		s.elsewhere("CREATE DATABASE " + s.config.Database + " TEMPLATE template0")
		pool := s.newPool(2)
		_, err := pool.Exec(s.ctx, schema)
		s.see("errors %s and %s", describe(err), describe(s.transfer(pool, 2)))
		pool.Close()
		s.elsewhere("DROP DATABASE " + s.config.Database)
		s.config.Database = home
	}, "errors none and none")
}

func TestTLSWithSCRAM(t *testing.T) {
	admin, err := pgx.Connect(t.Context(), os.Getenv("DATABASE_URL"))
	must(t, err)
	defer disconnect(admin)
	var hasTLS bool
	must(t, admin.QueryRow(t.Context(), "SELECT current_setting('ssl')::bool").Scan(&hasTLS))
	if !hasTLS {
		t.Skip("the server in DATABASE_URL has no TLS; the throwaway server does")
	}

	password := rand.Text()
	role := newRole(t, "LOGIN SUPERUSER PASSWORD '"+password+"'")
	compare(t, func(s *side) {
		// The server's certificate is self-signed.
		s.config.TLSConfig, s.config.Fallbacks = &tls.Config{InsecureSkipVerify: true}, nil
		s.config.User, s.config.Password = role, password
		s.inEachWay(func(send func()) {
			s.see("socket %T", s.conn.PgConn().Conn())
			s.exec("BEGIN")
			send()
			s.exec(bill, 1, 1)
			s.exec("ROLLBACK")
		})
		if recorded := fmt.Sprintf("%+v", recorder.Take()); strings.Contains(recorded, password) {
			s.t.Errorf("the password was recorded: %s", recorded)
		}

		wrong := s.config.Copy()
		wrong.Password = "wrong"
		conn, err := pgx.ConnectConfig(s.ctx, wrong)
		if err == nil {
			disconnect(conn)
		}
		s.see("wrong password: error %s", describe(err))
	}, "socket *tls.Conn")
}
