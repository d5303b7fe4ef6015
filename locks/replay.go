package locks

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lockdep/lockdep/internal/bulk"
	"github.com/lockdep/lockdep/internal/parser"
)

// A transaction is a run of statements that the server treated as one.
type transaction struct {
	statements []*Execution // those not yet replayed
	explicit   bool
	sandbox    bool
	begun      bool // some statements have been replayed
	ended      bool
	rolledBack bool
	released   bool // the connection then went back to its pool
}

// A replayer applies the lock rules to one connection's statements.
type replayer struct {
	ledger *Ledger
	held   holdings
	script
	evaluation
	scratch scratch
	// requests last until the path ends.
	requests bulk.Supply[request]

	inPath     bool
	pathID     digest
	muted      bool // the path is left out, but for the session-level locks that it leaves
	overflowed bool
	next       int
	savepoints []savepoint
	deferred   []event
	deferrals  map[string]bool // by constraint, or "" for all
	created    map[string]bool
	counts     Watched
}

type savepoint struct {
	name           string
	held, deferred int
}

func (p *replayer) replay(t *transaction) {
	statements := t.statements
	t.statements, t.begun = nil, true
	p.counts.Statements += len(statements)
	if t.sandbox {
		p.replaySandbox(statements)
	} else if len(statements) > 0 {
		if !p.inPath {
			p.beginPath(statements, statements[0].statement.Command != parser.Begin && (t.explicit || len(statements) > 1))
		}
		p.runAll(statements)
	}
	if t.ended && p.inPath {
		p.endPath(!t.rolledBack)
	}
	if t.released {
		p.noteLeftHeld()
	}
	p.ledger.tally(p.counts)
	p.counts = Watched{Classes: p.counts.Classes[:0]}
}

func (p *replayer) noteLeftHeld() {
	for _, held := range p.held.session {
		if !held.muted {
			p.ledger.noteAt(held.origin, LeftHeld,
				fmt.Sprintf("the connection went back to its pool still holding %s", held.class),
				"Unlock it on the same connection, or use pg_advisory_xact_lock.")
		}
	}
}

// replaySandbox treats each outermost savepoint as a transaction, and each other
// statement as standing alone.
func (p *replayer) replaySandbox(statements []*Execution) {
	for len(statements) > 0 {
		n, committed := 1, true
		switch statements[0].statement.Command {
		case parser.Begin, parser.Commit, parser.Rollback, parser.Release, parser.RollbackTo:
			statements = statements[1:]
			continue
		case parser.Savepoint:
			n, committed = savepointExtent(statements)
		}
		p.beginPath(statements[:n], n > 1)
		p.runAll(statements[:n])
		p.endPath(committed)
		statements = statements[n:]
	}
}

// savepointExtent counts the statements of the savepoint that starts the list.
func savepointExtent(statements []*Execution) (n int, committed bool) {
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

func (p *replayer) beginPath(statements []*Execution, needsBegin bool) {
	first := statements[0].Caller
	p.script = script{statements: statements, needsBegin: needsBegin}
	p.isDDL = slices.ContainsFunc(statements, func(x *Execution) bool { return isMigration(x.statement) })
	for _, held := range p.held.session {
		if !slices.Contains(p.preface, held.origin) {
			p.preface = append(p.preface, held.origin)
		}
	}
	p.inPath, p.pathID, p.next = true, digestOf(first.Site), 0
	p.muted = first.Ignored || first.IgnoredSite || p.isDDL && !p.ledger.ddl.Load()
	if !p.muted {
		p.counts.Transactions++
	}
}

func (p *replayer) endPath(committed bool) {
	if committed && p.x != nil && p.x.SQLState == "" {
		p.fireDeferred(nil)
	}
	p.tallyClasses()
	p.held.endTransaction()
	p.requests.Recycle()
	p.inPath, p.overflowed, p.script, p.evaluation = false, false, script{}, evaluation{}
	p.savepoints, p.deferred, p.deferrals, p.created = nil, nil, nil, nil
}

func (p *replayer) tallyClasses() {
	for held := range p.held.each {
		if held.mode != owned && !p.muted {
			p.counts.Classes = append(p.counts.Classes, held.class.Class)
		}
	}
}

func (p *replayer) runAll(statements []*Execution) {
	for _, x := range statements {
		x.at = p.next
		p.next++
		p.runGuarded(x)
	}
}

func (p *replayer) runGuarded(x *Execution) {
	defer func() {
		if fault := recover(); fault != nil {
			p.note(Unreadable, fmt.Sprintf("lockdep failed on this statement: %v", fault), "Please report it.")
		}
	}()
	if len(p.deferred) == 0 {
		p.scratch.recycle()
	}
	p.evaluation = evaluation{x: x, callID: digestOf(x.Caller.Site), budget: maxSteps}
	if p.isDDL { // all of a migration's statements come from one call site
		p.callID = p.callID.mix(digestOf(x.sql()))
	}
	if x.Caller.Ignored {
		p.traits = ignored
	}
	if x.Plan.err != nil {
		p.noteUnparsed(x)
	}
	if !x.rejected() {
		p.control(x)
	}
}

func (p *replayer) control(x *Execution) {
	statement := x.statement
	named := func(s savepoint) bool { return s.name == statement.Name }
	last := -1
	for i, s := range p.savepoints {
		if named(s) {
			last = i
		}
	}
	switch statement.Command {
	case parser.Savepoint:
		p.savepoints = append(p.savepoints, savepoint{statement.Name, len(p.held.log), len(p.deferred)})
	case parser.Release:
		if last >= 0 {
			p.savepoints = p.savepoints[:last]
		}
	case parser.RollbackTo:
		if last >= 0 {
			p.tallyClasses()
			p.held.undo(p.savepoints[last].held)
			p.deferred = p.deferred[:min(len(p.deferred), p.savepoints[last].deferred)]
			p.savepoints = p.savepoints[:last+1]
		}
	case parser.Commit:
		if x.Tag != "ROLLBACK" {
			p.fireDeferred(nil)
		}
		p.deferred = nil
	case parser.Discard:
		p.held.session = nil
	case parser.Execute:
		p.note(Unreadable, "the statement that EXECUTE runs was prepared unseen", "")
	case parser.Inert, parser.Begin, parser.Rollback:
	default:
		p.execute(x)
	}
}

func (p *replayer) noteUnparsed(x *Execution) {
	const syntaxError = "42601"
	if x.SQLState == syntaxError || x.Command > 0 {
		return
	}
	kind, limit := Unreadable, (*parser.LimitError)(nil)
	reason := x.Plan.err.Error()
	if errors.As(x.Plan.err, &limit) {
		kind = Limit
	} else if parser.MentionsSecret(x.sql()) {
		reason = "syntax error" // the grammar's message quotes the text
	}
	p.note(kind, "the statement was not read: "+reason, "Its locks are not checked.")
}

func (p *replayer) note(kind NoteKind, message, remedy string) {
	if !p.muted && !p.traits.has(ignored) {
		p.ledger.noteAt(p.x, kind, message, remedy)
	}
}
