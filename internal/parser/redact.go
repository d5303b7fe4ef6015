package parser

import (
	"strings"

	pg "github.com/sqlc-dev/oliphant"
)

// MentionsSecret reports whether a text has the word password, or is a URL with a user.
func MentionsSecret(text string) bool {
	return strings.Contains(strings.ToLower(text), "password") || HasUserInfo(text)
}

// HasUserInfo reports whether a text has a URL with a user, and so perhaps a password.
func HasUserInfo(text string) bool {
	_, rest, isURL := strings.Cut(text, "://")
	return isURL && strings.Contains(rest, "@")
}

// A Redactor says what stands for the parts of a statement that can hold data.
type Redactor interface {
	// String gets the value of a string constant, or its whole spelling if it has escapes.
	String(value string) string
	Comment(text string) string
}

// Redact rewrites the string constants and the comments of a statement. A text that
// cannot be scanned, such as one that was cut short, ends before the first of them.
func Redact(sql string, r Redactor) string {
	scanned, err := pg.Scan(sql)
	if err != nil {
		if i := strings.IndexAny(sql, "'$-/"); i >= 0 {
			return sql[:i] + "..."
		}
		return sql
	}
	var out strings.Builder
	done := 0
	for _, token := range scanned.Tokens {
		text := sql[token.Start:token.End]
		shown := text
		switch token.Token {
		case pg.Token_SCONST, pg.Token_USCONST, pg.Token_XCONST, pg.Token_BCONST:
			value := unquoted(text)
			if replacement := r.String(value); replacement != value {
				shown = "'" + replacement + "'"
			}
		case pg.Token_SQL_COMMENT, pg.Token_C_COMMENT:
			if replacement := r.Comment(text); replacement != text {
				shown = "/* " + replacement + " */"
			}
		}
		out.WriteString(sql[done:token.Start] + shown)
		done = int(token.End)
	}
	return out.String() + sql[done:]
}

func unquoted(constant string) string {
	if len(constant) < 2 || constant[0] != '\'' {
		return constant
	}
	return strings.ReplaceAll(constant[1:len(constant)-1], "''", "'")
}
