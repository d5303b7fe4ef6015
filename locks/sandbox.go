package locks

import (
	"slices"

	"github.com/lockdep/lockdep/internal/parser"
)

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
