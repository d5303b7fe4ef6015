// Package testbinary says what the running test binary was built from, and what
// it was asked to do. Its answers hold before package testing has parsed the flags.
package testbinary

import (
	"flag"
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
)

// LooseFiles is the import path that tests get when they are named by file.
const LooseFiles = "command-line-arguments"

// Package returns the import path and build tags of the package being tested.
func Package() (importPath, tags string) {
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

// Flag returns the value of a flag of package testing that takes one, such as "run".
func Flag(name string) string { return value(name, false) }

func isSet(name string) bool {
	on, _ := strconv.ParseBool(value(name, true))
	return on
}

// value does not call flag.Parse, since TestMain may have flags yet to define.
func value(name string, isBool bool) string {
	if f := flag.Lookup("test." + name); f != nil && flag.Parsed() {
		return f.Value.String()
	}
	return scan(os.Args, "test."+name, isBool)
}

// scan returns the last value that a command line gives a flag.
func scan(args []string, name string, isBool bool) (last string) {
	for i, arg := range args {
		spelt, value, hasValue := strings.Cut(arg, "=")
		switch {
		case arg == "--":
			return last
		case spelt != "-"+name && spelt != "--"+name:
		case hasValue:
			last = value
		case isBool:
			last = "true"
		case i+1 < len(args):
			last = args[i+1]
		}
	}
	return last
}

// StartedByGoTest goes by a flag that the go command always passes.
func StartedByGoTest() bool { return isSet("paniconexit0") }

// OnlyListsOrFuzzes reports whether the process runs no test of its own.
func OnlyListsOrFuzzes() bool { return Flag("list") != "" || isSet("fuzzworker") }

// Filter describes what leaves some of the package's tests out, if anything does.
func Filter(importPath string) string {
	var causes []string
	if pattern := Flag("run"); !slices.Contains([]string{"", ".", ".*"}, pattern) {
		causes = append(causes, "-run="+pattern)
	}
	for _, name := range []string{"skip", "fuzz"} {
		if pattern := Flag(name); pattern != "" {
			causes = append(causes, "-"+name+"="+pattern)
		}
	}
	if isSet("short") {
		causes = append(causes, "-short")
	}
	if Flag("count") == "0" {
		causes = append(causes, "-count=0")
	}
	if importPath == LooseFiles {
		causes = append(causes, "a list of files")
	}
	return strings.Join(causes, " ")
}
