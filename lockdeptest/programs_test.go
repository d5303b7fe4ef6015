package lockdeptest_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/lockdep/lockdep/internal/testserver"
)

// A program is the test binary of the files in testdata/programs. Each of its tests
// has the verdict that it should get in its name, as in TestDeadlock_Transfer.
type program struct {
	dir, binary, url string
}

func buildProgram(t *testing.T) program {
	root, err := filepath.Abs("..")
	must(t, err)
	sourceFiles(t, root)
	p := program{dir: t.TempDir(), binary: filepath.Join(t.TempDir(), "app.test"), url: testserver.URL(t)}
	files := slices.DeleteFunc(appFiles(t, root), func(f txtar.File) bool { return !strings.HasPrefix(f.Name, "go.") })
	archives, err := filepath.Glob("testdata/programs/*.txtar")
	must(t, err)
	for _, name := range archives {
		archive, err := txtar.ParseFile(name)
		must(t, err)
		files = append(files, archive.Files...)
	}
	must(t, addMissing(p.dir, files))
	goCommand(t, "-C", p.dir, "test", "-c", "-vet=off", "-buildvcs=false", "-tags=sorted", "-o", p.binary)
	return p
}

func (p program) run(t *testing.T, test string, env ...string) (output string, failed bool) {
	cmd := exec.CommandContext(t.Context(), p.binary, "-test.run=^"+test+"$")
	cmd.Dir = p.dir
	cmd.Env = append(append(os.Environ(), "DATABASE_URL="+p.url, "LOCKDEP_DIR="+t.TempDir(), "LOCKDEP_STRICT=", "LOCKDEP_DDL="), env...)
	out, err := cmd.CombinedOutput()
	if !strings.Contains("\n"+string(out), "\nPASS\n") {
		t.Fatalf("the program's own test did not pass: %v\n%s", err, out)
	}
	return string(out), err != nil
}

func (p program) tests(t *testing.T, pattern string) []string {
	out, err := exec.CommandContext(t.Context(), p.binary, "-test.list="+pattern).Output()
	must(t, err)
	if len(out) == 0 {
		t.Fatalf("no test matches %s", pattern)
	}
	return strings.Fields(string(out))
}

// lineOf returns the place of the line that ends in a comment.
func (p program) lineOf(t *testing.T, file, comment string) string {
	text, err := os.ReadFile(filepath.Join(p.dir, file))
	must(t, err)
	before, _, found := strings.Cut(string(text), "// "+comment+"\n")
	if !found {
		t.Fatalf("%s has no comment %q", file, comment)
	}
	return file + ":" + strconv.Itoa(1+strings.Count(before, "\n"))
}

func wantAll(t *testing.T, output string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(strings.Join(strings.Fields(output), " "), text) {
			t.Errorf("no %q in:\n%s", text, output)
		}
	}
}

func TestPrograms(t *testing.T) {
	p := buildProgram(t)
	for _, test := range p.tests(t, "^Test[A-Za-z]+_") {
		t.Run(strings.TrimPrefix(test, "Test"), func(t *testing.T) {
			verdict, _, _ := strings.Cut(strings.ToLower(strings.TrimPrefix(test, "Test")), "_")
			output, failed := p.run(t, test)
			if failed != (verdict == "deadlock" || verdict == "hang") || strings.Contains(output, "cannot save") {
				t.Errorf("failed is %t:\n%s", failed, output)
			}
			if verdict != "nothing" {
				wantAll(t, output, "lockdep: "+verdict+": ")
			} else if strings.Contains(output, "lockdep") {
				t.Errorf("want silence, got:\n%s", output)
			}
		})
	}

	t.Run("the trail of an order", func(t *testing.T) {
		output, _ := p.run(t, "TestDeadlock_OneItemBehindAnInterface")
		wantAll(t, output, "The tests passed one item", "Sort the rows by id before the loop at "+p.lineOf(t, "order.go", "the loop"))
	})

	t.Run("both sites of a hang", func(t *testing.T) {
		output, _ := p.run(t, "TestHang_PoolInTransaction")
		wantAll(t, output, p.lineOf(t, "hangs.go", "the first"), p.lineOf(t, "hangs.go", "the second"), "Pass the transaction to app.count")
	})

	t.Run("without source", func(t *testing.T) {
		copied := p
		copied.dir = t.TempDir()
		must(t, os.WriteFile(filepath.Join(copied.dir, "go.mod"), []byte("module example.com/app\n"), 0o600))
		for range 2 {
			output, failed := copied.run(t, "TestDeadlock_Transfer")
			if wantAll(t, output, "the Go source is missing"); failed {
				t.Errorf("it failed:\n%s", output)
			}
			must(t, os.WriteFile(filepath.Join(copied.dir, "order.go"), []byte("package app\nfunc {"), 0o600))
		}
	})

	t.Run("the server proves every hang, and no holder that may run alone", func(t *testing.T) {
		records := "LOCKDEP_DIR=" + t.TempDir()
		p.run(t, "Test(Hang|Risk)_.*", records)
		cmd := exec.CommandContext(t.Context(), "go", "tool", "lockdep", "prove")
		cmd.Dir, cmd.Env = p.dir, append(os.Environ(), "DATABASE_URL="+p.url, records, "GOFLAGS=-buildvcs=false")
		output, err := cmd.CombinedOutput()
		must(t, err)
		hangs := 0
		for finding := range strings.SplitSeq(string(output), "\n\n") {
			if strings.Contains(finding, ": hang: ") {
				hangs++
				wantAll(t, finding, " proved: ")
			} else if strings.Contains(finding, "connection") {
				wantAll(t, finding, " not tried: ")
			}
		}
		if want := len(p.tests(t, "^TestHang_")); hangs < want {
			t.Errorf("%d hangs were tried, want %d:\n%s", hangs, want, output)
		}
	})

	// With CROWDED set, these tests have one connection or one row, and check that they get stuck.
	for _, test := range p.tests(t, "^TestHang_") {
		t.Run("really hangs/"+test, func(t *testing.T) {
			output, _ := p.run(t, test, "CROWDED=1")
			wantAll(t, output, "stuck")
		})
	}

	for test, warning := range map[string]string{
		"TestHang_OwnLock":           "about to wait for its own lock",
		"TestHang_PoolInTransaction": "about to wait for a pool whose connections it has all taken",
	} {
		t.Run("says so at once/"+test, func(t *testing.T) {
			output, _ := p.run(t, test, "CROWDED=1")
			beforeWait, _, _ := strings.Cut(output, "stuck")
			wantAll(t, beforeWait, warning, "holds", "wants", "hangs.go:")
		})
	}
}
