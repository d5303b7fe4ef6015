package repro

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/internal/phrase"
	"github.com/lockdep/lockdep/locks/model"
)

// A statement is SQL whose parameters have become constants.
type statement []parser.Lexeme

// An edit replaces a value in one constant: the whole of it, or an array's element.
type edit struct {
	spot
	to string
}

func newStatement(example model.Statement) (statement, error) {
	lexemes, err := parser.Lexemes(example.SQL)
	if err != nil {
		return nil, err
	}
	for i := range lexemes {
		l := &lexemes[i]
		switch {
		case l.Is("stdin") && lexemes[0].Is("copy"):
			return nil, errors.New("the rows of a COPY are not kept")
		case l.Param == 0, lexemes[0].Is("prepare"):
		case l.Param > len(example.Args) || example.Args[l.Param-1].Unread:
			return nil, fmt.Errorf("the value of %s could not be read", l.Text)
		case example.Args[l.Param-1].Null:
			l.Text = "NULL"
		default:
			l.Constant, l.Value = true, example.Args[l.Param-1].Text
			l.Text = quote(l.Value)
		}
	}
	return lexemes, nil
}

// line writes the edited statement on one line, with nothing in it that psql or
// a terminal would act on.
func (s statement) line(edits []edit) (string, error) {
	lexemes := slices.Clone(s)
	for i := range lexemes {
		l := &lexemes[i]
		switch value := edited(l.Value, i, edits); {
		case !l.Constant:
			if l.Text != phrase.Printable(l.Text) || l.Is(`\`) {
				return "", fmt.Errorf("%s cannot be typed into psql safely", phrase.Shorten(l.Text, 60))
			}
		case l.Text == l.Value && isDigits(value):
			l.Text = value
		case value != l.Value || l.Text != phrase.Printable(l.Text):
			l.Text = quote(value)
		}
	}
	return parser.JoinLexemes(lexemes) + ";", nil
}

// edited applies a constant's edits all at once, so that two values can swap.
func edited(value string, lexeme int, edits []edit) string {
	replacement := func(old string) (string, bool) {
		i := slices.IndexFunc(edits, func(e edit) bool { return e.lexeme == lexeme && e.text == old })
		if i < 0 {
			return old, false
		}
		return edits[i].to, true
	}
	if whole, ok := replacement(value); ok {
		return whole
	}
	array, changed := elements(value), false
	for i, element := range array {
		if to, ok := replacement(element.String); ok && element.Valid {
			array[i].String, changed = to, true
		}
	}
	if !changed {
		return value
	}
	text, err := pgtype.NewMap().Encode(pgtype.TextArrayOID, pgtype.TextFormatCode, array, nil)
	if err != nil {
		return value
	}
	return string(text)
}

// elements reads a value as an array, and returns nil if it is none.
func elements(value string) (array []pgtype.Text) {
	if !strings.HasPrefix(value, "{") || pgtype.NewMap().Scan(pgtype.TextArrayOID, pgtype.TextFormatCode, []byte(value), &array) != nil {
		return nil
	}
	return array
}

// textsOf returns a constant's value and, if that is an array, its elements.
func textsOf(l parser.Lexeme) (texts []string) {
	if !l.Constant {
		return nil
	}
	for _, element := range elements(l.Value) {
		if element.Valid {
			texts = append(texts, element.String)
		}
	}
	return append(texts, l.Value)
}

func (s statement) beginsWith(keywords ...string) bool {
	return len(s) > 0 && slices.ContainsFunc(keywords, s[0].Is)
}

func (s statement) names(table string) bool {
	return slices.ContainsFunc(s, func(l parser.Lexeme) bool { return l.Is(table) || l.Is(`"`+table+`"`) })
}

// isListed reports whether a constant is an argument or a list's entry, and so no operand or LIMIT.
func (s statement) isListed(i int) bool {
	before := s[max(0, i-1)]
	return before.Is("(") || before.Is("[") || before.Is(",") || before.Is("=>") || before.Is("select") && s[i].Param > 0
}

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

// quote writes a string constant that is printable, and means the same whatever
// standard_conforming_strings is. Like a parameter, it takes its type from its place.
func quote(value string) string {
	value = strings.ReplaceAll(value, "'", "''")
	if value == phrase.Printable(value) && !strings.Contains(value, `\`) {
		return "'" + value + "'"
	}
	// PostgreSQL reads Go's escapes, but for these two.
	escaped := strings.NewReplacer(`\\`, `\\`, `\a`, `\x07`, `\v`, `\x0b`).Replace(strconv.Quote(value))
	return "E'" + escaped[1:len(escaped)-1] + "'"
}
