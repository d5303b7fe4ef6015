package locks

import (
	"slices"

	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/internal/routine"
)

// The routine texts that a schema remembers are few and short.
const maxRoutineTexts, maxRoutineBytes = 256, 4 << 10

func init() {
	routine.TestOf = func(s routine.Session) routine.Test { return s.(*Session).isRoutine }
}

// isRoutine reports whether the session may hear of a statement late, along with
// other routine ones and in order. Such a statement has run before, needs no
// lookup, and cannot make another need one.
func (s *Session) isRoutine(sql, root string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	// The end of a transaction that ran DDL or set the search path changes what names mean.
	unsettled := s.defined || s.repathed || len(s.pending) > 0 || s.schema.sawAbsent
	return !unsettled && s.schema.isLight() && s.schema.routine[sql] && !s.isOutdated(root)
}

// markRoutine takes a plan for which nothing is missing from the schema.
func (s *schema) markRoutine(plan *Plan) {
	if plan.filled || plan.err != nil || len(plan.sql) > maxRoutineBytes || s.routine[plan.sql] ||
		slices.ContainsFunc(plan.statements, changesNames) {
		return
	}
	if len(s.routine) == maxRoutineTexts {
		clear(s.routine)
	}
	put(&s.routine, plan.sql, true)
}

// changesNames reports whether a statement may change what a name means, or depends on one that does.
func changesNames(statement *parser.Statement) bool {
	switch statement.Command {
	case parser.Define, parser.Do, parser.Prepare, parser.Execute:
		return true
	}
	return statement.Repaths
}

// isLight reports whether no statement so far can reach a function. Replaying one
// that does may take long, and many together would make a pause that tests notice.
func (s *schema) isLight() bool { return len(s.bodies) == 0 }
