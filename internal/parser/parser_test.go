package parser

import (
	"errors"
	"strings"
	"testing"
)

func nest(open, middle, closing string, n int) string {
	return strings.Repeat(open, n) + middle + strings.Repeat(closing, n)
}

func TestLimits(t *testing.T) {
	for limit, sql := range map[string]string{
		"bytes":                    "SELECT '" + strings.Repeat("x", maxBytes) + "'",
		"500000 tokens":            "SELECT 1" + strings.Repeat(",1", maxTokens/2),
		"levels of nesting":        "SELECT " + nest("f(", "1", ")", 100_000),
		"tokens in one expression": "SELECT " + strings.Repeat("NOT ", maxChain) + "true",
		"rereadings":               "SELECT " + nest("((SELECT ", "1", ")+1)", 40),
	} {
		var past *LimitError
		if _, err := Parse(sql); !errors.As(err, &past) || !strings.Contains(err.Error(), limit) {
			t.Errorf("past the limit of %s, the error is %v", limit, err)
		}
	}
}

func TestLargeStatementsAreWithinTheLimits(t *testing.T) {
	for _, sql := range []string{
		"INSERT INTO t VALUES (1, 'a', now())" + strings.Repeat(", (1, 'a', now())", 10_000),
		"SELECT 1 FROM t WHERE id = 0" + strings.Repeat(" OR id = 1", 10_000),
		"SELECT " + nest("(SELECT ", "1", ")", 100),
		"SELECT " + nest("((SELECT ", "1", ")+1)", 8),
	} {
		if _, err := Parse(sql); err != nil {
			t.Errorf("%.40s: %v", sql, err)
		}
	}
}

func TestLimitsOfProceduralBodies(t *testing.T) {
	read := func(statements string) error {
		return ParseBody(Routine{Language: "plpgsql", Returns: ReturnsVoid, Source: "BEGIN " + statements + " END"}).Err
	}
	for limit, statements := range map[string]string{
		"tokens of PL/pgSQL": strings.Repeat("IF false THEN NULL; END IF;", 20_000),
		"nested blocks":      nest("BEGIN EXCEPTION WHEN others THEN ", "NULL;", " END;", 4_000),
	} {
		var past *LimitError
		if err := read(statements); !errors.As(err, &past) || !strings.Contains(err.Error(), limit) {
			t.Errorf("%.40s: the error is %v", statements, err)
		}
	}
	if err := read(strings.Repeat("CASE WHEN true THEN NULL; END CASE;", 2*maxDepth) + strings.Repeat("BEGIN NULL; END;", 2*maxDepth)); err != nil {
		t.Errorf("statements in a row: %v", err)
	}
}

// hunting replaces whatever has "hunter2" in it.
type hunting struct{}

func (hunting) Comment(text string) string { return hunting{}.String(text) }

func (hunting) String(value string) string {
	if strings.Contains(value, "hunter2") {
		return "?"
	}
	return value
}

func TestRedact(t *testing.T) {
	for sql, want := range map[string]string{
		"ALTER ROLE app PASSWORD 'hunter2'":                "ALTER ROLE app PASSWORD '?'",
		"SELECT /* new */ E'hunter2', 'it''s' -- hunter2":  "SELECT /* new */ '?', 'it''s' /* ? */",
		"SELECT $$hunter2$$, U&'hunter2', 'a'\n'hunter2'":  "SELECT '?', '?', '?'",
		"DO $$ BEGIN CREATE ROLE a PASSWORD 'hunter2'; $$": "DO '?'",
		"ALTER ROLE app PASSWORD 'hunter2":                 "ALTER ROLE app PASSWORD ...",
	} {
		if got := Redact(sql, hunting{}); got != want {
			t.Errorf("%s became %s", sql, got)
		}
	}
}

func TestBodyKeepsItsLines(t *testing.T) {
	body := ParseBody(Routine{Language: "plpgsql", Returns: ReturnsTrigger, Source: `
DECLARE
  kinds other.kind
    [] := '{}';
  found_row book%ROWTYPE;
BEGIN
  found_row.n := length(',{}}');
  UPDATE book SET n = 1 WHERE id = NEW.id;
  RETURN NEW;
END`})
	if body.Err != nil {
		t.Fatal(body.Err)
	}
	assignment, write := body.Steps[1], body.Steps[2]
	if assignment.Into[0] != "found_row.n" || !strings.Contains(assignment.Statement.SQL, "',{}}'") {
		t.Errorf("the assignment is %+v", assignment)
	}
	if write.Line != 8 || write.Statement.Query.Verb != Update {
		t.Errorf("the update is %+v", write)
	}
}

func TestBodyThatCannotBeRead(t *testing.T) {
	for reason, routine := range map[string]Routine{
		"written in plpython3u": {Language: "plpython3u", Source: "return 1"},
		"syntax error":          {Language: "plpgsql", Source: "BEGIN UPDATE; END"},
	} {
		if body := ParseBody(routine); body.Err == nil || !strings.Contains(body.Err.Error(), reason) || body.Steps != nil {
			t.Errorf("got %+v, want an error with %q", body, reason)
		}
	}
}

func TestNestedCaseSubjectsDoNotMultiply(t *testing.T) {
	const depth = 20
	statements, err := Parse("SELECT " + nest("CASE ", "a", " WHEN 1 THEN 1 WHEN 2 THEN 2 END", depth))
	if err != nil {
		t.Fatal(err)
	}
	visits := 0
	replaceConstants(statements[0].Query, func(e *Expr) *Expr { visits++; return e })
	if written := 4 * depth; visits < written || visits > 3*written {
		t.Errorf("%d constants were written, and the tree has %d", written, visits)
	}
}
