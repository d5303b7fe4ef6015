package callsite

import (
	"bytes"
	"runtime"
	"strconv"
	"strings"
)

// Goroutine returns the running goroutine's number. Nothing else tells apart the
// subtests of a table, whose stacks are the same. It costs some microseconds.
func Goroutine() uint64 {
	header := make([]byte, 64) // "goroutine 7 [running]:"
	header = header[:runtime.Stack(header, false)]
	digits, _, _ := bytes.Cut(bytes.TrimPrefix(header, []byte("goroutine ")), []byte(" "))
	number, _ := strconv.ParseUint(string(digits), 10, 64)
	return number
}

// IsTestFunction reports whether a full name is that of a top-level test or benchmark,
// which runs on one goroutine.
func IsTestFunction(function string) bool {
	local := function[len(packageOf(function)):]
	return (strings.HasPrefix(local, ".Test") || strings.HasPrefix(local, ".Benchmark")) && strings.Count(local, ".") == 1
}
