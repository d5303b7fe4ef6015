package parser

import (
	"fmt"
	"strings"

	pg "github.com/sqlc-dev/oliphant"
)

// Parse reads the commands of a text. The error is a *LimitError or the grammar's.
func Parse(sql string) (statements []*Statement, err error) {
	defer recoverInto(&err)
	if err := checkLimits(sql); err != nil {
		return nil, err
	}
	tree, err := pg.Parse(sql)
	if err != nil {
		return nil, err
	}
	for _, raw := range tree.Stmts {
		text := sql[raw.StmtLocation:]
		if raw.StmtLen > 0 {
			text = text[:raw.StmtLen]
		}
		r := reader{Statement: &Statement{SQL: strings.TrimSpace(text)}}
		r.command(raw.Stmt)
		statements = append(statements, r.Statement)
	}
	return statements, nil
}

func recoverInto(err *error) {
	if p := recover(); p != nil {
		*err = fmt.Errorf("the parser failed: %v", p)
	}
}

// A reader fills in one statement from the grammar's tree.
type reader struct {
	*Statement
	ctes []string // the CTE names in scope
	// sawAggregate is set when an aggregate is read, for the enclosing select list.
	sawAggregate bool
	// size counts the expressions in the tree so far, and a shared one each time.
	size int
}

func (r *reader) command(node *pg.Node) {
	switch n := node.Node.(type) {
	case *pg.Node_SelectStmt:
		r.run(node)
		if into := n.SelectStmt.IntoClause; into != nil {
			r.create(into.Rel, into.OnCommit, false)
		}
	case *pg.Node_InsertStmt, *pg.Node_UpdateStmt, *pg.Node_DeleteStmt, *pg.Node_MergeStmt:
		r.run(node)
	case *pg.Node_TransactionStmt:
		r.transaction(n.TransactionStmt)
	case *pg.Node_LockStmt:
		r.Command, r.NoWait = Lock, n.LockStmt.Nowait
		for _, relation := range n.LockStmt.Relations {
			r.Tables = append(r.Tables, TableUse{Name: nameOf(relation.GetRangeVar()), Mode: TableMode(n.LockStmt.Mode), Only: !relation.GetRangeVar().Inh})
		}
	case *pg.Node_CopyStmt:
		r.copy(n.CopyStmt)
	case *pg.Node_CallStmt:
		r.Command, r.Uncounted = Run, true
		r.Query = &Query{Outputs: []Output{{Expr: r.call(n.CallStmt.Funccall)}}}
	case *pg.Node_DoStmt:
		r.do(n.DoStmt)
	case *pg.Node_DeclareCursorStmt:
		r.declare(n.DeclareCursorStmt)
	case *pg.Node_FetchStmt:
		r.fetch(n.FetchStmt)
	case *pg.Node_ClosePortalStmt:
		r.Command, r.Cursor = Close, n.ClosePortalStmt.Portalname
	case *pg.Node_ExplainStmt:
		r.explain(n.ExplainStmt)
	case *pg.Node_PrepareStmt:
		r.run(n.PrepareStmt.Query)
		r.Command, r.Name = Prepare, n.PrepareStmt.Name
	case *pg.Node_ExecuteStmt:
		r.Command, r.Name, r.Args = Execute, n.ExecuteStmt.Name, r.exprs(n.ExecuteStmt.Params)
	default:
		r.setting(node)
	}
}

func (r *reader) setting(node *pg.Node) {
	switch n := node.Node.(type) {
	case *pg.Node_ConstraintsSetStmt:
		r.Command, r.Deferred = SetConstraints, n.ConstraintsSetStmt.Deferred
		for _, constraint := range n.ConstraintsSetStmt.Constraints {
			r.Constraints = append(r.Constraints, constraint.GetRangeVar().GetRelname())
		}
	case *pg.Node_VariableSetStmt:
		r.set(n.VariableSetStmt)
	case *pg.Node_ListenStmt:
		r.Listens = true
	case *pg.Node_DiscardStmt:
		r.discard(n.DiscardStmt.Target)
	case *pg.Node_VariableShowStmt, *pg.Node_DeallocateStmt,
		*pg.Node_NotifyStmt, *pg.Node_UnlistenStmt, *pg.Node_CheckPointStmt, *pg.Node_LoadStmt:
	default:
		r.Command, r.Uncounted = Define, true
		r.define(node)
	}
}

