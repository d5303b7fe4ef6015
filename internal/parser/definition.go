package parser

import pg "github.com/sqlc-dev/oliphant"

// This file reads the texts that the catalog gives for parts of a table. Each function also
// returns a statement that says what those call, and is empty if the text cannot be read.

func readDefinition(text string, read func(*reader, *pg.Node)) (uses *Statement) {
	r := reader{Statement: &Statement{}}
	var err error
	defer func() { uses = r.Statement }()
	defer recoverInto(&err) // The parts that were not read stay opaque.
	if checkLimits(text) != nil {
		return
	}
	if tree, err := pg.Parse(text); err == nil && len(tree.Stmts) == 1 {
		read(&r, tree.Stmts[0].Stmt)
	}
	return
}

// Expression reads a column's default or the like.
func Expression(text string) (e *Expr, uses *Statement) {
	e = &Expr{}
	uses = readDefinition("SELECT "+text, func(r *reader, node *pg.Node) { e = r.outputs(node.GetSelectStmt().TargetList)[0].Expr })
	return e, uses
}

// TriggerCondition returns the WHEN clause of a CREATE TRIGGER statement.
func TriggerCondition(definition string) (condition *Expr, uses *Statement) {
	condition = &Expr{}
	uses = readDefinition(definition, func(r *reader, node *pg.Node) { condition = r.expr(node.GetCreateTrigStmt().GetWhenClause()) })
	return condition, uses
}

// Index returns the columns or expressions of a CREATE INDEX statement, and its WHERE clause or nil.
func Index(definition string) (parts []*Expr, predicate *Expr, uses *Statement) {
	uses = readDefinition(definition, func(r *reader, node *pg.Node) {
		for _, element := range node.GetIndexStmt().GetIndexParams() {
			parts = append(parts, r.indexed(element.GetIndexElem()))
		}
		if where := node.GetIndexStmt().GetWhereClause(); where != nil {
			predicate = r.expr(where)
		}
	})
	return parts, predicate, uses
}
