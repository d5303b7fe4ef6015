package locks

import (
	"slices"

	"github.com/lockdep/lockdep/internal/callsite"
	"github.com/lockdep/lockdep/internal/parser"
)

// This file tells a migration from a live path that has some DDL in it.

const watchDDL = "If production runs it, set LOCKDEP_DDL=1."

func isMigration(x *executed) bool { return x.statement.IsMigration() }

// isWork reports whether a statement locks rows by its arguments, as those of a migration seldom do.
func isWork(x *executed) bool {
	q := x.statement.Query
	return x.statement.Command == parser.Run && (q.Target != nil || q.Locking != nil) && (len(x.Args) > 0 || x.Templates != nil || x.Caller.Inlines || q.Copy != nil)
}

func isApplications(x *executed) bool {
	frames := callsite.Innermost(x.Caller.Site)
	return len(frames) > 0 && !callsite.SupportsTests(frames[0]) && !callsite.InOtherModule(frames[0])
}

// liveness reports whether a transaction with DDL is a live path, or else looks like one.
// That is one which empties a table, or which does its work first and then makes or drops tables.
func liveness(statements []*executed) (isLive, looksLive bool) {
	first := slices.IndexFunc(statements, isMigration)
	only := func(effects ...parser.Effect) bool {
		return !slices.ContainsFunc(statements, func(x *executed) bool {
			changes := x.statement.Changes
			return isMigration(x) && !slices.ContainsFunc(changes, func(c parser.Change) bool { return slices.Contains(effects, c.Effect) })
		})
	}
	worksFirst, ofApplication := slices.ContainsFunc(statements[:first], isWork), isApplications(statements[first])
	isLive = worksFirst && only(parser.Truncate, parser.Create, parser.Drop, parser.AddPartition, parser.DetachPartition) ||
		ofApplication && only(parser.Truncate) && slices.ContainsFunc(statements, isWork)
	return isLive, !isLive && worksFirst && ofApplication
}
