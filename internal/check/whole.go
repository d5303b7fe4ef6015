package check

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lockdep/lockdep/internal/project"
	"github.com/lockdep/lockdep/internal/store"
)

// Finished returns why the records may lack paths that their tests would have
// taken, or nil.
func (c *Check) Finished() error {
	traced, ddl := false, false
	for _, r := range c.records {
		if r.TestsFailed {
			return fmt.Errorf("the tests of %s failed", r.Package)
		}
		if len(r.Errors) > 0 {
			return fmt.Errorf("the run of %s had errors", r.Package)
		}
		traced = traced || r.Watched.Statements > 0
		ddl = ddl || r.Options.DDL
	}
	if !traced {
		return errors.New("no statement was traced")
	}
	if !ddl && c.baselines.haveMigrations() {
		return errors.New("the baseline lists migrations, and DDL was off")
	}
	return nil
}

// Covers returns why the records are less than a run of every test in the
// project, or nil. It runs the go command. Unless allowPartial is set, a test
// file that build constraints leave out is a reason too.
func (c *Check) Covers(p project.Project, allowPartial bool) error {
	if err := c.Finished(); err != nil {
		return err
	}
	var tagSets []string
	for _, r := range c.records {
		if !c.ranUnfiltered(r.Package, r.Tags) {
			return fmt.Errorf("%s ran only with %s", r.Package, r.Filter)
		}
		if !slices.Contains(tagSets, r.Tags) {
			tagSets = append(tagSets, r.Tags)
		}
	}
	for _, tags := range tagSets {
		suite, err := p.Suite(tags)
		switch {
		case err != nil:
			return err
		case len(suite.Packages) == 0:
			return fmt.Errorf("no package in %s uses lockdeptest", p.Root)
		case suite.Partial && !allowPartial:
			return errors.New("build constraints left tests out")
		}
		for _, pkg := range suite.Packages {
			if !slices.ContainsFunc(c.records, func(r store.Record) bool { return r.Package == pkg }) {
				return fmt.Errorf("%s has no record", pkg)
			}
		}
	}
	return nil
}

func (c *Check) ranUnfiltered(pkg, tags string) bool {
	return slices.ContainsFunc(c.records, func(r store.Record) bool {
		return r.Package == pkg && r.Tags == tags && r.Filter == ""
	})
}
