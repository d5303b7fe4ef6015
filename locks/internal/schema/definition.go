package schema

import (
	"slices"
	"strings"

	"github.com/lockdep/lockdep/internal/catalog"
	"github.com/lockdep/lockdep/internal/parser"
)

// A definition is one version of a table, with its texts parsed.
type definition struct {
	*catalog.VersionedTable
	shape string
	// query is a view's. It has no Query if it could not be read.
	query      *parser.Statement
	conditions map[*catalog.Trigger]*parser.Expr
	// columns has the table's, and then one for each expression of an index. Both lists have one entry for each.
	columns  []catalog.Column
	formulas []Formula
	keys     []Key
	// calls has the functions of the triggers' conditions, and of the keys' expressions.
	calls []parser.Name
}

// An Expression is one that the catalog has, with what it calls.
type Expression struct {
	*parser.Expr
	Uses *parser.Statement
}

// A Formula says how a column gets a value that no statement gives it.
type Formula struct {
	// Expression is nil for an identity, for no default, and for one that was not read.
	*Expression
	Identity bool
	// Computed is set if the value always follows from the row's other columns, of which Inputs has the positions.
	Computed bool
	Inputs   []int
}

// expression parses a text once for all the tables that have it.
func (c *Cache) expression(text string) *Expression {
	if text == "" {
		return nil
	}
	e := c.expressions.Get(text)
	if e == nil {
		e = &Expression{}
		e.Expr, e.Uses = parser.Expression(text)
		c.expressions.Put(text, e, len(text))
	}
	return e
}

func (c *Cache) newDefinition(t *catalog.VersionedTable) *definition {
	d := &definition{VersionedTable: t, shape: shapeOf(&t.Table), query: &parser.Statement{}, columns: slices.Clip(t.Columns)}
	d.formulas = make([]Formula, 0, len(t.Columns))
	if t.Definition != "" {
		if statements, _ := parser.Parse(t.Definition); len(statements) > 0 {
			d.query = statements[0]
		}
	}
	for _, trigger := range t.Triggers {
		if trigger.Conditional {
			condition, uses := parser.TriggerCondition(trigger.Definition)
			put(&d.conditions, trigger, condition)
			d.calls = append(d.calls, uses.Functions...)
		}
	}
	for i, detail := range t.Details {
		if detail.IgnoresCase {
			d.columns = slices.Clone(d.columns)
			d.columns[i].Type = "citext"
		}
		d.addFormula(Formula{Expression: c.expression(detail.Expression), Identity: detail.Identity, Computed: detail.Computed})
	}
	for _, index := range t.Indexes {
		d.addKey(index)
	}
	return d
}

func (d *definition) addFormula(f Formula) {
	if f.Computed && f.Expression != nil {
		for _, name := range parser.Columns(f.Expr) {
			f.Inputs = append(f.Inputs, d.Column(name))
		}
		d.calls = append(d.calls, f.Uses.Functions...)
	}
	d.formulas = append(d.formulas, f)
}

// addKey gives each expression of an index a column of its own, which no query sees.
func (d *definition) addKey(index catalog.Index) {
	k := Key{
		Key: index.Key, OID: index.OID, Bit: keyBit(len(d.keys)), CanBeReferred: index.Unique && index.NamesRows(),
		Deferrable: index.Constraint.Deferrable, Deferred: index.Constraint.Deferred, NullsNotDistinct: index.NullsNotDistinct, Span: -1,
	}
	k.Columns = slices.Clone(k.Columns)
	if index.Definition != "" {
		parts, predicate, uses := parser.Index(index.Definition)
		k.Predicate, d.calls = predicate, append(d.calls, uses.Functions...)
		for i := range min(len(parts), len(k.Columns)) {
			if k.Columns[i] == "" {
				k.Columns[i] = d.addExpression(&Expression{parts[i], &parser.Statement{}})
			}
		}
	}
	positions := (&catalog.Table{Columns: d.columns}).Column
	all := k.Columns
	k.Columns = nil
	for i, column := range all {
		switch operators := index.Constraint.Operators; {
		case i >= len(operators) || strings.HasPrefix(operators[i], "=("):
			k.Columns, k.Positions = append(k.Columns, column), append(k.Positions, positions(column))
		case strings.HasPrefix(operators[i], "&&("):
			k.Span = positions(column)
		}
	}
	k.Label, k.Written = strings.Join(k.Columns, ","), all
	if k.Excludes = index.Constraint.Operators != nil; k.Excludes && k.Columns == nil {
		k.Label = all[0]
	}
	k.Textual = !slices.ContainsFunc(k.Positions, func(i int) bool { return i < 0 || d.columns[i].Type != "text" && d.columns[i].Type != "varchar" })
	d.keys = append(d.keys, k)
}

func (d *definition) addExpression(e *Expression) (name string) {
	name = parser.Spelling(e.Expr)
	if !slices.ContainsFunc(d.columns, func(c catalog.Column) bool { return c.Name == name }) {
		d.columns = append(d.columns, catalog.Column{Name: name})
		d.addFormula(Formula{Expression: e, Computed: true})
	}
	return name
}
