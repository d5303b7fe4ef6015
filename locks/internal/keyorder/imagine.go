package keyorder

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/locks/model"
)

// imagine returns the edge that a second item would have given, if the source allows one.
func (d *decider) imagine(first *model.Edge) (e model.Edge, found bool) {
	s, _ := d.statementOf(first, &first.Want)
	answer := d.ask(first, nil, s, false)
	if answer.Order == nil || !slices.Contains([]model.Chooser{model.ByCaller, model.BySort, model.Unfollowed}, answer.Order.Chooser) {
		return e, false
	}
	order := *answer.Order
	order.Imagined, order.PlainInsert = true, first.Want.Exact
	if order.PlainInsert && (order.Chooser != model.ByCaller || len(answer.Varying) < len(s.Key)) {
		return e, false
	}
	name := first.Want.Instances[0][0]
	held, want := first.Want, first.Want
	held.Exact, held.Over, held.Assumed, held.Source, held.Order = false, 0, false, &order, model.Order{Direction: model.Ascending, By: name.Key}
	want.Exact, want.Over, want.Assumed = false, 0, false

	values, changes := name.Values(), map[int]change{}
	for _, column := range answer.Varying {
		changes[column] = change{s.Key[column].Name, values[column], nextValue(values[column]), s.Key[column].Argument}
		values[column] = changes[column].to
	}
	want.Instances = []model.Instance{{{Key: name.Key, Value: strings.Join(values, "\x00")}}}
	if !answer.InOneStatement {
		want.At++
	}
	// The edge is only about the two keys. What else is held can keep a copy out.
	e = model.Edge{Path: withSecondItem(first, s, changes, answer.InOneStatement), Held: slices.Clone(first.Held), Want: want}
	for i := range e.Held {
		l := &e.Held[i]
		l.Ignored, l.Upgraded, l.Order, l.Source = true, false, model.Order{}, nil
	}
	d.markVarying(&e, &order)
	e.Held = append(e.Held, held)
	return e, true
}

// A change gives a column of the key another value.
type change struct {
	column, from, to string
	argument         int
}

// applyTo changes an argument, which may be only the end of an advisory key.
func (c change) applyTo(text string) string {
	if prefix, isEnd := strings.CutSuffix(c.from, text); isEnd {
		return strings.TrimPrefix(c.to, prefix)
	}
	return c.to
}

func isUUID(text string) bool { return len(text) == 36 && new(pgtype.UUID).Scan(text) == nil }

// nextValue returns another value of the same type.
func nextValue(text string) string {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return strconv.FormatInt(n+1, 10)
	}
	if end := len(text) - 36; end >= 0 && isUUID(text[end:]) {
		digit, _ := strconv.ParseUint(text[len(text)-1:], 16, 8)
		return text[:len(text)-1] + strconv.FormatUint((digit+1)%16, 16)
	}
	if day, err := time.Parse(time.DateOnly, text[:min(len(text), len(time.DateOnly))]); err == nil {
		return day.AddDate(0, 0, 1).Format(time.DateOnly) + text[len(time.DateOnly):]
	}
	return text + "2"
}

// withSecondItem returns the path's example as far as its statement, with one more item or one more round.
func withSecondItem(first *model.Edge, s statement, changes map[int]change, inOneStatement bool) *model.Path {
	path, at := *first.Path, first.Want.At
	if at >= len(path.Example) {
		return &path
	}
	path.Example = slices.Clone(path.Example[:at+1])
	again := model.Statement{SQL: path.Example[at].SQL, Args: slices.Clone(path.Example[at].Args)}
	switch {
	case !inOneStatement:
		again.SQL = parser.JoinLexemes(changed(s.lexemes, again.Args, changes, func(n int) int { return n }))
		path.Example = append(path.Example, again)
	case s.has("unnest"):
		for i, arg := range again.Args {
			again.Args[i].Text = withSecondElement(arg.Text, i+1, changes)
		}
		path.Example[at] = again
	default:
		path.Example[at] = withSecondRow(again, s.lexemes, changes)
	}
	return &path
}

// changed returns lexemes with the key's new values. A parameter becomes another, whose argument it changes.
func changed(lexemes []parser.Lexeme, args []model.Argument, changes map[int]change, renumbered func(int) int) []parser.Lexeme {
	lexemes, before := slices.Clone(lexemes), slices.Clone(args)
	for i, l := range lexemes {
		if 0 < l.Param && l.Param <= len(before) {
			lexemes[i].Text = fmt.Sprint("$", renumbered(l.Param))
		}
		for _, c := range changes {
			if l.Param == c.argument && l.Param > 0 && l.Param <= len(before) {
				args[renumbered(l.Param)-1].Text = c.applyTo(before[l.Param-1].Text)
			} else if c.argument < 0 && l.Constant && l.Value == c.from && (l.Column == c.column || l.Column == "") {
				lexemes[i].Text = "'" + strings.ReplaceAll(c.to, "'", "''") + "'"
			}
		}
	}
	return lexemes
}

func withSecondElement(array string, argument int, changes map[int]change) string {
	var elements []pgtype.Text
	types := pgtype.NewMap()
	if !strings.HasPrefix(array, "{") || types.Scan(pgtype.TextArrayOID, pgtype.TextFormatCode, []byte(array), &elements) != nil || len(elements) == 0 {
		return array
	}
	elements = []pgtype.Text{elements[0], elements[0]}
	for _, c := range changes {
		if c.argument == argument {
			elements[1].String = c.applyTo(elements[0].String)
		}
	}
	text, _ := types.Encode(pgtype.TextArrayOID, pgtype.TextFormatCode, elements, nil) // It has just decoded them.
	return string(text)
}

// withSecondRow repeats the first row of a VALUES list, with arguments of its own.
func withSecondRow(s model.Statement, lexemes []parser.Lexeme, changes map[int]change) model.Statement {
	start, end := firstRow(lexemes)
	count := len(s.Args)
	s.Args = append(s.Args, s.Args...)
	second := changed(lexemes[start:end], s.Args, changes, func(n int) int { return n + count })
	s.SQL = parser.JoinLexemes(slices.Concat(lexemes[:end], []parser.Lexeme{{Text: ","}}, second, lexemes[end:]))
	return s
}