func (r *reader) run(node *pg.Node) {
	r.Command, r.Query = Run, r.query(node, 0)
}

func (r *reader) declare(n *pg.DeclareCursorStmt) {
	const cursorOptHold = 0x20
	r.run(n.Query)
	r.Cursor, r.WithHold, r.Uncounted = n.Portalname, n.Options&cursorOptHold != 0, true
}

func (r *reader) fetch(n *pg.FetchStmt) {
	r.Command, r.Cursor, r.Locks = Fetch, n.Portalname, true
	r.Uncounted = n.Direction != pg.FetchDirection_FETCH_FORWARD // a jump locks the rows that it passes
}

var transactionCommands = map[pg.TransactionStmtKind]Command{
	pg.TransactionStmtKind_TRANS_STMT_BEGIN:       Begin,
	pg.TransactionStmtKind_TRANS_STMT_START:       Begin,
	pg.TransactionStmtKind_TRANS_STMT_COMMIT:      Commit,
	pg.TransactionStmtKind_TRANS_STMT_PREPARE:     Commit,
	pg.TransactionStmtKind_TRANS_STMT_ROLLBACK:    Rollback,
	pg.TransactionStmtKind_TRANS_STMT_SAVEPOINT:   Savepoint,
	pg.TransactionStmtKind_TRANS_STMT_RELEASE:     Release,
	pg.TransactionStmtKind_TRANS_STMT_ROLLBACK_TO: RollbackTo,
}

func (r *reader) transaction(n *pg.TransactionStmt) {
	r.Command, r.Name, r.Chain = transactionCommands[n.Kind], n.SavepointName, n.Chain
}

func (r *reader) copy(n *pg.CopyStmt) {
	switch {
	case n.Query != nil:
		r.run(n.Query)
	case n.IsFrom:
		r.Command = Run
		r.Query = &Query{Verb: Insert, Target: r.target(n.Relation, Inserts), Columns: words(n.Attlist), Copy: &Copy{n.Filename, formatOf(n.Options)}}
	default:
		r.Command, r.Query = Run, &Query{From: []*Source{r.table(n.Relation, AccessShare)}}
	}
}

func formatOf(options []*pg.Node) string {
	format := "text"
	for _, option := range options {
		switch o := option.GetDefElem(); o.Defname {
		case "format":
			format = o.Arg.GetString_().GetSval()
		case "freeze":
		default:
			return ""
		}
	}
	return format
}

func (r *reader) do(n *pg.DoStmt) {
	routine := Routine{Language: "plpgsql", Returns: ReturnsVoid}
	for _, arg := range n.Args {
		option := arg.GetDefElem()
		if text := option.Arg.GetString_().GetSval(); option.Defname == "language" {
			routine.Language = text
		} else {
			routine.Source = text
		}
	}
	r.Command, r.Locks, r.Uncounted, r.Body = Do, true, true, ParseBody(routine)
}

// explain keeps the table locks, which planning takes, and the query only under ANALYZE.
func (r *reader) explain(n *pg.ExplainStmt) {
	r.command(n.Query)
	r.Uncounted, r.Cursor = true, ""
	for _, option := range n.Options {
		if o := option.GetDefElem(); o.Defname == "analyze" && !isOff(o.Arg) {
			return
		}
	}
	r.Command, r.Query, r.Changes = Run, &Query{}, nil
}

func isOff(arg *pg.Node) bool {
	word := arg.GetString_().GetSval()
	return word == "false" || word == "off"
}

func nameOf(n *pg.RangeVar) Name { return Name{Schema: n.GetSchemaname(), Name: n.GetRelname()} }

func words(nodes []*pg.Node) []string {
	if len(nodes) == 0 {
		return nil
	}
	out := make([]string, len(nodes))
	for i, n := range nodes {
		out[i] = n.GetString_().GetSval()
	}
	return out
}

// qualified reads a dotted name, of which only the last two parts matter.
func qualified(nodes []*pg.Node) (name Name) {
	for _, n := range nodes {
		name = Name{Schema: name.Name, Name: n.GetString_().GetSval()}
	}
	return name
}
