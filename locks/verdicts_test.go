package locks_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/internal/replay"
	"github.com/lockdep/lockdep/internal/repro"
	"github.com/lockdep/lockdep/locks"
)

// confirm has the server give each deadlock of a scenario, and none where there is to be nothing.
// A risk may go either way.
func (b *bench) confirm(s scenario, edges []locks.Edge) {
	b.reset(s)
	sessions, err := replay.Open(b.t.Context(), &b.config.Config, nil)
	b.must(err)
	defer func() { b.must(sessions.Close()) }()

	var doubt error
	if s.want == "nothing" {
		if order := b.interleave(sessions, s); order != "" {
			doubt = errors.New("the server deadlocks when " + order)
		}
	}
	found, _ := cycles.Find(edges)
	for _, c := range found {
		if c.Level == cycles.Deadlock {
			if err := b.reproduce(sessions, c); err != nil && b.interleave(sessions, s) == "" {
				doubt = fmt.Errorf("the server does not give the deadlock on %v: %w", c.Classes, err)
			}
		}
	}
	if (doubt != nil) != s.unconfirmed {
		b.t.Errorf("marked as unconfirmed: %t; %v", s.unconfirmed, doubt)
	}
}

func (b *bench) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *bench) reproduce(sessions *replay.Sessions, c cycles.Cycle) error {
	plans, err := repro.Plans(c)
	for _, plan := range plans {
		if _, err = sessions.Play(b.t.Context(), plan); err == nil {
			break
		}
	}
	return err
}

// interleave tries each two paths as they are written, and describes an order in which they deadlock.
// Any deadlock between statements shows if the first runs some way, the second as far as it can, and the first goes on.
func (b *bench) interleave(sessions *replay.Sessions, s scenario) string {
	for i, first := range s.paths {
		for j, second := range s.paths {
			for pause := 1; pause < len(first); pause++ {
				if b.advance(sessions, 1, first[:pause], false) && !b.advance(sessions, 2, second, true) {
					b.advance(sessions, 1, first[pause:], true)
				}
				ending, err := sessions.Settle(b.t.Context())
				b.must(errors.Join(err, sessions.Reset()))
				if ending.Deadlock != nil {
					return fmt.Sprintf("path %d pauses for path %d after %d statements", i+1, j+1, pause)
				}
			}
		}
	}
	return ""
}

// advance reports whether the lines ran without a wait.
func (b *bench) advance(sessions *replay.Sessions, terminal int, lines []string, endsPath bool) bool {
	for i, line := range lines {
		statements := b.inline(line)
		for j, sql := range statements {
			waits, err := sessions.Send(b.t.Context(), terminal, sql, endsPath && i == len(lines)-1 && j == len(statements)-1)
			if rejection := new(*pgconn.PgError); !errors.As(err, rejection) {
				b.must(err)
			} else if (*rejection).Code == "40P01" {
				return false
			}
			if waits {
				return false
			}
		}
	}
	return true
}

// inline returns a line's statements, with constants for its arguments.
func (b *bench) inline(line string) (statements []string) {
	sql, args, _ := b.parse(line)
	for i, arg := range slices.Backward(args) {
		constant := "NULL"
		if arg != nil {
			text, err := pgtype.NewMap().Encode(0, pgtype.TextFormatCode, arg, []byte{})
			b.must(err)
			constant = "'" + strings.ReplaceAll(string(text), "'", "''") + "'"
		}
		sql = strings.ReplaceAll(sql, fmt.Sprint("$", i+1), constant)
	}
	parsed, _ := parser.Parse(sql)
	for _, statement := range parsed {
		statements = append(statements, statement.SQL)
	}
	return statements
}
