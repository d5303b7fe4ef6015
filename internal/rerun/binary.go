package rerun

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/lockdep/lockdep/internal/phrase"
	"github.com/lockdep/lockdep/internal/proof"
	"github.com/lockdep/lockdep/internal/store"
	"github.com/lockdep/lockdep/internal/testbinary"
)

// cleanUpTime is how long an interrupted test has to end by itself.
const cleanUpTime = 30 * time.Second

// A binary is a package's tests, or the reason why there are none to run.
type binary struct{ path, failure string }

func (r *Runner) build(ctx context.Context, record *store.Record) binary {
	if b, isBuilt := r.binaries[record]; isBuilt {
		return b
	}
	r.Progress("building the tests of " + record.Package)
	b := binary{path: filepath.Join(r.scratch, fmt.Sprint(len(r.binaries)), filepath.Base(record.Package)+".test")}
	args := []string{"test", "-c", "-vet=off", "-o", b.path}
	if record.Tags != "" {
		args = append(args, "-tags="+record.Tags)
	}
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = r.Project.Abs(record.Dir)
	if output, err := cmd.CombinedOutput(); err != nil {
		b.failure = fmt.Sprintf("the tests of %s do not build: %v%s", record.Package, err, lastLines(output))
	}
	if r.binaries == nil {
		r.binaries = map[*store.Record]binary{}
	}
	r.binaries[record] = b
	return b
}

// An ending is how a run ended.
type ending struct {
	// excuse is what to tell the user in case the test has left no result.
	excuse    string
	wasKilled bool
}

func (r *Runner) run(ctx context.Context, b binary, a attempt, trial proof.Trial, limit time.Duration) (end ending, err error) {
	if err := os.Remove(trial.ResultFile); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return end, err
	}
	args, failure := r.flagsOf(a.record)
	if failure = cmp.Or(b.failure, failure); failure != "" {
		return ending{excuse: failure}, nil
	}
	trialFile := filepath.Join(r.scratch, "trial.json")
	if err := trial.Write(trialFile); err != nil {
		return end, err
	}
	name := "the tests of " + a.record.Package
	if a.test != "" {
		name, args = a.test, slices.Insert(args, 0, "-test.run=^"+regexp.QuoteMeta(a.test)+"$")
	}
	r.Progress("running " + name)

	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var output bytes.Buffer
	cmd := exec.CommandContext(limited, b.path, slices.Insert(args, 0, "-test.failfast")...)
	cmd.Dir = r.Project.Abs(a.record.Dir)
	cmd.Env = append(cmd.Environ(), proof.Variable+"="+trialFile)
	if a.record.Options.DDL {
		cmd.Env = append(cmd.Env, "LOCKDEP_DDL=1")
	}
	if cmd.Stdout = &output; r.Output != nil {
		cmd.Stdout = io.MultiWriter(&output, r.Output)
	}
	cmd.Stderr = cmd.Stdout
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(os.Interrupt) }, cleanUpTime
	switch err := cmd.Run(); {
	case limited.Err() != nil:
		end.excuse = fmt.Sprintf("%s did not come to the path within %s; see -timeout", name, r.Limit)
		end.wasKilled = cmd.ProcessState != nil && !cmd.ProcessState.Exited()
	case err != nil:
		end.excuse = name + " failed before the path; see -v, and run prove with the environment that go test had"
	default:
		end.excuse = name + " did not come to the path; if the code has changed, run go test again first"
	}
	return end, nil
}

// flagsOf returns the flags that the tests had, with the user's own in place of those that were not kept.
func (r *Runner) flagsOf(record *store.Record) (flags []string, failure string) {
	for _, flag := range record.Flags {
		name, isWithheld := strings.CutSuffix(flag, "="+testbinary.Withheld)
		if !isWithheld {
			flags = append(flags, flag)
		} else if !slices.ContainsFunc(r.Args, func(arg string) bool { return strings.HasPrefix(arg, name+"=") }) {
			return nil, fmt.Sprintf("the tests had the flag %s, whose value may be a secret and was not kept; pass it with -arg %[1]s=VALUE", name)
		}
	}
	return append(flags, r.Args...), ""
}

func lastLines(output []byte) (text string) {
	const shown = 5
	lines := strings.Split(strings.TrimSpace(string(output)), "\n")
	for _, line := range lines[max(0, len(lines)-shown):] {
		text += "\n" + phrase.Shorten(line, 200)
	}
	return text
}
