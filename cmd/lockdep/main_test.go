package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/internal/report"
	"github.com/lockdep/lockdep/locks/model"
)

// The scripts of package lockdeptest run each command on real records.

func TestCommandLine(t *testing.T) {
	t.Setenv("LOCKDEP_DIR", t.TempDir())
	t.Setenv("LOCKDEP_STRICT", "")
	for line, want := range map[string]struct {
		code int
		text string
	}{
		"-h":                       {0, "repro     print a script"},
		"help check":               {0, "usage: lockdep check [flags] [DIR...]"},
		"report -h":                {0, "text, json, github"},
		"check --help":             {0, "-shards n"},
		"baseline -h":              {0, "-prune"},
		"graph -h":                 {0, "mermaid, dot"},
		"repro -h":                 {0, "lockdep repro account invoice"},
		"":                         {2, "usage: lockdep COMMAND"},
		"chek":                     {2, `unknown command "chek"`},
		"help chek":                {2, `unknown command "chek"`},
		"check . -shard 2":         {2, "not defined: -shard"},
		"check -shards -1":         {2, "invalid value"},
		"check main.go":            {2, "main.go is a file"},
		"graph -format json":       {2, "want one of mermaid, dot"},
		"baseline -reason=":        {2, "-reason is empty"},
		"check no\x1bsuch":         {1, `no records in no\x1bsuch;`},
		"check -\a":                {2, `not defined: -\a`},
		"check":                    {1, "run go test first"},
		"report no-such-directory": {1, "no records in no-such-directory"},
	} {
		var stdout, stderr strings.Builder
		code := run(strings.Fields(line), &stdout, &stderr)
		spoken, silent := &stderr, &stdout
		if want.code == 0 {
			spoken, silent = silent, spoken
		}
		if code != want.code || !strings.Contains(spoken.String(), want.text) || silent.Len() > 0 {
			t.Errorf("lockdep %s: exit %d, want %d and %q\nstdout: %s\nstderr: %s", line, code, want.code, want.text, &stdout, &stderr)
		}
	}
}

func TestPickingAFinding(t *testing.T) {
	on := func(names ...string) (c cycles.Cycle) {
		for _, name := range names {
			c.Classes = append(c.Classes, model.Class{Kind: model.Rows, Name: name})
		}
		return c
	}
	all := []cycles.Cycle{on("a"), on("a", "b"), on("b", "c")}
	for operands, want := range map[string][]int{
		"":                {0, 1, 2},
		"2":               {1},
		"4":               nil,
		report.ID(all[2]): {2},
		"a":               {0},
		"b a":             {1},
		"b":               {1, 2},
		"c":               {2},
		"a c":             nil,
	} {
		if got := matching(all, strings.Fields(operands)); !slices.Equal(got, want) {
			t.Errorf("%q picks %v, want %v", operands, got, want)
		}
	}
}
