package symbolic

import (
	"fmt"
	"go/constant"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/lockdep/lockdep/internal/parser"
)

// textOf returns the constant parts of a string, in order.
func textOf(v value) string {
	var text strings.Builder
	budget := 200
	var add func(value)
	add = func(v value) {
		if budget--; budget < 0 {
			return
		}
		switch v := v.(type) {
		case literal:
			if v.Kind() == constant.String {
				text.WriteString(constant.StringVal(v.Value))
			}
		case *choice:
			add(v.then)
		case *symbol:
			if v.op == "+" || strings.HasPrefix(v.op, "fmt.Sprint") || strings.HasPrefix(v.op, "strings.Replace") {
				for _, arg := range v.args {
					add(arg)
					text.WriteByte(' ')
				}
			}
		}
	}
	add(v)
	return strings.TrimSpace(text.String())
}

// An sqlText is a statement or a fragment as the Go source has it.
type sqlText struct {
	lexemes []parser.Lexeme
	// names has the name of each placeholder, if they are written as @name or :name.
	names []string
}

func (r *Reader) sqlOf(text string) *sqlText {
	if r.texts[text] == nil {
		s := &sqlText{}
		s.lexemes, _ = parser.Lexemes(s.numbered(text)) // What does not scan shows no column.
		put(&r.texts, text, s)
	}
	return r.texts[text]
}

// numbered writes the libraries' placeholders as PostgreSQL's own, so that its scanner can read the text.
func (s *sqlText) numbered(text string) string {
	var sql strings.Builder
	for i, count := 0, 0; i < len(text); i++ {
		rest := text[i+1:]
		name := rest[:len(rest)-len(strings.TrimLeftFunc(rest, func(c rune) bool { return c == '_' || unicode.IsLetter(c) || unicode.IsDigit(c) }))]
		switch c := text[i]; {
		case c == '?':
			count++
			fmt.Fprintf(&sql, " $%d ", count)
		case (c == '@' || c == ':' && (i == 0 || strings.IndexByte(" \t\n(,=", text[i-1]) >= 0)) && name != "" && !strings.HasPrefix(text[strings.LastIndexByte(text[:i], '\n')+1:], "--"):
			if !slices.Contains(s.names, name) {
				s.names = append(s.names, name)
			}
			fmt.Fprintf(&sql, " $%d ", slices.Index(s.names, name)+1)
			i += len(name)
		default:
			sql.WriteByte(c)
		}
	}
	return sql.String()
}

func isOneOf(l parser.Lexeme, words ...string) bool { return slices.ContainsFunc(words, l.Is) }

func (s *sqlText) isStatement() bool {
	return len(s.lexemes) > 1 && isOneOf(s.lexemes[0], "select", "insert", "update", "delete", "with", "merge", "call")
}

// placeholderFor returns the number of the last placeholder that a column is compared with or given, or 0.
func (s *sqlText) placeholderFor(column string) int {
	for _, l := range slices.Backward(s.lexemes) {
		if l.Param > 0 && normal(l.Column) == column {
			return l.Param
		}
	}
	return 0
}

// onlyComparedWith returns the column that equals a placeholder in every row of the result, or "".
func (s *sqlText) onlyComparedWith(param int) string {
	if slices.ContainsFunc(s.lexemes, func(l parser.Lexeme) bool { return isOneOf(l, "or", "union") }) {
		return ""
	}
	for i, l := range s.lexemes {
		if l.Param == param && i > 0 && s.lexemes[i-1].Is("=") {
			return normal(l.Column)
		}
	}
	return ""
}

// outermost yields the lexemes from an index on that are outside parentheses.
func (s *sqlText) outermost(from int) func(func(int, parser.Lexeme) bool) {
	return func(yield func(int, parser.Lexeme) bool) {
		depth := 0
		for i := from; i < len(s.lexemes); i++ {
			switch l := s.lexemes[i]; {
			case l.Is("("):
				depth++
			case l.Is(")"):
				depth--
			case depth == 0 && !yield(i, l):
				return
			}
		}
	}
}

// items splits a list that starts at an index, and ends at one of some keywords.
func (s *sqlText) items(from int, ends ...string) (items [][]parser.Lexeme) {
	to := len(s.lexemes)
	for i, l := range s.outermost(from) {
		if isOneOf(l, ends...) {
			to = i
			break
		}
		if l.Is(",") && i > from {
			items, from = append(items, s.lexemes[from:i]), i+1
		}
	}
	if from < to {
		items = append(items, s.lexemes[from:to])
	}
	return items
}

func (s *sqlText) selected(from int) (columns []string) {
	for _, item := range s.items(from, "from") {
		columns = append(columns, nameOf(item))
	}
	return columns
}

// nameOf returns the name of a result's column, or else all its text.
func nameOf(item []parser.Lexeme) string {
	if n := len(item); n > 2 && item[n-2].Is("::") {
		item = item[:n-2]
	}
	if last := item[len(item)-1]; !last.Is(")") {
		return normal(last.Text)
	}
	return normal(parser.JoinLexemes(item))
}

// A sortTerm is one of an ORDER BY's.
type sortTerm struct {
	// column is spelt as [normal] does, and text as the query does.
	column, text string
	descending   bool
}

func (s *sqlText) sortTerms(from int, selected [][]parser.Lexeme) (terms []sortTerm) {
	for _, item := range s.items(from, "limit", "offset", "fetch", "for") {
		end := slices.IndexFunc(item, func(l parser.Lexeme) bool { return isOneOf(l, "asc", "desc", "nulls", "collate") })
		term := sortTerm{descending: end > 0 && slices.ContainsFunc(item, func(l parser.Lexeme) bool { return l.Is("desc") })}
		if end > 0 {
			item = item[:end]
		}
		term.column, term.text = nameOf(item), strings.TrimSpace(parser.JoinLexemes(item))
		position, _ := strconv.Atoi(term.text)
		for i, result := range selected {
			isAliased := len(result) > 2 && result[len(result)-2].Is("as") && nameOf(result[:len(result)-2]) == term.column
			if position == i+1 || isAliased {
				term.column = nameOf(result)
			}
		}
		terms = append(terms, term)
	}
	return terms
}

// result returns a statement's columns, and the order of its rows.
func (s *sqlText) result() (columns []string, orderBy []sortTerm) {
	var selected [][]parser.Lexeme
	for i, l := range s.outermost(0) {
		switch {
		case l.Is("returning"), l.Is("select") && columns == nil:
			columns, selected = s.selected(i+1), s.items(i+1, "from")
		case l.Is("by") && i > 0 && s.lexemes[i-1].Is("order"):
			orderBy = s.sortTerms(i+1, selected)
		}
	}
	return columns, orderBy
}
