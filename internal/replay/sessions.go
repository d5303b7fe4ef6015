// Package replay plays paths against each other on a server, and commits none of them.
package replay

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lockdep/lockdep/internal/parser"
)

// Sessions is the terminals of a play, and one more connection that watches them.
// The end of a context stops a play but interrupts no connection, as each must still clean up.
type Sessions struct {
	config    *pgx.ConnConfig
	settings  []Setting
	watcher   *pgx.Conn
	terminals []*terminal
	made      []madeRow
	parents   []parent
	// leftBehind is the error of a play's clean-up, which Close returns.
	leftBehind error
}

// A Setting is a run-time parameter that each session gets.
type Setting struct{ Name, Value string }

type terminal struct {
	conn *pgx.Conn
	pid  uint32
	// result is set while a statement runs, and failure is the last one's error.
	result  chan error
	failure error
}

const (
	insufficientPrivilege = "42501"
	deadlockDetected      = "40P01"
	pollInterval          = time.Millisecond
)

func hasCode(err error, code string) bool {
	var failure *pgconn.PgError
	return errors.As(err, &failure) && failure.Code == code
}

// Open connects the watcher.
func Open(ctx context.Context, config *pgconn.Config, settings []Setting) (s *Sessions, err error) {
	s = &Sessions{settings: settings}
	if s.config, err = pgx.ParseConfig(""); err != nil { // pgx takes no configuration that it has not parsed.
		return nil, err
	}
	s.config.Config, s.config.DefaultQueryExecMode = *config.Copy(), pgx.QueryExecModeExec
	// Another role may not cancel the statements of the one that logged in.
	s.watcher, err = s.connect(ctx, "2s", slices.DeleteFunc(slices.Clone(settings), func(s Setting) bool { return s.Name == "role" }))
	return s, err
}

func (s *Sessions) connect(ctx context.Context, lockTimeout string, settings []Setting) (*pgx.Conn, error) {
	conn, err := pgx.ConnectConfig(ctx, s.config)
	if err != nil {
		return nil, err
	}
	own := []Setting{{"lock_timeout", lockTimeout}, {"statement_timeout", "0"}, {"idle_in_transaction_session_timeout", "0"}, {"deadlock_timeout", "200ms"}}
	// The play's own come first as well, since the test's role may lack the right to set them.
	for _, setting := range slices.Concat(own, settings, own) {
		_, err := conn.Exec(context.WithoutCancel(ctx), "SELECT pg_catalog.set_config($1, $2, false)", setting.Name, setting.Value)
		// A lower deadlock_timeout only saves time.
		if err != nil && (setting.Name != "deadlock_timeout" || !hasCode(err, insufficientPrivilege)) {
			return nil, errors.Join(err, conn.Close(ctx))
		}
	}
	return conn, nil
}

func (s *Sessions) terminal(ctx context.Context, number int) (*terminal, error) {
	for len(s.terminals) < number {
		conn, err := s.connect(ctx, "0", s.settings)
		if err != nil {
			return nil, err
		}
		t := &terminal{conn: conn}
		s.terminals = append(s.terminals, t)
		if err := conn.QueryRow(context.WithoutCancel(ctx), "SELECT pg_catalog.pg_backend_pid()").Scan(&t.pid); err != nil {
			return nil, err
		}
	}
	return s.terminals[number-1], nil
}

// uncommitted rewrites a statement so that it takes the same locks, and nothing commits.
// The locks of a terminal's last statement stay taken.
func (t *terminal) uncommitted(sql string, isLast bool) (string, error) {
	const checkDeferred = "SET CONSTRAINTS ALL IMMEDIATE"
	statements, err := parser.Parse(sql)
	if err != nil || len(statements) != 1 {
		return "", fmt.Errorf("%.60q is not one statement that lockdep can read", sql)
	}
	end, isIdle := "; ROLLBACK", t.conn.PgConn().TxStatus() == 'I'
	if isLast {
		end = ""
	}
	switch command := statements[0].Command; {
	case command == parser.Commit:
		return checkDeferred + end, nil
	case isIdle && command != parser.Begin:
		return "BEGIN; " + sql + "\n; " + checkDeferred + end, nil
	default:
		return sql, nil
	}
}

// Send runs one statement in a terminal, until it ends or waits for another terminal.
func (s *Sessions) Send(ctx context.Context, number int, sql string, isLast bool) (waits bool, err error) {
	t, err := s.terminal(ctx, number)
	if err != nil {
		return false, err
	}
	if sql, err = t.uncommitted(sql, isLast); err != nil {
		return false, err
	}
	t.start(sql)
	for t.isRunning(pollInterval) {
		if w, err := s.waitOf(ctx, t); err != nil || w.blockers != nil {
			return err == nil, err
		}
	}
	return false, t.failure
}

func (t *terminal) start(sql string) {
	result := make(chan error, 1)
	t.result, t.failure = result, nil
	go func() { result <- t.conn.PgConn().Exec(context.Background(), sql).Close() }()
}

// isRunning gives a statement some time to end.
func (t *terminal) isRunning(patience time.Duration) bool {
	if t.result != nil {
		select {
		case t.failure = <-t.result:
			t.result = nil
		case <-time.After(patience):
		}
	}
	return t.result != nil
}

// Reset rolls back every terminal, and removes the rows that were made.
func (s *Sessions) Reset() (err error) {
	ctx := context.Background()
	for _, t := range s.terminals {
		for t.isRunning(0) {
			if _, err := s.watcher.Exec(ctx, "SELECT pg_catalog.pg_cancel_backend($1)", t.pid); err != nil {
				return err
			}
			t.isRunning(100 * pollInterval)
		}
	}
	// A gate's trigger goes with its temporary function, once nobody has the table.
	for _, sql := range []string{"ROLLBACK; DEALLOCATE ALL; SELECT pg_catalog.pg_advisory_unlock_all()", "DISCARD TEMP"} {
		for _, t := range s.terminals {
			t.failure = nil
			err = errors.Join(err, t.conn.PgConn().Exec(ctx, sql).Close())
		}
	}
	return errors.Join(err, s.removeRows())
}

// Close leaves the database as Open found it, but for its sequences.
func (s *Sessions) Close() error {
	err := errors.Join(s.leftBehind, s.Reset())
	for _, t := range s.terminals {
		if t.isRunning(0) {
			err = errors.Join(err, t.conn.PgConn().Conn().Close())
		} else {
			err = errors.Join(err, t.conn.Close(context.Background()))
		}
	}
	return errors.Join(err, s.watcher.Close(context.Background()))
}
