package repro

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lockdep/lockdep/internal/phrase"
)

// A Move is what to type into one terminal before going on to the next.
type Move struct {
	// Terminal counts from 1.
	Terminal int
	Lines    []string
	// Waits is set when the last line is to wait for a lock.
	Waits bool
	// Installs is set when the lines are a gate's DDL, which must commit.
	Installs bool
	// Label names the terminal's function.
	Label  string
	remark string
	// queues is set if it waits for the gate behind another terminal.
	queues bool
}

// passesWriter reports whether a terminal's insert gives way to a row that another writes.
// It then holds nothing, but would wait if it came second.
func (r ring) passesWriter(t *terminal) bool {
	for c := range r.clashes {
		for i, x := range c.rows {
			if x.terminal == t && awaitsWriter(c.locks[i], c.locks[1-i]) {
				return true
			}
		}
	}
	return false
}

// schedule has every terminal run up to its last statement, and then sends those
// backwards round the ring, so that each finds its lock taken. A statement that
// takes both of a step's locks takes the first on its way.
func (r ring) schedule() ([]Move, error) {
	var opening []Move
	last := make(map[*terminal]Move, len(r))
	for i, t := range r {
		lines, err := t.lines()
		if err != nil {
			return nil, err
		}
		end := len(lines) - 1
		switch first := (Move{Terminal: t.number, Label: t.name(), Lines: lines[:end]}); {
		case end == 0:
		case t.letsGo() || r.passesWriter(t):
			opening = slices.Insert(opening, 0, first) // before another holds what it needs for a while
		default:
			opening = append(opening, first)
		}
		remark := fmt.Sprintf("waits for terminal %d, which holds %s", r.at(i+1).number, phrase.Class(t.want().Class))
		last[t] = Move{Terminal: t.number, Lines: lines[end:], Waits: true, Label: t.name(), remark: remark}
	}
	backwardsFrom := func(start int) (moves []Move) {
		for n := range r {
			moves = append(moves, last[r.at(start-n)])
		}
		return moves
	}

	for i := range r {
		if !r.at(i + 1).halfway() {
			closing := backwardsFrom(i)
			closing[len(closing)-1].remark += ", and so closes the ring"
			return append(opening, closing...), nil
		}
	}
	for i := range r {
		g, ok := r.gateAt(i)
		if !ok {
			continue
		}
		closing := backwardsFrom(i)
		if g.holderQueues {
			closing = backwardsFrom(i + 1)
			closing[1].remark, closing[1].queues = "waits in line behind it", true
		}
		number := len(r) + 1
		closing[0].remark = fmt.Sprintf("waits for terminal %d", number)
		shut := Move{Terminal: number, Label: "gate", remark: "stops a statement halfway, as chance does in production", Lines: g.shut}
		open := Move{Terminal: number, Label: "gate", remark: "lets it go on, which closes the ring", Lines: []string{"ROLLBACK;"}}
		moves := slices.Concat(opening, []Move{shut}, closing, []Move{open})
		if g.install != nil {
			install := Move{Terminal: number, Label: "gate", remark: "adds a trigger, which goes when this terminal closes", Lines: g.install, Installs: true}
			moves = slices.Insert(moves, 0, install)
		}
		return moves, nil
	}
	return nil, errors.New("every path takes both its locks in one statement, and lockdep cannot name a row or key on which to stop one halfway")
}
