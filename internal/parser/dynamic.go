package parser

import (
	"slices"
	"strconv"
	"strings"
)

// A Template is the text of an EXECUTE that is constant but for some values and names.
type Template struct {
	// Statement is the text with a parameter for each value, and a marker for each name.
	Statement *Statement
	// Args has what USING passes, and then those values.
	Args  []*Expr
	Names []Hole
}

// A Hole is a part of a text that is made at run time.
type Hole struct {
	Expr *Expr
	// Quoting is the letter that format has for it: 's', 'I' or 'L'.
	Quoting byte
}

func (h Hole) spell(name string) string {
	if h.Quoting == 'I' {
		return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
	}
	return name
}

// marker begins and ends the stand-in for a name. It is from Unicode's private use area, and the scanner takes it for a letter.
const marker = "\ue000"

func markerOf(i int) string { return marker + strconv.Itoa(i) + marker }

// With reads the text with the values of its Names. It returns nil unless that makes one statement.
func (t *Template) With(names []string) *Statement {
	var pairs []string
	for i, name := range names {
		pairs = append(pairs, markerOf(i), t.Names[i].spell(name))
	}
	statements, err := Parse(strings.NewReplacer(pairs...).Replace(t.Statement.SQL))
	if err != nil || len(statements) != 1 {
		return nil
	}
	return statements[0]
}

// executed reads the command of an EXECUTE.
func (t *translator) executed(text plExpr, n *plFields) Step {
	step := Step{Kind: RunDynamic, Into: t.names(n.Target)}
	var using []*Expr
	for _, e := range n.Using {
		using = append(using, soleOutput(t.value(e)))
	}
	pieces := t.piecesOf(soleOutput(t.value(text)), 0)
	// Only the grammar can tell whether a plain hole is for a value or for a name.
	for _, plainAreNames := range [...]bool{false, true} {
		if step.Template = templateOf(pieces, using, plainAreNames); step.Template == nil {
			continue
		}
		known := *step.Template.Statement
		known.Tables = slices.DeleteFunc(slices.Clone(known.Tables), func(use TableUse) bool { return hasMarker(use.Name) })
		known.Functions = slices.DeleteFunc(slices.Clone(known.Functions), hasMarker)
		known.Changes = slices.DeleteFunc(slices.Clone(known.Changes), func(c Change) bool { return hasMarker(c.Table) })
		t.body.Statements = append(t.body.Statements, &known)
		if len(pieces) == 1 && using == nil {
			return Step{Statement: &known, Into: step.Into}
		}
		return step
	}
	words := strings.Fields(strings.ToLower(pieces[0].text))
	isQuery := len(words) > 0 && slices.Contains([]string{"select", "insert", "update", "delete", "merge", "with"}, words[0])
	t.body.DynamicDDL = t.body.DynamicDDL || !isQuery
	return step
}

func hasMarker(name Name) bool { return strings.Contains(name.Schema+name.Name, marker) }

func soleOutput(s *Statement) *Expr {
	if s == nil || s.Query == nil || len(s.Query.Outputs) != 1 || s.Query.From != nil {
		return &Expr{}
	}
	return s.Query.Outputs[0].Expr
}

// A piece is a constant text, or else a hole.
type piece struct {
	text string
	Hole
}

// piecesOf takes apart an expression that builds a text. It returns at least one piece.
func (t *translator) piecesOf(e *Expr, depth int) (pieces []piece) {
	const maxDepth = 100
	switch given := t.assigned[e.Text]; {
	case e.Kind == String:
		return []piece{{text: e.Text}}
	case depth > maxDepth:
	case e.Kind == Column && e.Qualifier == "" && len(given) == 1 && depth == 0:
		return t.piecesOf(soleOutput(given[0]), depth+1)
	case e.Kind == Column, len(e.Args) == 0:
	case e.Text == "||", e.Text == "concat":
		for _, arg := range e.Args {
			pieces = append(pieces, t.piecesOf(arg, depth+1)...)
		}
		return pieces
	case e.Text == "quote_ident":
		return []piece{{Hole: Hole{e.Args[0], 'I'}}}
	case e.Text == "quote_literal", e.Text == "quote_nullable":
		return []piece{{Hole: Hole{e.Args[0], 'L'}}}
	case e.Text == "format" && e.Args[0].Kind == String && e.Index == 0:
		if pieces = formatted(e.Args[0].Text, e.Args[1:]); pieces != nil {
			return pieces
		}
	}
	return []piece{{Hole: Hole{e, 's'}}}
}

// formatted returns nil for a format with a width, or with too few arguments.
func formatted(format string, args []*Expr) (pieces []piece) {
	for next := 0; ; next++ {
		text, rest, found := strings.Cut(format, "%")
		if pieces = append(pieces, piece{text: text}); !found {
			return pieces
		}
		if position, after, _ := strings.Cut(rest, "$"); position != "" && strings.Trim(position, "0123456789") == "" {
			next, _ = strconv.Atoi(position)
			next, rest = next-1, after
		}
		switch {
		case strings.HasPrefix(rest, "%"):
			pieces, next = append(pieces, piece{text: "%"}), next-1
		case rest == "" || strings.IndexAny(rest, "sIL") != 0 || next < 0 || next >= len(args):
			return nil
		default:
			pieces = append(pieces, piece{Hole: Hole{args[next], rest[0]}})
		}
		format = rest[1:]
	}
}

// templateOf returns nil unless the pieces make one statement.
func templateOf(pieces []piece, using []*Expr, plainAreNames bool) *Template {
	t, text := &Template{Args: slices.Clone(using)}, ""
	for i, p := range pieces {
		var following string
		for _, later := range pieces[i+1:] {
			following += later.text
		}
		isInWord := text != "" && isWordByte(text[len(text)-1]) || following != "" && pieces[i+1].Expr == nil && isWordByte(following[0])
		switch isInString := strings.Count(text, "'")%2 == 1; {
		case p.Expr == nil:
			text += p.text
		case p.Expr.Kind == String && p.Quoting != 'L':
			text += p.spell(p.Expr.Text)
		case p.Quoting == 'I', p.Quoting == 's' && (plainAreNames || isInWord || isInString):
			text += markerOf(len(t.Names))
			t.Names = append(t.Names, p.Hole)
		default:
			t.Args = append(t.Args, p.Expr)
			text += " $" + strconv.Itoa(len(t.Args)) + " "
		}
	}
	statements, err := Parse(text)
	if err != nil || len(statements) != 1 {
		return nil
	}
	t.Statement = statements[0]
	return t
}

func isWordByte(c byte) bool {
	return c == '_' || c == '"' || c >= 0x80 || isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'z'
}
