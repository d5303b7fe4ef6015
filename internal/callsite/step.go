package callsite

import (
	"slices"

	"github.com/lockdep/lockdep/locks/model"
)

// StepFunction returns the function that takes both of two locks: the innermost
// that their stacks share. begin is the stack that began their path. Users write the
// result in their baselines, so it must not change from one release to the next.
func StepFunction(held, want, begin *model.Site) string {
	if want == nil || len(want.Frames) == 0 {
		return ""
	}
	w := want.Frames
	at := len(w) - 1
	if held == nil || len(held.Frames) == 0 || held.Frames[len(held.Frames)-1].Function != w[at].Function {
		return withoutClosure(w[handWritten(w)].Function)
	}
	h := held.Frames
	for i := len(h) - 1; i > 0 && at > 0 && h[i] == w[at] && h[i-1].Function == w[at-1].Function; i-- {
		at--
	}
	if slices.Equal(h, w) {
		at = sender(w, begin)
	}
	return withoutClosure(w[at].Function)
}

// sender picks the frame that stands for a statement that takes both locks. The
// innermost is often a wrapper, whose baseline entry would accept every such statement.
func sender(frames []model.Frame, begin *model.Site) int {
	if slices.ContainsFunc(frames, isGenerated) {
		return handWritten(frames)
	}
	caller := 0
	for caller < len(frames)-1 && wrapsDriver(frames[caller]) {
		caller++
	}
	if begin == nil || slices.Equal(begin.Frames, frames) {
		return caller
	}
	for i := caller; i < len(frames); i++ {
		function := withoutClosure(frames[i].Function)
		if !slices.ContainsFunc(begin.Frames, func(f model.Frame) bool { return withoutClosure(f.Function) == function }) {
			continue
		}
		if isTestFile(frames[i].File) || transactionRunner.MatchString(function) {
			break
		}
		return i
	}
	return caller
}

// handWritten returns the index of the innermost frame outside generated code.
func handWritten(frames []model.Frame) int {
	// What generated code calls is a wrapper, which every query shares.
	i := max(0, slices.IndexFunc(frames, isGenerated))
	for i < len(frames)-1 && isGenerated(frames[i]) {
		i++
	}
	return i
}
