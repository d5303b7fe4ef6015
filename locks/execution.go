package locks

import (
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
	// During names the test that has last sent a statement, if Site shows none.
	During string
	// Cleanup is set when the test has ended and its clean-up is running.
	Cleanup bool
	// Inlines is set for an ORM that writes every argument into the SQL.
	Inlines bool
}

func (c *Caller) ignored() bool { return c.Ignored || c.IgnoredSite }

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
	// Index is its place in the result set, and Table the OID of the table that it shows.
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
	// Answer has the columns of the result set that the session keeps.
	Answer []AnswerColumn
	// Copied has the start of the data of a COPY FROM STDIN.
	Copied []byte
	// Tag is the command tag, and SQLState the error's code.
	Tag, SQLState string
	// Done is, for a BEGIN, the Done channel of its caller's context. It may be nil.
	Done <-chan struct{}
}

// arguments are the values of $1, $2 and so on.
type arguments []Datum

func (a arguments) Argument(number int) value.Value {
	if number < 1 || number > len(a) {
		return value.Value{}
	}
	v := a[number-1].value()
	v.Argument = int32(number)
	return v
}
