package parser

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	pg "github.com/sqlc-dev/oliphant"
)

// A plNode is one node of the PL/pgSQL grammar's JSON: an object whose only key is its type.
type plNode map[string]*plFields

// plFields has the fields that matter, of every type of node.
type plFields struct {
	Line int `json:"lineno"`

	Datums   []plNode `json:"datums"`
	Refname  string   `json:"refname"`
	Field    string   `json:"fieldname"`
	Record   int      `json:"recparentno"`
	Fields   []plSlot `json:"fields"`
	Initial  plExpr   `json:"default_val"`
	Cursor   plExpr   `json:"cursor_explicit_expr"`
	Variable int      `json:"varno"`
	Subject  int      `json:"t_varno"`
	CursorNo int      `json:"curvar"`
	Var      plNode   `json:"var"`
	Target   plNode   `json:"target"`

	Expr      plExpr   `json:"expr"`
	Condition plExpr   `json:"cond"`
	Tested    plExpr   `json:"t_expr"`
	SQL       plExpr   `json:"sqlstmt"`
	Query     plExpr   `json:"query"`
	Dynamic   plExpr   `json:"dynquery"`
	Lower     plExpr   `json:"lower"`
	Upper     plExpr   `json:"upper"`
	By        plExpr   `json:"step"`
	Using     []plExpr `json:"params"`
	Reverse   bool     `json:"reverse"`
	Level     int      `json:"elog_level"`

	// Action is one block in a function, and a list in an exception handler.
	Action     json.RawMessage `json:"action"`
	Body       []plNode        `json:"body"`
	Then       []plNode        `json:"then_body"`
	Elsifs     []plNode        `json:"elsif_list"`
	Else       []plNode        `json:"else_body"`
	Whens      []plNode        `json:"case_when_list"`
	CaseElse   []plNode        `json:"else_stmts"`
	Stmts      []plNode        `json:"stmts"`
	Exceptions plNode          `json:"exceptions"`
	Handlers   []plNode        `json:"exc_list"`
	Errors     []plNode        `json:"conditions"`
	ErrorName  string          `json:"condname"`
}

type plSlot struct {
	Variable int `json:"varno"`
}

type plExpr struct {
	Expr struct {
		Text string `json:"query"`
	} `json:"PLpgSQL_expr"`
}

func (n plNode) open() (kind string, fields *plFields) {
	for kind, fields := range n {
		return strings.TrimPrefix(kind, "PLpgSQL_"), fields
	}
	return "", &plFields{}
}

// errorLevel is the server's number for RAISE EXCEPTION.
const errorLevel = 21

// A translator turns the grammar's nodes into steps. It keeps its first error.
type translator struct {
	body   *Body
	datums []plNode
	// assigned has what each variable is given, in the steps so far.
	assigned map[string][]*Statement
	err      error
}

func (b *Body) readProcedural(routine Routine) error {
	definition, err := standIn(routine)
	if err != nil {
		return err
	}
	text, err := pg.ParsePlPgSqlToJSON(definition)
	if err != nil {
		return err
	}
	var functions []plNode
	if err := json.Unmarshal(repairJSON(text), &functions); err != nil {
		return err
	}
	_, function := functions[0].open()
	var block plNode
	if err := json.Unmarshal(function.Action, &block); err != nil {
		return err
	}
	t := translator{body: b, datums: function.Datums, assigned: map[string][]*Statement{}}
	for _, datum := range t.datums {
		if _, d := datum.open(); d.Initial.Expr.Text != "" {
			b.Steps = append(b.Steps, t.noted(Step{Line: d.Line, Statement: t.value(d.Initial), Into: []string{d.Refname}}))
		}
	}
	b.Steps = append(b.Steps, t.steps([]plNode{block})...)
	return t.err
}

func (t *translator) sql(text string) *Statement {
	statements, err := Parse(text)
	if err != nil || len(statements) == 0 {
		t.err = cmp.Or(t.err, err)
		return &Statement{}
	}
	t.body.Statements = append(t.body.Statements, statements[0])
	return statements[0]
}

func (t *translator) value(e plExpr) *Statement {
	if e.Expr.Text == "" {
		return nil
	}
	return t.sql("SELECT " + e.Expr.Text)
}

func (t *translator) datum(number int) []string { return t.names(t.datums[number]) }

func (t *translator) names(target plNode) (names []string) {
	switch kind, d := target.open(); kind {
	case "":
		return nil
	case "recfield":
		return []string{t.datum(d.Record)[0] + "." + d.Field}
	case "row":
		for _, field := range d.Fields {
			names = append(names, t.datum(field.Variable)...)
		}
		return names
	default:
		return []string{d.Refname}
	}
}

func (t *translator) steps(nodes []plNode) (steps []Step) {
	for _, node := range nodes {
		kind, n := node.open()
		for _, step := range t.translate(strings.TrimPrefix(kind, "stmt_"), n) {
			step.Line = cmp.Or(step.Line, n.Line)
			t.body.Dynamic = t.body.Dynamic || step.Kind == RunDynamic
			steps = append(steps, t.noted(step))
		}
	}
	return steps
}

