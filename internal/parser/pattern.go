package parser

import (
	"cmp"
	"slices"
	"strings"
)

// A Pattern is a parsed statement whose plain numbers and strings can be swapped
// for others. Some ORMs write every value into the text, and parsing each text
// would cost more than all else that lockdep does.
type Pattern struct {
	text      string
	statement *Statement
	// head and tail count the bytes of the text around the statement's own.
	head, tail int
	holes      []hole
}

// A hole is where the grammar found a plain constant. A number's sign is not part of it.
type hole struct {
	start, end int
	constant   *Expr
}

// PatternOf returns the pattern of a text that Parse has read, or nil if it has none.
func PatternOf(text string, statements []*Statement) *Pattern {
	if len(statements) != 1 || statements[0].Command != Run || statements[0].Configures {
		return nil
	}
	p := &Pattern{text: text, statement: statements[0], head: strings.Index(text, statements[0].SQL)}
	if p.head != strings.LastIndex(text, p.statement.SQL) {
		return nil // a comment quotes the statement
	}
	p.tail = len(text) - p.head - len(p.statement.SQL)
	replaceConstants(p.statement.Query, func(e *Expr) *Expr {
		h := hole{start: e.Index - 1 + signOf(e), constant: e}
		if content, end, ok := h.read(text, h.start); ok && content == e.Text {
			h.end = end
			p.holes = append(p.holes, h)
		}
		return e
	})
	slices.SortFunc(p.holes, func(a, b hole) int { return a.start - b.start })
	if p.holes = slices.CompactFunc(p.holes, func(a, b hole) bool { return a.start == b.start }); len(p.holes) == 0 {
		return nil
	}
	return p
}

func signOf(e *Expr) (length int) {
	if e.Kind == Number && strings.HasPrefix(e.Text, "-") {
		return 1
	}
	return 0
}

// Fill returns what Parse would for a text that is the pattern's in every byte but
// for its plain constants. For any other text it returns nil.
func (p *Pattern) Fill(text string) *Statement {
	if len(text) > maxBytes {
		return nil
	}
	constants := make([]Expr, len(p.holes))
	at, done := 0, 0
	for i, h := range p.holes {
		if !strings.HasPrefix(text[at:], p.text[done:h.start]) {
			return nil
		}
		at += h.start - done
		content, end, ok := h.read(text, at)
		if !ok {
			return nil
		}
		// An edge may keep the constant for good, and must not keep the whole text with it.
		constants[i] = Expr{Kind: h.constant.Kind, Text: strings.Clone(content)}
		at, done = end, h.end
	}
	if text[at:] != p.text[done:] {
		return nil
	}
	filled := *p.statement
	filled.SQL = text[p.head : len(text)-p.tail]
	filled.Query = replaceConstants(filled.Query, func(e *Expr) *Expr {
		i, found := slices.BinarySearchFunc(p.holes, e, func(h hole, e *Expr) int { return cmp.Compare(h.constant.Index, e.Index) })
		if found && e.Kind == p.holes[i].constant.Kind && e.Text == p.holes[i].constant.Text {
			return &constants[i]
		}
		return e
	})
	return &filled
}

// read takes a constant of the hole's sort from text[start:], if it is written in
// the one way that needs no scanner.
func (h hole) read(text string, start int) (content string, end int, ok bool) {
	if start < 0 || start >= len(text) {
		return "", 0, false
	}
	if h.constant.Kind == String {
		return plainString(text, start)
	}
	end, ok = plainNumber(text, start)
	content = text[start-signOf(h.constant) : end]
	return content, end, ok && content != "-0"
}

// plainNumber accepts digits without a leading zero, and a fraction.
func plainNumber(text string, start int) (end int, ok bool) {
	end = afterDigits(text, start)
	ok = end == start+1 || end > start && text[start] != '0'
	if strings.HasPrefix(text[end:], ".") {
		point := end
		end = afterDigits(text, point+1)
		ok = ok && end > point+1
	}
	return end, ok && (end == len(text) || !strings.ContainsRune("._eExXoObB", rune(text[end])))
}

func afterDigits(text string, at int) int {
	for at < len(text) && isDigit(text[at]) {
		at++
	}
	return at
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// plainString accepts single quotes without a prefix.
func plainString(text string, start int) (content string, end int, ok bool) {
	for end = start; strings.HasPrefix(text[end:], "'"); {
		length := strings.IndexByte(text[end+1:], '\'')
		if length < 0 {
			return "", 0, false
		}
		end += length + 2
	}
	if end == start {
		return "", 0, false
	}
	return strings.ReplaceAll(text[start+1:end-1], "''", "'"), end, true
}

// An Outline is a key under which to keep a pattern. Texts that fill one pattern
// nearly always have the same outline, and others seldom do.
type Outline uint64

// OutlineOf sums up a text without its digits and what lies between its quotes.
func OutlineOf(text string) (sum Outline) {
	quoted := false
	for _, c := range []byte(text) {
		if c == '\'' {
			quoted = !quoted
		} else if !quoted && !isDigit(c) && c != '.' {
			sum = sum*1099511628211 + Outline(c)
		}
	}
	return sum
}
