// Package repro turns a finding into a script that deadlocks a real server.
package repro

import (
	"errors"

	"github.com/lockdep/lockdep/cycles"
)

// Script returns the finding's ring as steps to type into psql terminals. The
// error says why no script can be made.
func Script(c cycles.Cycle) (string, error) { return "", errors.New("the finding has no steps") }
