package locks

import (
	"cmp"
	"fmt"
	"sync"

	"github.com/lockdep/lockdep/fkeys"
	"github.com/lockdep/lockdep/internal/callsite"
	"github.com/lockdep/lockdep/internal/catalog"
	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/locks/internal/schema"
)

// A Session follows one connection. It keeps a transaction's statements until
// the transaction ends, since only then is it known for a sandbox or a migration.
type Session struct {
	// mu is not held during a lookup, which the server may never answer.
	mu       sync.Mutex
	ledger   *Ledger
	names    *schema.Connection
	prepared map[string]*parser.Statement
	analyser *analyser
	sender   schema.Sender
	backend  backend
	flight   ongoing

	open *transaction
	// broken is set when the connection has ended, and open waits for a test's clean-up.
	broken bool
	// finished have ended, and wait for CatchUp or for a lookup.
	finished      []*transaction
	finishedBytes int
}

// Past these limits, statements are analysed as they are.
const (
	maxOpenStatements = 10_000
	maxOpenBytes      = 16 << 20
	maxFinishedBytes  = 1 << 20
)

// minFinishedBytes is some 250 statements. Analysed one at a time, between two waits
// for the server, each would find the processor's caches cold and take twice as long.
const minFinishedBytes = 128 << 10

// Session starts to follow a connection. The server itself says which database
// that is on, so the argument may be any text.
func (l *Ledger) Session(database string) *Session {
	s := &Session{
		ledger: l, names: l.catalog.Connection(), prepared: map[string]*parser.Statement{},
		analyser: l.analyser(l.collector.Tracker()),
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.sessions == nil {
		l.sessions = map[*Session]bool{}
	}
	l.sessions[s] = true
	return s
}

// Expect is [Session.ExpectExecutions] for texts whose arguments are not at hand.
func (s *Session) Expect(plans []*Plan, caller *Caller, query fkeys.Query) {
	next := make([]Execution, len(plans))
	for i, plan := range plans {
		next[i] = Execution{Plan: plan, Caller: caller}
	}
	s.ExpectExecutions(next, query)
}

// ExpectExecutions looks up what some texts need. Call it just before they are sent,
// on the goroutine that sends them. It reads only their Plan, Caller and Args, which
// must not change before [Session.Ready]. query is nil when the protocol allows no
// lookup now; what is missing is then read at the next chance.
func (s *Session) ExpectExecutions(next []Execution, query fkeys.Query) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var statements []schema.Statement
	for i, x := range next {
		for _, statement := range x.Plan.statements {
			if i == 0 || x.Plan != next[i-1].Plan || len(statement.Settings) > 0 {
				statements = append(statements, schema.Statement{Statement: s.resolve(statement), Arguments: arguments(x.Args)})
			}
		}
	}
	s.names.LookUp(statements, func() schema.Sender { return s.senderOf(next[0].Caller) }, s.unlockedDuring(query))
	s.beginFlight(next)
}

func (s *Session) beginFlight(executions []Execution) {
	if len(executions) == 0 {
		return
	}
	f := flight{session: s, backend: s.backend, executions: executions}
	if t := s.open; t != nil {
		f.before = t.transactionSoFar
	}
	s.ledger.flights.begin(&s.flight, f)
}

// senderOf spares a test function the cost of asking for its goroutine. Any other
// function may be a table's subtest, running for the next row.
func (s *Session) senderOf(caller *Caller) schema.Sender {
	if caller.Root != s.sender.Root || !callsite.IsTestFunction(caller.Root) {
		s.sender = schema.Sender{Root: caller.Root, Goroutine: callsite.Goroutine(caller.Root)}
	}
	return s.sender
}

func (s *Session) unlockedDuring(query fkeys.Query) catalog.Query {
	if query == nil {
		return nil
	}
	return func(sql string) ([]byte, error) {
		s.mu.Unlock()
		defer s.mu.Lock()
		return query(sql)
	}
}

// resolve turns an EXECUTE into the statement that it runs.
func (s *Session) resolve(statement *parser.Statement) *parser.Statement {
	if statement.Command != parser.Execute || s.prepared[statement.Name] == nil {
		return statement
	}
	body := *s.prepared[statement.Name]
	body.SQL, body.Args = statement.SQL, statement.Args
	return &body
}

// Keeps reports whether a column of a command's result set bears on its locks.
// table and number identify the table's column that it shows.
func (s *Session) Keeps(plan *Plan, command int, table uint32, number int, isBoolean bool) bool {
	const firstUserOID = 16384
	s.mu.Lock()
	defer s.mu.Unlock()
	statement := s.resolve(plan.statement(command))
	if !statement.Locks {
		return false
	}
	if table < firstUserOID {
		return isBoolean && table == 0 // perhaps the result of a try-lock
	}
	return s.names.Identifies(statement, catalog.OID(table), number)
}

