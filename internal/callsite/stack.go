package callsite

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/lockdep/lockdep/locks/model"
)

// A Caller is what a stack says of the code that sent a statement.
type Caller struct {
	// Site is the same pointer for stacks that differ only inside libraries.
	Site *model.Site
	// Root is the outermost of the user's functions: the test, or the goroutine's first.
	Root string
	// Blocks identifies the GORM transaction callbacks that are running, outermost first.
	Blocks []string
	// Cleanup is set when the test has ended and its clean-up is running.
	Cleanup bool
	// Inlines is set under an ORM that writes every argument into the SQL.
	Inlines bool
}

// A Symbolizer turns program counters into callers. Nearly every statement of a new
// test has a new stack, but few new frames, so it examines each program counter once.
// The zero value is ready, and is safe for concurrent use.
type Symbolizer struct {
	mu     sync.Mutex
	frames map[uintptr]*frame
	sites  map[string]*model.Site // by the labels of their frames
}

// A role is what a frame means to lockdep.
type role uint8

const (
	library role = iota
	userCode
	testCleanup
	gormTransaction
	inliningORM
)

// A frame is one program counter, examined.
type frame struct {
	model.Frame
	role role
	// source is the file as the compiler named it.
	source string
	// local is the function's name without its package.
	local string
	// closureOf is the name before ".func", or empty if the function is no closure.
	closureOf string
	// test and label are set for user code. The label tells it from other frames.
	test, label string
}

func newFrame(function, source string, line int) *frame {
	pkg := packageOf(function)
	f := &frame{Frame: model.Frame{Function: function, Line: line}, source: source, local: function[len(pkg):]}
	if name, _, isClosure := strings.Cut(function, ".func"); isClosure {
		f.closureOf = name
	}
	switch {
	case function == "testing.(*common).runCleanup":
		f.role = testCleanup
	case function == "gorm.io/gorm.(*DB).Transaction":
		f.role = gormTransaction
	case within(pkg, "github.com/uptrace/bun"):
		f.role = inliningORM
	case !isLibrary(pkg, source):
		f.role, f.File = userCode, portableFile(pkg, source)
		f.label = fmt.Sprintln(function, f.File, line)
		if isTestFile(source) {
			f.test = testOf(f.local)
		}
	}
	return f
}

// Caller describes a stack from runtime.Callers.
func (s *Symbolizer) Caller(stack []uintptr) Caller {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.frames == nil {
		s.frames, s.sites = map[uintptr]*frame{}, map[string]*model.Site{}
	}
	outer := make([]*frame, 0, len(stack))
	for _, pc := range slices.Backward(stack) {
		outer = append(outer, undoInlining(s.frameAt(pc), outer))
	}

	var caller Caller
	var user []*frame // outermost first
	for _, f := range outer {
		switch f.role {
		case userCode:
			user = append(user, f)
		case testCleanup:
			caller.Cleanup = true
		case gormTransaction:
			caller.Blocks = append(caller.Blocks, labelOf(user))
		case inliningORM:
			caller.Inlines = true
		}
	}
	if len(user) > 0 {
		caller.Root = user[0].Function
	}
	caller.Site = s.siteOf(user)
	return caller
}

// frameAt relies on runtime.Callers giving each inlined call a program counter of its own.
func (s *Symbolizer) frameAt(pc uintptr) *frame {
	f := s.frames[pc]
	if f == nil {
		symbol, _ := runtime.CallersFrames([]uintptr{pc}).Next()
		f = newFrame(symbol.Function, symbol.File, symbol.Line)
		s.frames[pc] = f
	}
	return f
}

// undoInlining gives a closure the name that it has in the source. The closure of
// an inlined function is named for its caller, even one in another package:
// "app.TestPay.(*Store).Pay.func1" rather than "billing.(*Store).Pay.func1".
// The callers come outermost first.
func undoInlining(f *frame, callers []*frame) *frame {
	if f.closureOf == "" {
		return f
	}
	for _, caller := range slices.Backward(callers) {
		if caller.source == f.source && caller.Function != f.closureOf && strings.HasSuffix(f.closureOf, caller.local) {
			return newFrame(caller.Function+f.Function[len(f.closureOf):], f.source, f.Line)
		}
	}
	return f
}

// siteOf returns the one site that has these frames, which come outermost first.
func (s *Symbolizer) siteOf(user []*frame) *model.Site {
	label := labelOf(user)
	if site := s.sites[label]; site != nil {
		return site
	}
	site := &model.Site{}
	site.Frames = slices.Grow(site.Frames, len(user))
	for _, f := range slices.Backward(user) {
		site.Frames = append(site.Frames, f.Frame)
		if f.test != "" {
			site.Test = f.test
		}
	}
	s.sites[label] = site
	return site
}

func labelOf(frames []*frame) string {
	labels := make([]string, len(frames))
	for i, f := range frames {
		labels[i] = f.label
	}
	return strings.Join(labels, "")
}
