package locks

import (
	"fmt"
	"slices"

	"github.com/lockdep/lockdep/fkeys"
	"github.com/lockdep/lockdep/internal/parser"
)

// maxSteps bounds the statements that functions and triggers run for one of the user's.
const maxSteps = 20_000

// An evaluation is the state of one of the user's statements while its locks are worked out.
type evaluation struct {
	x *Execution
	// callID is the same for the statements of one call site.
	callID digest
	circumstances
	// after has what fires once the innermost running statement has written its rows.
	after []event
	// running has the functions, cascades and views that are under way.
	running []fkeys.OID
	budget  int
	lastID  int

	lockedRows bool
	unnamed    []*table
	// unnamedInside is set when a function or trigger locked unnamed rows.
	unnamedInside bool
}

// circumstances colour every request made under them.
type circumstances struct {
	traits  traits
	through *cause
}

// An event is work that the server puts off to the end of a statement or transaction.
type event struct {
	circumstances
	schema     *schema
	running    []fkeys.OID
	constraint string
	fire       func()
}

// under runs f with more traits, and by way of a cause if one is given.
func (p *replayer) under(t traits, through *cause, f func()) {
	before := p.circumstances
	if p.traits |= t; through != nil {
		p.through = through
	}
	f()
	p.circumstances = before
}

func (p *replayer) event(fire func()) event {
	return event{circumstances: p.circumstances, schema: p.x.schema, running: slices.Clone(p.running), fire: fire}
}

func (p *replayer) fire(e event) {
	before, running := p.circumstances, p.running
	p.circumstances, p.running = e.circumstances, e.running
	e.fire()
	p.circumstances, p.running = before, running
}

// settled runs f, and then the events that it and they give rise to.
func (p *replayer) settled(f func()) {
	outer := p.after
	p.after = p.scratch.events.Room(1)
	f()
	for i := 0; i < len(p.after); i++ {
		p.fire(p.after[i])
	}
	p.after = outer
}

// spend reports whether the statement may take one more step.
func (p *replayer) spend() bool {
	if p.budget--; p.budget == -1 {
		p.note(Limit, fmt.Sprintf("its functions and triggers are past the limit of %d steps, and the rest were not followed", maxSteps), "")
	}
	return p.budget >= 0
}

// enter runs f as part of a function, cascade or view, unless that is already
// under way twice, which shows all that a recursion can.
func (p *replayer) enter(oid fkeys.OID, f func()) {
	const maxNesting = 64
	first := slices.Index(p.running, oid)
	switch {
	case first >= 0 && slices.Contains(p.running[first+1:], oid), !p.spend():
	case len(p.running) >= maxNesting:
		p.note(Limit, fmt.Sprintf("its functions, triggers and cascades are past the limit of %d levels", maxNesting), "")
	default:
		p.running = append(p.running, oid)
		f()
		p.running = p.running[:len(p.running)-1]
	}
}

// alternatives follows arms of which only one runs, and then holds what any of them took.
func (p *replayer) alternatives(arms ...func()) {
	mark := len(p.held.log)
	var taken []taken
	for _, arm := range arms {
		p.settled(arm)
		taken = append(taken, p.held.undo(mark)...)
	}
	p.held.redo(taken)
}

// execute works out the locks of one of the user's statements.
func (p *replayer) execute(x *Execution) {
	top := p.scratch.frames.New()
	top.execution = x
	if args := x.statement.Args; args != nil {
		top = &frame{execution: x, params: p.values(args, &scope{frame: top})}
	}
	p.statement(x.statement, top, answer{count: x.count(), columns: x.Answer})
	if !p.lockedRows || p.muted {
		return
	}
	if p.counts.Locking++; len(p.unnamed) == 0 {
		p.counts.Named++
	}
	for _, t := range p.unnamed {
		p.noteUnnamed(t)
	}
}

func (p *replayer) noteUnnamed(t *table) {
	i := slices.IndexFunc(t.keys, func(k key) bool { return k.NamesRows() })
	if t.unread || !p.needsNames() {
		return
	}
	remedy := fmt.Sprintf("If they are meant to keep other paths out, declare lockdeptest.Guard(%q).", t.rows)
	if i >= 0 && !p.unnamedInside {
		remedy = fmt.Sprintf("If they are meant to keep other paths out, have the statement return %s.", t.keys[i].label)
	}
	p.note(Unnamed, fmt.Sprintf("rows of %s are not named, so they guard nothing and are taken for those already held", t.rows), remedy)
}

// needsNames reports whether names could change a finding, which they cannot for
// a statement that stands alone and locks nothing else.
func (p *replayer) needsNames() bool {
	return len(p.statements) > 1 || len(p.held.session) > 0 ||
		slices.ContainsFunc(p.held.list, func(h holding) bool { return h.class.Kind != Table && h.class.id != p.unnamed[0].rows.id })
}

// statement takes a statement's table locks, and then runs it.
func (p *replayer) statement(s *parser.Statement, f *frame, a answer) (result *relation) {
	result = p.scratch.relations.New()
	var lockTraits traits
	if s.NoWait {
		lockTraits = noWait
	}
	if s.Command == parser.Define && !p.ledger.ddl.Load() {
		return result
	}
	p.lockTables(s.Tables, f.path, lockTraits)
	switch s.Command {
	case parser.Define:
		p.define(s, f.path)
	case parser.Do:
		p.runBody(s.Body, "DO block", &frame{path: f.path})
	case parser.SetConstraints:
		p.setConstraints(s)
	}
	// What a read of the user's is worth is never needed; one in a function fills variables.
	if s.Query != nil && s.Command != parser.Prepare && (s.Locks || f.execution == nil || p.readsView(s)) {
		outermost := p.scratch.scopes.New()
		outermost.frame = f
		p.settled(func() { result = p.query(s.Query, outermost, a) })
	}
	if s.Query != nil && s.Query.Verb == parser.Select && f.execution != nil {
		p.mayHaveLearnt(s)
	}
	return result
}

// mayHaveLearnt notes that a read may have told the program the keys of rows that it inserted.
func (p *replayer) mayHaveLearnt(s *parser.Statement) {
	for _, held := range p.held.list {
		if held.mode == owned && (len(s.Tables) == 0 || slices.ContainsFunc(s.Tables, func(use parser.TableUse) bool { return use.Name.Name == held.class.Name })) {
			held.traits |= learnable
		}
	}
}