// Record adds a command that has ended. The session keeps a shallow copy of it.
func (s *Session) Record(execution *Execution) {
	s.mu.Lock()
	defer s.mu.Unlock()
	x := &executed{Execution: *execution, statement: s.resolve(execution.Plan.statement(execution.Command))}
	x.omitLargeArguments()
	names, onlyTemporary := s.names.Ran(schema.Statement{Statement: x.statement, Arguments: x}, schema.Outcome{Failed: x.SQLState != "", Rows: x.count()})
	x.names = names
	if onlyTemporary {
		plain := *x.statement
		plain.Command, plain.Changes = parser.Run, nil
		x.statement = &plain
	}

	if s.open == nil {
		s.open = &transaction{}
	}
	t := s.open
	t.opener = cmp.Or(t.opener, x.Caller)
	t.statements, t.bytes = append(t.statements, x), t.bytes+x.size()
	t.failed = x.SQLState != "" || t.failed && x.statement.Command != parser.RollbackTo
	switch x.statement.Command {
	case parser.Begin:
		t.explicit, t.sandbox, t.done = true, t.sandbox || x.Caller.Sandbox, x.Done
	case parser.Prepare:
		body := *x.statement
		body.Command = parser.Run
		s.prepared[x.statement.Name] = &body
	case parser.Commit, parser.Rollback:
		if len(callsite.Frames(x.Caller.Site)) > 0 {
			t.done = nil // The user ended it, and not database/sql.
		}
		s.end(x.Caller, x.statement.Command == parser.Rollback)
		if x.statement.Chain {
			s.open = &transaction{explicit: true}
		}
	}
	if s.open == t && (len(t.statements) >= maxOpenStatements || t.bytes >= maxOpenBytes) {
		s.analyseAll()
	}
}

// Ready takes the server's transaction status, once it is idle.
func (s *Session) Ready(inTransaction bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ledger.flights.end(&s.flight)
	s.names.Ready(inTransaction)
	if !inTransaction {
		s.end(nil, false)
	}
}

// end closes the open transaction. ender is the caller of its COMMIT or ROLLBACK, if it had one.
func (s *Session) end(ender *Caller, rolledBack bool) {
	t := s.open
	s.names.EndTransaction(t == nil || !rolledBack && !t.failed)
	if t == nil {
		return
	}
	s.open, t.ended, t.rolledBack = nil, true, rolledBack
	if rolledBack {
		s.considerSandbox(t, ender)
	}
	s.finished, s.finishedBytes = append(s.finished, t), s.finishedBytes+t.bytes
	// One whose analysis has begun may hold much, and lets go of it at its end.
	if s.finishedBytes >= maxFinishedBytes || t.begun {
		s.analyseFinished()
	}
}

// CatchUp works out the locks of the transactions that have ended, unless they
// wait for a lookup or are still few. It is best called while the server is busy.
func (s *Session) CatchUp() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.names.Waiting() && s.finishedBytes >= minFinishedBytes {
		s.analyseFinished()
	}
}

func (s *Session) analyseFinished() {
	finished := s.finished
	s.finished, s.finishedBytes = nil, 0
	for _, t := range finished {
		s.analyser.analyse(t)
	}
	if s.open == nil {
		s.names.StopWaiting()
	}
}

func (s *Session) analyseAll() {
	s.analyseFinished()
	if s.open != nil {
		s.analyser.analyse(s.open)
	}
	s.names.StopWaiting()
}

// flush runs outside the tracer, which recovers from a panic in any other method.
func (s *Session) flush() {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer func() {
		if cause := recover(); cause != nil {
			s.ledger.Note(Note{Kind: Fault, Message: fmt.Sprintf("lockdep failed on a connection's last statements: %v", cause), Remedy: reportIt})
		}
	}()
	if s.broken {
		s.close(nil)
	}
	if t := s.open; t != nil && t.abandoned() { // database/sql's rollback may come after the last test.
		s.considerSandbox(t, nil)
	}
	s.analyseAll()
}

// Released says that the connection went back to its pool. A session-level lock that it still holds gets a note.
func (s *Session) Released() { s.ReleasedBy(&Caller{}) }

// ReleasedBy is [Session.Released] when the code that took the connection is known. Such a lock is then a hang.
func (s *Session) ReleasedBy(taker *Caller) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if n := len(s.finished); n > 0 {
		s.finished[n-1].releasedBy = cmp.Or(s.finished[n-1].releasedBy, taker)
	} else {
		s.analyser.tracker.Released(taker.Site)
	}
}

// Close says that the connection has ended. closer may be nil.
func (s *Session) Close(closer *Caller) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ledger.flights.end(&s.flight)
	if s.awaitsCleanup(closer) {
		s.broken = true
		return
	}
	s.close(closer)
}

// Refused tells of a statement that was not sent, because the connection has ended or
// is about to. It may come before [Session.Close] or after it.
func (s *Session) Refused(caller *Caller) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open == nil || !caller.Cleanup {
		return
	}
	if s.broken {
		s.close(caller)
	} else {
		s.considerSandbox(s.open, caller)
	}
}

func (s *Session) close(closer *Caller) {
	s.broken = false
	s.end(closer, true)
	s.analyseAll()
	s.names.Close()
	s.ledger.mu.Lock()
	defer s.ledger.mu.Unlock()
	delete(s.ledger.sessions, s)
}
