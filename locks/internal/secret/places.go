package secret

import (
	"slices"
	"strings"

	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/locks/internal/schema"
)

// A place is where a text goes. One that goes to several has the last of them in this list.
type place uint8

const (
	unknown   place = iota
	elsewhere       // a column that holds no secret, a LIMIT or an advisory key
	secretColumn
	secretKey // a secret column that helps to name rows
)

// A sorter finds the place of each text in a statement. A text that it misses stays
// unknown, and so is masked.
type sorter struct {
	Statement
	places map[string]place
	// tables has an entry for each of the statement's, which may be unread.
	tables []*schema.Table
	// labelled is set when one of the texts is a secret's name, as in a table of
	// settings or a JSON path. The secret may then be in any column that is no key.
	labelled bool
}

func placesOf(statement Statement) map[string]place {
	s := &sorter{Statement: statement, places: map[string]place{}}
	if s.Parsed == nil {
		return nil
	}
	for _, use := range s.Parsed.Tables {
		s.tables = append(s.tables, s.table(use.Name))
	}
	for _, text := range s.Texts {
		s.put(text, unknown)
	}
	for _, arg := range s.Parsed.Args {
		s.expr(arg, unknown)
	}
	s.query(s.Parsed.Query, nil)
	for text := range s.places {
		s.labelled = s.labelled || hasName(text) && s.places[text] < secretColumn && !holdsSecret(text)
	}
	if s.labelled {
		for text := range s.places {
			s.places[text] = unknown
		}
		s.query(s.Parsed.Query, nil)
	}
	return s.places
}

func (s *sorter) put(text string, p place) { s.places[text] = max(s.places[text], p) }

func (s *sorter) table(name parser.Name) *schema.Table {
	if s.Names != nil {
		if table := s.Names.Table(name, ""); table != nil {
			return table
		}
	}
	return schema.UnreadTable(name.Name)
}

// column returns the place of a column of any of these tables.
func (s *sorter) column(name string, tables ...*schema.Table) (p place) {
	if isSecretColumn("", name) {
		p = secretColumn
	}
	for _, table := range tables {
		i := table.Column(name)
		isKey := i >= 0 && table.Identifies(table.Columns[i].Number)
		switch isSecret := isSecretColumn(table.Name, name); {
		case i < 0 && !table.Unread:
		case isSecret && isKey:
			return secretKey
		case isSecret:
			p = secretColumn
		case isKey || !s.labelled:
			p = max(p, elsewhere)
		}
	}
	return p
}

// query sorts a query's texts. target is the table of the MERGE of which it is an action.
func (s *sorter) query(q *parser.Query, target *schema.Table) {
	if q == nil {
		return
	}
	if q.Target != nil {
		target = s.table(q.Target.Table)
	}
	for _, cte := range q.With {
		s.query(cte.Query, nil)
	}
	for _, source := range q.From {
		s.query(source.Query, nil)
		s.exprs(source.Calls, unknown)
	}
	for _, part := range slices.Concat(q.Arms, q.Actions, []*parser.Query{q.Input}) {
		s.query(part, target)
	}
	for _, row := range q.Rows {
		s.exprs(row, unknown)
	}
	for _, output := range q.Outputs {
		s.expr(output.Expr, unknown)
	}
	for _, condition := range q.Where {
		s.condition(condition)
	}
	s.exprs(q.Other, unknown)
	s.expr(q.Limit, elsewhere)
	s.assignments(q.Set, target)
	if q.Conflict != nil {
		s.assignments(q.Conflict.Set, target)
	}
	if q.Verb == parser.Insert {
		s.inserted(q, target)
	}
}

func (s *sorter) assignments(set []parser.Assignment, target *schema.Table) {
	for _, assignment := range set {
		s.expr(assignment.Expr, s.column(assignment.Column, target))
	}
}

