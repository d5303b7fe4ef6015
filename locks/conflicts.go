package locks

import (
	"slices"

	"github.com/lockdep/lockdep/internal/source"
	"github.com/lockdep/lockdep/internal/span"
	"github.com/lockdep/lockdep/locks/internal/held"
)

// This file works out what a connection holds while its transaction is still open,
// for code that goes on to use a second one.

// maxPreviewed bounds the statements of an open transaction that are looked at early.
const maxPreviewed = 200

// A Conflict is a lock that one connection holds, and one of its class that another is about to ask for.
type Conflict struct {
	Held, Want Lock
	// Waits is set if they are sure to be on the same table, row or key.
	Waits bool
}

// Conflicts compares statements that the session is about to send with what another
// session holds. It returns one conflict for each class.
func (s *Session) Conflicts(next []Execution, holder *Session) (conflicts []Conflict) {
	holds := holder.holds()
	if len(holds) == 0 {
		return nil
	}
	for _, want := range s.wants(next) {
		for _, lock := range holds {
			c, found := conflictOf(lock.Lock, want)
			if i := slices.IndexFunc(conflicts, func(other Conflict) bool { return other.Held.Class == lock.Class }); found && i < 0 {
				conflicts = append(conflicts, c)
			} else if found && c.Waits {
				conflicts[i] = c
			}
		}
	}
	return conflicts
}

func conflictOf(lock Lock, want held.Taken) (c Conflict, found bool) {
	meetsWrite := want.Mode == UniqueKey && lock.Written
	if lock.Class != want.Class || !want.Mode.Conflicts(lock.Mode) && !meetsWrite || want.NoWait || lock.Uncertain || want.Uncertain || lock.Ignored {
		return c, false
	}
	same := lock.Class.Kind == Table || slices.ContainsFunc(want.Instances, func(i Instance) bool { return slices.ContainsFunc(lock.Instances, i.Is) })
	pinnedApart := slices.ContainsFunc(want.Pins, func(a Pin) bool {
		return slices.ContainsFunc(lock.Pins, func(b Pin) bool { return span.Contradict(a, b) })
	})
	return Conflict{lock, want.Lock, same && !lock.NoGuard}, same || !lock.Exact && !want.Exact && !pinnedApart
}

// AdvisoryLocks reports whether the session holds a session-level lock, and whether it holds
// a constant key in the way of a leader: for the session, or by a try that the others fail.
func (s *Session) AdvisoryLocks() (forSession, isOnlyOne bool) {
	for _, lock := range s.holds() {
		forSession = forSession || lock.ForSession
		isOnlyOne = isOnlyOne || lock.Mode == AdvisoryExclusive && (lock.ForSession || lock.NoWait) && lock.IsConstant && !isUnlabelled(lock)
	}
	return forSession, isOnlyOne
}

// isUnlabelled reports whether a key varies, and is a class of its own only because nothing shows its purpose.
func isUnlabelled(lock held.Taken) bool {
	n := int(lock.Feed.Arguments[0])
	return n > 0 && source.UnderTest().KeyOf(lock.Site, source.Argument{SQL: lock.SQL, Number: n}).Origin == source.Unlabelled
}

func (s *Session) holds() []held.Taken {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.names.Waiting() {
		s.analyseFinished()
	}
	holds := s.analyser.tracker.Held()
	if t := s.open; t != nil && !t.failed {
		holds = append(holds, s.locksOf(t.statements[:min(len(t.statements), maxPreviewed)])...)
	}
	return holds
}

func (s *Session) wants(next []Execution) []held.Taken {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.locksOf(s.upcoming(next[:min(len(next), maxPreviewed)]))
}

// locksOf returns the locks that some statements take, and records nothing.
func (s *Session) locksOf(statements []*executed) []held.Taken {
	if !slices.ContainsFunc(statements, func(x *executed) bool { return takesLock(x.statement) }) {
		return nil
	}
	a := s.ledger.analyser(new(held.Collector).Tracker())
	a.beginPath(statements, false)
	a.tracker.BeginPath(held.Path{Muted: true})
	a.runAll(statements)
	return a.tracker.Held()
}
