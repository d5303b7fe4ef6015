package callsite

import (
	"slices"

	"github.com/lockdep/lockdep/locks/model"
)

// StepFunction returns the application's function that takes both of two locks: the
// innermost that their stacks share and that is no wrapper. begin is the stack that
// began their path. Users write the result in their baselines, so a change to it
// must leave the old name among [OtherNames].
func StepFunction(held, want, begin *model.Site) string {
	h, w := Frames(held), Frames(want)
	if len(w) == 0 {
		return ""
	}
	at := len(w) - 1
	if len(h) == 0 || h[len(h)-1].Function != w[at].Function {
		return Enclosing(w[firstCaller(w)].Function) // They come from two goroutines.
	}
	at = innermostShared(h, w)
	if slices.Equal(h, w) || InOtherModule(w[at]) && at < pastDriver(w) {
		return Enclosing(w[sender(w, Frames(begin))].Function)
	}
	shared := len(w) - at
	for _, frames := range [][]model.Frame{h, w} {
		if owner := callbackOwner(frames, len(frames)-shared); owner != "" {
			return owner
		}
	}
	return Enclosing(w[pastRunner(w, at)].Function)
}

// innermostShared returns the index in w of the last function that two stacks from one
// root reach by the same calls.
func innermostShared(h, w []model.Frame) int {
	at := len(w) - 1
	for i := len(h) - 1; i > 0 && at > 0 && h[i] == w[at] && h[i-1].Function == w[at-1].Function; i-- {
		at--
	}
	return at
}

// declarer returns the index of the nearest caller that is part of the same declared
// function as the closure at an index. It is -1 if there is none, or no closure.
func declarer(frames []model.Frame, closure int) int {
	if !isClosure(frames[closure].Function) {
		return -1
	}
	if i := Index(frames[closure+1:], frames[closure].Function); i >= 0 {
		return closure + 1 + i
	}
	return -1
}

// callbackOwner finds a function that handed a closure to the one at an index, which
// is then a helper that runs callbacks, even if it sends statements of its own.
func callbackOwner(frames []model.Frame, helper int) string {
	for i, f := range frames[:helper] {
		// A test's hook does not make a helper of the code under test.
		if declarer(frames, i) > helper && (!IsTestCode(f) || IsTestCode(frames[helper])) {
			return Enclosing(f.Function)
		}
	}
	return ""
}

// runsCallback reports whether a frame only carries a closure from its declarer to its call.
func runsCallback(frames []model.Frame, at int) bool { return callbackOwner(frames, at) != "" }

// pastRunner steps from a function that is named like WithTx to its caller. A callback
// that is a declared function, or that took neither lock, leaves no other sign.
func pastRunner(frames []model.Frame, at int) int {
	for i := at; i < len(frames) && !IsTestCode(frames[i]); i++ {
		if !runsTransactions(frames[i]) && (i == at || !runsCallback(frames, i)) {
			return i
		}
	}
	return at
}

// sender picks the frame that stands for one stack that takes both locks. The innermost
// is often a wrapper, whose baseline entry would accept every such statement.
func sender(frames, begin []model.Frame) int {
	if slices.ContainsFunc(frames, isGenerated) || slices.Equal(begin, frames) {
		return firstCaller(frames)
	}
	for i := pastDriver(frames); i < len(frames); i++ {
		if Index(begin, frames[i].Function) < 0 || runsCallback(frames, i) {
			continue
		}
		if isTestFile(frames[i].File) || runsTransactions(frames[i]) {
			break
		}
		return i
	}
	return firstCaller(frames)
}

// firstCaller returns the index of the innermost frame outside generated code, driver
// wrappers and other modules. It stays in another module that only tests call.
func firstCaller(frames []model.Frame) int {
	at := max(handWritten(frames), pastDriver(frames))
	if own := ownCaller(frames, at); own >= 0 && !IsTestCode(frames[own]) {
		at = own
	}
	return pastRunner(frames, at)
}

// ownCaller returns the first frame of the main module from an index outwards, or -1.
func ownCaller(frames []model.Frame, at int) int {
	if i := slices.IndexFunc(frames[at:], func(f model.Frame) bool { return !InOtherModule(f) }); i >= 0 {
		return at + i
	}
	return -1
}

// pastDriver returns the index of the first frame outside the methods that are named like
// a driver's, and outside the code of other modules that those call.
func pastDriver(frames []model.Frame) (at int) {
	for i, f := range frames[:len(frames)-1] {
		if wrapsDriver(f) {
			at = i + 1
		} else if !InOtherModule(f) {
			break
		}
	}
	return at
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

// PastTool returns the function that has a migration tool send a site's statements,
// given the site's [StepFunction]. It may be a test.
func PastTool(site *model.Site, function string) string {
	frames := Frames(site)
	if own := ownCaller(frames, max(0, Index(frames, function))); own >= 0 {
		return Enclosing(frames[own].Function)
	}
	return function
}

// PastShared returns the first function of a site, from the given one outwards, whose line
// is not shared with another path. It returns the given one if only test code is left.
func PastShared(site *model.Site, function string, isShared func(model.Frame) bool) string {
	frames := Frames(site)
	from := max(0, Index(frames, function))
	for i := from; i < len(frames) && !IsTestCode(frames[i]); i++ {
		if !isShared(frames[i]) && (i == from || !runsCallback(frames, i)) {
			return Enclosing(frames[i].Function)
		}
	}
	return function
}

// OtherNames returns the names besides its own by which a baseline may list a step: the first
// release's, one of [InlinedForms], and for a step of two classes any that [PastShared] may
// give it when other tests run.
func OtherNames(held, want, begin *model.Site, twoClasses bool) []string {
	names := []string{ReleasedFunction(held, want, begin)}
	frames, function := Frames(want), StepFunction(held, want, begin)
	if isClosure(Split(held, function).Lead.Function) || isClosure(Split(want, function).Lead.Function) {
		names = append(names, inlinedForm(function))
	}
	if twoClasses && slices.Equal(Frames(held), frames) {
		for _, f := range frames[max(0, Index(frames, function)):] {
			if IsTestCode(f) {
				break
			}
			names = append(names, Enclosing(f.Function))
		}
	}
	return names
}
