package callsite

import (
	"slices"
	"strings"
)

// senders says what kinds of code have sent statements. It is told of each site once.
type senders struct{ tests, application bool }

func (s *senders) add(user []*frame) {
	s.application = s.application || slices.ContainsFunc(user, isApplication)
	s.tests = s.tests || slices.ContainsFunc(user, func(f *frame) bool { return IsTestCode(f.Frame) })
}

// isApplication leaves out dependencies, such as the migration tool that a test runs, but
// not the other modules of a workspace.
func isApplication(f *frame) bool {
	isDependency := inOtherModule(f.Frame) && (hasVersion(f.source) || strings.Contains(f.source, "/vendor/"))
	return !IsTestCode(f.Frame) && !isDependency
}

// OnlyTestCode reports whether test code was on some stack so far, and the application on none.
func (s *Symbolizer) OnlyTestCode() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.senders.tests && !s.senders.application
}
