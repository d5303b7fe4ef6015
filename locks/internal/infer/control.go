package infer

import (
	"fmt"
	"slices"

	"github.com/lockdep/lockdep/internal/catalog"
	"github.com/lockdep/lockdep/locks/internal/request"
	"github.com/lockdep/lockdep/locks/internal/schema"
	"github.com/lockdep/lockdep/locks/model"
)

// This file has the order in which the parts of a statement run.

// maxSteps bounds the statements that functions and triggers run for one of the user's.
const maxSteps = 20_000

// A context is what every request inherits from the code around it: a lock in an
// arm that may not run is uncertain, and one in a trigger comes through that trigger.
type context struct {
	flags   request.Flags
	through *request.Cause
	recheck request.Recheck
}

// An event is work that the server puts off to the end of a statement or transaction.
type event struct {
	context
	names      schema.Scope
	running    []catalog.OID
	constraint string
	// checked is set for a check that the server skips once its row is gone.
	checked *checkedRows
	fire    func()
}

// under runs f with more flags, and by way of a cause if one is given.
func (tx *Transaction) under(flags request.Flags, through *request.Cause, f func()) {
	before := tx.context
	tx.flags |= flags
	if through != nil {
		tx.through = through
	}
	f()
	tx.context = before
}

func (tx *Transaction) event(fire func()) event {
	return event{context: tx.context, names: tx.names, running: slices.Clone(tx.running), fire: fire}
}

func (tx *Transaction) fire(e event) {
	before, names, running := tx.context, tx.names, tx.running
	tx.context, tx.names, tx.running = e.context, e.names, e.running
	e.fire()
	tx.context, tx.names, tx.running = before, names, running
}

// thenAfterTriggers runs f, and then the events that it and they give rise to.
func (tx *Transaction) thenAfterTriggers(f func()) {
	outer := tx.after
	tx.after = nil
	f()
	for i := 0; i < len(tx.after); i++ {
		tx.fire(tx.after[i])
	}
	tx.after = outer
}

// spend reports whether the statement may take one more step.
func (tx *Transaction) spend() bool {
	tx.steps++
	if tx.steps == maxSteps+1 {
		tx.note(model.Limit, fmt.Sprintf("its functions and triggers are past the limit of %d steps, and the rest were not followed", maxSteps), "")
	}
	return tx.steps <= maxSteps
}

// enter runs f as part of a function, cascade or view, unless that is already
// under way twice, which shows all that a recursion can.
func (tx *Transaction) enter(oid catalog.OID, f func()) {
	const maxNesting = 64
	first := slices.Index(tx.running, oid)
	switch {
	case first >= 0 && slices.Contains(tx.running[first+1:], oid), !tx.spend():
	case len(tx.running) >= maxNesting:
		tx.note(model.Limit, fmt.Sprintf("its functions, triggers and cascades are past the limit of %d levels", maxNesting), "")
	default:
		tx.running = append(tx.running, oid)
		f()
		tx.running = tx.running[:len(tx.running)-1]
	}
}

func (tx *Transaction) newJoin() request.Join {
	tx.lastJoin++
	return tx.lastJoin
}

// alternatives follows arms of which only one runs. What follows may hold the locks of any.
func (tx *Transaction) alternatives(arms ...func()) {
	join := tx.newJoin()
	for _, arm := range arms {
		tx.to.BeginBranch()
		tx.thenAfterTriggers(arm)
		tx.to.EndBranch(join)
	}
	tx.to.Join(join)
}
