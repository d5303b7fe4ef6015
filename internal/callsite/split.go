package callsite

import (
	"slices"

	"github.com/lockdep/lockdep/locks/model"
)

// A Stack is a call site, split at the function that a report names for it.
type Stack struct {
	// Inner is what that function calls: generated code and wrappers, more often than not.
	Inner []model.Frame
	// Lead is the function's own frame. It is zero if the site has no frames.
	Lead model.Frame
	// Outer has its callers.
	Outer []model.Frame
}

// Frames returns the frames of a site, which may be nil.
func Frames(site *model.Site) []model.Frame {
	if site == nil {
		return nil
	}
	return site.Frames
}

// Split splits a site at a function, or at its innermost frame if it lacks the function.
func Split(site *model.Site, function string) Stack {
	frames := Frames(site)
	if len(frames) == 0 {
		return Stack{}
	}
	at := max(0, Index(frames, function))
	// The line that passes a closure on adds nothing to the line within it.
	outer := frames[at+1:]
	for len(outer) > 0 && Index(outer, frames[at].Function) == 0 {
		outer = outer[1:]
	}
	return Stack{Inner: frames[:at], Lead: frames[at], Outer: outer}
}

// Index finds the innermost frame of a function or of a closure in it, or returns -1.
func Index(frames []model.Frame, function string) int {
	function = Enclosing(function)
	return slices.IndexFunc(frames, func(f model.Frame) bool { return Enclosing(f.Function) == function })
}

// SharedCalls counts the outermost frames of two stacks that are the same call of a function.
func SharedCalls(a, b []model.Frame) (n int) {
	for n < min(len(a), len(b)) {
		x, y := a[len(a)-1-n], b[len(b)-1-n]
		if x.Function != y.Function {
			break
		}
		n++
		if x.Line != y.Line {
			break
		}
	}
	return n
}

// Innermost returns the innermost frame of a site, or none.
func Innermost(site *model.Site) []model.Frame { return Frames(site)[:min(1, len(Frames(site)))] }
