package locks

import (
	"slices"
	"strings"

	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/internal/value"
)

const (
	maxExampleStatements = 64
	maxExampleBytes      = 32 << 10
)

// A script is the statements of the path being replayed, kept for its example.
type script struct {
	// preface has the statements that took session-level locks before the path began.
	preface    []*Execution
	statements []*Execution
	// needsBegin is set when the statements shared a transaction without a BEGIN of their own.
	needsBegin bool
	isDDL      bool
	path       *Path
}

func (s *script) indexOf(x *Execution) int {
	if i := slices.Index(s.preface, x); i >= 0 {
		return i
	}
	if s.needsBegin {
		return len(s.preface) + 1 + x.at
	}
	return len(s.preface) + x.at
}

// example builds the path on first use, since most transactions add no edge.
func (s *script) example() *Path {
	if s.path != nil {
		return s.path
	}
	path := &Path{Site: s.statements[0].Caller.Site, DDL: s.isDDL}
	s.path = path
	room := maxExampleBytes
	for i, x := range slices.Concat(s.preface, s.statements) {
		if i == len(s.preface) && s.needsBegin {
			path.Example = append(path.Example, Statement{SQL: "BEGIN"})
		}
		room -= len(x.sql())
		for _, arg := range x.Args {
			room -= len(arg.Data)
		}
		if path.Cut = room < 0 || i >= maxExampleStatements; path.Cut {
			break
		}
		path.Example = append(path.Example, exampleOf(x))
	}
	return path
}

func exampleOf(x *Execution) Statement {
	statement := Statement{SQL: strings.Clone(parser.Redact(x.sql()))}
	secret := x.statement.Query.SecretParams()
	for i, arg := range x.Args {
		v := arg.value()
		if v.State == value.Known && (parser.MentionsSecret(v.Text) || slices.Contains(secret, i+1)) {
			v.Text = parser.Mask
		}
		statement.Args = append(statement.Args, Argument{Text: v.Text, Null: v.State == value.Null, Unread: v.State == value.Unknown})
	}
	return statement
}
