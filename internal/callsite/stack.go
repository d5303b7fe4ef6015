package callsite

import (
	"cmp"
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
	Route   Route
}

// A Symbolizer turns program counters into callers. Nearly every statement of a new
// test has a new stack, but few new frames, so it examines each program counter once.
// The zero value is ready, and is safe for concurrent use.
type Symbolizer struct {
	mu      sync.Mutex
	sources sources
	frames  map[uintptr]spellings
	sites   map[string]*model.Site // by the labels of their frames
	senders senders
}

// spellings has one program counter as the source names it, and as the compiler does.
// They are one pointer except in a closure.
type spellings struct{ inSource, compiled *frame }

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
	role  role
	route Route
	// source is the file as the compiler named it.
	source string
	// local is the function's name without its package.
	local string
	// test and label are set for user code. The label tells it from other frames.
	test, label string
}

func newFrame(function, source string, line int) *frame {
	pkg := packageOf(function)
	f := &frame{Frame: model.Frame{Function: function, Line: line}, source: source, local: function[len(pkg):]}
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
	if f.role != userCode {
		f.route = routeOf(function)
	}
	return f
}

// Caller describes a stack from runtime.Callers.
func (s *Symbolizer) Caller(stack []uintptr) Caller {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.frames == nil {
		s.frames, s.sites = map[uintptr]spellings{}, map[string]*model.Site{}
	}
	var caller Caller
	var user []*frame // outermost first
	compiled := make([]*frame, 0, len(stack))
	for _, pc := range slices.Backward(stack) {
		both := s.frameAt(pc)
		compiled = append(compiled, namedForCaller(both.compiled, compiled))
		caller.Route |= both.inSource.route
		switch f := both.inSource; f.role {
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
	caller.Site = s.siteOf(user, slices.DeleteFunc(compiled, func(f *frame) bool { return f.role != userCode }))
	return caller
}

// frameAt relies on runtime.Callers giving each inlined call a program counter of its own.
func (s *Symbolizer) frameAt(pc uintptr) spellings {
	both, known := s.frames[pc]
	if !known {
		symbol, _ := runtime.CallersFrames([]uintptr{pc}).Next()
		both.compiled = newFrame(symbol.Function, symbol.File, symbol.Line)
		both.inSource = both.compiled
		if name := s.sources.sourceName(symbol); name != symbol.Function {
			both.inSource = newFrame(name, symbol.File, symbol.Line)
		}
		s.frames[pc] = both
	}
	return both
}

// siteOf returns the one site that has these frames, which come outermost first.
func (s *Symbolizer) siteOf(user, compiled []*frame) *model.Site {
	label, differ := labelOf(user), !slices.Equal(user, compiled)
	if differ {
		label += "\n" + labelOf(compiled)
	}
	if site := s.sites[label]; site != nil {
		return site
	}
	site := &model.Site{Frames: innermostFirst(user)}
	if differ {
		site.Compiled = innermostFirst(compiled)
	}
	for _, f := range slices.Backward(user) {
		site.Test = cmp.Or(f.test, site.Test)
	}
	s.senders.add(site, user)
	s.sites[label] = site
	return site
}

func innermostFirst(outermostFirst []*frame) []model.Frame {
	frames := slices.Grow([]model.Frame(nil), len(outermostFirst))
	for _, f := range slices.Backward(outermostFirst) {
		frames = append(frames, f.Frame)
	}
	return frames
}

func labelOf(frames []*frame) string {
	labels := make([]string, len(frames))
	for i, f := range frames {
		labels[i] = f.label
	}
	return strings.Join(labels, "")
}
