package keyorder

import (
	"slices"
	"strings"

	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/internal/symbolic"
	"github.com/lockdep/lockdep/locks/model"
)

// A statement is one that takes its keys from its arguments.
type statement struct {
	symbolic.Statement
	asked   asked
	lexemes []parser.Lexeme
}

func (d *decider) statementOf(e *model.Edge, l *model.Lock) (s statement, isKeyed bool) {
	if len(l.Instances) == 0 || e.Path == nil {
		return s, false
	}
	feed, isFed := d.feeds.Of(l)
	if !isFed || !isApplications(l.Site) {
		return s, false
	}
	s.asked, s.Site, s.SQL = asked{d.codeOf(l.Site), l.SQL, l.Class, feed}, l.Site, l.SQL
	var args []model.Argument
	if l.At < len(e.Path.Example) {
		s.SQL, args = e.Path.Example[l.At].SQL, e.Path.Example[l.At].Args
	}
	s.lexemes = d.lexemesOf(s.SQL)
	name := l.Instances[0][0]
	columns, inArray := strings.Split(name.Key, ","), false
	for i := range name.Values() {
		c := symbolic.Column{Name: columns[min(i, len(columns)-1)], Argument: int(feed.Arguments[i])}
		if 0 < c.Argument && c.Argument <= len(args) {
			c.InArray = strings.HasPrefix(args[c.Argument-1].Text, "{")
		} else {
			c.InArray = c.Argument != 0 && s.has("unnest")
		}
		s.Key, inArray = append(s.Key, c), inArray || c.InArray
	}
	s.TakesList = s.keepsOrder() && isDirect(l) && (inArray && s.has("unnest") || !inArray && s.has("values"))
	if start, end := firstRow(s.lexemes); start > 0 {
		s.RowWidth = len(slices.DeleteFunc(slices.Clone(s.lexemes[start:end]), func(l parser.Lexeme) bool { return l.Param == 0 }))
	}
	return s, s.TakesList || !feed.Several && !inArray
}

func (d *decider) lexemesOf(sql string) []parser.Lexeme {
	lexemes, scanned := d.lexemes[sql]
	if !scanned {
		lexemes, _ = parser.Lexemes(sql) // One that was cut has no keyword to go by.
		d.lexemes[sql] = lexemes
	}
	return lexemes
}

func hasAny(lexemes []parser.Lexeme, words ...string) bool {
	return slices.ContainsFunc(lexemes, func(l parser.Lexeme) bool { return slices.ContainsFunc(words, l.Is) })
}

func (s statement) has(words ...string) bool { return hasAny(s.lexemes, words...) }

// keepsOrder reports whether a statement takes a list's keys as they come: it inserts or
// locks them, with nothing that would let the plan or a sort choose.
func (s statement) keepsOrder() bool {
	input := s.lexemes
	if i := slices.IndexFunc(input, func(l parser.Lexeme) bool { return l.Is("conflict") }); i >= 0 {
		input = input[:i]
	}
	return (hasAny(input, "insert") || s.isTransactionLevel()) && !hasAny(input, "order", "distinct", "group", "join", "union", "except", "exists", "update")
}

func (s statement) isTransactionLevel() bool { return s.has("pg_advisory_xact_lock") }

// isDirect reports whether a lock is on the statement's own rows.
func isDirect(l *model.Lock) bool {
	return !slices.ContainsFunc(l.Through, func(c model.Cause) bool { return c.Kind != model.UniqueIndex && c.Kind != model.Partition })
}

// passesKeyOn reports whether the same argument is the key on every run, and the SQL does not pick one of two.
func (s statement) passesKeyOn(l *model.Lock) bool {
	return !s.has("least", "greatest") && !slices.ContainsFunc(l.Through, func(c model.Cause) bool { return c.Kind == model.Function || c.Kind == model.Trigger }) ||
		isDirect(l) && !slices.ContainsFunc(s.Key, func(c symbolic.Column) bool { return !s.comparesDirectly(c) })
}

func (s statement) comparesDirectly(c symbolic.Column) bool {
	return slices.ContainsFunc(s.lexemes, func(l parser.Lexeme) bool { return l.Param == c.Argument && l.Column == c.Name })
}

// firstRow returns the bounds of the first row of a VALUES list. start is 0 if there is none.
func firstRow(lexemes []parser.Lexeme) (start, end int) {
	start = 1 + slices.IndexFunc(lexemes, func(l parser.Lexeme) bool { return l.Is("values") })
	end = start
	for depth := 0; end < len(lexemes) && (end == start || depth > 0); end++ {
		if lexemes[end].Is("(") {
			depth++
		} else if lexemes[end].Is(")") {
			depth--
		}
	}
	return start, end
}
