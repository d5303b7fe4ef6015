package held

import (
	"fmt"
	"slices"

	"github.com/lockdep/lockdep/internal/callsite"
	"github.com/lockdep/lockdep/locks/internal/request"
	"github.com/lockdep/lockdep/locks/model"
)

// A Taken is a lock that is held now.
type Taken struct {
	model.Lock
	NoWait, ForSession bool
	// IsConstant is set for an advisory key whose class has no other.
	IsConstant bool
	Feed       request.Feed
}

func (e *entry) held() model.Lock {
	lock := e.lock()
	lock.Instances, lock.Pins, lock.Values = e.instances, e.commonPins, e.commonValues
	return lock
}

// Held lists what the connection holds.
func (t *Tracker) Held() (all []Taken) {
	for e := range t.held.locks {
		isConstant := e.Class.Kind == model.Advisory && (e.Class.Shape == "" && e.Class.Name != "" && e.Class.Name[0] != '(' || e.keys != 0 && e.Feed == request.Feed{})
		all = append(all, Taken{e.held(), e.Flags.Has(request.NoWait), len(all) < len(t.held.session), isConstant, e.Feed})
	}
	return all
}

// Released says that the connection went back to its pool. taker is the code that had
// taken it, or nil if that is not known or the pool may let go of its locks.
func (t *Tracker) Released(taker *model.Site) {
	for i := range t.held.session {
		lock := &t.held.session[i]
		if lock.muted || lock.returned {
			continue
		}
		lock.returned = true
		frames := slices.Concat(callsite.Innermost(lock.statement.Site), callsite.Innermost(taker))
		if len(frames) < 2 || slices.ContainsFunc(frames, callsite.SupportsTests) {
			t.collector.noteAt(lock.statement, model.Note{
				Kind: model.LeftHeld, Message: fmt.Sprintf("the connection went back to its pool still holding %s", lock.Class),
				Remedy: "Unlock it on the same connection, or use pg_advisory_xact_lock.",
			})
			continue
		}
		hang := &model.Hang{Function: callsite.StepFunction(lock.statement.Site, lock.statement.Site, taker), Alone: callsite.InOtherModule(frames[0])}
		t.collector.AddHangs(model.Edge{
			Path: &model.Path{Site: taker, Cut: true}, Held: []model.Lock{lock.held()},
			Want: model.Lock{Class: model.Pool, Mode: model.Exclusive, Site: taker, Hang: hang},
		})
	}
}

// Unlock implements [request.Receiver].
func (t *Tracker) Unlock(l request.Lock, r request.Row) {
	if i := t.held.findSession(l, r); i < 0 || t.held.session[i].returned {
		t.collector.noteStrayUnlock(l.Class.Class, t.statement)
	}
	t.held.unlockSession(l, r)
}

// noteStrayUnlock keeps an unlock that was sent on whichever connection the pool gave.
func (c *Collector) noteStrayUnlock(class model.Class, s *Statement) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if earlier, found := c.strayUnlocks[class]; !found && len(c.strayUnlocks) < maxClasses || found && s.Site.String() < earlier.Site.String() {
		put(&c.strayUnlocks, class, model.Lock{Site: s.Site, SQL: s.Source.Text()})
	}
}

// AddHangs keeps one edge for each pair of call sites and class.
func (c *Collector) AddHangs(edges ...model.Edge) {
	const maxHangs = 2000
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range edges {
		if len(c.hangs) < maxHangs && !slices.ContainsFunc(c.hangs, func(other model.Edge) bool {
			return other.Held[0].Site == e.Held[0].Site && other.Want.Site == e.Want.Site && other.Held[0].Class == e.Held[0].Class && other.Want.Class == e.Want.Class
		}) {
			c.hangs = append(c.hangs, e)
		}
	}
}

// hangsWithUnlocks shows the unlock that missed a lock in place of the call that took its connection.
func (c *collected) hangsWithUnlocks() []model.Edge {
	for i := range c.hangs {
		e := &c.hangs[i]
		if unlock, found := c.strayUnlocks[e.Held[0].Class]; found && e.Want.Class == model.Pool {
			e.Want.Site, e.Want.SQL, e.Want.Hang.Unlocks = unlock.Site, unlock.SQL, true
		}
	}
	return c.hangs
}
