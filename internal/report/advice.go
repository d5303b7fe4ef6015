package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/internal/phrase"
	"github.com/lockdep/lockdep/internal/witness"
	"github.com/lockdep/lockdep/locks/model"
)

// A remedy is one way to mend a finding. Its code is for pasting, so it is never wrapped.
type remedy struct{ advice, code string }

func advice(format string, args ...any) remedy { return remedy{advice: fmt.Sprintf(format, args...)} }

// remedies returns the ways to mend a finding, each as one text.
func remedies(f finding) []string {
	return each(waysToMend(f), func(way remedy) string { return strings.TrimSpace(way.advice + " " + way.code) })
}

// waysToMend returns at least one remedy, the best first. One that moves or weakens
// a lock is offered only if the finding's witness no longer deadlocks with it.
func waysToMend(f finding) (ways []remedy) {
	switch {
	case f.Kind.IsHang():
		return mendHang(f)
	case f.Kind == cycles.Unfinished:
		return []remedy{advice("Mend the other findings among these classes, and run again.")}
	case f.Kind == cycles.Detected:
		return []remedy{
			advice("Have these paths take their locks in one order."),
			{"If the test deadlocks on purpose, run its transactions under lockdep.Ignore(ctx), or accept the finding:", acceptCommand(f)},
		}
	case slices.ContainsFunc(f.Ring, func(s cycles.Step) bool { return s.Edge.Want.Mode == model.AwaitSnapshots }):
		return []remedy{advice("Poll for the lock with a pg_try_advisory function: a statement that waits for it keeps a snapshot open, which the index build waits out.")}
	}
	w := witness.Of(each(f.Ring, func(s cycles.Step) witness.Step { return witness.StepOf(s.Edge, s.Held) }))
	switch {
	case slices.ContainsFunc(f.Ring, isMigration):
		ways = mendMigration(f)
	case f.Kind == cycles.RowOrder:
		ways = sortRows(f)
	case f.Doubt == cycles.Loop:
		ways = []remedy{advice("Have every path loop in one sorted order, or lock all the rows of one class, sorted, before any of the next.")}
	case w != nil && f.Kind == cycles.Upgrade:
		ways = strengthenFirst(f, w)
	case w != nil:
		ways = lockFirst(f, w)
	}
	if ways == nil {
		ways = []remedy{advice("Have all these paths begin by taking one lock, such as an advisory lock.")}
	}
	if w != nil {
		ways = append(ways, weaken(f, w)...)
	}
	if f.Guard != (model.Class{}) {
		ways = append(ways, remedy{
			fmt.Sprintf("If paths that share these rows always lock the same %s first, give Verify this option:", phrase.Class(f.Guard)),
			fmt.Sprintf("lockdeptest.Guard(%q)", f.Guard.String()),
		})
	}
	return distinct(ways)
}

// copiesOf returns the steps of the ring that change along with one, as they are the same code.
func copiesOf(f finding, step int) (steps []int) {
	for i, s := range f.Ring {
		if i != step && sameLocks(s, f.Ring[step]) {
			steps = append(steps, i)
		}
	}
	return append([]int{step}, steps...)
}

// lockFirst has one side of an inversion take its second lock before its first.
func lockFirst(f finding, w *witness.Witness) []remedy {
	for n := range f.Ring {
		i := (f.culprit + n) % len(f.Ring)
		if before := w.LockFirst(copiesOf(f, i)...); before != nil {
			return []remedy{takeEarlier(f, f.Ring[i], *before)}
		}
	}
	return nil
}

func takeEarlier(f finding, s cycles.Step, before model.Lock) remedy {
	want, also := s.Edge.Want, ""
	var others []string
	for _, p := range f.paths {
		if classStepOf(p.Step) == classStepOf(s) && pathName(p.Step) != pathName(s) {
			others = append(others, pathName(p.Step))
		}
	}
	if others != nil {
		also = fmt.Sprintf(" Do the same in %s.", phrase.Few(distinct(others), f.listed))
	}
	code := lockingStatement(want)
	if code == "" {
		return advice("In %s, move the statement at %s ahead of the one at %s.%s", pathName(s), place(s, want), place(s, before), also)
	}
	return remedy{fmt.Sprintf("In %s, lock %s before the statement at %s.%s", pathName(s), phrase.Class(want.Class), place(s, before), also), code}
}

