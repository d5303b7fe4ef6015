package parser

import (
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
		if MentionsSecret(sql[tokens[max(0, i-2)].Start:token.End]) {
			out.WriteString(sql[done:token.Start] + "'" + Mask + "'")
			done = int(token.End)
		}
	}
	return out.String() + sql[done:]
}
