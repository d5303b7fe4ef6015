package recipes_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/lockdep/lockdep/internal/testserver"
	"github.com/lockdep/lockdep/recipes"
)

func TestMain(m *testing.M) { os.Exit(testserver.Main(m)) }

// goTest runs some of a recipe's tests, which must themselves pass.
func goTest(t *testing.T, recipe, tests string) (output string, failed bool) {
	t.Helper()
	t.Setenv("LOCKDEP_DIR", t.TempDir())
	sources(t) // so that go test's cache knows what the result depends on
	cmd := exec.CommandContext(t.Context(), "go", "test", "-tags=recipe", "-count=1", "-v", "-run="+tests, "./"+recipe)
	out, err := cmd.CombinedOutput()
	if !strings.Contains(string(out), "--- PASS") || !strings.Contains(string(out), "\nPASS\n") {
		t.Fatalf("the recipe's own tests did not pass: %v\n%s", err, out)
	}
	return string(out), err != nil
}

func read(t *testing.T, file string) string {
	t.Helper()
	text, err := os.ReadFile(file)
	recipes.Must(t, err)
	return string(text)
}

func sources(t *testing.T) (all string) {
	t.Helper()
	files, err := filepath.Glob("*/*.go")
	recipes.Must(t, err)
	for _, file := range files {
		all += read(t, file)
	}
	return all
}

// marker is the comment on a line that the report must lead with.
var marker = regexp.MustCompile(`// (holds|wants) (\w+)$`)

func TestRecipesReportTheRightLines(t *testing.T) {
	for _, test := range []struct{ recipe, tests, application string }{
		{"sqlc", "Pay|Refund", "sqlc"},
		{"databasesql", "Pay|Refund", "databasesql"},
		{"gorm", "Pay|Refund", "gorm"},
		{"gorm", "Sandbox", "gorm"},
		{"bun", "Pay|Refund", "bun"},
		{"othertracer", "Both", "sqlc"},
		{"goleak", "Pay|Refund", "sqlc"},
		{"pq", "Pay|Refund", "databasesql"},
		{"sqlx", "Pay|Refund", "sqlx"},
		{"ent", "Pay|Refund", "ent"},
		{"pgxv4", "Pay|Refund", "pgxv4"},
		{"pgdriver", "Pay|Refund", "bun"},
		{"production", "Hook", "sqlc"},
		{"production", "Registered", "databasesql"},
	} {
		t.Run(test.recipe+"/"+test.tests, func(t *testing.T) {
			output, failed := goTest(t, test.recipe, test.tests)
			if !failed || !strings.Contains(output, "lockdep: found 1 deadlock.") {
				t.Fatalf("want a failure with one deadlock and nothing else:\n%s", output)
			}
			file, marked := test.application+"/billing.go", 0
			for i, line := range strings.Split(read(t, file), "\n") {
				if m := marker.FindStringSubmatch(line); m != nil {
					marked++
					want := fmt.Sprintf(`%s +%s +FOR NO KEY UPDATE +%s:%d `, m[1], m[2], file, i+1)
					if !regexp.MustCompile(want).MatchString(output) {
						t.Errorf("no line matches %s:\n%s", want, output)
					}
				}
			}
			if shown := strings.Count(output, " FOR NO KEY UPDATE "); shown != marked {
				t.Errorf("%d locks are shown and %d marked:\n%s", shown, marked, output)
			}
		})
	}
}

func TestEachDialerProves(t *testing.T) {
	for recipe, findings := range map[string]int{"pq": 6, "pgxv4": 1, "pgdriver": 1} {
		t.Run(recipe, func(t *testing.T) {
			goTest(t, recipe, ".")
			output, err := exec.CommandContext(t.Context(), "go", "tool", "lockdep", "prove", "-v").CombinedOutput()
			if want := fmt.Sprintf("lockdep: proved %d of %[1]d ", findings); err != nil || !strings.Contains(string(output), want) {
				t.Errorf("want %q, got %v:\n%s", want, err, output)
			}
			if recipe == "pq" && !strings.Contains(string(output), "the connection named first") {
				t.Errorf("the test lost its connection:\n%s", output)
			}
		})
	}
}

func TestDialerIsQuietOnSafeCode(t *testing.T) {
	if output, failed := goTest(t, "pq", "Quiet"); failed || strings.Contains(output, "lockdep:") {
		t.Errorf("want silence:\n%s", output)
	}
}

func TestListOfColumnsIsNoCondition(t *testing.T) {
	if output, failed := goTest(t, "bun", "Close"); !failed || !strings.Contains(output, "the order comes from the parameter invoices") {
		t.Errorf("want a failure that traces the keys to their slice:\n%s", output)
	}
}

func TestGoleakStillChecks(t *testing.T) {
	if output, failed := goTest(t, "goleak", "Pay"); failed {
		t.Errorf("one path and no leak failed:\n%s", output)
	}
	if output, failed := goTest(t, "goleak", "Leak"); !failed || !strings.Contains(output, "found unexpected goroutines") {
		t.Errorf("goleak missed a leak:\n%s", output)
	}
}

func TestOnlyNewMigrationsFail(t *testing.T) {
	if output, failed := goTest(t, "goose", "Accepted"); failed {
		t.Errorf("an accepted migration failed:\n%s", output)
	}
	output, failed := goTest(t, "goose", "New")
	isNew := regexp.MustCompile(`the migration, in TestNew +\[not in the baseline\]\n +holds .* ALTER TABLE invoices ADD COLUMN currency text\n`)
	if !failed || !isNew.MatchString(output) || strings.Count(output, "not in the baseline") != 1 {
		t.Errorf("want a failure that marks the last migration alone:\n%s", output)
	}
}

// Every line of Go in the manual's recipes is a line that the tests above run.
func TestManualQuotesTheRecipes(t *testing.T) {
	code := sources(t)
	for _, page := range []string{"../docs/recipes.md", "../docs/migrations.md"} {
		blocks := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(read(t, page), -1)
		if len(blocks) == 0 {
			t.Errorf("%s has no Go", page)
		}
		for _, block := range blocks {
			for line := range strings.Lines(block[1]) {
				line = strings.TrimSpace(line)
				if !strings.Contains(code, line) && !strings.Contains(code, strings.Replace(line, "(url)", "(recipes.Database(t))", 1)) {
					t.Errorf("%s: no recipe has the line %q", page, line)
				}
			}
		}
	}
}
