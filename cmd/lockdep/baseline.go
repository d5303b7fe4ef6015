package main

import (
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/internal/check"
	"github.com/lockdep/lockdep/internal/phrase"
	"github.com/lockdep/lockdep/internal/report"
	"github.com/lockdep/lockdep/internal/store"
)

const defaultBaseline = "lockdep.baseline"

var baselineCommand = command{
	name: "baseline", operands: "[ID...] [DIR...]",
	summary: "accept today's findings, or prune entries that no longer match",
	help: `Baseline adds the steps of every failing finding to the file that the tests name
with lockdeptest.Baseline, or else to ` + defaultBaseline + ` in the module's root. After a
whole run it also drops entries that match nothing, and gives the others today's
names. Entries keep their reasons and comments, also when a function is renamed.

Given the IDs of findings in the report, it accepts just those, whether or not
they fail, and drops nothing.

` + aboutDirs,
	define: defineBaseline,
}

func defineBaseline(flags *flag.FlagSet) action {
	var s selection
	s.define(flags)
	reason := flags.String("reason", "not yet reviewed", "the `text` that new entries get as their reason")
	pruneOnly := flags.Bool("prune", false, "add nothing, and fail unless the run was whole")
	return func(operands []string, stdout, stderr io.Writer) error {
		ids, dirs := splitOperands(operands)
		if ids != nil && *pruneOnly {
			return usageError("-prune accepts no finding, so it takes no ID")
		}
		how := check.Revision{IDs: ids, Reason: strings.Join(strings.Fields(strings.ToValidUTF8(*reason, "?")), " ")}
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
		c := found.check()
		if err := checkIDs(ids, c.Cycles(), "the baseline is unchanged"); err != nil {
			return err
		}
		partial := found.whole(c)
		how.Whole = partial == nil
		if *pruneOnly {
			if partial != nil {
				return fmt.Errorf("cannot prune, since this is not a whole run (%w); run go test -count=1 ./... first", partial)
			}
			how.Reason = ""
		}
		if err := found.revise(c, how, stdout); err != nil {
			return err
		}
		if partial != nil && ids == nil {
			fmt.Fprintf(stdout, "Nothing was pruned, since this is not a whole run (%v).\n", partial)
		}
		for _, pkg := range unaware {
			fmt.Fprintf(stdout, "%s uses no baseline. Pass lockdeptest.Baseline with the file's path to its Verify.\n", pkg)
		}
		return nil
	}
}

// splitOperands takes hexadecimal digits for an ID, unless a directory has that name.
func splitOperands(operands []string) (ids, dirs []string) {
	for _, operand := range operands {
		if _, err := os.Stat(operand); err != nil && operand != "" && strings.Trim(operand, "0123456789abcdef") == "" {
			ids = append(ids, operand)
		} else {
			dirs = append(dirs, operand)
		}
	}
	return ids, dirs
}

func checkIDs(ids []string, all []cycles.Cycle, consequence string) error {
	all = slices.DeleteFunc(all, func(c cycles.Cycle) bool { return len(c.Steps) == 0 })
	for _, id := range ids {
		if slices.ContainsFunc(all, func(c cycles.Cycle) bool { return report.ID(c) == id }) {
			continue
		}
		message := fmt.Sprintf("no finding has the ID %s, so %s", id, consequence)
		for _, c := range all {
			if c.Level != cycles.Note {
				message += fmt.Sprintf("\n  %s  %s", report.ID(c), describe(c))
			}
		}
		return usageError(message)
	}
	return nil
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
		revised, err := c.Revise(path, how)
		if err != nil {
			return err
		}
		if err := revised.File.Write(s.project.Abs(path)); err != nil {
			return err
		}
		listChanges(stdout, path, revised)
	}
	return nil
}

func listChanges(stdout io.Writer, path string, r check.Revised) {
	fmt.Fprintf(stdout, "%s: %d added, %d pruned, %d in all\n", path, len(r.Added), len(r.Pruned), len(r.File.Entries))
	for _, e := range r.Added {
		fmt.Fprintf(stdout, "  added    %s\n", e.Step)
	}
	for _, e := range r.Pruned {
		fmt.Fprintf(stdout, "  pruned   %s # %s\n", e.Step, phrase.Printable(e.Reason))
	}
	for _, rename := range r.Renamed {
		fmt.Fprintf(stdout, "  renamed  %s\n       to  %s\n", rename.From, rename.To)
	}
}
