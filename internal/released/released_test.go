package released

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/lockdep/lockdep/internal/store"
)

func TestRecordOpensWhole(t *testing.T) {
	records, errs := store.Dir{Path: "testdata/records"}.Latest()
	if len(errs) > 0 || len(records) != 1 {
		t.Fatalf("got %d records, and the errors %v", len(records), errs)
	}
	decoded, err := json.Marshal(records[0])
	must(t, err)
	checkKept(t, "record", readJSON(t, "testdata/decoded.json"), parseJSON(t, decoded))
}

func TestCommand(t *testing.T) {
	testdata, err := filepath.Abs("testdata")
	must(t, err)
	dir := t.TempDir()
	built, err := exec.Command("go", "build", "-o", dir, "../../cmd/lockdep").CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, built)
	}
	must(t, os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module example.com/billing\n"), 0o600))
	t.Setenv("LOCKDEP_STRICT", "")
	lockdep := func(t *testing.T, args ...string) any {
		cmd := exec.Command(filepath.Join(dir, "lockdep"), append(args, "-format", "json", filepath.Join(testdata, "records"))...)
		var stderr bytes.Buffer
		cmd.Dir, cmd.Stderr = dir, &stderr
		stdout, err := cmd.Output()
		if err != nil {
			t.Fatalf("lockdep %v: %v\n%s%s", args, err, stdout, &stderr)
		}
		return parseJSON(t, stdout)
	}

	t.Run("the report keeps its fields", func(t *testing.T) {
		checkKept(t, "report", readJSON(t, "testdata/report.json"), lockdep(t, "report"))
	})
	t.Run("the baseline's entries match", func(t *testing.T) {
		// With -shards the run counts as whole, so an entry that matches nothing is stale.
		report := lockdep(t, "check", "-shards", "1", "-baseline", filepath.Join(testdata, "lockdep.baseline"))
		checkKept(t, "report", parseJSON(t, []byte(`{"accepted": 1, "findings": [], "stale": []}`)), report)
	})
}

// checkKept fails for each part of the old JSON value that the current one lacks or
// has changed. Objects may gain fields, and remedies may be reworded.
func checkKept(t *testing.T, at string, old, current any) {
	t.Helper()
	switch old := old.(type) {
	case map[string]any:
		fields, _ := current.(map[string]any)
		for name, value := range old {
			if name != "remedies" {
				checkKept(t, at+"."+name, value, fields[name])
			} else if remedies, _ := fields[name].([]any); len(remedies) == 0 {
				t.Errorf("%s has no remedies", at)
			}
		}
	case []any:
		items, ok := current.([]any)
		if !ok || len(items) != len(old) {
			t.Errorf("%s is %v, and was a list of %d", at, current, len(old))
			return
		}
		for i := range old {
			checkKept(t, fmt.Sprintf("%s[%d]", at, i), old[i], items[i])
		}
	default:
		if current != old {
			t.Errorf("%s is %v, and was %v", at, current, old)
		}
	}
}

func readJSON(t *testing.T, path string) any {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return parseJSON(t, data)
}

func parseJSON(t *testing.T, data []byte) (value any) {
	t.Helper()
	must(t, json.Unmarshal(data, &value))
	return value
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