// lockingStatement returns SQL that takes a lock and does nothing else, if there is any.
func lockingStatement(l model.Lock) string {
	table := identifier(l.Class.Name)
	switch {
	case l.Class.Kind == model.Table:
		return fmt.Sprintf("LOCK TABLE %s IN %s MODE", table, l.Mode)
	case l.Class.Kind != model.Rows || l.Mode == model.UniqueKey:
		return ""
	case len(l.Instances) == 0 || len(l.Instances[0]) == 0:
		return fmt.Sprintf("SELECT 1 FROM %s WHERE ... %s", table, l.Mode)
	}
	var terms []string
	for i, column := range strings.Split(l.Instances[0][0].Key, ",") {
		terms = append(terms, fmt.Sprintf("%s = $%d", identifier(column), i+1))
	}
	return fmt.Sprintf("SELECT 1 FROM %s WHERE %s %s", table, strings.Join(terms, " AND "), l.Mode)
}

// identifier always quotes, since many tables are named by reserved words.
func identifier(name string) string { return pgx.Identifier{name}.Sanitize() }

func strengthenFirst(f finding, w *witness.Witness) []remedy {
	all := make([]int, len(f.Ring))
	for i := range all {
		all[i] = i
	}
	before := w.LockFirst(all...)
	if before == nil {
		return nil
	}
	return each(f.Ring, func(s cycles.Step) remedy {
		if before.At != f.Ring[0].Held.At {
			s.Held = s.Edge.Held[0]
		}
		return takeStrongerFirst(s)
	})
}

func distinct[T comparable](items []T) []T {
	seen := map[T]bool{}
	return slices.DeleteFunc(items, func(item T) bool {
		repeated := seen[item]
		seen[item] = true
		return repeated
	})
}

func cameThrough(l model.Lock, kinds ...model.CauseKind) bool {
	return len(l.Through) > 0 && slices.Contains(kinds, l.Through[len(l.Through)-1].Kind)
}

func isKeyCheck(l model.Lock) bool { return cameThrough(l, model.ForeignKey, model.DeferredKey) }

// weaken finds the joints where FOR UPDATE meets a foreign-key check, which no weaker mode would.
func weaken(f finding, w *witness.Witness) (ways []remedy) {
	suggest := func(step int, held bool, strong, check model.Lock) {
		s := f.Ring[step]
		switch {
		case strong.Mode != model.ForUpdate || !isKeyCheck(check) || !w.Weaken(held, model.ForNoKeyUpdate, copiesOf(f, step)...):
		case !strong.Written && !cameThrough(strong, model.Cascade) && !strong.Uncertain && locksOnly(strong):
			ways = append(ways, advice("Or lock %s FOR NO KEY UPDATE at %s, which does not conflict with the foreign-key check.", phrase.Class(strong.Class), place(s, strong)))
		case strong.Uncertain && len(strong.Through) == 0:
			ways = append(ways, advice("Or set only the columns that change at %s: a changed key column takes FOR UPDATE, which conflicts with the foreign-key check.", place(s, strong)))
		}
	}
	for i, s := range f.Ring {
		next := (i + 1) % len(f.Ring)
		suggest(next, true, f.Ring[next].Held, s.Edge.Want)
		suggest(i, false, s.Edge.Want, f.Ring[next].Held)
	}
	return ways
}

// locksOnly tells a locking read from a DELETE that matched nothing, which is not written either.
func locksOnly(l model.Lock) bool {
	return !l.NoGuard || strings.Contains(strings.ToUpper(l.SQL), model.ForUpdate.String())
}

func takeStrongerFirst(s cycles.Step) remedy {
	want, when := s.Edge.Want, "at"
	if len(s.Held.Through) > 0 || want.Class.Kind == model.Table {
		when = "before"
	}
	return advice("Take the stronger lock first: %s %s, %s %s.", phrase.Class(want.Class), want.Mode, when, place(s, s.Held))
}

