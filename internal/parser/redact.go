package parser

import (
	"slices"
	"strings"

	pg "github.com/sqlc-dev/oliphant"
)

// Mask stands where a secret was.
const Mask = "***"

// MentionsSecret reports whether a text may hold a password or a connection string.
func MentionsSecret(text string) bool {
	return strings.Contains(strings.ToLower(text), "password") || hasUserInfo(text)
}

func hasUserInfo(text string) bool {
	_, rest, isURL := strings.Cut(text, "://")
	return isURL && strings.Contains(rest, "@")
}

// Redact masks the strings of a statement that follow the word PASSWORD or that
// look like a connection string with one.
func Redact(sql string) string {
	if !MentionsSecret(sql) {
		return sql
	}
	tokens, err := scan(sql)
	if err != nil {
		return "/* withheld: unreadable, and it may hold a password */"
	}
	var out strings.Builder
	done := 0
	for i, token := range tokens {
		if token.Token != pg.Token_SCONST && token.Token != pg.Token_USCONST {
			continue
		}
		// The word may stand one operator away, as in "password = '...'".
		if MentionsSecret(sql[max(done, int(tokens[max(0, i-2)].Start)):token.End]) {
			out.WriteString(sql[done:token.Start] + "'" + Mask + "'")
			done = int(token.End)
		}
	}
	return out.String() + sql[done:]
}

// SecretParams returns the numbers of the parameters that a query writes to, or
// compares with, a column named like a password. q may be nil.
func (q *Query) SecretParams() (numbers []int) {
	if q == nil {
		return nil
	}
	var collect func(e *Expr)
	collect = func(e *Expr) {
		if e.Kind == Param {
			numbers = append(numbers, e.Index)
		}
		for _, arg := range e.Args {
			collect(arg)
		}
	}
	for _, assignment := range q.Set {
		if MentionsSecret(assignment.Column) {
			collect(assignment.Expr)
		}
	}
	for _, condition := range q.Where {
		if slices.ContainsFunc(condition.Args, func(e *Expr) bool { return e.Kind == Column && MentionsSecret(e.Text) }) {
			collect(condition)
		}
	}
	for i, column := range q.Columns {
		for j := 0; q.Input != nil && j < len(q.Input.Rows) && MentionsSecret(column); j++ {
			if row := q.Input.Rows[j]; i < len(row) {
				collect(row[i])
			}
		}
	}
	return numbers
}
