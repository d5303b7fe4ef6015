package repro_test

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func connect(t *testing.T, cfg *pgx.ConnConfig) *pgx.Conn {
	t.Helper()
	conn, err := pgx.ConnectConfig(t.Context(), cfg)
	must(t, err)
	return conn
}

func hasCode(err error, code string) bool {
	var failure *pgconn.PgError
	return errors.As(err, &failure) && failure.Code == code
}

var stepHeading = regexp.MustCompile(`^-- \d+\. Terminal (\d+) \(.*?\)( waits)?`)

// A player follows a printed script as a person would, knowing nothing else.
type player struct {
	t         *testing.T
	cfg       *pgx.ConnConfig
	watcher   *pgx.Conn
	terminals map[string]*pgx.Conn
	// results gets the outcome of each statement that was left waiting.
	results chan error
	waiting int
}

// play returns what became of the statements that were left waiting, up to the first deadlock.
func play(t *testing.T, cfg *pgx.ConnConfig, script string) (outcome error) {
	t.Helper()
	ctx, stop := context.WithCancel(t.Context())
	steps := strings.Split(script, "\n\n")
	p := &player{t: t, cfg: cfg, watcher: connect(t, cfg), terminals: map[string]*pgx.Conn{}, results: make(chan error, len(steps))}
	defer p.close(stop)

	for _, step := range steps {
		lines := strings.Split(step, "\n")
		if heading := stepHeading.FindStringSubmatch(lines[0]); heading != nil {
			p.take(ctx, p.terminal(heading[1]), lines[1:], heading[2] != "")
		}
	}
	for p.waiting > 0 && !hasCode(outcome, "40P01") {
		outcome = <-p.results
		p.waiting--
	}
	return outcome
}

func (p *player) terminal(number string) *pgx.Conn {
	if p.terminals[number] == nil {
		conn := connect(p.t, p.cfg)
		p.terminals[number] = conn
		// The first only ends a wrong script's wait. The second only saves time, and needs a superuser.
		for _, setting := range []string{"SET lock_timeout = '20s'", "SET deadlock_timeout = '50ms'"} {
			if _, err := conn.Exec(p.t.Context(), setting); !hasCode(err, "42501") {
				must(p.t, err)
			}
		}
	}
	return p.terminals[number]
}

func (p *player) take(ctx context.Context, conn *pgx.Conn, lines []string, waits bool) {
	if !waits {
		for _, line := range lines {
			_, err := conn.Exec(ctx, line)
			must(p.t, err)
		}
		return
	}
	pid := conn.PgConn().PID()
	p.waiting++
	go func() {
		_, err := conn.Exec(ctx, strings.Join(lines, "\n"))
		p.results <- err
	}()
	for blocked := false; !blocked && len(p.results) == 0; {
		must(p.t, p.watcher.QueryRow(ctx, "SELECT EXISTS (SELECT FROM pg_locks WHERE pid = $1 AND NOT granted)", pid).Scan(&blocked))
	}
}

func (p *player) close(stop context.CancelFunc) {
	stop()
	for range p.waiting {
		<-p.results
	}
	for _, conn := range p.terminals {
		_ = conn.Close(p.t.Context()) // An interrupted one is closed already.
	}
	must(p.t, p.watcher.Close(p.t.Context()))
}
