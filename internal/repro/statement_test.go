package repro

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"pgregory.net/rapid"

	"github.com/lockdep/lockdep/internal/phrase"
	"github.com/lockdep/lockdep/internal/testserver"
	"github.com/lockdep/lockdep/locks/model"
)

func TestServerReadsArgumentsBack(t *testing.T) {
	conn, err := pgx.ConnectConfig(t.Context(), testserver.Config(t))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())

	awkward := rapid.SampledFrom([]string{"'", `"`, `\`, `\a`, "\a", "\v", "\n", "\x1b", "\u0085", "\u202e", "$1", ":x", ";", "--", "f"})
	piece := rapid.OneOf(awkward, rapid.String().Filter(func(s string) bool { return !strings.Contains(s, "\x00") }))
	rapid.Check(t, func(rt *rapid.T) {
		want := strings.Join(rapid.SliceOf(piece).Draw(rt, "pieces"), "")
		s, err := newStatement(model.Statement{SQL: "SELECT /* $2 */ $1::text", Args: []model.Argument{{Text: want}}})
		if err != nil {
			rt.Fatal(err)
		}
		line, err := s.line(nil)
		if err != nil || line != phrase.Printable(line) {
			rt.Fatalf("got %q, %v", line, err)
		}
		results, err := conn.PgConn().Exec(t.Context(), line).ReadAll()
		if err != nil {
			rt.Fatal(err)
		}
		if got := string(results[0].Rows[0][0]); got != want {
			rt.Errorf("%s gave %q, want %q", line, got, want)
		}
	})
}
