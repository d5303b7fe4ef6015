package main

import (
	"errors"
	"flag"
	"fmt"
	"io"

	"github.com/lockdep/lockdep/internal/check"
	"github.com/lockdep/lockdep/internal/report"
)

var reportCommand = command{
	name: "report", operands: "[DIR...]",
	summary: "show the last run's deadlocks, risks and notes, and what was watched",
	help: `Report shows deadlocks, risks and notes, also those of passing packages, whose
output go test hides, and says what was watched. Findings do not change its exit
status; see "lockdep check" for that.

` + aboutDirs,
	define: func(flags *flag.FlagSet) action { return defineVerdict(flags, false) },
}

var checkCommand = command{
	name: "check", operands: "[DIR...]",
	summary: "merge the records of CI shards, and fail as the tests would have",
	help: `Check judges all the records together, with the options that their tests gave.
It exits with 1 on a deadlock, on a risk when strict, on a bad option, when a
record or shard is missing or damaged, and when a run never finished. After a whole
run it also rejects unknown guards, and lists the baseline's stale entries.

` + aboutDirs,
	define: func(flags *flag.FlagSet) action { return defineVerdict(flags, true) },
}

// defineVerdict is both report and check. They differ in that a gate fails on
// what it prints, and leaves out the summary.
func defineVerdict(flags *flag.FlagSet, gate bool) action {
	var s selection
	s.define(flags)
	format := choice(flags, "format", "text", "json", "github")
	all := flags.Bool("all", false, "print every finding, path and note, where the text would give a count")
	onlyProved := new(bool)
	if gate {
		flags.BoolVar(onlyProved, "proved", false, "let only the findings fail that lockdep prove has proved")
	}
	return func(dirs []string, stdout, stderr io.Writer) error {
		found, err := s.load(dirs)
		if err != nil {
			return err
		}
		v := judge(found, stderr)
		if *onlyProved {
			v.FailOnlyProved()
			found.gaps = append(found.gaps, found.failedTests()...)
		}
		v.Report.Full, v.Report.Unverified = *all, found.unverified()
		switch *format {
		case "json":
			err = report.JSON(stdout, v.Report)
		case "github":
			v.Report.Locate = found.project.Locator()
			err = report.GitHub(stdout, v.Report, found.project.RootInRepository())
		default:
			if gate {
				v.Report.Watched = nil
			}
			err = report.Text(stdout, v.Report)
		}
		printErrors(stderr, v.Errors...)
		if err = errors.Join(err, found.reportGaps(stderr)); err == nil && gate && v.Failed() {
			return errors.New("the check failed")
		}
		return err
	}
}

func judge(found saved, stderr io.Writer) check.Verdict {
	c := found.check()
	v := c.All()
	stale, unknown := c.Stale(), c.UnknownGuards()
	if stale == nil && unknown == nil {
		return v
	}
	if err := found.whole(c); err != nil {
		printErrors(stderr, fmt.Errorf("not a whole run (%w), so stale baseline entries and unknown guards are not reported", err))
		return v
	}
	v.Report.Stale, v.Errors = stale, append(v.Errors, unknown...)
	return v
}
