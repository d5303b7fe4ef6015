package locks

import (
	"sync"

	"github.com/lockdep/lockdep/internal/parser"
)

// A Plan is a parsed SQL text: what it needs from the catalog, and how its locks
// follow from its arguments. It is safe for concurrent use.
type Plan struct {
	sql        string
	statements []*parser.Statement
	err        error
}

var inert = &parser.Statement{}

// statement returns the text's nth command.
func (p *Plan) statement(n int) *parser.Statement {
	if n >= len(p.statements) {
		return inert
	}
	return p.statements[n]
}

// Plan parses a text, or finds it already parsed. A text that cannot be read
// gives a plan whose executions become notes.
func (l *Ledger) Plan(sql string) *Plan {
	return l.plans.get(sql, len(sql), func() *Plan {
		statements, err := parser.Parse(sql)
		return &Plan{sql: sql, statements: statements, err: err}
	})
}

// generationBytes bounds the text behind a cache, since some ORMs never send
// the same text twice. A parsed statement is some thirty times its text.
const generationBytes = 128 << 10

// A cache keeps what was used in this generation or the one before.
type cache[Value any] struct {
	mu            sync.Mutex
	recent, older map[string]Value
	bytes         int
}

func (c *cache[Value]) get(key string, size int, build func() Value) Value {
	c.mu.Lock()
	v, isRecent := c.recent[key]
	if isRecent {
		c.mu.Unlock()
		return v
	}
	v, isOlder := c.older[key]
	c.mu.Unlock()
	if !isOlder {
		v = build()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.recent == nil || c.bytes > generationBytes {
		c.recent, c.older, c.bytes = map[string]Value{}, c.recent, 0
	}
	c.recent[key] = v
	c.bytes += size
	return v
}
