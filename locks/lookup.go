package locks

import (
	"slices"
	"sync/atomic"

	"github.com/lockdep/lockdep/fkeys"
	"github.com/lockdep/lockdep/internal/parser"
)

// lookups is the part of a session that keeps its view of the catalog fresh.
type lookups struct {
	schema *schema
	// expected is the schema that the statements now running were looked up in,
	// and complete is set if nothing was missing from it.
	expected *schema
	complete bool
	pending  []*Execution // recorded without all that they need

	epoch     *atomic.Uint64
	seenEpoch uint64
	roots     map[string]bool
	temporary map[string]bool

	inTransaction bool
	hasSnapshot   bool
	defined       bool // this transaction has run DDL
	repathed      bool // this transaction has changed the search path
}

// maxRounds bounds a chain of lookups, in which each answer names more to read.
const maxRounds = 64

func (s *Session) forgetSchema() {
	s.schema, s.seenEpoch = &schema{session: s}, s.epoch.Load()
}

func (s *Session) lookUp(plans []*Plan, caller *Caller, query fkeys.Query) {
	if len(plans) == 0 || !s.maySnapshot(plans[0].statement(0)) {
		query = nil
	}
	if query != nil && s.isOutdated(caller.Root) {
		put(&s.roots, caller.Root, true)
		s.forgetSchema()
	}
	if query != nil {
		s.retryAbsent(plans)
	}
	s.expected = s.schema
	for range maxRounds {
		if s.complete = s.askFor(plans); s.complete || query == nil {
			break
		}
		s.schema.Load(query)
	}
	if !s.complete {
		return
	}
	for _, plan := range plans {
		s.schema.markRoutine(plan)
	}
	for _, x := range s.pending {
		if s.schema.hasTables(x.statement) {
			x.schema = s.schema
		}
	}
	s.pending = nil
}

// isOutdated reports whether the schema must be read again. A test may have changed
// tables on a connection that nobody traces, so each test starts afresh.
func (s *Session) isOutdated(root string) bool {
	return s.seenEpoch != s.epoch.Load() || !s.roots[root]
}

// maySnapshot reports whether a query may run ahead of next. One that came
// before LOCK or SET TRANSACTION would fix the transaction's snapshot too early.
func (s *Session) maySnapshot(next *parser.Statement) bool {
	return !s.inTransaction || s.hasSnapshot || takesSnapshot(next) ||
		len(s.pending) > 0 && (next.Command == parser.Commit || next.Command == parser.Rollback)
}

func takesSnapshot(statement *parser.Statement) bool {
	switch statement.Command {
	case parser.Run, parser.Define, parser.Do, parser.Prepare, parser.Execute:
		return true
	}
	return false
}

// retryAbsent asks again for tables that were not there, as they may be by now.
func (s *Session) retryAbsent(plans []*Plan) {
	if !s.schema.sawAbsent {
		return
	}
	for _, plan := range plans {
		for _, use := range plan.statement(0).Tables {
			name := fkeys.Name(use.Name)
			if s.isPrivate(use.Name) {
				continue
			}
			if t, read := s.schema.Table(name); read && t == nil && s.schema.Failure(name) == nil {
				s.schema.Forget(name)
			}
		}
	}
}

// askFor reports whether the schema has all that the plans and the pending statements need.
func (s *Session) askFor(plans []*Plan) bool {
	for _, x := range s.pending {
		s.schema.need(x.statement, nil)
	}
	for i, plan := range plans {
		if i > 0 && plan == plans[i-1] {
			continue
		}
		for _, statement := range plan.statements {
			s.schema.need(s.resolve(statement), nil)
		}
	}
	return s.schema.settle()
}

func (s *Session) isPrivate(name parser.Name) bool {
	return parser.IsSystem(name) || name.Schema == "pg_temp" || name.Schema == "" && s.temporary[name.Name]
}

// Keeps reports whether a column of a command's answer bears on its locks. table
// and number identify the table's column that it shows.
func (s *Session) Keeps(plan *Plan, command int, table uint32, number int, isBoolean bool) bool {
	const firstUserOID = 16384
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.resolve(plan.statement(command)).Locks {
		return false
	}
	if table < firstUserOID {
		return isBoolean && table == 0 // perhaps the answer of a try-lock
	}
	t, read := s.schema.TableByOID(fkeys.OID(table))
	if !read && s.complete && len(s.temporary) == 0 {
		s.forgetSchema() // the name has come to mean another table
	}
	return t == nil || s.schema.describe(t).identifies(number)
}

// attachSchema gives x the schema to be judged by, and notes what x does to it.
func (s *Session) attachSchema(x *Execution) {
	statement := x.statement
	if x.schema = s.expected; x.schema == nil {
		x.schema = s.schema
	}
	changedSince := s.schema != s.expected && statement.Command != parser.Define
	if (!s.complete || changedSince) && len(statement.Tables)+len(statement.Functions)+len(statement.Changes) > 0 && len(s.pending) < maxBuffered {
		s.pending = append(s.pending, x)
	}
	if x.SQLState != "" {
		return
	}
	s.hasSnapshot = s.hasSnapshot || takesSnapshot(statement)
	switch {
	case statement.Repaths:
		s.repathed = true
		s.forgetSchema()
	case statement.Command == parser.RollbackTo && (s.defined || s.repathed):
		s.forgetSchema()
	case s.onlyTemporary(statement):
		x.statement = withoutChanges(statement)
	case isMigration(statement) && !onlyTruncates(statement):
		s.defined = true
		s.forgetSchema()
		if s.ledger.ddl.Load() {
			s.pending = append(s.pending, rereading(x))
		}
	}
}

// rereading stands for x among the pending statements, so that x's tables are
// read again as it left them, which ties their new classes to the old.
func rereading(x *Execution) *Execution { return &Execution{statement: x.statement} }

// onlyTemporary reports whether a statement is DDL on the session's own tables,
// which is no migration, and keeps track of them.
func (s *Session) onlyTemporary(statement *parser.Statement) bool {
	for _, change := range statement.Changes {
		switch {
		case change.Effect == parser.CreateTemporary:
			put(&s.temporary, change.Table.Name, true)
		case change.Effect == parser.Create:
			delete(s.temporary, change.Table.Name)
			return false
		case !s.isPrivate(change.Table):
			return false
		}
	}
	return len(statement.Changes) > 0
}

func withoutChanges(statement *parser.Statement) *parser.Statement {
	plain := *statement
	plain.Command, plain.Changes = parser.Run, nil
	return &plain
}

func isMigration(statement *parser.Statement) bool {
	if statement.Command == parser.Do {
		return statement.Body.Dynamic || slices.ContainsFunc(statement.Body.Statements, isMigration)
	}
	return statement.Command == parser.Define
}

func onlyTruncates(statement *parser.Statement) bool {
	return len(statement.Changes) > 0 && statement.Changes[0].Effect == parser.Truncate
}

func (s *Session) transactionEnded() {
	if s.defined {
		s.epoch.Add(1)
	}
	if s.defined || s.repathed {
		s.forgetSchema() // it may have been rolled back, or local
	}
	s.hasSnapshot, s.defined, s.repathed = false, false, false
}
