package locks

import (
	"sync"
	"sync/atomic"

	"github.com/lockdep/lockdep/fkeys"
	"github.com/lockdep/lockdep/internal/parser"
)

// A Session follows one connection. It keeps a transaction's statements until
// the transaction ends, since only then is it known for a sandbox or a migration.
type Session struct {
	mu       sync.Mutex
	ledger   *Ledger
	database string

	lookups
	open     *transaction
	finished []*transaction // ended, but not yet replayed
	backlog  int            // roughly the bytes that they and the open one hold
	prepared map[string]*parser.Statement
	replayer replayer
	spare    spareExecutions
}

const (
	// maxBuffered bounds the statements kept for one transaction. Past it they
	// are judged as they come.
	maxBuffered = 10_000
	// lightRun is how many light transactions are replayed together. One at a time,
	// each would find the processor's caches cold and take three times as long.
	lightRun = 32
	// backlogBytes bounds the ended transactions that wait for CatchUp.
	backlogBytes = 256 << 10
	// maxBacklogBytes bounds the ended transactions that wait for a lookup.
	maxBacklogBytes = 4 * backlogBytes
)

// Session starts to follow a connection. Connections to one database must give
// the same string.
func (l *Ledger) Session(database string) *Session {
	s := &Session{ledger: l, database: database}
	s.replayer.ledger = l
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.epochs[database] == nil {
		put(&l.epochs, database, new(atomic.Uint64))
	}
	s.epoch = l.epochs[database]
	s.forgetSchema()
	put(&l.sessions, s, struct{}{})
	return s
}

// Expect looks up what the plans need, just before they are sent. query is nil
// when the protocol allows no lookup now; what is missing is then read at the
// next chance.
func (s *Session) Expect(plans []*Plan, caller *Caller, query fkeys.Query) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lookUp(plans, caller, query)
}

// CatchUp works out the locks of the transactions that have ended, unless they
// wait for a lookup or for more of their kind. It is best called while the server is busy.
func (s *Session) CatchUp() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replayFinished(len(s.pending) == 0 && (len(s.finished) >= lightRun || !s.schema.isLight()))
}

// Record adds a command that has ended. The session keeps a shallow copy of x.
func (s *Session) Record(x *Execution) {
	s.mu.Lock()
	defer s.mu.Unlock()
	x = s.spare.copyOf(x)
	x.statement = s.resolve(x.Plan.statement(x.Command))
	// DDL changes what names mean, so it neither overtakes nor waits in the backlog.
	if s.backlog += x.size(); x.statement.Command == parser.Define {
		s.replayFinished(len(s.pending) == 0)
		s.backlog += backlogBytes
	}
	s.attachSchema(x)
	if s.open == nil {
		s.open = &transaction{statements: make([]*Execution, 0, 8)}
	}
	t := s.open
	t.statements = append(t.statements, x)
	switch x.statement.Command {
	case parser.Begin:
		t.explicit, t.sandbox = true, t.sandbox || x.Caller.Sandbox
	case parser.Prepare:
		body := *x.statement
		body.Command = parser.Run
		put(&s.prepared, x.statement.Name, &body)
	case parser.Commit, parser.Rollback:
		chains := x.statement.Chain // x may be replayed, and spare, once its transaction ends
		s.end(x.Caller, x.statement.Command == parser.Rollback)
		if chains {
			s.open = &transaction{explicit: true}
		}
	}
	if len(t.statements) >= maxBuffered && s.open == t {
		s.replayOpen()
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

// Ready takes the server's transaction status, once it is idle.
func (s *Session) Ready(inTransaction bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.inTransaction = inTransaction; !inTransaction {
		s.end(nil, false)
	}
}

// end closes the open transaction. ender is the caller of its COMMIT or ROLLBACK, if it had one.
func (s *Session) end(ender *Caller, rolledBack bool) {
	s.transactionEnded()
	t := s.open
	if t == nil {
		return
	}
	s.open, t.ended, t.rolledBack = nil, true, rolledBack
	if rolledBack && ender != nil && ender.Cleanup && !t.begun && len(t.statements) > 0 && !t.statements[0].Caller.Cleanup {
		t.sandbox = true
	}
	if s.finished = append(s.finished, t); t.begun {
		s.backlog += backlogBytes // what it holds may be large, and is let go by its replay
	}
	s.replayFinished(s.backlog >= backlogBytes && len(s.pending) == 0 || s.backlog >= maxBacklogBytes)
}

func (s *Session) replayFinished(now bool) {
	if !now || len(s.finished) == 0 {
		return
	}
	finished := s.finished
	s.finished, s.pending, s.backlog = s.finished[:0], nil, 0
	for i, t := range finished {
		statements := t.statements
		s.replayer.replay(t)
		if len(s.replayer.held.session) == 0 { // such a lock keeps the statement that took it
			s.spare.takeBack(statements)
		}
		finished[i] = nil
	}
}

func (s *Session) replayOpen() {
	s.replayFinished(true)
	if s.open != nil {
		s.replayer.replay(s.open)
	}
}

func (s *Session) flush() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replayOpen()
}

// Released says that the connection went back to its pool.
func (s *Session) Released() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if n := len(s.finished); n > 0 {
		s.finished[n-1].released = true
	} else {
		s.replayer.noteLeftHeld()
	}
}

// Close says that the connection has ended. closer may be nil.
func (s *Session) Close(closer *Caller) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.end(closer, true)
	s.replayFinished(true)
	s.ledger.mu.Lock()
	defer s.ledger.mu.Unlock()
	delete(s.ledger.sessions, s)
}

func (l *Ledger) noteAt(x *Execution, kind NoteKind, message, remedy string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.addNote(Note{Kind: kind, Message: message, Remedy: remedy, Site: x.Caller.Site}, x.text)
}
