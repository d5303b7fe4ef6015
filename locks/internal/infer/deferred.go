package infer

import (
	"fmt"
	"maps"
	"slices"

	"github.com/lockdep/lockdep/internal/catalog"
	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/locks/model"
)

// maxDeferred bounds the triggers and foreign-key checks that wait for COMMIT.
const maxDeferred = 10_000

func (w *write) fireOrDefer(trigger *catalog.Trigger) {
	constraint, key := trigger.Name, foreignKeyOf(w.rows().table, trigger.ForeignKey)
	if key != nil {
		constraint = key.Name
	}
	deferred := trigger.Deferrable && w.tx.isDeferred(constraint, trigger.Deferred)
	fire := func() {
		switch {
		case key == nil:
			w.runTrigger(trigger)
		case trigger.Checks:
			w.checkParent(key, deferred)
		default:
			w.actOnChildren(key)
		}
	}
	if !deferred {
		fire()
		return
	}
	var checked *checkedRows
	if key != nil && trigger.Checks {
		checked = &checkedRows{w.after, w.after.table.Positions(key.Columns)}
	}
	w.tx.putOff(constraint, checked, fire)
}

// putOff leaves something for COMMIT, or for SET CONSTRAINTS.
func (tx *Transaction) putOff(constraint string, checked *checkedRows, fire func()) {
	if len(tx.deferred) >= maxDeferred {
		tx.note(model.Limit, fmt.Sprintf("the transaction is past the limit of %d deferred checks, and the rest were not followed", maxDeferred), "")
		return
	}
	e := tx.event(fire)
	e.constraint, e.checked = constraint, checked
	tx.deferred = append(tx.deferred, e)
}

// isDeferred is for a deferrable constraint.
func (tx *Transaction) isDeferred(constraint string, initially bool) bool {
	for _, name := range [...]string{constraint, ""} {
		if deferred, set := tx.deferrals[name]; set {
			return deferred
		}
	}
	return initially
}

func (tx *Transaction) setConstraints(s *parser.Statement) {
	tx.deferrals = maps.Clone(tx.deferrals) // a savepoint may share it
	if s.Constraints == nil {
		tx.deferrals = map[string]bool{"": s.Deferred}
	}
	for _, name := range s.Constraints {
		put(&tx.deferrals, name, s.Deferred)
	}
	if !s.Deferred {
		tx.fireDeferred(s.Constraints)
	}
}

// fireDeferred fires what was put off for the named constraints, or for all.
func (tx *Transaction) fireDeferred(constraints []string) {
	var kept []event
	for i := 0; i < len(tx.deferred); i++ {
		e := tx.deferred[i]
		if constraints != nil && !slices.Contains(constraints, e.constraint) {
			kept = append(kept, e)
			continue
		}
		tx.thenAfterTriggers(func() { tx.fire(e) })
	}
	tx.deferred = kept
}
