package locks

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/internal/value"
	"github.com/lockdep/lockdep/locks/internal/infer"
	"github.com/lockdep/lockdep/locks/internal/request"
	"github.com/lockdep/lockdep/locks/internal/schema"
	"github.com/lockdep/lockdep/locks/internal/secret"
)

// An executed is a session's own copy of an [Execution], from its end until it has been analysed.
type executed struct {
	Execution
	statement *parser.Statement
	names     *schema.Scope
	// omitted has the indexes of the arguments that were too large to keep.
	omitted []int
	shown   string // its text for reports, once needed
	// secrets is its mask, once it has been searched for them.
	secrets  *secret.Mask
	searched bool
}

// maxArgumentBytes leaves room for an array of some 20,000 integers, or 13,000 UUIDs.
const maxArgumentBytes = 256 << 10

// omitLargeArguments copies the others, which may share their memory.
func (x *executed) omitLargeArguments() {
	if !slices.ContainsFunc(x.Args, func(arg Datum) bool { return len(arg.Data) > maxArgumentBytes }) {
		return
	}
	x.Args = slices.Clone(x.Args)
	for i := range x.Args {
		if len(x.Args[i].Data) > maxArgumentBytes {
			x.Args[i].Data, x.omitted = nil, append(x.omitted, i)
		}
		x.Args[i].Data = bytes.Clone(x.Args[i].Data)
	}
}

// size estimates the memory that x keeps alive.
func (x *executed) size() int {
	const perExecution, perValue, perParsedByte = 256, 48, 30
	size := perExecution + len(x.sql()) + len(x.Copied)
	if len(x.Plan.sql) > maxParsedTwice && x.Plan.err == nil { // A short text's tree is usually shared.
		size += perParsedByte * len(x.sql())
	}
	for _, arg := range x.Args {
		size += perValue + len(arg.Data)
	}
	for _, column := range x.Answer {
		for _, datum := range column.Values {
			size += perValue + len(datum.Data)
		}
	}
	return size
}

// rejected reports whether the server refused the statement before it could lock anything.
func (x *executed) rejected() bool {
	const inFailedTransaction, syntaxOrAccess = "25P02", "42"
	return x.SQLState == inFailedTransaction || strings.HasPrefix(x.SQLState, syntaxOrAccess)
}

// count returns the number of rows in the command tag.
func (x *executed) count() int {
	_, number, hasCount := strings.Cut(strings.TrimPrefix(x.Tag, "INSERT 0"), " ")
	if !hasCount || x.statement.Uncounted {
		return request.UnknownCount
	}
	n, err := strconv.Atoi(number)
	if err != nil {
		return request.UnknownCount
	}
	return n
}

// forRules returns the statement as package infer takes it.
func (x *executed) forRules() *infer.Statement {
	s := &infer.Statement{Statement: x.statement, Names: *x.names, Sent: x, Count: x.count(), SQLState: x.SQLState, Ignored: x.Caller.Ignored, Copied: x.Copied}
	for _, column := range x.Answer {
		values := make([]value.Value, len(column.Values))
		for i, datum := range column.Values {
			values[i] = datum.value()
		}
		s.Result = append(s.Result, infer.ResultColumn{Name: column.Name, Index: column.Index, Table: column.Table, Values: values})
	}
	return s
}

// Argument implements [infer.Sent].
func (x *executed) Argument(number int) value.Value {
	if slices.Contains(x.omitted, number-1) {
		return value.Value{TooLarge: true}
	}
	return arguments(x.Args).Argument(number)
}

// IsLiteral implements [infer.Sent].
func (x *executed) IsLiteral(constant *parser.Expr) bool {
	if x.Caller.Inlines || x.Templates == nil || constant.Kind == parser.Number {
		return !x.Caller.Inlines
	}
	return slices.ContainsFunc(x.Templates, func(template string) bool { return strings.Contains(template, "'"+constant.Text+"'") })
}

func (x *executed) sql() string {
	if x.Plan.err != nil {
		return x.Plan.sql
	}
	return x.statement.SQL
}
