package main

import (
	"flag"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockdep/lockdep/internal/check"
	"github.com/lockdep/lockdep/internal/store"
)

const defaultBaseline = "lockdep.baseline"

var baselineCommand = command{
	name: "baseline", operands: "[DIR...]",
	summary: "accept today's findings, or prune entries that no longer match",
	help: `Baseline adds the steps of every failing finding to the file that the tests name
with lockdeptest.Baseline, or else to ` + defaultBaseline + ` in the module's root. After a
whole run it also drops entries that match nothing. Other entries keep their
reasons and comments.

` + aboutDirs,
	define: defineBaseline,
}

func defineBaseline(flags *flag.FlagSet) action {
	var s selection
	s.define(flags)
	reason := flags.String("reason", "not yet reviewed", "the `text` that new entries get as their reason")
	pruneOnly := flags.Bool("prune", false, "add nothing, and fail unless the run was whole")
	return func(dirs []string, stdout, stderr io.Writer) error {
		how := check.Revision{Reason: strings.Join(strings.Fields(strings.ToValidUTF8(*reason, "?")), " ")}
		if how.Reason == "" {
			return usageError("-reason is empty; say why the findings are accepted")
		}
		found, err := s.load(dirs)
		if err != nil {
			return err
		}
		if err := found.reportGaps(stderr); err != nil {
			return fmt.Errorf("%w, so the baseline is unchanged", err)
		}
		unaware := found.nameABaseline()
		c := check.New(found.project, found.records)
		partial := found.whole(c)
		how.Prune = partial == nil
		if *pruneOnly {
			if partial != nil {
				return fmt.Errorf("cannot prune, since this is not a whole run (%w); run go test -count=1 ./... first", partial)
			}
			how.Reason = ""
		}
		if err := found.revise(c, how, stdout); err != nil {
			return err
		}
		if partial != nil {
			fmt.Fprintf(stdout, "Nothing was pruned, since this is not a whole run (%v).\n", partial)
		}
		for _, pkg := range unaware {
			fmt.Fprintf(stdout, "%s uses no baseline. Pass lockdeptest.Baseline with the file's path to its Verify.\n", pkg)
		}
		return nil
	}
}

// nameABaseline gives the records the default baseline if none of them has one.
// It returns the packages that have edges and had no baseline.
func (s *saved) nameABaseline() (unaware []string) {
	named := slices.ContainsFunc(s.records, func(r store.Record) bool { return r.Options.Baseline != "" })
	for i, r := range s.records {
		if r.Options.Baseline == "" && len(r.Edges) > 0 && !slices.Contains(unaware, r.Package) {
			unaware = append(unaware, r.Package)
		}
		if !named {
			s.records[i].Options.Baseline = s.project.Rel(filepath.Join(s.project.Module, defaultBaseline))
		}
	}
	return unaware
}

func (s *saved) revise(c *check.Check, how check.Revision, stdout io.Writer) error {
	for _, path := range c.BaselinePaths() {
		file, added, dropped, err := c.Revise(path, how)
		if err != nil {
			return err
		}
		if err := file.Write(s.project.Abs(path)); err != nil {
			return err
		}
		fmt.Fprintf(stdout, "%s: %d added, %d pruned, %d in all\n", path, added, dropped, len(file.Entries))
	}
	return nil
}
