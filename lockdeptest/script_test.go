package lockdeptest_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/lockdep/lockdep/internal/testserver"
)

const module = "github.com/lockdep/lockdep"

func TestMain(m *testing.M) { os.Exit(testserver.Main(m)) }

// TestScripts runs the go command on the module in testdata/app.txtar, to which
// each script adds its own files.
func TestScripts(t *testing.T) {
	root, err := filepath.Abs("..")
	must(t, err)
	bin := t.TempDir()
	goCommand(t, "build", "-o", bin, module+"/cmd/lockdep")
	variables := map[string]string{}
	must(t, json.Unmarshal(goCommand(t, "env", "-json", "GOCACHE", "GOMODCACHE", "GOROOT"), &variables))
	app := appFiles(t, root)
	download(t, app)
	source := sourceFiles(t, root)

	testscript.Run(t, testscript.Params{
		Dir:                 filepath.Join("testdata", "scripts"),
		RequireExplicitExec: true,
		RequireUniqueNames:  true,
		Setup: func(env *testscript.Env) error {
			for name, value := range variables {
				env.Setenv(name, value)
			}
			env.Setenv("PATH", strings.Join([]string{bin, filepath.Join(variables["GOROOT"], "bin"), env.Getenv("PATH")}, string(os.PathListSeparator)))
			env.Setenv("GOFLAGS", "-vet=off -buildvcs=false")
			env.Setenv("GOPROXY", "off")
			env.Setenv("GOTOOLCHAIN", "local")
			env.Setenv("HOME", filepath.Join(env.WorkDir, ".home"))
			env.Setenv("LOCKDEP_DIR", filepath.Join(env.WorkDir, ".records"))
			env.Setenv("DATABASE_URL", testserver.URL(env.T().(testing.TB)))
			env.Values[testKey{}] = env.T()
			return addMissing(env.WorkDir, app)
		},
		Condition: condition,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"replace": replace,
			"await":   await,
			"count":   count,
			"find":    find,
			"age":     age,
			"sql":     sql,
			"until":   until,
			"dump":    dump,
			"demote":  demote,
			// checkout DIR copies lockdep's source.
			"checkout": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(addMissing(ts.MkAbs(args[0]), source))
			},
		},
	})
}

// condition adds [race], which holds when this test was built with -race.
func condition(name string) (bool, error) {
	info, ok := debug.ReadBuildInfo()
	if name != "race" || !ok {
		return false, fmt.Errorf("unknown condition %q", name)
	}
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}), nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func goCommand(t *testing.T, args ...string) []byte {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Stderr = t.Output()
	out, err := cmd.Output()
	must(t, err)
	return out
}

// download fills the module cache, so that the scripts need no network.
func download(t *testing.T, app []txtar.File) {
	t.Helper()
	dir := t.TempDir()
	must(t, addMissing(dir, app))
	goCommand(t, "-C", dir, "mod", "download", "-modfile=go.mod")
}

// appFiles returns the app, which has lockdep's own requirements.
func appFiles(t *testing.T, root string) []txtar.File {
	t.Helper()
	app, err := txtar.ParseFile(filepath.Join("testdata", "app.txtar"))
	must(t, err)
	sums, err := os.ReadFile(filepath.Join(root, "go.sum"))
	must(t, err)
	mod := goCommand(t, "mod", "edit", "-print", "-module=example.com/app", "-require="+module+"@v0.0.0",
		"-replace="+module+"="+root, "-tool="+module+"/cmd/lockdep", filepath.Join(root, "go.mod"))
	return append(app.Files, txtar.File{Name: "go.mod", Data: mod}, txtar.File{Name: "go.sum", Data: sums})
}

// sourceFiles returns what a consumer builds. Reading it here also tells the test
// cache that the scripts depend on packages which this one does not import.
func sourceFiles(t *testing.T, root string) (files []txtar.File) {
	t.Helper()
	tree := os.DirFS(root)
	must(t, fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != "." && (entry.Name() == "testdata" || entry.Name()[0] == '.'):
			return fs.SkipDir
		case entry.IsDir() || strings.HasSuffix(path, "_test.go"):
			return nil
		case !slices.Contains([]string{".go", ".s", ".mod", ".sum", ".sql", ".txt"}, filepath.Ext(path)):
			return nil
		}
		data, err := fs.ReadFile(tree, path)
		files = append(files, txtar.File{Name: path, Data: data})
		return err
	}))
	return files
}

// addMissing writes the files that dir does not have yet.
func addMissing(dir string, files []txtar.File) error {
	return txtar.Write(&txtar.Archive{Files: slices.DeleteFunc(slices.Clone(files), func(f txtar.File) bool {
		_, err := os.Stat(filepath.Join(dir, f.Name))
		return err == nil
	})}, dir)
}

// replace FILE OLD NEW replaces text that must be there. It understands \n and \r.
func replace(ts *testscript.TestScript, _ bool, args []string) {
	escapes := strings.NewReplacer(`\n`, "\n", `\r`, "\r")
	text, old := ts.ReadFile(args[0]), escapes.Replace(args[1])
	if !strings.Contains(text, old) {
		ts.Fatalf("%s does not contain %q", args[0], old)
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.ReplaceAll(text, old, escapes.Replace(args[2]))), 0o666))
}

func glob(ts *testscript.TestScript, pattern string) []string {
	paths, err := filepath.Glob(ts.MkAbs(pattern))
	ts.Check(err)
	return paths
}

// await FILE waits for a background command to make the file.
func await(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(5 * time.Minute); glob(ts, args[0]) == nil; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			ts.Fatalf("%s never appeared", args[0])
		}
	}
}

// count N PATTERN checks how many files match.
func count(ts *testscript.TestScript, _ bool, args []string) {
	if paths := glob(ts, args[1]); strconv.Itoa(len(paths)) != args[0] {
		ts.Fatalf("found %q, want %s files", paths, args[0])
	}
}

// find VARIABLE PATTERN sets the variable to the one file that matches.
func find(ts *testscript.TestScript, _ bool, args []string) {
	count(ts, false, []string{"1", args[1]})
	ts.Setenv(args[0], glob(ts, args[1])[0])
}

// age FILE makes a file look years old.
func age(ts *testscript.TestScript, _ bool, args []string) {
	longAgo := time.Unix(1e9, 0)
	ts.Check(os.Chtimes(ts.MkAbs(args[0]), longAgo, longAgo))
}
