package callsite

import (
	"regexp"
	"slices"
	"strings"

	"github.com/lockdep/lockdep/locks/model"
)

// The first release named functions as the compiler does, and did not see past every
// wrapper. Baselines and IgnoreSites patterns have those names, so this file must go
// on giving exactly them.

// Compiled returns a site as the first release had it.
func Compiled(site *model.Site) *model.Site {
	if site == nil || site.Compiled == nil {
		return site
	}
	return &model.Site{Frames: site.Compiled, Test: site.Test}
}

// Matches reports whether an IgnoreSites pattern matches a site under either of its spellings.
func Matches(site *model.Site, patterns []*regexp.Regexp) bool {
	line, compiled := site.String(), Compiled(site).String()
	return slices.ContainsFunc(patterns, func(p *regexp.Regexp) bool { return p.MatchString(line) || p.MatchString(compiled) })
}

// namedForCaller renames a closure whose inlined function is among its callers, which
// come outermost first: "app.TestPay.(*Store).Pay.func1" to "billing.(*Store).Pay.func1".
func namedForCaller(f *frame, callers []*frame) *frame {
	closureOf, _, isClosure := strings.Cut(f.Function, ".func")
	if !isClosure {
		return f
	}
	for _, caller := range slices.Backward(callers) {
		if caller.source == f.source && caller.Function != closureOf && strings.HasSuffix(closureOf, caller.local) {
			return newFrame(caller.Function+f.Function[len(closureOf):], f.source, f.Line)
		}
	}
	return f
}

// inlinedMark stands for the callers with which the compiler began an inlined closure's name.
const inlinedMark = "\x00."

// InlinedForms returns a baseline's function without the callers for which it may have been
// named, since those change with the compiler's flags and with the callers' other closures.
// "api.New.func2.AddItem" has one form, which is the [inlinedForm] of "orders.AddItem".
func InlinedForms(function string) (forms []string) {
	name, ok := parseClosure(function + closureSuffix)
	if !ok {
		return nil
	}
	for _, declared := range name.declarations() {
		if declared != strings.Join(name.parts, ".") {
			forms = append(forms, inlinedMark+declared)
		}
	}
	return forms
}

func inlinedForm(function string) string {
	return inlinedMark + strings.TrimPrefix(function[len(packageOf(function)):], ".")
}

// ReleasedFunction returns what [StepFunction] did in the first release.
func ReleasedFunction(held, want, begin *model.Site) string {
	h, w := Frames(Compiled(held)), Frames(Compiled(want))
	switch {
	case len(w) == 0:
		return ""
	case len(h) == 0 || h[len(h)-1].Function != w[len(w)-1].Function:
		return withoutClosure(w[handWritten(w)].Function)
	case slices.Equal(h, w):
		return withoutClosure(w[releasedSender(w, Frames(Compiled(begin)))].Function)
	}
	return withoutClosure(w[innermostShared(h, w)].Function)
}

var releasedRunner = regexp.MustCompile(`(?i)\.((Run|Exec|Do)?(With|Within|In)?(Tx|Txn|Transaction)|Transact)$`)

func releasedSender(frames, begin []model.Frame) int {
	if slices.ContainsFunc(frames, isGenerated) {
		return handWritten(frames)
	}
	caller := 0
	for caller < len(frames)-1 && wrapsDriver(frames[caller]) {
		caller++
	}
	if slices.Equal(begin, frames) {
		return caller
	}
	for i := caller; i < len(frames); i++ {
		function := withoutClosure(frames[i].Function)
		if !slices.ContainsFunc(begin, func(f model.Frame) bool { return withoutClosure(f.Function) == function }) {
			continue
		}
		if isTestFile(frames[i].File) || releasedRunner.MatchString(function) {
			break
		}
		return i
	}
	return caller
}
