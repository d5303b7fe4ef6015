package locks_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/lockdep/lockdep/internal/recorder"
	"github.com/lockdep/lockdep/internal/testserver"
	"github.com/lockdep/lockdep/locks"
)

// A scenario is one entry of a file under testdata/rules. The file begins with a
// schema, and each entry with "== why it exists => the findings". Then come lines
// of more schema, each after "+ ", and paths, each after a line "--". A path is a
// transaction unless that line is "-- alone". A statement may end in " <- " and
// its arguments, and begins with "! " if it fails. A line "note: text" expects one,
// and "since: 15" is for SQL that older servers lack. The server confirms each verdict,
// unless a line "unconfirmed: why" says that it cannot.
type scenario struct {
	reason, want, setup string
	unconfirmed         bool
	since               int
	notes               []string
	paths               [][]string
}

func readScenarios(t testing.TB, file string) (scenarios []scenario) {
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	entries := strings.Split(string(text), "\n== ")
	for _, entry := range entries[1:] {
		head, body, _ := strings.Cut(entry, "\n")
		s := scenario{setup: entries[0]}
		s.reason, s.want, _ = strings.Cut(head, " => ")
		blocks := strings.Split("\n"+body, "\n--")
		for line := range strings.Lines(blocks[0]) {
			if note, ok := strings.CutPrefix(line, "note: "); ok {
				s.notes = append(s.notes, strings.TrimSpace(note))
			} else if strings.HasPrefix(line, "unconfirmed: ") {
				s.unconfirmed = true
			} else if _, err := fmt.Sscanf(line, "since: %d", &s.since); err != nil {
				s.setup += strings.TrimPrefix(line, "+ ")
			}
		}
		for _, block := range blocks[1:] {
			lines := strings.Split(strings.TrimRight(block, "\n"), "\n")
			if lines[0] == " alone" {
				s.paths = append(s.paths, lines[1:])
			} else {
				s.paths = append(s.paths, slices.Concat([]string{"BEGIN"}, lines[1:], []string{"COMMIT"}))
			}
		}
		scenarios = append(scenarios, s)
	}
	return scenarios
}

func (b *bench) play(conn *pgx.Conn, line string) {
	sql, args, fails := b.parse(line)
	if _, err := conn.Exec(context.Background(), sql, args...); (err != nil) != fails {
		b.t.Fatalf("%s: error is %v", sql, err)
	}
}

func (b *bench) parse(line string) (sql string, args []any, fails bool) {
	line, fails = strings.CutPrefix(line, "! ")
	sql, list, _ := strings.Cut(line, " <- ")
	var raw []json.RawMessage
	if err := json.Unmarshal([]byte("["+list+"]"), &raw); err != nil {
		b.t.Fatal(err)
	}
	args = make([]any, len(raw))
	for i, r := range raw {
		args[i] = firstThatDecodes[int64](r, firstThatDecodes[string](r, firstThatDecodes[[]int64](r, firstThatDecodes[[]string](r, nil))))
	}
	return sql, args, fails
}

func firstThatDecodes[T any](raw json.RawMessage, otherwise any) any {
	var v *T
	if json.Unmarshal(raw, &v) != nil || v == nil {
		return otherwise
	}
	return *v
}

func TestRules(t *testing.T) {
	files, _ := filepath.Glob("testdata/rules/*.txt")
	if len(files) == 0 {
		t.Fatal("no scenarios")
	}
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), ".txt")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			shared := newBench(t, "")
			for _, s := range readScenarios(t, file) {
				for _, mode := range []pgx.QueryExecMode{pgx.QueryExecModeCacheStatement, pgx.QueryExecModeSimpleProtocol} {
					t.Run(fmt.Sprint(s.reason, "/", mode), func(t *testing.T) {
						if s.since > 0 && testserver.Major(t) < s.since {
							t.Skipf("its SQL needs PostgreSQL %d", s.since)
						}
						b := &bench{t: t, config: shared.config, admin: shared.admin, recorder: &recorder.Recorder{}}
						if name == "migrations" {
							b.recorder.WatchDDL()
						}
						b.check(s, mode)
					})
				}
			}
		})
	}
}

func (b *bench) reset(s scenario) {
	b.exec(b.admin, "DROP SCHEMA IF EXISTS public, other CASCADE; CREATE SCHEMA public; CREATE SCHEMA other;"+s.setup)
}

func (b *bench) check(s scenario, mode pgx.QueryExecMode) {
	for i, path := range s.paths {
		b.reset(s)
		conn := b.traced(mode)
		for j, line := range path {
			from(64*(i+1)+j, func() { b.play(conn, line) })
		}
		b.close(conn)
	}
	taken := b.recorder.Take()
	if got := findings(taken.Edges); got != s.want {
		b.t.Errorf("found %s, want %s, from:\n%s", got, s.want, spell(taken.Edges))
	} else if mode == pgx.QueryExecModeCacheStatement {
		b.confirm(s, taken.Edges)
	}
	for _, want := range s.notes {
		if !slices.ContainsFunc(taken.Notes, func(n locks.Note) bool { return strings.Contains(n.Message, want) }) {
			b.t.Errorf("no note with %q among %v", want, taken.Notes)
		}
	}
	for _, n := range taken.Notes {
		if n.Kind != locks.Unnamed && !slices.ContainsFunc(s.notes, func(want string) bool { return strings.Contains(n.Message, want) }) {
			b.t.Errorf("unexpected note: %s, at %s", n.Message, n.SQL)
		}
	}
}
