package recorder

import (
	"fmt"
	"path"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"github.com/lockdep/lockdep/locks"
	"github.com/lockdep/lockdep/tracer"
)

// A call is one distinct stack, symbolised.
type call struct {
	locks.Caller
	stack []uintptr
}

func (c *call) Stack() []uintptr { return c.stack }

var nobody = &locks.Caller{}

func callerOf(c tracer.Call) *locks.Caller {
	if own, ok := c.(*call); ok {
		return &own.Caller
	}
	return nobody
}

// stacks symbolises each distinct stack once.
type stacks struct {
	mu    sync.RWMutex
	calls map[uint64]*call
	sites map[string]*locks.Site
}

func (s *stacks) intern(stack []uintptr) *call {
	var sum uint64
	for _, pc := range stack {
		sum = (sum ^ uint64(pc)) * 0x9e3779b97f4a7c15
		sum ^= sum >> 29
	}
	s.mu.RLock()
	c := s.calls[sum]
	s.mu.RUnlock()
	if c != nil {
		return c
	}
	c = &call{stack: slices.Clone(stack)}
	c.Caller = describe(c.stack)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.calls == nil {
		s.calls, s.sites = map[uint64]*call{}, map[string]*locks.Site{}
	}
	// Stacks that differ only inside libraries are one site.
	line := c.Site.String()
	if s.sites[line] == nil {
		s.sites[line] = c.Site
	}
	c.Site, s.calls[sum] = s.sites[line], c
	return c
}

func describe(stack []uintptr) locks.Caller {
	caller := locks.Caller{Site: &locks.Site{}}
	var frames []runtime.Frame
	for all, more := runtime.CallersFrames(stack), len(stack) > 0; more; {
		var frame runtime.Frame
		frame, more = all.Next()
		frames = append(frames, frame)
	}
	undoInlining(frames)
	var outer string // the calls around the present frame
	for _, frame := range slices.Backward(frames) {
		pkg := packageOf(frame.Function)
		switch {
		case frame.Function == "testing.(*common).runCleanup":
			caller.Cleanup = true
		case frame.Function == "gorm.io/gorm.(*DB).Transaction":
			caller.Blocks = append(caller.Blocks, outer)
		case within(pkg, "github.com/uptrace/bun"):
			caller.Inlines = true
		case !isLibrary(pkg, frame.File):
			caller.Site.Frames = append(caller.Site.Frames, locks.Frame{Function: frame.Function, File: fileOf(pkg, frame.File), Line: frame.Line})
			outer += fmt.Sprintln(frame.Function, frame.Line)
			if caller.Root == "" {
				caller.Root = frame.Function
			}
			if caller.Site.Test == "" && strings.HasSuffix(frame.File, "_test.go") {
				caller.Site.Test = testOf(frame.Function[len(pkg):])
			}
		}
	}
	slices.Reverse(caller.Site.Frames)
	return caller
}

// undoInlining gives closures the names that they have in the source. The closure
// of an inlined function is named for its caller, even one in another package:
// "app.TestPay.(*Store).Pay.func1" rather than "billing.(*Store).Pay.func1".
func undoInlining(frames []runtime.Frame) {
	for i := len(frames) - 1; i >= 0; i-- {
		name, _, isClosure := strings.Cut(frames[i].Function, ".func")
		for _, outer := range frames[i+1:] {
			short := outer.Function[len(packageOf(outer.Function)):]
			if isClosure && outer.File == frames[i].File && name != outer.Function && strings.HasSuffix(name, short) {
				frames[i].Function = outer.Function + frames[i].Function[len(name):]
				break
			}
		}
	}
}

func packageOf(function string) string {
	function, _, _ = strings.Cut(function, "[") // type arguments hold slashes and dots
	slash := strings.LastIndexByte(function, '/') + 1
	name, _, _ := strings.Cut(function[slash:], ".")
	return function[:slash] + name
}

// testOf finds the test in a name such as ".TestPay.func1" or ".(*Suite).TestPay".
func testOf(function string) string {
	for part := range strings.SplitSeq(function, ".") {
		for _, prefix := range [...]string{"Test", "Benchmark", "Fuzz", "Example"} {
			if strings.HasPrefix(part, prefix) && part != "TestMain" {
				return part
			}
		}
	}
	return ""
}

const ownModule = "github.com/lockdep/lockdep"

// libraries stand between the user's code and the server, or run the user's tests.
var libraries = []string{
	"github.com/jackc/pgx/v5", "github.com/jackc/puddle/v2", "gorm.io", "github.com/jmoiron/sqlx",
	"github.com/georgysavva/scany", "github.com/stretchr/testify", "github.com/onsi/ginkgo", "go.uber.org/goleak",
	"golang.org/x/sync", ownModule + "/tracer", ownModule + "/internal/wire", ownModule + "/lockdeptest",
}

var mainModule = sync.OnceValue(func() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Path
	}
	return ""
})

func within(pkg, module string) bool {
	rest, ok := strings.CutPrefix(pkg, module)
	return ok && module != "" && (rest == "" || rest[0] == '/')
}

func isLibrary(pkg, file string) bool {
	if strings.HasSuffix(file, "_test.go") {
		return false
	}
	if slices.ContainsFunc(libraries, func(library string) bool { return within(pkg, library) }) {
		return true
	}
	if pkg == "main" {
		return path.Base(file) == "_testmain.go"
	}
	// Only the standard library, and a module named like "app", has no dot in its first element.
	first, _, _ := strings.Cut(pkg, "/")
	return !strings.Contains(first, ".") && !within(pkg, mainModule()) && strings.HasPrefix(file, standardRoot()+pkg+"/")
}

// standardRoot is the directory of the standard library's source, which is empty under -trimpath.
var standardRoot = sync.OnceValue(func() string {
	var pc [1]uintptr
	runtime.Callers(0, pc[:])
	frame, _ := runtime.CallersFrames(pc[:]).Next()
	return strings.TrimSuffix(path.Dir(frame.File), "runtime")
})

// fileOf names a file from its package, so that it is the same on every machine
// and under -trimpath and vendoring.
func fileOf(pkg, file string) string {
	if strings.HasSuffix(file, "_test.go") {
		pkg = strings.TrimSuffix(pkg, "_test")
	}
	pkg = strings.ReplaceAll(pkg, "%2e", ".") // the linker escapes dots in a path's last element
	if within(pkg, mainModule()) {
		pkg = strings.TrimPrefix(pkg[len(mainModule()):], "/")
	}
	return path.Join(pkg, path.Base(file))
}
