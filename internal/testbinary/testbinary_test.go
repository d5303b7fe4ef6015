package testbinary

import (
	"strings"
	"testing"
)

func TestFlagsAreReadBeforeTheyAreParsed(t *testing.T) {
	for line, want := range map[string][2]string{
		"x.test":                                    {"", ""},
		"x.test -test.run=A=B -test.short":          {"A=B", "true"},
		"x.test --test.run A -test.short=false":     {"A", "false"},
		"x.test -test.run=A -own 1 -test.run=B":     {"B", ""},
		"x.test -test.runs=A -- -test.run=B":        {"", ""},
		"x.test -test.short -test.v=true -test.run": {"", "true"},
	} {
		args := strings.Fields(line)
		if got := [2]string{scan(args, "test.run", false), scan(args, "test.short", true)}; got != want {
			t.Errorf("%s: -run and -short are %q, want %q", line, got, want)
		}
	}
}
