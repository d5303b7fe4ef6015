package callsite

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func output(t *testing.T, dir string, command ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil || strings.Contains(string(out), "wrong:") {
		t.Fatalf("%v: %v\n%s", command, err, out)
	}
	return string(out)
}

func TestClosuresHaveOneNameHoweverTheyAreBuilt(t *testing.T) {
	shop, err := txtar.ParseFile("testdata/shop.txtar")
	must(t, err)
	root, err := filepath.Abs("../..")
	must(t, err)
	dir := t.TempDir()
	must(t, txtar.Write(shop, dir))
	t.Setenv("GOFLAGS", "-buildvcs=false")
	t.Setenv("GOWORK", "off")
	t.Setenv("GOCOVERDIR", t.TempDir())
	output(t, dir, "go", "mod", "edit", "-replace="+ownModule+"="+root)
	program := filepath.Join(t.TempDir(), "shop")
	sites := func(flags ...string) string {
		output(t, dir, slices.Concat([]string{"go", "build", "-o", program}, flags)...)
		return output(t, dir, program)
	}

	want := sites()
	if lines := strings.Count(want, "\n"); lines < 25 {
		t.Fatalf("the program printed %d sites:\n%s", lines, want)
	}
	builds := [][]string{{"-gcflags=" + ownModule + "/shop/...=-N -l"}, {"-trimpath"}, {"-cover"}}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		builds = append(builds, []string{"-race"})
	}
	for _, flags := range builds {
		if diff := cmp.Diff(want, sites(flags...)); diff != "" {
			t.Errorf("sites under %s (-plain +flags):\n%s", flags, diff)
		}
	}

	api := filepath.Join(dir, "api", "api.go")
	text, err := os.ReadFile(api)
	must(t, err)
	must(t, os.WriteFile(api, []byte(strings.Replace(string(text), "// More routes.", "probe.Call(func() { *n++ })", 1)), 0o600))
	if diff := cmp.Diff(want, sites()); diff != "" {
		t.Errorf("sites after a route was added (-before +after):\n%s", diff)
	}

	must(t, os.RemoveAll(dir))
	t.Setenv("SOURCE", "absent")
	if got := output(t, t.TempDir(), program); !strings.Contains(got, "only.Handler.func only/only.go") {
		t.Errorf("without its source the program printed:\n%s", got)
	}
}

func TestImportPathsInDirectories(t *testing.T) {
	for dir, want := range map[string]string{
		"example.com/app/db":                                "example.com/app/db",
		"example.com/app@v1.2.0":                            "example.com/app",
		"/go/pkg/mod/github.com/!x!s!a!m/otelsql@v0.1.0/db": "github.com/XSAM/otelsql/db",
		"/src/app/vendor/gorm.io/gorm":                      "gorm.io/gorm",
		"/src/app/vendor/orders":                            "",
		"/src/app/pkg/mod/orders":                           "",
		standardRoot() + "net/http":                         "net/http",
	} {
		if got := importPathIn(dir); got != want {
			t.Errorf("the import path in %s is %q, want %q", dir, got, want)
		}
	}
}
