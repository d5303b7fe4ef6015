package repro

import (
	"slices"

	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/locks/model"
)

// This file finds the constants that give rows their values. Tests use small numbers for
// everything, so the text alone does not tell.

// A spot is a constant, or an element of one, in a terminal's statements.
type spot struct {
	at, lexeme int
	text       string
}

// A variable is one value of a terminal's test.
type variable struct {
	number int
	text   string
}

func (c *cell) variable() variable { return variable{c.Variable, c.Text} }

// distinctiveLength is that of a text which no two columns have by chance.
const distinctiveLength = 16

// findConstants fills in t.spots, and ties together the values that share a constant.
func (t *terminal) findConstants() {
	byText := map[string][]spot{}
	for at, s := range t.statements {
		for i, l := range s {
			for _, text := range textsOf(l) {
				byText[text] = append(byText[text], spot{at, i, text})
			}
		}
	}
	t.spots = map[variable][]spot{}
	owners := map[spot]*cell{}
	claim := func(c *cell, found spot) {
		param := t.lexeme(found).Param
		for _, s := range byText[found.text] {
			if s != found && (param == 0 || s.at != found.at || t.lexeme(s).Param != param) || slices.Contains(t.spots[c.variable()], s) {
				continue
			}
			t.spots[c.variable()] = append(t.spots[c.variable()], s)
			if owners[s] == nil {
				owners[s] = c
			}
			owners[s].value.absorb(c.value)
		}
	}
	for c := range t.cells {
		for _, s := range spellings(c, byText) {
			if len(c.Text) >= distinctiveLength || t.isComparedWith(s, c) {
				claim(c, s)
			}
		}
	}
	for c := range t.cells {
		for _, l := range c.row.Locks {
			if !t.spells(c, l) {
				for _, s := range t.guesses(l, spellings(c, byText)) {
					claim(c, s)
				}
			}
		}
	}
}

// spellings also has an advisory key in full, which a statement may or may not build, as in 'order:' || $1.
func spellings(c *cell, byText map[string][]spot) []spot {
	if class := c.row.Class; class.Kind == model.Advisory && class.Name != "" {
		return slices.Concat(byText[class.Name+c.Text], byText[c.Text])
	}
	return byText[c.Text]
}

func (t *terminal) lexeme(s spot) parser.Lexeme { return t.statements[s.at][s.lexeme] }

// spells reports whether a lock's statement has a constant for the cell.
func (t *terminal) spells(c *cell, l *model.Lock) bool {
	return slices.ContainsFunc(t.spots[c.variable()], func(s spot) bool { return s.at == l.At })
}

// isComparedWith reports whether a constant goes with a cell's column, or with a foreign key to it.
func (t *terminal) isComparedWith(s spot, c *cell) bool {
	column, statement, class := t.lexeme(s).Column, t.statements[s.at], c.row.Class
	if column == "" || class.Kind != model.Rows {
		return false
	}
	return column == c.Column && statement.names(class.Name) || slices.ContainsFunc(t.rows, func(child *row) bool {
		return slices.ContainsFunc(child.Locks[0].References, func(r model.Reference) bool {
			return r.Column == column && r.Table == class.Name && r.To == c.Column && statement.names(child.Class.Name)
		})
	})
}

// guesses returns all the constants that may give a lock its value, when no column shows
// which does. Changing too many is safer than missing the right one.
func (t *terminal) guesses(l *model.Lock, spots []spot) []spot {
	spots = slices.DeleteFunc(slices.Clone(spots), func(s spot) bool {
		switch {
		case s.at != l.At:
			return true
		case l.Class.Kind == model.Advisory:
			return false
		case t.lexeme(s).Column != "":
			return len(l.Through) == 0 // It is another column's, unless a trigger or the like passes it on.
		}
		return !t.statements[s.at].isListed(s.lexeme)
	})
	isLiteral := func(s spot) bool { return t.lexeme(s).Param == 0 }
	if params := slices.DeleteFunc(slices.Clone(spots), isLiteral); len(params) > 0 {
		return params
	}
	return spots
}
