// Package lockdeptest fails a package's tests when the transactions that they
// ran could deadlock. Attach lockdep.NewTracer where the tests connect, and add:
//
//	func TestMain(m *testing.M) { lockdeptest.Verify(m) }
//
// The packages of one go test invocation are checked together, so give them all
// the same options.
//
// # Environment
//
//   - LOCKDEP_STRICT=1 does what [Strict] does, and LOCKDEP_DDL=1 what [DDL] does.
//   - LOCKDEP_DIR is where records go. A relative path starts at the root of the
//     module or workspace. The default is under the user's cache directory.
//   - LOCKDEP_CACHE=1 lets go test cache a package that traced statements. A cached
//     package does not run, so cycles that it shares with others go unseen.
package lockdeptest

import (
	"io"
	"os"
	"strings"

	"github.com/lockdep/lockdep/internal/check"
	"github.com/lockdep/lockdep/internal/phrase"
	"github.com/lockdep/lockdep/internal/recorder"
	"github.com/lockdep/lockdep/internal/report"
	"github.com/lockdep/lockdep/internal/testbinary"
)

// M runs a package's tests and returns their exit code, as [testing.M] does.
type M interface {
	Run() int
}

// Verify runs the tests, checks the locks that they took, and exits. If the tests
// failed, the exit code is theirs. Otherwise it is 1 after a deadlock, a bad
// option, a record that could not be saved or read, a server before PostgreSQL 14,
// a run in which no table could be looked up, or an unfiltered run that traced
// nothing. A run with nothing to say prints nothing.
//
// Verify does not return, so deferred calls in TestMain do not run; see [Wrap].
func Verify(m M, opts ...Option) { os.Exit(Wrap(m, opts...).Run()) }

// Wrap is [Verify] for a TestMain that has more to do, or that another library
// owns. The result's Run returns the exit code, which TestMain must pass to
// [os.Exit]. Call Run once.
//
//	func TestMain(m *testing.M) { goleak.VerifyTestMain(lockdeptest.Wrap(m)) }
func Wrap(m M, opts ...Option) M {
	s := newSettings(opts)
	if s.ddl {
		recorder.WatchDDL()
	}
	return wrapped{tests: m, settings: s}
}

type wrapped struct {
	tests    M
	settings settings
}

func (w wrapped) Run() int {
	if testbinary.OnlyListsOrFuzzes() || recorder.IsProving() {
		return w.tests.Run()
	}
	// Tests may change the directory and the environment, so look first.
	p := begin(w.settings)
	code := w.tests.Run()
	verdict := p.conclude(recorder.Take(), code != 0)
	if isRetry() {
		verdict.Errors = append(verdict.Errors, errRetry)
	}
	show(os.Stdout, verdict)
	if code == 0 && verdict.Failed() {
		return 1
	}
	return code
}

func show(out io.Writer, v check.Verdict) {
	var text strings.Builder
	_ = report.Text(&text, v.Report) // A Builder takes every write.
	for _, err := range v.Errors {
		text.WriteString(phrase.Error(err))
	}
	if v.Failed() && printsJSON() {
		_, _ = io.WriteString(out, asFailedTest(text.String()))
		return
	}
	_, _ = io.WriteString(out, text.String())
}
