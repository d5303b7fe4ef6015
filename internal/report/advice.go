package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/internal/phrase"
	"github.com/lockdep/lockdep/locks/model"
)

// doubt says why a finding is less than a deadlock.
func doubt(c cycles.Cycle) string {
	switch c.Doubt {
	case "":
		return ""
	case cycles.UncertainLock:
		return uncertainty(c)
	case cycles.PlanOrder:
		return "the query plan picks the order of the rows, and may or may not pick a bad one"
	case cycles.DifferentPins:
		return "the statements tie a column to different constants, so they may never meet on a row"
	case cycles.OtherRows:
		return "it needs other rows than the tests used, and they took theirs in no single order"
	case cycles.Loop:
		return "a path comes back for another row of a class, as a loop does, and may keep to an order that is safe"
	case cycles.OwnerLockedFirst:
		return fmt.Sprintf("every path first locks its own %s, which keeps them apart if the other rows always belong to that one", phrase.Class(c.Guard))
	case cycles.OneDirection:
		return "the tests took them in one direction only, which may be chance"
	default:
		return phrase.Printable(string(c.Doubt))
	}
}

func uncertainty(c cycles.Cycle) string {
	for _, s := range c.Ring {
		if want := s.Edge.Want; want.Assumed {
			return fmt.Sprintf("the rows of %s could not be named, so %s may ask for others than those held", phrase.Class(want.Class), place(s, want))
		}
		for _, l := range []model.Lock{s.Held, s.Edge.Want} {
			if l.Uncertain {
				return fmt.Sprintf("the statement at %s may not lock %s %s at all", place(s, l), phrase.Class(l.Class), l.Mode)
			}
		}
	}
	return "one of its locks may not be taken, or may be on other rows"
}

// remedies returns the ways to mend a finding, the most general first.
func remedies(f finding) []string {
	var ways []string
	switch {
	case f.Kind == cycles.Unfinished:
		return []string{"Mend the other findings among these classes, and run again."}
	case slices.ContainsFunc(f.Ring, func(s cycles.Step) bool { return s.Edge.Want.Mode == model.AwaitSnapshots }):
		return []string{"Poll for the lock with a pg_try_advisory function: a statement that waits for it keeps a snapshot open, which the index build waits out."}
	case slices.ContainsFunc(f.Ring, isMigration):
		ways = mendMigration(f)
	case f.Kind == cycles.Upgrade:
		ways = each(f.Ring, takeStrongerFirst)
	case slices.ContainsFunc(f.Ring, wantsWholeTable):
		ways = []string{takeStrongerFirst(f.Ring[slices.IndexFunc(f.Ring, wantsWholeTable)])}
	case f.Doubt == cycles.Loop && f.Kind == cycles.Inversion:
		ways = []string{"Have every path loop in one sorted order, or lock all the rows of one class, sorted, before any of the next."}
	case f.Kind == cycles.RowOrder:
		ways = sortRows(f)
	default:
		ways = append([]string{oneOrder(f)}, lockParentFirst(f)...)
	}
	ways = append(ways, weaken(f)...)
	if f.Guard != (model.Class{}) {
		ways = append(ways, fmt.Sprintf("If paths that share these rows always lock the same %s first, pass lockdeptest.Guard(%q) to Verify.", phrase.Class(f.Guard), f.Guard.String()))
	}
	return distinct(ways)
}

func distinct[T comparable](items []T) []T {
	seen := map[T]bool{}
	return slices.DeleteFunc(items, func(item T) bool {
		repeated := seen[item]
		seen[item] = true
		return repeated
	})
}

// oneOrder points at the odd path out, where most agree on an order.
func oneOrder(f finding) string {
	const general = "Take them in one order on every path, or have all the paths first take one lock."
	if len(f.Ring) != 2 {
		return general
	}
	functions := map[model.Class][]string{}
	for _, p := range f.paths {
		functions[p.Held.Class] = distinct(append(functions[p.Held.Class], pathName(p.Step)))
	}
	common, odd := f.Ring[0].Held.Class, f.Ring[1].Held.Class
	if len(functions[common]) < len(functions[odd]) {
		common, odd = odd, common
	}
	if len(functions[common]) == len(functions[odd]) {
		return general
	}
	return fmt.Sprintf("Lock %s before %s in %s, as the %d others do, or have all the paths first take one lock.",
		phrase.Class(common), phrase.Class(odd), phrase.Few(functions[odd], 3), len(functions[common]))
}

