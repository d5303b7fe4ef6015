package lockdeptest

// This file has all that is known about go test and its test binaries, bar the
// layout of the work directory, which is in the store. Little of it is
// documented, so the scripts that test this package check each point.

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"
)

// looseFiles is the import path that tests get when they are named by file.
const looseFiles = "command-line-arguments"

// testFlag returns the value of a flag of package testing, once the tests have run.
func testFlag(name string) string {
	if f := flag.Lookup("test." + name); f != nil {
		return f.Value.String()
	}
	return ""
}

func onlyListsOrFuzzes() bool { return testFlag("list") != "" || testFlag("fuzzworker") == "true" }

func printsJSON() bool { return testFlag("v") == "test2json" }

// filter describes what left some of the package's tests out, if anything did.
func filter(importPath string) string {
	var causes []string
	if pattern := testFlag("run"); !slices.Contains([]string{"", ".", ".*"}, pattern) {
		causes = append(causes, "-run="+pattern)
	}
	for _, name := range []string{"skip", "fuzz"} {
		if pattern := testFlag(name); pattern != "" {
			causes = append(causes, "-"+name+"="+pattern)
		}
	}
	if testFlag("short") == "true" {
		causes = append(causes, "-short")
	}
	if testFlag("count") == "0" {
		causes = append(causes, "-count=0")
	}
	if importPath == looseFiles {
		causes = append(causes, "a list of files")
	}
	return strings.Join(causes, " ")
}

// underTest returns the import path and build tags of the package being tested.
func underTest() (importPath, tags string) {
	info, ok := debug.ReadBuildInfo()
	if !ok || info.Path == "" {
		return "unknown", ""
	}
	for _, setting := range info.Settings {
		if setting.Key == "-tags" {
			tags = setting.Value
		}
	}
	return strings.TrimSuffix(info.Path, ".test"), tags
}

// stayOutOfCache deletes the log without which the go command caches no result.
// Were the passing half of a cycle cached, the next run would not see it.
func stayOutOfCache() error {
	log := testFlag("testlogfile")
	if log == "" {
		return nil
	}
	if err := os.Remove(log); err != nil && !errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("cannot keep this package out of the test cache: %w; use -count=1", err)
	}
	return nil
}

// checkName is the test that a failed check appears as under go test -json. No
// real test can have it, for it does not begin with Test.
const checkName = "lockdep"

// asFailedTest frames text for test2json. Tools that read its events list the
// failure by name, and those that retry failures then ask for it by name.
func asFailedTest(text string) string {
	return fmt.Sprintf("\x16=== RUN   %[1]s\n%[2]s\x16--- FAIL: %[1]s (0.00s)\n", checkName, text)
}

// isRetry reports whether a tool is retrying a failed check. That runs no test
// and so finds nothing, which must not pass for a fix.
func isRetry() bool { return testFlag("run") == "^"+checkName+"$" }

var errRetry = errors.New("the check failed in an earlier run, and cannot be retried without the tests; " +
	"see that run's report, or: go tool lockdep report")
