package lockdeptest

// The go command caches a package's result along with a log of what its tests
// read, and runs them again once any of that has changed.

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/lockdep/lockdep/internal/testbinary"
)

// variables has those of the environment that bear on a verdict or a record.
var variables = []string{"LOCKDEP_CACHE", "LOCKDEP_DDL", "LOCKDEP_DIR", "LOCKDEP_STRICT"}

// stayOutOfCache deletes the log, without which the go command caches no result.
// Were the passing half of a cycle cached, the next run would not see it.
func stayOutOfCache() error {
	log := testbinary.Flag("testlogfile")
	if log == "" {
		return nil
	}
	if err := os.Remove(log); err != nil && !errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("cannot keep this package out of the test cache: %w; use -count=1", err)
	}
	return nil
}

// declareInputs adds lockdep's variables and the baseline, if any, to the log.
// They are read before and after the tests, when nothing is being logged.
func declareInputs(baseline string) error {
	var lines strings.Builder
	for _, variable := range variables {
		fmt.Fprintln(&lines, "getenv", variable)
	}
	if baseline != "" {
		fmt.Fprintln(&lines, "open", baseline)
	}
	log, err := os.OpenFile(testbinary.Flag("testlogfile"), os.O_WRONLY|os.O_APPEND, 0)
	if err == nil {
		_, err = log.WriteString(lines.String())
		err = errors.Join(err, log.Close())
	}
	if err != nil {
		return stayOutOfCache()
	}
	return nil
}
