package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/internal/check"
	"github.com/lockdep/lockdep/internal/phrase"
	"github.com/lockdep/lockdep/internal/proof"
	"github.com/lockdep/lockdep/internal/report"
	"github.com/lockdep/lockdep/internal/rerun"
)

var proveCommand = command{
	name: "prove", operands: "[ID...]",
	summary: "try findings on the server, by running their tests again",
	help: `Prove tries every deadlock, hang and risk of the last run, or those named. It
runs a test of the finding again, stops at its path, and plays the ring on the
rows that the test has made. Run it with the environment that go test had.

It commits nothing of the paths. The results are kept with the records, for
report, check and repro. Findings do not change its exit status; see
"lockdep check -proved" for that.`,
	define: defineProve,
}

var errInterrupted = errors.New("interrupted")

func defineProve(flags *flag.FlagSet) action {
	dirs := defineDirs(flags)
	var runner rerun.Runner
	flags.DurationVar(&runner.Limit, "timeout", 2*time.Minute, "give up on a finding after this `duration`, not counting the build")
	flags.Func("arg", "pass this `flag` to the tests, such as one with a secret, which is not kept; may be repeated", func(arg string) error {
		runner.Args = append(runner.Args, arg)
		return nil
	})
	verbose := flags.Bool("v", false, "show the output of the tests")
	return func(ids []string, stdout, stderr io.Writer) error {
		if runner.Limit <= 0 {
			return usageError("-timeout must be more than 0")
		}
		found, err := new(selection).load(*dirs)
		if err != nil {
			return err
		}
		incomplete := found.reportGaps(stderr)
		c := check.New(found.project, found.records)
		if err := checkIDs(ids, c.Cycles(), "nothing was tried"); err != nil {
			return err
		}
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		runner.Project, runner.Check = found.project, c
		runner.Progress = func(doing string) { fmt.Fprintln(stdout, "  "+phrase.Printable(doing)) }
		if *verbose {
			runner.Output = stderr
		}
		err = found.prove(ctx, &runner, toProve(c.Cycles(), ids), stdout)
		return errors.Join(err, runner.Close(), incomplete)
	}
}

func toProve(all []cycles.Cycle, ids []string) []cycles.Cycle {
	return slices.DeleteFunc(all, func(c cycles.Cycle) bool {
		return len(ids) == 0 && c.Level == cycles.Note || len(ids) > 0 && !slices.Contains(ids, report.ID(c))
	})
}

// prove saves each result as it comes, so that an interruption loses only the finding in hand.
func (s *saved) prove(ctx context.Context, runner *rerun.Runner, findings []cycles.Cycle, stdout io.Writer) error {
	if len(findings) == 0 {
		fmt.Fprintln(stdout, "lockdep: the records have no deadlock or risk to prove.")
		return nil
	}
	counts, earlier := map[proof.Outcome]int{}, s.check()
	for i, c := range findings {
		fmt.Fprintf(stdout, "lockdep: %d of %d: %s [%s]\n", i+1, len(findings), report.Heading(c), report.ID(c))
		result, err := runner.Try(ctx, c)
		if ctx.Err() != nil {
			return errInterrupted
		}
		// A play that fails takes nothing away from one that deadlocked.
		if standing := earlier.Proof(c); standing.Outcome == proof.Proved && result.Outcome != proof.Proved {
			result.Detail += "\nAn earlier proof still holds."
		} else if err == nil {
			err = s.home.SaveProof(report.ID(c), result.Of(c.Ring))
		}
		if err != nil {
			return err
		}
		fmt.Fprintf(stdout, "%s\n\n", strings.Join(report.ProofLines(result), "\n"))
		counts[result.Outcome]++
	}
	fmt.Fprintf(stdout, "lockdep: proved %d of %s", counts[proof.Proved], phrase.Count(len(findings), "finding"))
	for _, outcome := range []proof.Outcome{proof.NotReproduced, proof.NotTried} {
		if counts[outcome] > 0 {
			fmt.Fprintf(stdout, "; %d %s", counts[outcome], outcome)
		}
	}
	fmt.Fprintln(stdout, ".")
	return nil
}
