package lockdeptest

import (
	"errors"
	"fmt"
	"os"
	"strconv"
)

// An Option changes how [Verify] and [Wrap] judge a run. A bad one fails the
// run, after the tests have had their turn.
type Option struct {
	apply func(*settings)
}

// Strict makes risks fail the run, as deadlocks do. LOCKDEP_STRICT=1 does the same.
func Strict() Option { return Option{func(s *settings) { s.strict = true }} }

// DDL checks migrations against the other paths: a transaction with DDL or
// TRUNCATE is otherwise left out. It takes effect when [Verify] or [Wrap] is
// called, so a TestMain that migrates should call Wrap first. LOCKDEP_DDL=1 does
// the same from the start of the process.
func DDL() Option { return Option{func(s *settings) { s.ddl = true }} }

// AllowEmpty lets a run pass that traced no statement, as when the tests skip
// themselves for want of a database.
func AllowEmpty() Option { return Option{func(s *settings) { s.allowEmpty = true }} }

// Baseline accepts the findings whose steps are all listed in a file, which
// "go tool lockdep baseline" writes. A relative path starts at the module's root,
// so that every package can give the same one. The file must exist.
func Baseline(path string) Option {
	return Option{func(s *settings) {
		switch {
		case path == "":
			s.errs = append(s.errs, errors.New(`the option Baseline needs a path, such as "lockdep.baseline"`))
		case s.baseline != "" && s.baseline != path:
			s.errs = append(s.errs, fmt.Errorf("the option Baseline is given twice, with %q and %q; keep one", s.baseline, path))
		default:
			s.baseline = path
		}
	}}
}

// Guard declares that transactions which hold a lock of the named class never
// overlap in production, although the tests gave each its own row or key. The
// name is as reports print it, such as "account" or "advisory tenant:".
//
// A name that no lock has fails a run of all the module's tests. A lesser run
// cannot tell, and lets it pass.
func Guard(name string) Option {
	return Option{func(s *settings) {
		if name == "" {
			s.errs = append(s.errs, errors.New(`the option Guard needs the name of a class, such as "account"`))
			return
		}
		s.guards = append(s.guards, name)
	}}
}

type settings struct {
	strict, ddl, allowEmpty, allowCache bool
	baseline                            string
	guards                              []string
	errs                                []error
}

func newSettings(opts []Option) settings {
	var s settings
	s.strict = s.isOn("LOCKDEP_STRICT")
	s.ddl, _ = strconv.ParseBool(os.Getenv("LOCKDEP_DDL")) // A bad value is the recorder's to judge.
	s.allowCache = s.isOn("LOCKDEP_CACHE")
	for _, opt := range opts {
		if opt.apply != nil {
			opt.apply(&s)
		}
	}
	return s
}

func (s *settings) isOn(variable string) bool {
	value := os.Getenv(variable)
	on, err := strconv.ParseBool(value)
	if err != nil && value != "" {
		s.errs = append(s.errs, fmt.Errorf("%s is %q; set it to 1 or 0", variable, value))
	}
	return on
}