func (t *translator) translate(kind string, n *plFields) []Step {
	switch kind {
	case "block":
		return t.block(n)
	case "assign":
		return []Step{t.assignment(n)}
	case "execsql":
		return []Step{{Statement: t.sql(n.SQL.Expr.Text), Into: t.names(n.Target)}}
	case "perform", "call":
		return []Step{{Statement: t.sql(n.Expr.Expr.Text)}}
	case "return_query":
		return t.opened(n)
	case "open":
		steps := t.opened(n)
		if s := steps[0].Statement; s != nil {
			s.Cursor = t.cursorName(n)
		}
		return steps
	case "close":
		return []Step{{Statement: &Statement{Command: Close, Cursor: t.cursorName(n)}}}
	case "return_next", "assert":
		return []Step{{Statement: cmp.Or(t.value(n.Expr), t.value(n.Condition))}}
	case "fetch":
		return []Step{{Statement: &Statement{Command: Fetch, Cursor: t.cursorName(n)}, Into: t.names(n.Target)}}
	case "dynexecute":
		return []Step{t.executed(n.Query, n)}
	case "if", "case":
		return t.choice(n)
	case "return":
		return []Step{{Kind: Return, Statement: t.value(n.Expr)}}
	case "raise":
		if n.Level >= errorLevel {
			return []Step{{Kind: Raise}}
		}
	case "exit":
		return []Step{{Kind: Choose, Branches: []Branch{{Condition: t.value(n.Condition), Steps: []Step{{Kind: Leave}}}}}}
	case "commit", "rollback":
		return []Step{{Kind: EndTransaction}}
	case "loop", "while", "fori", "fors", "forc", "foreach_a", "dynfors":
		return t.loop(kind, n)
	}
	return nil
}

func (t *translator) block(n *plFields) []Step {
	steps := t.steps(n.Body)
	_, exceptions := n.Exceptions.open()
	if len(exceptions.Handlers) == 0 {
		return steps
	}
	try := Step{Kind: Try, Steps: steps}
	for _, node := range exceptions.Handlers {
		var action []plNode
		_, handler := node.open()
		if handler.Action != nil {
			t.err = cmp.Or(t.err, json.Unmarshal(handler.Action, &action))
		}
		onConflict := slices.ContainsFunc(handler.Errors, func(n plNode) bool { _, e := n.open(); return e.ErrorName == "unique_violation" })
		try.Branches = append(try.Branches, Branch{Steps: t.steps(action), OnConflict: onConflict})
	}
	return []Step{try}
}

// assignment splits "target := value", which the grammar leaves as one text.
func (t *translator) assignment(n *plFields) Step {
	text := n.Expr.Expr.Text
	tokens, err := scan(text)
	t.err = cmp.Or(t.err, err)
	for i, token := range tokens {
		if token.Token != pg.Token_COLON_EQUALS && token.Token != pg.Token_ASCII_61 {
			continue
		}
		value := text[token.End:]
		if i > 0 && tokens[i-1].Token == pg.Token_ASCII_93 {
			value = "@ (" + value + "\n)" // one element changes, so the whole is unknown
		}
		return Step{Statement: t.sql("SELECT " + value), Into: t.datum(n.Variable)}
	}
	return Step{Into: t.datum(n.Variable)}
}

func (t *translator) noted(step Step) Step {
	for _, name := range step.Into {
		t.assigned[name] = append(t.assigned[name], step.Statement)
		if column, isOfNew := strings.CutPrefix(name, "new."); isOfNew {
			t.body.Assigns = append(t.body.Assigns, column)
		}
	}
	return step
}

func (t *translator) opened(n *plFields) []Step {
	if n.Dynamic.Expr.Text != "" {
		return []Step{t.executed(n.Dynamic, n)}
	}
	return []Step{{Statement: t.rows(n)}}
}

// cursorName keeps a cursor variable apart from the cursors of SQL, whose names have no NUL.
func (t *translator) cursorName(n *plFields) string { return "\x00" + t.datum(n.CursorNo)[0] }

// rows returns the node's own query, or that of its cursor.
func (t *translator) rows(n *plFields) *Statement {
	if n.Query.Expr.Text != "" {
		return t.sql(n.Query.Expr.Text)
	}
	_, cursor := t.datums[n.CursorNo].open()
	return t.sql(cursor.Cursor.Expr.Text)
}

func (t *translator) choice(n *plFields) (steps []Step) {
	choose := Step{Kind: Choose}
	if n.Tested.Expr.Text != "" {
		steps = append(steps, Step{Statement: t.value(n.Tested), Into: t.datum(n.Subject)})
	}
	if n.Condition.Expr.Text != "" {
		choose.Branches = append(choose.Branches, Branch{Condition: t.value(n.Condition), Steps: t.steps(n.Then)})
	}
	for _, node := range append(n.Elsifs, n.Whens...) {
		_, arm := node.open()
		choose.Branches = append(choose.Branches, Branch{Condition: t.value(cmp.Or(arm.Condition, arm.Expr)), Steps: t.steps(arm.Stmts)})
	}
	choose.Branches = append(choose.Branches, Branch{Steps: t.steps(append(n.Else, n.CaseElse...))})
	return append(steps, choose)
}

func (t *translator) loop(kind string, n *plFields) []Step {
	loop := Step{Kind: Loop, Into: t.names(n.Var), Steps: t.steps(n.Body)}
	switch kind {
	case "while":
		loop.Steps = []Step{{Kind: Choose, Line: n.Line, Branches: []Branch{{Condition: t.value(n.Condition), Steps: loop.Steps}}}}
	case "fori":
		by := "(" + cmp.Or(n.By.Expr.Text, "1") + "\n)"
		if n.Reverse {
			by = "0 - " + by
		}
		loop.Statement = t.sql(fmt.Sprintf("SELECT generate_series(%s\n, %s\n, %s)", n.Lower.Expr.Text, n.Upper.Expr.Text, by))
	case "foreach_a":
		loop.Statement, loop.Into = t.sql("SELECT unnest("+n.Expr.Expr.Text+"\n)"), t.datum(n.Variable)
	case "fors", "forc":
		loop.Statement = t.rows(n)
	case "dynfors":
		loop.Template = t.executed(n.Query, n).Template
		t.body.Dynamic = true
		if loop.Template == nil {
			return []Step{{Kind: RunDynamic}, loop}
		}
	}
	return []Step{loop}
}
