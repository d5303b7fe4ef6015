package callsite

import (
	"bytes"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"

	"github.com/lockdep/lockdep/locks/model"
)

// Only the text of a traceback has what this file reads. Making one takes tens of microseconds.

// testGoroutines has the goroutine on which each test function ran last.
var testGoroutines sync.Map

// Goroutine returns the number of the running goroutine, whose outermost function is root. Nothing
// else tells apart the subtests of a table, or two runs of a test, whose stacks are the same.
func Goroutine(root string) uint64 {
	header := make([]byte, 64) // "goroutine 7 [running]:"
	number := goroutineIn(header[:runtime.Stack(header, false)])
	if IsTestFunction(root) {
		testGoroutines.Store(root, number)
	}
	return number
}

// LatestGoroutine is [Goroutine], but makes no traceback for a test function that has had one.
func LatestGoroutine(root string) uint64 {
	if number, known := testGoroutines.Load(root); known {
		return number.(uint64)
	}
	return Goroutine(root)
}

func goroutineIn(traceback []byte) uint64 {
	digits, _, _ := bytes.Cut(bytes.TrimPrefix(traceback, []byte("goroutine ")), []byte(" "))
	number, _ := strconv.ParseUint(string(digits), 10, 64)
	return number
}

// A Descent says where a goroutine comes from.
type Descent struct {
	Goroutine, Parent uint64
	// Go is the go statement. It is zero if that is in a library, such as errgroup.
	Go model.Frame
}

// DescentOfGoroutine describes the running one.
func DescentOfGoroutine() Descent {
	traceback := debug.Stack() // It ends "created by f in goroutine 7\n\t/src/f.go:12 +0x1d\n".
	d := Descent{Goroutine: goroutineIn(traceback)}
	_, creation, _ := strings.Cut(string(traceback), "\ncreated by ")
	function, rest, _ := strings.Cut(creation, " in goroutine ")
	parent, position, _ := strings.Cut(rest, "\n\t")
	position, _, _ = strings.Cut(position, "\n")
	position, _, _ = strings.Cut(position, " +0x")
	d.Parent, _ = strconv.ParseUint(parent, 10, 64)
	if colon := strings.LastIndexByte(position, ':'); colon > 0 {
		line, _ := strconv.Atoi(position[colon+1:])
		if f := newFrame(function, position[:colon], line); f.role == userCode {
			d.Go = f.Frame
		}
	}
	return d
}

// ConnectingDB returns the address of the sql.DB for which the running goroutine is
// making a connection, or 0. database/sql tells a driver nothing of its pool.
func ConnectingDB() uintptr {
	traceback := string(debug.Stack())
	for _, method := range []string{"conn", "openNewConnection"} {
		// The receiver is live until the method returns, so the traceback has its true value.
		if _, arguments, found := strings.Cut(traceback, "\ndatabase/sql.(*DB)."+method+"(0x"); found {
			receiver, _, _ := strings.Cut(arguments, ",")
			address, _ := strconv.ParseUint(receiver, 16, 64)
			return uintptr(address)
		}
	}
	return 0
}

// IsTestFunction reports whether a full name is that of a top-level test or benchmark,
// which runs on one goroutine.
func IsTestFunction(function string) bool {
	local := function[len(packageOf(function)):]
	return (strings.HasPrefix(local, ".Test") || strings.HasPrefix(local, ".Benchmark")) && strings.Count(local, ".") == 1
}
