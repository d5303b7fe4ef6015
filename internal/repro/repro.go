// Package repro turns a finding into a script that deadlocks a real server.
//
// Each step of the finding's ring becomes a terminal, which replays the example
// of its path. The tests' values are changed so that the terminals meet on the
// same rows, and the statements are put in an order that needs no luck.
package repro

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/locks/model"
)

// Script returns the finding's ring as steps to type into psql terminals. The
// error says why no script can be made.
func Script(c cycles.Cycle) (string, error) {
	if len(c.Ring) < 2 {
		return "", errors.New("the search stopped before it found a ring")
	}
	if !slices.ContainsFunc(c.Ring, func(s cycles.Step) bool { return s.Held.Order.Direction != model.Unordered }) && c.Kind == cycles.RowOrder {
		return "", errors.New("the query plan picks the order of the rows on every path, and a script cannot make two plans differ")
	}
	r := make(ring, len(c.Ring))
	for i, step := range c.Ring {
		t, err := newTerminal(i+1, step)
		if err != nil {
			return "", fmt.Errorf("%s: %w", t.name(), err)
		}
		r[i] = t
	}
	if err := r.meet(); err != nil {
		return "", err
	}
	r.separate()
	moves, err := r.schedule()
	if err != nil {
		return "", err
	}
	return write(c, r, moves), nil
}

// A ring is the terminals in the order of the finding: each wants what the next holds.
type ring []*terminal

// at returns terminal i, counting round the ring in either direction.
func (r ring) at(i int) *terminal { return r[(i%len(r)+len(r))%len(r)] }
