package callsite

import (
	"slices"
	"strings"

	"github.com/lockdep/lockdep/locks/model"
)

// senders says what kinds of code have sent statements. It is told of each site once.
type senders struct {
	firstOfTests *model.Site
	application  bool
}

func (s *senders) add(site *model.Site, user []*frame) {
	s.application = s.application || slices.ContainsFunc(user, isApplication)
	if s.firstOfTests == nil && slices.ContainsFunc(user, func(f *frame) bool { return IsTestCode(f.Frame) }) {
		s.firstOfTests = site
	}
}

// isApplication leaves out dependencies, such as the migration tool that a test runs, but
// not the other modules of a workspace.
func isApplication(f *frame) bool {
	isDependency := InOtherModule(f.Frame) && (hasVersion(f.source) || strings.Contains(f.source, "/vendor/"))
	return !IsTestCode(f.Frame) && !isDependency
}

// OnlyTestCode returns the first site with test code, if the application has been on no stack so far.
func (s *Symbolizer) OnlyTestCode() *model.Site {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.senders.application {
		return nil
	}
	return s.senders.firstOfTests
}