func cameThrough(l model.Lock, kinds ...model.CauseKind) bool {
	return len(l.Through) > 0 && slices.Contains(kinds, l.Through[len(l.Through)-1].Kind)
}

func isKeyCheck(l model.Lock) bool { return cameThrough(l, model.ForeignKey, model.DeferredKey) }

// next returns the step that holds what step i of the ring wants.
func next(c cycles.Cycle, i int) cycles.Step { return c.Ring[(i+1)%len(c.Ring)] }

// lockParentFirst covers the order that cannot be changed: a cascade goes from parent to child.
func lockParentFirst(f finding) (ways []string) {
	for i, s := range f.Ring {
		other := next(f.Cycle, i)
		if len(f.Ring) == 2 && cameThrough(s.Edge.Want, model.Cascade) && !cameThrough(s.Held, model.Cascade) && !cameThrough(other.Edge.Want, model.Cascade) {
			ways = append(ways, fmt.Sprintf("A cascade locks the parent first. Do the same in %s: lock %s before %s.",
				pathName(other), phrase.Class(s.Held.Class), place(other, other.Held)))
		}
	}
	return ways
}

// weaken finds the joints where FOR UPDATE meets a foreign-key check, which no weaker mode would.
func weaken(f finding) (ways []string) {
	suggest := func(s cycles.Step, strong, check model.Lock) {
		switch {
		case strong.Mode != model.ForUpdate || !isKeyCheck(check):
		case !strong.Written:
			ways = append(ways, fmt.Sprintf("Or lock %s FOR NO KEY UPDATE at %s, which does not conflict with the foreign-key check.", phrase.Class(strong.Class), place(s, strong)))
		case strong.Uncertain:
			ways = append(ways, fmt.Sprintf("Or set only the columns that change at %s: a changed key column takes FOR UPDATE, which conflicts with the foreign-key check.", place(s, strong)))
		}
	}
	for i, s := range f.Ring {
		holder := next(f.Cycle, i)
		suggest(holder, holder.Held, s.Edge.Want)
		suggest(s, s.Edge.Want, holder.Held)
	}
	return ways
}

// wantsWholeTable reports whether the step holds rows of the table that it asks for.
func wantsWholeTable(s cycles.Step) bool {
	held, want := s.Held.Class, s.Edge.Want.Class
	return held.Kind == model.Rows && want.Kind == model.Table && held.Name == want.Name
}

func takeStrongerFirst(s cycles.Step) string {
	want, when := s.Edge.Want, "at"
	if len(s.Held.Through) > 0 || want.Class.Kind == model.Table {
		when = "before"
	}
	return fmt.Sprintf("Take the stronger lock first: %s %s, %s %s.", phrase.Class(want.Class), want.Mode, when, place(s, s.Held))
}

func sortRows(f finding) (ways []string) {
	var sorted []string
	for _, s := range f.Ring {
		order, want := s.Held.Order, s.Edge.Want
		switch {
		case order.Direction == model.Unordered && want.Class.Kind == model.Advisory:
			ways = append(ways, fmt.Sprintf("Take the keys from a subquery with ORDER BY at %s.", place(s, want)))
		case order.Direction == model.Unordered:
			ways = append(ways, fmt.Sprintf("Before %s, or in a CTE of that statement, select the rows of %s with ORDER BY %s and %s.",
				place(s, want), phrase.Class(want.Class), sortKey(s), rowMode(want.Mode)))
		case order.Sorted:
			sorted = append(sorted, place(s, want))
		default:
			ways = append(ways, fmt.Sprintf("Sort the %s by %s before %s locks them, at %s.", members(want.Class), sortKey(s), pathName(s), place(s, s.Held)))
		}
	}
	if len(ways) == 0 {
		return []string{fmt.Sprintf("Use one ORDER BY at %s.", phrase.List(distinct(sorted)))}
	}
	return ways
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

func mendMigration(f finding) (ways []string) {
	for _, s := range f.Ring {
		want := s.Edge.Want
		switch {
		case !isMigration(s):
		case s.Held.Class.Name == want.Class.Name:
			ways = append(ways, takeStrongerFirst(s))
		case s.Held.At == want.At:
			ways = append(ways, fmt.Sprintf("Before %s, take %s with LOCK TABLE, in one order on every path.",
				place(s, want), phrase.Few(each(f.Classes, phrase.Class), 5)))
		default:
			ways = append(ways, fmt.Sprintf("Move %s to a transaction of its own, or ahead of %s.", place(s, want), place(s, s.Held)))
		}
	}
	return append(ways, "If the migration has already run everywhere, accept it with go tool lockdep baseline.")
}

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
