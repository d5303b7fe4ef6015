package prover

import (
	"slices"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/internal/callsite"
	"github.com/lockdep/lockdep/internal/proof"
	"github.com/lockdep/lockdep/locks/model"
)

// rerunOf finds the step that is most like a recorded one, among the edges of this run.
func rerunOf(recorded cycles.Step, edges []model.Edge) (step cycles.Step, found bool) {
	want, best := recorded.Edge.Want, -1
	for _, e := range edges {
		if !isLike(e.Want, want) {
			continue
		}
		for i, held := range e.Held {
			// The same code may run again, and this time find its row.
			if !isLike(held, recorded.Held) || held.Upgraded != recorded.Held.Upgraded || held.NoGuard && !recorded.Held.NoGuard || held.Ignored {
				continue
			}
			if n := likeness(held, recorded.Held) + likeness(e.Want, want); n > best {
				step.Function, step.Edge = recorded.Function, withClassesOf(recorded.Edge, e)
				step.Held, best = step.Edge.Held[i], n
			}
		}
	}
	return step, best >= 0
}

// isLike leaves out an advisory class, since checking a run merges those that share a key.
func isLike(a, b model.Lock) bool {
	return a.Class.Kind == b.Class.Kind && (a.Class.Kind == model.Advisory || a.Class.Name == b.Class.Name) && a.Mode == b.Mode &&
		callsite.Code(a.Site) == callsite.Code(b.Site) && len(a.Through) == len(b.Through) && proof.Wording(a.SQL) == proof.Wording(b.SQL)
}

func likeness(a, b model.Lock) (n int) {
	for _, same := range []bool{
		a.Order == b.Order, a.Uncertain == b.Uncertain, a.NoGuard == b.NoGuard, a.At == b.At, a.Exact == b.Exact,
		slices.Equal(a.Through, b.Through), (a.Source == nil) == (b.Source == nil), (a.Instances == nil) == (b.Instances == nil),
	} {
		if same {
			n++
		}
	}
	return n
}

// withClassesOf gives an edge's locks the classes by which the rest of the ring knows them.
func withClassesOf(recorded, e model.Edge) model.Edge {
	e.Want.Class, e.Held = recorded.Want.Class, slices.Clone(e.Held)
	for i, l := range e.Held {
		isSameLock := func(other model.Lock) bool { return other.Class == l.Class && isLike(l, other) }
		if j := slices.IndexFunc(recorded.Held, func(other model.Lock) bool { return isLike(l, other) }); j >= 0 && !slices.ContainsFunc(recorded.Held, isSameLock) {
			e.Held[i].Class = recorded.Held[j].Class
		}
	}
	return e
}
