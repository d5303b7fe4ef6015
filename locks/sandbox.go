package locks

import (
	"slices"

	"github.com/lockdep/lockdep/internal/callsite"
	"github.com/lockdep/lockdep/internal/parser"
)

// considerSandbox takes a transaction that will not commit. ender is the caller of
// its rollback, and may be nil.
func (s *Session) considerSandbox(t *transaction, ender *Caller) {
	if t.sandbox || t.opener == nil || t.opener.Cleanup || !s.isSandbox(t, ender) {
		return
	}
	if !t.begun {
		t.sandbox = true
		return
	}
	s.ledger.Note(Note{
		Kind: Limit, Site: t.opener.Site, Message: "a test's transaction was too large to keep until its rollback, so it was not read as a sandbox",
		Remedy: "Begin it with lockdep.Sandbox(ctx).",
	})
}

// isSandbox does not ask who closes an abandoned transaction's connection, because
// database/sql's goroutine and the test's clean-up race to do so.
func (s *Session) isSandbox(t *transaction, ender *Caller) bool {
	switch {
	case ender != nil && ender.Cleanup:
		return true
	case t.abandoned() && holderOf(t.opener.Site, t.statements).isTest:
		return true
	case t.explicit && s.setsUpAndRuns(t):
		h := holderOf(t.opener.Site, t.statements)
		return h.isTest || h.callsTest
	}
	return false
}

// awaitsCleanup reports whether a test's clean-up may yet try to roll back a transaction
// whose connection broke, as it does when a context ends in mid-statement.
func (s *Session) awaitsCleanup(closer *Caller) bool {
	t := s.open
	if t == nil || !t.explicit || t.sandbox || t.opener == nil || t.abandoned() {
		return false
	}
	broke := closer == nil || !closer.Cleanup && len(callsite.Frames(closer.Site)) == 0
	return broke && holderOf(t.opener.Site, t.statements).isTest
}

// abandoned reports whether the context of its BEGIN has ended, as t.Context does with its test.
func (t *transaction) abandoned() bool {
	select {
	case <-t.done:
		return true
	default:
		return false
	}
}

// setsUpAndRuns reports whether a transaction has DDL, and then other work. Where
// migrations are checked the DDL must make a table, or it is likelier to be one of them.
func (s *Session) setsUpAndRuns(t *transaction) bool {
	work := t.statements
	if path := s.analyser.path; !t.begun || path == nil || !path.migration {
		watchesDDL := s.ledger.catalog.WatchesDDL.Load()
		setUp := slices.IndexFunc(work, func(x *executed) bool { return isMigration(x) && (!watchesDDL || makesTable(x.statement)) })
		if setUp < 0 {
			return false
		}
		work = work[setUp:]
	}
	return slices.ContainsFunc(work, func(x *executed) bool { return x.statement.Locks && !isMigration(x) })
}

func makesTable(s *parser.Statement) bool {
	return slices.ContainsFunc(s.Changes, func(c parser.Change) bool { return c.Effect == parser.Create }) ||
		s.Body != nil && slices.ContainsFunc(s.Body.Statements, makesTable)
}

// analyseSandbox treats each outermost savepoint as a transaction, and each other
// statement as standing alone.
func (a *analyser) analyseSandbox(statements []*executed) {
	for len(statements) > 0 {
		n, committed := 1, true
		switch statements[0].statement.Command {
		case parser.Begin, parser.Commit, parser.Rollback, parser.Release, parser.RollbackTo:
			statements = statements[1:]
			continue
		case parser.Savepoint:
			n, committed = savepointExtent(statements)
		}
		a.beginPath(statements[:n], n > 1)
		a.runAll(statements[:n])
		a.endPath(committed)
		statements = statements[n:]
	}
}

// savepointExtent counts the statements of the savepoint that starts the list.
func savepointExtent(statements []*executed) (n int, committed bool) {
	first := statements[0]
	blocks := first.Caller.Blocks
	for i, x := range statements[1:] {
		command := x.statement.Command
		leftBlock := len(blocks) > 0 && (!slices.Contains(x.Caller.Blocks, blocks[len(blocks)-1]) ||
			command == parser.Savepoint && x.Caller.Site == first.Caller.Site)
		switch {
		case (command == parser.Release || command == parser.RollbackTo) && x.statement.Name == first.statement.Name:
			return i + 2, command == parser.Release
		case leftBlock, command == parser.Commit, command == parser.Rollback:
			return i + 1, true
		}
	}
	return len(statements), true
}
