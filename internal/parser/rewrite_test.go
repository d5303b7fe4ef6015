package parser_test

import (
	"strings"
	"testing"

	"github.com/lockdep/lockdep/internal/parser"
)

func TestLexemesLabelValuesWithColumns(t *testing.T) {
	for sql, want := range map[string]string{
		`UPDATE t SET n = n + 1 WHERE t."Id" = $1 AND name = 'it''s'`:         `:1 Id:$1 name:it's`,
		`SELECT 1 FROM t WHERE id IN (2, 3) OR k = ANY(ARRAY[$1]) LIMIT 4`:    `:1 id:2 id:3 k:$1 :4`,
		`INSERT INTO t (a, b) VALUES (f(1, 2), $1), (3, E'x\ty') RETURNING 5`: "a:1 a:2 b:$1 a:3 b:x\ty :5",
		`INSERT INTO t VALUES ($$a = 1$$) -- b = 2`:                           `:a = 1`,
	} {
		lexemes, err := parser.Lexemes(sql)
		if err != nil {
			t.Fatal(err)
		}
		var values []string
		for _, l := range lexemes {
			if l.Constant {
				values = append(values, l.Column+":"+l.Value)
			} else if l.Param > 0 {
				values = append(values, l.Column+":"+l.Text)
			}
		}
		if got := strings.Join(values, " "); got != want {
			t.Errorf("%s: got %q, want %q", sql, got, want)
		}
	}
}

func TestJoinLexemesDropsCommentsAndLayout(t *testing.T) {
	lexemes, err := parser.Lexemes("-- name: Get\nSELECT a,\n\t'--  x'/* y */FROM t;\n")
	if got, want := parser.JoinLexemes(lexemes), "SELECT a, '--  x' FROM t"; err != nil || got != want {
		t.Errorf("got %q, %v, want %q", got, err, want)
	}
}
