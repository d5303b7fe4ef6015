package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockdep/lockdep/internal/phrase"
	"github.com/lockdep/lockdep/internal/project"
	"github.com/lockdep/lockdep/internal/store"
)

// takeMarks adds a gap for each run that never finished. Any record of its package
// is an earlier run's, and must not pass for this one's.
func (s *saved) takeMarks(marks []store.Mark) {
	for _, m := range marks {
		hasRecord := slices.ContainsFunc(s.records, func(r store.Record) bool { return m.IsOf(r.Header) })
		switch {
		case m.InVerify:
			s.addGap(neverFinished(m, "its tests panicked, timed out, called os.Exit or were killed, or they are still running"))
		case !hasRecord || slices.Contains(s.linkage(m.Tags).Unverified, m.Package):
			s.neverVerified = append(s.neverVerified, m)
		case m.Filter == "":
			s.addGap(neverFinished(m, "it did not get as far as lockdeptest.Verify"))
		}
	}
}

func (s *saved) addGap(gap error) {
	if !slices.ContainsFunc(s.gaps, func(other error) bool { return other.Error() == gap.Error() }) {
		s.gaps = append(s.gaps, gap)
	}
}

func neverFinished(m store.Mark, why string) error {
	run := m.Package
	if m.Filter != "" {
		run += " with " + m.Filter
	}
	flags := "-count=1"
	if m.Tags != "" {
		flags += " -tags=" + m.Tags
	}
	return fmt.Errorf("a run of %s never finished: %s\n  Its locks were not checked. Run it to the end: go test %s %s",
		phrase.Printable(run), why, phrase.Printable(flags), phrase.Printable(strings.TrimSuffix("./"+m.Dir, "/.")))
}

// unverified returns the packages whose tests link the tracer and were not checked.
// The marks tell of those that ran, even without the source. The source tells of
// those that go test took from its cache.
func (s *saved) unverified() []string {
	var packages, tagSets []string
	for _, m := range s.neverVerified {
		if !slices.Contains(s.linkage(m.Tags).Untraced, m.Package) {
			packages = append(packages, m.Package)
		}
	}
	for _, r := range s.records {
		tagSets = append(tagSets, r.Tags)
	}
	for _, tags := range tagSets {
		for _, pkg := range s.linkage(tags).Unverified {
			if !slices.ContainsFunc(s.records, func(r store.Record) bool { return r.Package == pkg }) {
				packages = append(packages, pkg)
			}
		}
	}
	slices.Sort(packages)
	return slices.Compact(packages)
}

// linkage asks the go command once for each set of build tags.
func (s *saved) linkage(tags string) project.Linkage {
	if _, asked := s.linkages[tags]; !asked {
		s.linkages[tags] = s.project.Linkage(tags)
	}
	return s.linkages[tags]
}

// failedTests has an error for each package whose own tests failed, since their paths may be missing.
func (s *saved) failedTests() (errs []error) {
	for _, r := range s.records {
		if r.TestsFailed {
			errs = append(errs, fmt.Errorf("the tests of %s failed, so some of their paths may not have run", phrase.Printable(r.Package)))
		}
	}
	return errs
}
