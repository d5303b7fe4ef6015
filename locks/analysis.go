package locks

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lockdep/lockdep/internal/callsite"
	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/locks/internal/held"
	"github.com/lockdep/lockdep/locks/internal/infer"
	"github.com/lockdep/lockdep/locks/internal/keys"
	"github.com/lockdep/lockdep/locks/internal/request"
)

// A transaction is a run of statements that the server treated as one.
type transaction struct {
	transactionSoFar
	bytes      int // roughly what its statements keep alive
	explicit   bool
	sandbox    bool
	begun      bool // some statements have been analysed
	failed     bool
	ended      bool
	rolledBack bool
	// releasedBy is set if the connection then went back to its pool.
	releasedBy *Caller
	// done is closed when the context of its BEGIN ends.
	done <-chan struct{}
}

// An analyser splits one connection's transactions into paths, and passes each
// statement through the rules to the tracker of held locks.
type analyser struct {
	ledger   *Ledger
	tracker  *held.Tracker
	receiver advisoryWatch
	keys     keys.Held
	replays  infer.Replays
	path     *path // nil between paths
}

func (l *Ledger) analyser(tracker *held.Tracker) *analyser {
	a := &analyser{ledger: l, tracker: tracker}
	a.receiver = advisoryWatch{tracker, a}
	return a
}

// A path is the state of the one being analysed.
type path struct {
	rules     *infer.Transaction
	migration bool
	// testFrames counts the outermost frames that say only which test runs it.
	testFrames int
	savepoints []savepoint
	last       *executed
	// next is the next statement's index in the example.
	next int
	// outline is set if it may be compared with other paths.
	outline request.Digest
}

type savepoint struct {
	name     string
	held     held.Savepoint
	deferred infer.Savepoint
}

func (a *analyser) analyse(t *transaction) {
	statements, isWhole := t.statements, t.ended && !t.begun
	t.statements, t.analysed, t.bytes, t.begun = nil, t.analysed+len(statements), 0, true
	if t.sandbox {
		a.analyseSandbox(statements)
	} else if len(statements) > 0 {
		if a.path == nil {
			a.beginPath(statements, statements[0].statement.Command != parser.Begin && (t.explicit || len(statements) > 1))
		}
		if isWhole {
			a.path.outline = a.path.outlineOf(t, statements)
		}
		if !a.tracker.Repeats(a.path.outline) {
			a.runAll(statements)
		}
	}
	if t.ended && a.path != nil {
		a.endPath(!t.rolledBack)
	}
	if t.releasedBy != nil {
		a.tracker.Released(t.releasedBy.Site)
	}
	a.tracker.Count(len(statements))
}

func (a *analyser) beginPath(statements []*executed, needsBegin bool) {
	first, watchesDDL := statements[0].Caller, a.ledger.catalog.WatchesDDL.Load()
	migration := slices.ContainsFunc(statements, isMigration)
	if migration && !watchesDDL {
		isLive, looksLive := liveness(statements)
		if migration = !isLive; looksLive && !first.ignored() {
			a.ledger.Note(Note{
				Kind: Unreadable, Site: first.Site, Message: "a transaction writes rows and then runs DDL, so it was taken for a migration and left out",
				Remedy: watchDDL,
			})
		}
	}
	preface := a.tracker.SessionStatements()
	a.keys.BeginPath(len(preface) > 0)
	for i, s := range preface {
		s.At = i
	}
	a.path = &path{rules: infer.NewTransaction(&a.receiver, a, &a.replays, watchesDDL, migration), migration: migration, next: len(preface)}
	sites := make([]*Site, len(statements))
	for i, x := range statements {
		sites[i] = x.Caller.Site
	}
	a.path.testFrames = callsite.SharedTestFrames(sites)
	if needsBegin {
		a.path.next++
	}
	a.tracker.BeginPath(held.Path{
		Site: first.Site, Code: a.path.codeOf(first.Site), Alone: len(statements) == 1,
		Muted: first.ignored() || migration && !watchesDDL,
		Example: func() *Path {
			example, cut := exampleOf(preface, statements, needsBegin)
			return &Path{Site: first.Site, DDL: migration, Example: example, Cut: cut, During: first.During}
		},
	})
}

