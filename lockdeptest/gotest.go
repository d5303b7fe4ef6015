package lockdeptest

// This file has what is known about the tools that read the output of go test.
// Little of it is documented, so the scripts that test this package check each point.

import (
	"errors"
	"fmt"

	"github.com/lockdep/lockdep/internal/testbinary"
)

func printsJSON() bool { return testbinary.Flag("v") == "test2json" }

// checkName is the test that a failed check appears as under go test -json. No
// real test can have it, for it does not begin with Test.
const checkName = "lockdep"

// asFailedTest frames text for test2json. Tools that read its events list the
// failure by name, and those that retry failures then ask for it by name.
func asFailedTest(text string) string {
	return fmt.Sprintf("\x16=== RUN   %[1]s\n%[2]s\x16--- FAIL: %[1]s (0.00s)\n", checkName, text)
}

// isRetry reports whether a tool is retrying a failed check. That runs no test
// and so finds nothing, which must not pass for a fix.
func isRetry() bool { return testbinary.Flag("run") == "^"+checkName+"$" }

var errRetry = errors.New("the check failed in an earlier run, and cannot be retried without the tests; " +
	"see that run's report, or: go tool lockdep report")
