package report_test

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lockdep/lockdep/internal/testserver"
)

func TestMain(m *testing.M) { os.Exit(testserver.Main(m)) }

// demo returns a function that runs the go command in the demo application.
func demo(t *testing.T) func(args ...string) (string, error) {
	env := append(os.Environ(), "DATABASE_URL="+testserver.URL(t), "LOCKDEP_DIR="+t.TempDir(), "LOCKDEP_STRICT=", "LOCKDEP_DDL=")
	return func(args ...string) (string, error) {
		cmd := exec.CommandContext(t.Context(), "go", args...)
		cmd.Dir, cmd.Env = "../../testdata/billing", env
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
}

// The manual's page on the report is the golden file for the demo's output.
func TestDemoIsAsTheManualShows(t *testing.T) {
	run := demo(t)
	out, err := run("test", "-count=1", "./...")
	_, text, passed := strings.Cut("\n"+out, "\nPASS\n")
	text, _, failed := strings.Cut(text, "FAIL\t")
	if err == nil || !passed || !failed {
		t.Fatalf("want passing tests and a failing run, got %v:\n%s", err, out)
	}
	blocks := map[string]string{"report": strings.TrimLeft(text, "\n")}
	for command, operands := range map[string][]string{"repro": {"account", "invoice"}, "graph": nil} {
		if blocks[command], err = run(append([]string{"tool", "lockdep", command}, operands...)...); err != nil {
			t.Fatalf("%s: %v\n%s", command, err, blocks[command])
		}
	}

	const manual = "../../docs/report.md"
	want, err := os.ReadFile(manual)
	if err != nil {
		t.Fatal(err)
	}
	got := string(want)
	for name, text := range blocks {
		block := regexp.MustCompile("(?s)<!-- demo: " + name + " -->\n```\\w+\n(.*?)```").FindStringSubmatchIndex(got)
		if block == nil {
			t.Fatalf("%s has no place for the %s", manual, name)
		}
		got = got[:block[2]] + text + got[block[3]:]
	}
	if *updating {
		if err := os.WriteFile(manual, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("%s is out of date; run go test -update (-want +got):\n%s", manual, diff)
	}
}

func TestDemoReallyDeadlocks(t *testing.T) {
	out, err := demo(t)("test", "-count=1", "-v", "-tags=overlap", "-run=TestOverlap")
	if err != nil || !strings.Contains(out, "SQLSTATE 40P01") {
		t.Errorf("got %v:\n%s", err, out)
	}
}
