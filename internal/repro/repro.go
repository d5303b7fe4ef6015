// Package repro turns a finding into a script that deadlocks a real server.
//
// A script is the ring's witness written as SQL. Each step becomes a terminal, which
// replays the example of its path. The witness says which of the tests' values must be
// equal, and the statements are put in an order that needs no luck.
package repro

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/internal/witness"
	"github.com/lockdep/lockdep/locks/model"
)

// A Plan is one way to make a ring happen.
type Plan struct {
	// Steps has the step of each terminal but a gate. Each waits for the next.
	Steps    []cycles.Step
	Fixtures []Fixture
	Moves    []Move
	// MayRace is set if two terminals wait for the gate. One that has the row in a weaker
	// mode need not stand in line, so either may get it first.
	MayRace bool
	ring    ring
}

// Script returns the finding's ring as steps to type into psql terminals. The
// error says why no script can be made.
func Script(c cycles.Cycle) (string, error) {
	plans, err := Plans(c)
	if err != nil {
		return "", err
	}
	return plans[0].Script(c), nil
}

// Hopeless says why no values could give a finding a plan, if that is so.
func Hopeless(c cycles.Cycle) error {
	switch {
	case c.Kind == cycles.Detected:
		return errors.New("the server found this deadlock during the tests, and lockdep knows the statements that waited, but not the locks")
	case c.Kind.IsHang():
		return errors.New("it is the program that waits, where psql has no part")
	case len(c.Ring) < 2:
		return errors.New("the search stopped before it found a ring")
	case c.Kind == cycles.RowOrder && !slices.ContainsFunc(c.Ring, func(s cycles.Step) bool { return s.Held.Order.Direction != model.Unordered }):
		return errors.New("the query plan picks the order of the rows on every path, and a script cannot make two plans differ")
	}
	return nil
}

// Plans returns a few ways to make a finding happen, the likeliest first, or says why there is
// none. The present paths are those whose rows are in the database, so the others move to them.
func Plans(c cycles.Cycle, present ...*model.Path) (plans []Plan, err error) {
	if err := Hopeless(c); err != nil {
		return nil, err
	}
	preferences := [][]*model.Path{present}
	if present != nil {
		preferences = append(preferences, nil) // Rows can be made for a path whose values cannot move.
	}
	var refusal error
	for _, firm := range preferences {
		for _, steps := range slices.Concat(ringsOf(c), ringsAround(c, present)) {
			plan, err := planOf(steps, firm)
			if refusal = cmp.Or(refusal, err); err == nil && !slices.ContainsFunc(plans, plan.isSame) {
				plans = append(plans, plan)
			}
		}
	}
	if plans == nil {
		return nil, refusal
	}
	return plans, nil
}

func (p Plan) isSame(other Plan) bool {
	return slices.EqualFunc(p.Moves, other.Moves, func(a, b Move) bool { return slices.Equal(a.Lines, b.Lines) })
}

func planOf(steps []cycles.Step, present []*model.Path) (Plan, error) {
	r, err := newRing(steps)
	if err != nil {
		return Plan{}, err
	}
	for _, t := range r {
		t.isPresent = slices.Contains(present, t.step.Edge.Path)
	}
	if err := r.meet(); err != nil {
		return Plan{}, err
	}
	if err := r.separate(); err != nil {
		return Plan{}, err
	}
	moves, err := r.schedule()
	return Plan{Steps: steps, Fixtures: r.fixtures(), Moves: moves, MayRace: slices.ContainsFunc(moves, func(m Move) bool { return m.queues }), ring: r}, err
}

// A ring is the terminals in the order of the finding: each wants what the next holds.
type ring []*terminal

func newRing(steps []cycles.Step) (ring, error) {
	r, prepared := make(ring, len(steps)), make([]witness.Step, len(steps))
	for i, step := range steps {
		t, err := newTerminal(i+1, step)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", t.name(), err)
		}
		r[i], prepared[i] = t, witness.StepOf(step.Edge, step.Held)
	}
	w := witness.Of(prepared)
	if w == nil {
		return nil, errors.New("no choice of rows lets each path wait for the next")
	}
	values := map[int]*value{}
	for i, t := range r {
		t.adopt(w.Rows(i), values)
	}
	for _, t := range r {
		t.findConstants()
	}
	return r, nil
}

// at returns terminal i, counting round the ring in either direction.
func (r ring) at(i int) *terminal { return r[(i%len(r)+len(r))%len(r)] }