func sortRows(f finding) (ways []remedy) {
	if ways = mendSource(f); ways != nil {
		return ways
	}
	var sorted []string
	for _, s := range f.Ring {
		order, want := s.Held.Order, s.Edge.Want
		isRows := want.Class.Kind == model.Rows
		switch {
		case isRows && !isRepeated(s):
			// Sorting the second statement's rows would not help: the first has taken one of them.
			ways = append(ways, remedy{
				fmt.Sprintf("In %s, lock all these rows in one statement, before the one at %s.", pathName(s), place(s, s.Held)),
				fmt.Sprintf("SELECT 1 FROM %s WHERE ... ORDER BY %s %s", identifier(want.Class.Name), sortKey(s), max(rowMode(want.Mode), rowMode(s.Held.Mode))),
			})
		case order.Direction == model.Unordered && !isRows:
			ways = append(ways, advice("Take the keys from a subquery with ORDER BY at %s.", place(s, want)))
		case order.Direction == model.Unordered:
			ways = append(ways, advice("Before %s, or in a CTE of that statement, select the rows of %s with ORDER BY %s and %s.",
				place(s, want), phrase.Class(want.Class), sortKey(s), rowMode(want.Mode)))
		case order.Sorted:
			sorted = append(sorted, place(s, want))
		default:
			ways = append(ways, advice("Sort the %s by %s before %s locks them, at %s.", members(want.Class), sortKey(s), pathName(s), place(s, s.Held)))
		}
	}
	if len(ways) == 0 {
		return []remedy{advice("Use one ORDER BY at %s.", phrase.List(distinct(sorted)))}
	}
	return ways
}

// isRepeated reports whether a step's two locks come from one statement, or from one that it runs again.
func isRepeated(s cycles.Step) bool {
	held, want := s.Held, s.Edge.Want
	return slices.Equal(held.Through, want.Through) && (held.At == want.At || held.SQL == want.SQL || held.Site.String() == want.Site.String()) ||
		held.At == want.At && (held.Mode == model.UniqueKey) != (want.Mode == model.UniqueKey)
}

func sortKey(s cycles.Step) string {
	key := s.Held.Order.By
	if instances := s.Edge.Want.Instances; key == "" && len(instances) > 0 && len(instances[0]) > 0 {
		key = instances[0][0].Key
	}
	if key == "" && s.Edge.Want.Class.Kind == model.Advisory {
		return "value"
	}
	if key == "" {
		return "the primary key"
	}
	return phrase.Printable(strings.ReplaceAll(key, ",", ", "))
}

func rowMode(m model.Mode) model.Mode {
	if m == model.UniqueKey {
		return model.ForUpdate
	}
	return m
}

func mendMigration(f finding) (ways []remedy) {
	for _, s := range f.Ring {
		want := s.Edge.Want
		switch {
		case !isMigration(s):
		case s.Held.Class.Name == want.Class.Name:
			ways = append(ways, takeStrongerFirst(s))
		case s.Held.At == want.At:
			ways = append(ways, advice("Before %s, take %s with LOCK TABLE, in one order on every path.",
				place(s, want), phrase.Few(each(f.Classes, phrase.Class), 5)))
		default:
			ways = append(ways, advice("Move %s to a transaction of its own, or ahead of %s.", place(s, want), place(s, s.Held)))
		}
	}
	return append(ways, remedy{"If the migration has already run everywhere, accept the finding:", acceptCommand(f)})
}

func acceptCommand(f finding) string { return `go tool lockdep baseline -reason "..." ` + ID(f.Cycle) }

// testCodeAdvice tells how to ignore the paths that exist only in tests.
func testCodeAdvice(f finding) (lines []string) {
	for _, p := range f.paths {
		if !p.inRing || !inTestCode(p.Step) {
			continue
		}
		sentence := pathName(p.Step) + " is test code. If production never does this, "
		if option, ok := ignoreOption(p.Step); ok {
			lines = append(lines, sentence+"give NewTracer the option "+option)
		} else {
			lines = append(lines, sentence+"run it under lockdep.Ignore(ctx).")
		}
	}
	return distinct(lines)
}
