package infer

import (
	"fmt"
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
	deferred := w.tx.isDeferred(trigger, constraint)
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
	if len(w.tx.deferred) >= maxDeferred {
		w.tx.note(model.Limit, fmt.Sprintf("the transaction is past the limit of %d deferred checks, and the rest were not followed", maxDeferred), "")
		return
	}
	e := w.tx.event(fire)
	e.constraint = constraint
	w.tx.deferred = append(w.tx.deferred, e)
}

func (tx *Transaction) isDeferred(trigger *catalog.Trigger, constraint string) bool {
	if !trigger.Deferrable {
		return false
	}
	for _, name := range [...]string{constraint, ""} {
		if deferred, set := tx.deferrals[name]; set {
			return deferred
		}
	}
	return trigger.Deferred
}

func (tx *Transaction) setConstraints(s *parser.Statement) {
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
