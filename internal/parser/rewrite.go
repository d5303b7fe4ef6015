package parser

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/sqlc-dev/oliphant"
	"github.com/sqlc-dev/oliphant/ast"
)

// A Lexeme is one token of a statement that is to be shown or rewritten.
type Lexeme struct {
	// Text is the token as it was written.
	Text string
	// Spaced is set when white space or a comment comes before it.
	Spaced bool
	// Param is n for $n, and otherwise 0.
	Param int
	// Constant is set for a number or a string, whose Value is then its content.
	Constant bool
	Value    string
	// Column is the column that a parameter or constant is compared with or
	// inserted into, where the neighbouring tokens show it.
	Column string

	token ast.Token
	name  bool
}

// Is reports whether the lexeme is the given keyword or punctuation, in any case.
func (l Lexeme) Is(word string) bool { return strings.EqualFold(l.Text, word) }

// Lexemes splits a statement into tokens, leaving out comments and a final semicolon.
func Lexemes(sql string) ([]Lexeme, error) {
	scanned, err := oliphant.Scan(sql)
	if err != nil {
		return nil, fmt.Errorf("scan SQL: %w", err)
	}
	var lexemes []Lexeme
	var end int32
	for _, t := range scanned.GetTokens() {
		if t.GetToken() == ast.Token_SQL_COMMENT || t.GetToken() == ast.Token_C_COMMENT {
			continue
		}
		l := Lexeme{
			Text:   sql[t.GetStart():t.GetEnd()],
			Spaced: len(lexemes) > 0 && t.GetStart() > end,
			token:  t.GetToken(),
			name:   t.GetToken() == ast.Token_IDENT || t.GetKeywordKind() != ast.KeywordKind_NO_KEYWORD,
		}
		switch l.token {
		case ast.Token_PARAM:
			l.Param, err = strconv.Atoi(l.Text[1:])
		case ast.Token_ICONST, ast.Token_FCONST:
			l.Constant, l.Value = true, l.Text
		case ast.Token_SCONST:
			l.Constant = true
			l.Value, err = stringContent(l.Text)
		}
		if err != nil {
			return nil, fmt.Errorf("scan SQL: %w", err)
		}
		lexemes, end = append(lexemes, l), t.GetEnd()
	}
	for len(lexemes) > 0 && lexemes[len(lexemes)-1].Is(";") {
		lexemes = lexemes[:len(lexemes)-1]
	}
	labelCompared(lexemes)
	labelInserted(lexemes)
	return lexemes, nil
}

// JoinLexemes writes lexemes as a statement, with one space for each gap.
func JoinLexemes(lexemes []Lexeme) string {
	var sql strings.Builder
	for _, l := range lexemes {
		if l.Spaced {
			sql.WriteByte(' ')
		}
		sql.WriteString(l.Text)
	}
	return sql.String()
}

// stringContent has the grammar undo a literal's quoting, of which there are many kinds.
func stringContent(literal string) (string, error) {
	tree, err := oliphant.Parse("SELECT " + literal)
	if err != nil {
		return "", err
	}
	target := tree.GetStmts()[0].GetStmt().GetSelectStmt().GetTargetList()[0]
	return target.GetResTarget().GetVal().GetAConst().GetSval().GetSval(), nil
}

// Identifier returns the name that it stands for.
func (l Lexeme) Identifier() string {
	if quoted, ok := strings.CutPrefix(l.Text, `"`); ok {
		return strings.ReplaceAll(strings.TrimSuffix(quoted, `"`), `""`, `"`)
	}
	return strings.ToLower(l.Text)
}

// labelCompared finds the values of "c = v", "c = ANY(v)" and "c IN (v, w)".
func labelCompared(lexemes []Lexeme) {
	column := ""
	for i, l := range lexemes {
		switch {
		case i > 0 && lexemes[i-1].name && (l.Is("=") || l.token == ast.Token_IN_P):
			column = lexemes[i-1].Identifier()
		case l.Constant || l.Param > 0:
			lexemes[i].Column = column
		case !l.Is("(") && !l.Is(",") && !l.Is("[") && l.token != ast.Token_ANY && l.token != ast.Token_ARRAY:
			column = ""
		}
	}
}

// labelInserted finds the values of "(c, d) VALUES (v, w), (x, y)".
func labelInserted(lexemes []Lexeme) {
	var columns []string
	depth, position := 0, 0
	for i, l := range lexemes {
		switch {
		case l.token == ast.Token_VALUES:
			columns, depth = columnsEnding(lexemes[:i]), 0
		case l.Is("(") || l.Is("["):
			if depth++; depth == 1 {
				position = 0
			}
		case l.Is(")") || l.Is("]"):
			depth--
		case l.Is(","):
			if depth == 1 {
				position++
			}
		case depth <= 0:
			columns = nil
		case (l.Constant || l.Param > 0) && l.Column == "" && position < len(columns):
			lexemes[i].Column = columns[position]
		}
	}
}

// columnsEnding returns the parenthesised list of names with which lexemes ends.
func columnsEnding(lexemes []Lexeme) (columns []string) {
	for i := len(lexemes) - 2; i > 0 && lexemes[i].name; i -= 2 {
		columns = append([]string{lexemes[i].Identifier()}, columns...)
		if lexemes[i-1].Is("(") {
			return columns
		}
	}
	return nil
}
