package project

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"
)

// tree returns a checkout with a workspace in src, and enters one of its packages.
func tree(t *testing.T) string {
	t.Helper()
	top, err := filepath.EvalSymlinks(t.TempDir())
	if err == nil {
		err = os.CopyFS(top, fstest.MapFS{".git": {}, "src/go.work": {}, "src/app/go.mod": {}, "src/app/pay/pay.go": {}})
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(filepath.Join(top, "src/app/pay"))
	return top
}

func TestRootFollowsGOWORK(t *testing.T) {
	top := tree(t)
	for gowork, root := range map[string]string{"": "src", "off": "src/app", filepath.Join(top, "other.work"): "."} {
		t.Setenv("GOWORK", gowork)
		want := Project{Dir: filepath.Join(top, "src/app/pay"), Module: filepath.Join(top, "src/app"), Root: filepath.Join(top, root)}
		got, err := Here()
		if got != want || got.ModuleInRepository() != "src/app" {
			t.Errorf("GOWORK=%s: got %+v at %q (%v), want %+v", gowork, got, got.ModuleInRepository(), err, want)
		}
	}
}

func TestPathsInsideTheRootAreRelative(t *testing.T) {
	top := t.TempDir()
	p := Project{Root: filepath.Join(top, "app")}
	inside, outside := filepath.Join(top, "app", "ci", "known"), filepath.Join(top, "known")
	for path, want := range map[string]string{inside: "ci/known", outside: filepath.ToSlash(outside)} {
		if got := p.Rel(path); got != want || p.Abs(got) != path {
			t.Errorf("%s becomes %s and then %s, want %s and back", path, got, p.Abs(got), want)
		}
	}
}
