package secret

import (
	"slices"

	"github.com/lockdep/lockdep/internal/catalog"
	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/locks/internal/schema"
)

// A Statement is one that is about to be stored.
type Statement struct {
	// Parsed is nil if SQL could not be read.
	Parsed *parser.Statement
	SQL    string
	// Texts has the values of $1, $2 and so on, with "" for one that is no text.
	Texts []string
	// Names is nil if nothing is known of its tables.
	Names *schema.Scope
}

// A Mask says which of a statement's texts may be stored. It is a [parser.Redactor].
type Mask struct {
	places map[string]place
}

// MaskOf returns nil for a statement that has nothing to do with a secret.
func MaskOf(s Statement) *Mask {
	suggests := func(text string) bool { return hasName(text) || parser.HasUserInfo(text) }
	if s.Parsed != nil && !suggests(s.SQL) && !slices.ContainsFunc(s.Texts, suggests) && !(&search{names: s.Names}).reaches(s.Parsed, "") {
		return nil
	}
	return &Mask{placesOf(s)}
}

// String returns what is stored for one of the statement's texts.
func (m *Mask) String(value string) string {
	switch place := m.places[value]; {
	case value == "", place == elsewhere && !looksSecret(value):
		return value
	case place == elsewhere, place == secretKey:
		return standIn(value)
	}
	return masked
}

// Comment returns what is stored for one of its comments.
func (*Mask) Comment(text string) string {
	if holdsSecret(text) {
		return masked
	}
	return text
}

// A search looks for a way from a statement to a secret that its text does not name.
type search struct {
	names *schema.Scope
	seen  []catalog.OID
}

func (s *search) reaches(statement *parser.Statement, path schema.FunctionPath) bool {
	for i, use := range statement.Tables {
		if hidesColumns(statement, i) && s.mayHaveSecret(use.Name, path) {
			return true
		}
	}
	return slices.ContainsFunc(statement.Functions, func(name parser.Name) bool { return s.functionReaches(name, path) }) ||
		statement.Body != nil && s.bodyReaches(statement.Body, path)
}

// hidesColumns reports whether a statement may give values to columns of its nth table without naming them.
func hidesColumns(statement *parser.Statement, n int) bool {
	if statement.Args != nil { // The text of EXECUTE names none.
		return true
	}
	inserts := func(use parser.TableUse) bool { return use.Access&parser.Inserts != 0 }
	q := statement.Query
	listsThem := q != nil && q.Columns != nil && !slices.ContainsFunc(statement.Tables[n+1:], inserts)
	return inserts(statement.Tables[n]) && !listsThem
}

func (s *search) mayHaveSecret(name parser.Name, path schema.FunctionPath) bool {
	if s.names == nil {
		return true
	}
	table := s.names.Table(name, path)
	return table == nil || slices.ContainsFunc(table.Columns, func(c catalog.Column) bool { return isSecretColumn(table.Name, c.Name) })
}

func (s *search) functionReaches(name parser.Name, path schema.FunctionPath) bool {
	if s.names == nil {
		return true
	}
	overloads, known := s.names.Functions(name, path)
	return !known || slices.ContainsFunc(overloads, func(f *schema.Function) bool {
		if slices.Contains(s.seen, f.OID) {
			return false
		}
		s.seen = append(s.seen, f.OID)
		return slices.ContainsFunc(f.Params, func(p catalog.Param) bool { return hasName(p.Name) }) ||
			hasName(f.Source) || s.bodyReaches(f.Body, path.Within(f))
	})
}

func (s *search) bodyReaches(body *parser.Body, path schema.FunctionPath) bool {
	return slices.ContainsFunc(body.Statements, func(inner *parser.Statement) bool { return s.reaches(inner, path) })
}