func (s *sorter) inserted(q *parser.Query, target *schema.Table) {
	var places []place
	for _, name := range q.Columns {
		places = append(places, s.column(name, target))
	}
	for i := 0; q.Columns == nil && i < len(target.Columns); i++ {
		places = append(places, s.column(target.Columns[i].Name, target))
	}
	rows := q.Rows
	if q.Input != nil {
		var selected []*parser.Expr
		for _, output := range q.Input.Outputs {
			selected = append(selected, output.Expr)
		}
		rows = append(slices.Clip(q.Input.Rows), selected)
	}
	for _, row := range rows {
		for i := 0; i < min(len(row), len(places)) && !mayExpand(row[i]); i++ {
			s.expr(row[i], places[i])
		}
	}
}

// mayExpand reports whether an entry of a list may stand for several, as (f($1)).* does.
func mayExpand(e *parser.Expr) bool {
	return e.Kind == parser.Star || e.Kind == parser.Opaque && len(e.Args) > 0
}

// condition gives the texts of a comparison the place of its columns.
func (s *sorter) condition(e *parser.Expr) {
	if e.Kind == parser.Operator && (e.Text == parser.And || e.Text == parser.Or || e.Text == parser.Not) {
		for _, arg := range e.Args {
			s.condition(arg)
		}
		return
	}
	places := s.appendColumns(nil, e)
	if len(places) == 0 || slices.Max(places) == elsewhere && slices.Contains(places, unknown) {
		s.expr(e, unknown)
	} else {
		s.expr(e, slices.Max(places))
	}
}

func (s *sorter) appendColumns(places []place, e *parser.Expr) []place {
	if e.Kind == parser.Column {
		return append(places, s.column(e.Text, s.tables...))
	}
	for _, arg := range e.Args {
		places = s.appendColumns(places, arg)
	}
	return places
}

func (s *sorter) exprs(list []*parser.Expr, p place) {
	for _, e := range list {
		s.expr(e, p)
	}
}

func (s *sorter) expr(e *parser.Expr, p place) {
	if e == nil {
		return
	}
	isSecretOperand := func(arg *parser.Expr) bool { return arg.Kind == parser.Column && isSecretColumn("", arg.Text) }
	switch {
	case e.Kind == parser.String:
		s.put(e.Text, p)
	case e.Kind == parser.Param && e.Index >= 1 && e.Index <= len(s.Parsed.Args):
		if arg := s.Parsed.Args[e.Index-1]; arg.Kind == parser.String {
			s.put(arg.Text, p)
		}
	case e.Kind == parser.Param && e.Index >= 1 && e.Index <= len(s.Texts):
		s.put(s.Texts[e.Index-1], p)
	case e.Kind == parser.Call && hasName(e.Text), slices.ContainsFunc(e.Args, isSecretOperand), joinsConnectionString(e):
		p = max(p, secretColumn)
	case e.Kind == parser.Call && strings.HasPrefix(e.Text, "pg_") && strings.Contains(e.Text, "advisory"):
		p = max(p, elsewhere)
	case e.Kind == parser.Call && p == elsewhere && !parser.IsBuiltin(parser.Name{Schema: e.Qualifier, Name: e.Text}):
		p = unknown // A function of the user's may put its arguments anywhere.
	}
	s.exprs(e.Args, p)
	s.query(e.Query, nil)
}

// joinsConnectionString reports whether an expression is like 'host=db password=' || $1.
func joinsConnectionString(e *parser.Expr) bool {
	joins := e.Kind == parser.Operator && e.Text == "||" || e.Kind == parser.Call && (e.Text == "concat" || e.Text == "format")
	return joins && slices.ContainsFunc(e.Args, func(arg *parser.Expr) bool {
		isStart := strings.Contains(arg.Text, "://") || strings.Contains(arg.Text, "=") && hasName(arg.Text)
		return arg.Kind == parser.String && isStart || joinsConnectionString(arg)
	})
}
