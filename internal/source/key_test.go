package source_test

import (
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/lockdep/lockdep/internal/project"
	"github.com/lockdep/lockdep/internal/source"
	"github.com/lockdep/lockdep/locks/model"
)

const lockSQL = "SELECT pg_advisory_xact_lock($1)"

var origins = map[source.Origin]string{
	source.Lost: "lost", source.Constant: "constant", source.Made: "made", source.Passed: "passed", source.Anonymous: "anonymous",
	source.Unlabelled: "unlabelled",
}

// framesOf finds the lines that end in "// @label", and names each for its function.
func framesOf(archive *txtar.Archive) map[string]model.Frame {
	frames := map[string]model.Frame{}
	for _, f := range archive.Files {
		var function string
		for i, line := range strings.Split(string(f.Data), "\n") {
			if rest, found := strings.CutPrefix(line, "func "); found {
				if rest[0] == '(' {
					_, rest, _ = strings.Cut(rest, ") ")
				}
				function, _, _ = strings.Cut(rest, "(")
			}
			if _, label, found := strings.Cut(line, "// @"); found {
				file := strings.Replace(strings.TrimPrefix(f.Name, "app/"), "lib/", "example.com/lib/", 1)
				frames[strings.TrimSpace(label)] = model.Frame{Function: "example.com/" + path.Dir(f.Name) + "." + function, File: file, Line: i + 1}
			}
		}
	}
	return frames
}

func TestKeyOf(t *testing.T) {
	t.Setenv("GOWORK", "")
	archive, err := txtar.ParseFile("testdata/keys.txtar")
	if err != nil {
		t.Fatal(err)
	}
	frames := framesOf(archive)
	for name, saved := range map[string]func(string) string{
		"as written": func(text string) string { return text },
		"with CRLF":  func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
	} {
		dir := t.TempDir()
		for _, f := range archive.Files {
			file := filepath.Join(dir, f.Name)
			if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(file, []byte(saved(string(f.Data))), 0o666); err != nil {
				t.Fatal(err)
			}
		}
		tree := source.Open(project.At(filepath.Join(dir, "app", "db")))
		for line := range strings.Lines(string(archive.Comment)) {
			stack, want, isCase := strings.Cut(strings.TrimSpace(line), " => ")
			if !isCase {
				continue
			}
			site := &model.Site{}
			for label := range strings.FieldsSeq(stack) {
				if frames[label].Line == 0 {
					t.Fatalf("no line has the label %s", label)
				}
				site.Frames = append(site.Frames, frames[label])
			}
			key := tree.KeyOf(site, source.Argument{SQL: lockSQL, Number: 1})
			if got := strings.TrimSpace(origins[key.Origin] + " " + key.Name); got != want {
				t.Errorf("%s, %s: got %q, want %q", name, stack, got, want)
			}
		}
	}
}

func TestWithoutSourceTheStackNamesTheKey(t *testing.T) {
	site := &model.Site{Frames: []model.Frame{
		{Function: "example.com/app/db.(*Queries).TryAdvisoryLock", File: "db/lock.sql.go", Line: 9},
		{Function: "example.com/app/db.withLockInt64", File: "db/db.go", Line: 9},
		{Function: "example.com/app/shop.(*Store).Pay.func1", File: "shop/pay.go", Line: 9},
	}}
	got := source.Open(project.At(t.TempDir())).KeyOf(site, source.Argument{SQL: lockSQL, Number: 1})
	if want := (source.Key{Origin: source.Lost, Name: "shop.Store.Pay"}); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
