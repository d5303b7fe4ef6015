package locks

import (
	"strconv"
	"strings"

	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/internal/value"
)

// A Caller is what is known of the code that sent a statement.
type Caller struct {
	// Site must be the same pointer for the same stack.
	Site *Site
	// Root identifies the test, or the goroutine's first function.
	Root string
	// Blocks identifies the ORM transaction callbacks that are running, outermost
	// first. GORM never releases a savepoint, so only the stack shows where one ends.
	Blocks []string
	// Ignored leaves out the statement, and IgnoredSite a path that it begins.
	Ignored, IgnoredSite bool
	// Sandbox marks a transaction that it begins as a sandbox.
	Sandbox bool
	// Cleanup is set when the test has ended and its clean-up is running.
	Cleanup bool
	// Inlines is set for an ORM that writes every argument into the SQL.
	Inlines bool
}

// A Datum is a value as it went over the wire.
type Datum struct {
	Type   uint32
	Binary bool
	// Data is nil for NULL.
	Data []byte
}

func (d Datum) value() value.Value { return value.Decode(d.Type, d.Binary, d.Data) }

// An AnswerColumn is a column that [Session.Keeps], with its value in each row.
type AnswerColumn struct {
	Name string
	// Index is its place in the answer, and Table the OID of the table that it shows.
	Index  int
	Table  uint32
	Values []Datum
}

// An Execution is one command that the server ran, or tried to.
type Execution struct {
	Plan *Plan
	// Command is the command's index in the plan's text.
	Command int
	Caller  *Caller
	Args    []Datum
	// Templates has the caller's own texts, if the driver wrote arguments into them.
	Templates []string
	Answer    []AnswerColumn
	// Tag is the command tag, and SQLState the error's code.
	Tag, SQLState string

	statement *parser.Statement
	schema    *schema
	at        int    // its index among its path's statements
	shown     string // its text for reports, once needed
}

// unknownCount is the count of rows when nothing shows it.
const unknownCount = -1

func (x *Execution) count() int {
	n, err := strconv.Atoi(x.Tag[strings.LastIndexByte(x.Tag, ' ')+1:])
	if err != nil || x.statement.Uncounted {
		return unknownCount
	}
	return n
}

// size estimates the memory that x keeps alive.
func (x *Execution) size() int {
	const perExecution, perValue = 256, 48
	size := perExecution + len(x.statement.SQL)
	for _, arg := range x.Args {
		size += perValue + len(arg.Data)
	}
	for _, column := range x.Answer {
		size += perValue * len(column.Values)
	}
	return size
}

// rejected reports whether the server refused the statement before it could lock anything.
func (x *Execution) rejected() bool {
	const inFailedTransaction, syntaxOrAccess = "25P02", "42"
	return x.SQLState == inFailedTransaction || strings.HasPrefix(x.SQLState, syntaxOrAccess)
}

// wrote reports whether a constant is the caller's own, rather than an argument
// that a driver put in the text.
func (x *Execution) wrote(constant *parser.Expr) bool {
	if x.Caller.Inlines || x.Templates == nil || constant.Kind == parser.Number {
		return !x.Caller.Inlines
	}
	for _, template := range x.Templates {
		if strings.Contains(template, "'"+constant.Text+"'") {
			return true
		}
	}
	return false
}

func (x *Execution) sql() string {
	if x.Plan.err != nil {
		return x.Plan.sql
	}
	return x.statement.SQL
}

const maxShownBytes = 2000

// text returns the statement as it may be stored: without passwords, and cut.
func (x *Execution) text() string {
	if x.shown == "" {
		x.shown = x.sql()
		if len(x.shown) > maxExampleBytes {
			x.shown = x.shown[:maxShownBytes+1]
		}
		if x.shown = parser.Redact(x.shown); len(x.shown) > maxShownBytes {
			x.shown = x.shown[:maxShownBytes] + " ..."
		}
		x.shown = strings.Clone(strings.ToValidUTF8(x.shown, "?"))
	}
	return x.shown
}