// codeOf identifies a site apart from the test that led to it.
func (p *path) codeOf(site *Site) (code request.Digest) {
	frames := callsite.Frames(site)
	if len(frames) <= p.testFrames {
		return request.DigestOf(site)
	}
	for _, frame := range frames[:len(frames)-p.testFrames] {
		code = code.Mix(request.DigestOf(frame))
	}
	return code
}

func (a *analyser) endPath(committed bool) {
	if last := a.path.last; committed && last != nil && last.SQLState == "" && last.statement.Command != parser.Commit {
		a.guarded(func() { a.path.rules.Commit(last.forRules()) })
	}
	if a.path.last != nil && !a.path.rules.ReadsValues() {
		a.tracker.Remember(a.path.outline)
	}
	a.tracker.EndPath()
	a.path = nil
}

const reportIt = "Please report it."

// guarded turns a fault of lockdep's into a note on the present statement.
func (a *analyser) guarded(f func()) {
	defer func() {
		if fault := recover(); fault != nil {
			a.tracker.Note(Fault, fmt.Sprintf("lockdep failed on this statement: %v", fault), reportIt)
		}
	}()
	f()
}

func (a *analyser) runAll(statements []*executed) {
	const dataException = "22"
	for _, x := range statements {
		s := &held.Statement{
			Site: x.Caller.Site, ID: request.DigestOf(x.Caller.Site), Code: a.path.codeOf(x.Caller.Site),
			At: a.path.next, Ignored: x.Caller.Ignored, Failed: x.SQLState != "", FailedLate: strings.HasPrefix(x.SQLState, dataException), Source: x,
		}
		if a.path.migration { // All its statements come from one line of a migration tool.
			s.ID, s.Code = s.ID.Mix(request.DigestOf(x.sql())), s.Code.Mix(request.DigestOf(x.sql()))
		}
		a.tracker.BeginStatement(s)
		a.path.last = x
		a.path.next++
		if x.Plan.err != nil {
			a.noteUnparsed(x)
		}
		if !x.rejected() {
			a.guarded(func() { a.run(x) })
		}
		a.tracker.EndStatement()
	}
}

func (a *analyser) run(x *executed) {
	p := a.path
	switch x.statement.Command {
	case parser.Savepoint:
		p.savepoints = append(p.savepoints, savepoint{x.statement.Name, a.tracker.Savepoint(), p.rules.Savepoint()})
	case parser.Release:
		if i := p.findSavepoint(x.statement.Name); i >= 0 {
			p.savepoints = p.savepoints[:i]
		}
	case parser.RollbackTo:
		if i := p.findSavepoint(x.statement.Name); i >= 0 {
			a.tracker.RollbackTo(p.savepoints[i].held)
			p.rules.RollbackTo(p.savepoints[i].deferred)
			p.savepoints = p.savepoints[:i+1]
		}
	case parser.Commit:
		if x.Tag != "ROLLBACK" {
			p.rules.Commit(x.forRules())
		}
	case parser.Discard:
		a.tracker.UnlockAll()
	case parser.Execute:
		a.tracker.Note(Unreadable, "the statement that EXECUTE runs was prepared unseen", "")
	case parser.Inert, parser.Begin, parser.Rollback:
	default:
		p.rules.Run(x.forRules())
		if p.rules.TakeUncheckedDDL() && isApplications(x) {
			a.tracker.Note(Unreadable, "a live path runs DDL, whose locks are not checked", watchDDL)
		}
	}
}

// findSavepoint returns the index of the latest of that name, or -1.
func (p *path) findSavepoint(name string) int {
	i := len(p.savepoints) - 1
	for i >= 0 && p.savepoints[i].name != name {
		i--
	}
	return i
}

func (a *analyser) noteUnparsed(x *executed) {
	const syntaxError = "42601"
	if x.SQLState == syntaxError || x.Command > 0 {
		return
	}
	kind, limit := Unreadable, (*parser.LimitError)(nil)
	if errors.As(x.Plan.err, &limit) {
		kind = Limit
	}
	a.tracker.Note(kind, "the statement was not read: "+x.Plan.err.Error(), "Its locks are not checked.")
}
