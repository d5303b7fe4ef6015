package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestWhatIsBehindAnAliasIsDeclared(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"go.mod": "module example.com/lib\n\ngo 1.25\n",
		"lib.go": `package lib
			import "example.com/lib/internal/data"
			type Edge = data.Edge
			const Shared = data.Shared`,
		"internal/data/data.go": `package data
			import "context"
			type Mode int
			const Shared, Unseen Mode = 3, 4
			type Edge struct { Mode Mode; secret []int }
			func (*Edge) Wait(context.Context) {}`,
	} {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	module, packages, err := load()
	if err != nil {
		t.Fatal(err)
	}
	source, err := flatten(module, packages)
	if err != nil {
		t.Fatal(err)
	}
	got := strings.Join(strings.Fields(string(source)), " ")
	for _, want := range []string{
		"type Lib_Edge = internal_data_Edge",
		"const Lib_Shared internal_data_Mode = 3",
		"type internal_data_Edge struct { Mode internal_data_Mode incomparable func() }",
		"func (*internal_data_Edge) Wait(context.Context)",
		"type internal_data_Mode int",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("the output lacks %q:\n%s", want, source)
		}
	}
	if strings.Contains(got, "Unseen") {
		t.Errorf("the output has a name that users cannot reach:\n%s", source)
	}
}
