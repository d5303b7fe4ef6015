package locks

import (
	"strings"

	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/internal/value"
	"github.com/lockdep/lockdep/locks/internal/held"
)

// This file has what of a statement is stored with an edge.

const (
	maxExampleStatements = 64
	maxExampleBytes      = 32 << 10
	maxShownBytes        = 2000
)

// exampleOf lists the statements that took session-level locks before a path began,
// and then the path's own. needsBegin is set when those shared a transaction
// without a BEGIN among them.
func exampleOf(preface []*held.Statement, statements []*executed, needsBegin bool) (example []Statement, cut bool) {
	var sources []held.Source
	for _, s := range preface {
		sources = append(sources, s.Source)
	}
	for _, x := range statements[:min(len(statements), maxExampleStatements+1)] {
		sources = append(sources, x)
	}
	room := maxExampleBytes
	for i, source := range sources {
		if i == len(preface) && needsBegin {
			example = append(example, Statement{SQL: "BEGIN"})
		}
		room -= source.Bytes()
		if room < 0 || i >= maxExampleStatements {
			return example, true
		}
		example = append(example, source.Example())
	}
	return example, false
}

// Bytes implements [held.Source].
func (x *executed) Bytes() int {
	size := len(x.sql()) + len(x.omitted)*maxArgumentBytes
	for _, arg := range x.Args {
		size += len(arg.Data)
	}
	return size
}

// Example implements [held.Source].
func (x *executed) Example() Statement {
	statement := Statement{SQL: x.Text()}
	if len(x.sql()) > maxShownBytes {
		statement.SQL = strings.Clone(x.redacted(x.sql()))
	}
	for _, arg := range x.Args {
		v := arg.value()
		if mask := x.mask(); mask != nil && arg.mayBeText() {
			v.Text = mask.String(v.Text)
		}
		statement.Args = append(statement.Args, Argument{Text: v.Text, Null: v.State == value.Null, Unread: v.State == value.Unknown})
	}
	return statement
}

func (x *executed) redacted(sql string) string {
	if mask := x.mask(); mask != nil {
		return parser.Redact(sql, mask)
	}
	return sql
}

// Text implements [held.Source]. It has no secrets, and is cut if it is long.
func (x *executed) Text() string {
	if x.shown != "" {
		return x.shown
	}
	text := x.sql()
	if len(text) > maxExampleBytes {
		text = text[:maxShownBytes+1]
	}
	text = x.redacted(text)
	if len(text) > maxShownBytes {
		text = text[:maxShownBytes] + " ..."
	}
	x.shown = strings.Clone(strings.ToValidUTF8(text, "?"))
	return x.shown
}
