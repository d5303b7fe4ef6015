package project

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/lockdep/lockdep/locks/model"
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
		if got != want || got.RootInRepository() != strings.TrimPrefix(root, ".") {
			t.Errorf("GOWORK=%s: got %+v at %q (%v), want %+v", gowork, got, got.RootInRepository(), err, want)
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

func TestLocatingAFrameInAWorkspace(t *testing.T) {
	top := tree(t)
	for name, text := range map[string]string{
		"go.work":         "go 1.25\nuse ./app\nuse ./libs/pay\n",
		"app/go.mod":      "module example.com/app\ngo 1.25\n",
		"libs/pay/go.mod": "module example.com/pay.v2\ngo 1.25\n",
		"libs/pay/pay.go": "", "libs/pay/pay_test.go": "", "libs/pay/pay/pay.go": "",
	} {
		file := filepath.Join(top, "src", name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o777), os.WriteFile(file, []byte(text), 0o666)); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("GOWORK", "")
	t.Setenv("GOFLAGS", "")
	p, err := Here()
	if err != nil {
		t.Fatal(err)
	}
	locate := p.Locator()
	for frame, want := range map[model.Frame]string{
		{Function: "example.com/app/pay.(*Store).Pay", File: "pay/pay.go"}:         "app/pay/pay.go",
		{Function: "example.com/pay.v2/pay.Pay", File: "pay/pay.go"}:               "libs/pay/pay/pay.go",
		{Function: "example.com/pay%2ev2.Pay", File: "example.com/pay.v2/pay.go"}:  "libs/pay/pay.go",
		{Function: "example.com/pay%2ev2_test.TestPay.func1", File: "pay_test.go"}: "libs/pay/pay_test.go",
		{Function: "example.org/queue.Push", File: "example.org/queue/queue.go"}:   "",
	} {
		if got := locate(frame); got != want {
			t.Errorf("%v is in %q, want %q", frame, got, want)
		}
	}
}
