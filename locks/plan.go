package locks

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/locks/internal/request"
)

// A Plan is a parsed SQL text. It has nothing to do with the server's query plans.
// It is safe for concurrent use.
type Plan struct {
	sql        string
	statements []*parser.Statement
	err        error

	scan        sync.Once
	plainParams uint64 // a bit for each of the first parameters
}

var inert = &parser.Statement{}

// statement returns the text's nth command.
func (p *Plan) statement(n int) *parser.Statement {
	if n >= len(p.statements) {
		return inert
	}
	return p.statements[n]
}

// TakesLocks reports whether the text may lock more than the tables that it reads.
func (p *Plan) TakesLocks() bool { return slices.ContainsFunc(p.statements, takesLock) }

// Migrates reports whether the text has DDL or TRUNCATE.
func (p *Plan) Migrates() bool {
	return slices.ContainsFunc(p.statements, (*parser.Statement).IsMigration)
}

// Listens reports whether the text has LISTEN.
func (p *Plan) Listens() bool {
	return slices.ContainsFunc(p.statements, func(s *parser.Statement) bool { return s.Listens })
}

// Plan parses a text, or finds it already parsed. A text that cannot be read
// gives a plan whose executions become notes.
func (l *Ledger) Plan(sql string) *Plan {
	if plan := l.plans.Get(sql); plan != nil {
		return plan
	}
	outline := parser.OutlineOf(sql)
	if pattern := l.patterns.Get(outline); pattern != nil {
		if filled := pattern.Fill(sql); filled != nil {
			return &Plan{sql: sql, statements: []*parser.Statement{filled}}
		}
	}
	plan := &Plan{sql: sql}
	plan.statements, plan.err = parser.Parse(sql)
	if len(sql) <= maxParsedTwice && l.outlines.isNew(outline) {
		return plan
	}
	l.plans.Put(sql, plan, len(sql))
	if pattern := parser.PatternOf(sql, plan.statements); pattern != nil {
		l.patterns.Put(outline, pattern, len(sql))
	}
	return plan
}

// A short text is kept only when its outline comes a second time. Some never do,
// such as those with a request's ID in a comment, and the collector would have to
// go through their trees again and again.
const maxParsedTwice = 4 << 10

// recentOutlines forgets an outline when another takes its place.
type recentOutlines [1 << 12]atomic.Uint64

func (r *recentOutlines) isNew(outline parser.Outline) bool {
	return r[uint64(request.DigestOf(outline))%uint64(len(r))].Swap(uint64(outline)) != uint64(outline)
}
