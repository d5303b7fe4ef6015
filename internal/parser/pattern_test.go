package parser

import (
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"unsafe"
	"weak"

	"github.com/google/go-cmp/cmp"
)

// Each # stands for a number, and each ? for a string.
var patterned = []string{
	"SELECT # + a, ? FROM t WHERE id = # AND b IN (#, -#, ?) ORDER BY a + # LIMIT # FOR UPDATE",
	"  /* 5 */ UPDATE t1 SET a = #, (b, c) = (?, #), d[1] = # FROM u WHERE t1.id = ?::uuid RETURNING #; -- 7",
	"INSERT INTO t VALUES (#, ?, DEFAULT), (#, date ?, true) ON CONFLICT (id) DO UPDATE SET n = # WHERE f(#)",
	"WITH d AS (DELETE FROM t WHERE id = ANY (ARRAY[#, #]) RETURNING id) SELECT f(a => #) FROM d, g(?), (SELECT #) s",
	"SELECT CASE # WHEN # THEN ? WHEN # THEN (SELECT #) END UNION SELECT a BETWEEN # AND #",
	"MERGE INTO t USING u ON t.id = # WHEN MATCHED AND n > # THEN UPDATE SET n = # WHEN NOT MATCHED THEN INSERT VALUES (?)",
	"SELECT pg_advisory_xact_lock(hashtext(? || #)), $1, E'5', $$6$$, \"7\"",
}

var (
	plainNumbers = []string{"1", "7", "42", "2147483647", "2147483648", "99999999999999999999", "1.50", "0.0"}
	plainStrings = []string{"''", "'a'", "'it''s'", "''''", `'\'`, "'-- 5'", "'é;\n'", "'t'"}
	others       = []string{"0", "007", "1.", ".5", "1e3", "1_000", "0_0", "0x0", "-1", "- 1", "+1", "(1)", "1, 2", "1 OR 1", "NULL", "$1", "x", "",
		"E'a'", "'a'\n'b'", "'a'\n''", "'a", "$$a$$", "B'1'", "'a' || 'b'", "'a'; SELECT 'b'", "5 /*", "5 --"}
)

func written(template string, constant func(plain []string) string) string {
	var text strings.Builder
	for _, c := range template {
		switch c {
		case '#':
			text.WriteString(constant(plainNumbers))
		case '?':
			text.WriteString(constant(plainStrings))
		default:
			text.WriteRune(c)
		}
	}
	return text.String()
}

func patternOf(text string) *Pattern {
	statements, _ := Parse(text)
	return PatternOf(text, statements)
}

// fills reports whether the second text fills the first one's pattern, and checks
// that against parsing it.
func fills(t *testing.T, first, second string) bool {
	t.Helper()
	pattern := patternOf(first)
	if pattern == nil {
		return false
	}
	filled := pattern.Fill(second)
	parsed, err := Parse(second)
	// The server refuses what the grammar does, such as a fraction for a type's length, and then nothing is locked.
	if filled == nil || err != nil {
		return false
	}
	unplaced := func(s Statement) Statement {
		s.Query = replaceConstants(s.Query, func(e *Expr) *Expr { return &Expr{Kind: e.Kind, Text: e.Text} })
		return s
	}
	if diff := cmp.Diff(unplaced(*parsed[0]), unplaced(*filled)); diff != "" || len(parsed) != 1 {
		t.Fatalf("%q, filled into %q, differs from its parse:\n%s", second, first, diff)
	}
	if diff := cmp.Diff(patternOf(first).statement, pattern.statement); diff != "" {
		t.Fatalf("filling changed the pattern of %q:\n%s", first, diff)
	}
	return true
}

func TestPlainConstantsFillAPattern(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(plain []string) string { return plain[random.IntN(len(plain))] }
	for _, template := range patterned {
		for range 30 {
			first, second := written(template, pick), written(template, pick)
			if !fills(t, first, second) || OutlineOf(first) != OutlineOf(second) {
				t.Fatalf("%q does not find and fill the pattern of %q", second, first)
			}
		}
	}
}

func TestOtherTextsAreNeverMisread(t *testing.T) {
	plain := func(plain []string) string { return plain[1] }
	for _, template := range patterned {
		for hole := range strings.Count(template, "#") + strings.Count(template, "?") {
			for _, other := range others {
				n := -1
				odd := written(template, func(plain []string) string {
					if n++; n == hole {
						return other
					}
					return plain[2]
				})
				fills(t, written(template, plain), odd)
				fills(t, odd, written(template, plain))
				fills(t, odd, strings.ReplaceAll(odd, "0", "5"))
			}
		}
	}
}

func TestWhatDependsOnItsConstantsHasNoPattern(t *testing.T) {
	for _, text := range []string{
		"SELECT set_config('app.user', 'x', true)", "PREPARE p AS SELECT 1", "DO 'BEGIN END'", "SELECT 1; SELECT 2", "SELECT $1", "SELECT (",
		"/* SELECT 1 */ SELECT 1; -- SELECT 1",
	} {
		if patternOf(text) != nil {
			t.Errorf("%q has a pattern", text)
		}
	}
}

func TestAConstantDoesNotKeepItsText(t *testing.T) {
	text := "SELECT 'key', '" + strings.Repeat("x", 1<<20) + "'"
	original := weak.Make(unsafe.StringData(text))
	key := patternOf("SELECT 'a', 'b'").Fill(text).Query.Outputs[0].Expr.Text
	runtime.GC()
	if original.Value() != nil || key != "key" {
		t.Errorf("the constant is %q, and its text is still there: %t", key, original.Value() != nil)
	}
}

func FuzzPattern(f *testing.F) {
	for i, template := range patterned {
		f.Add(template, plainNumbers[i], plainStrings[i], plainNumbers[i+1], plainStrings[i+1])
	}
	f.Fuzz(func(t *testing.T, template, number, text, otherNumber, otherText string) {
		fills(t, strings.NewReplacer("#", number, "?", text).Replace(template), strings.NewReplacer("#", otherNumber, "?", otherText).Replace(template))
	})
}
