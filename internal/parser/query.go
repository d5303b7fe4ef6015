package parser

import (
	"slices"

	pg "github.com/sqlc-dev/oliphant"
)

// query reads any kind of query. outer is the table mode that a locking clause
// further out imposes on its tables, or 0.
func (r *reader) query(node *pg.Node, outer TableMode) *Query {
	defer func(ctes int, aggregate bool) { r.ctes, r.sawAggregate = r.ctes[:ctes], aggregate }(len(r.ctes), r.sawAggregate)
	q := &Query{}
	switch n := node.GetNode().(type) {
	case *pg.Node_SelectStmt:
		r.selection(q, n.SelectStmt, outer)
	case *pg.Node_InsertStmt:
		r.insert(q, n.InsertStmt)
	case *pg.Node_UpdateStmt:
		s := n.UpdateStmt
		q.Verb, q.With = Update, r.with(s.WithClause)
		q.Target = r.target(s.Relation, Updates)
		use := len(r.Tables) - 1
		r.from(q, s.FromClause, nil, 0)
		r.where(q, s.WhereClause)
		r.returning(q, s.ReturningClause)
		q.Set = r.assignments(s.TargetList, use)
	case *pg.Node_DeleteStmt:
		s := n.DeleteStmt
		q.Verb, q.With = Delete, r.with(s.WithClause)
		q.Target = r.target(s.Relation, Deletes)
		r.from(q, s.UsingClause, nil, 0)
		r.where(q, s.WhereClause)
		r.returning(q, s.ReturningClause)
	case *pg.Node_MergeStmt:
		r.merge(q, n.MergeStmt)
	}
	return q
}

func (r *reader) with(n *pg.WithClause) (ctes []CTE) {
	if n.GetRecursive() {
		for _, node := range n.Ctes {
			r.ctes = append(r.ctes, node.GetCommonTableExpr().Ctename)
		}
	}
	for _, node := range n.GetCtes() {
		cte := node.GetCommonTableExpr()
		ctes = append(ctes, CTE{Name: cte.Ctename, Columns: words(cte.Aliascolnames), Query: r.query(cte.Ctequery, 0)})
		r.ctes = append(r.ctes, cte.Ctename)
	}
	return ctes
}

var strengths = map[pg.LockClauseStrength]Strength{
	pg.LockClauseStrength_LCS_FORKEYSHARE:    ForKeyShare,
	pg.LockClauseStrength_LCS_FORSHARE:       ForShare,
	pg.LockClauseStrength_LCS_FORNOKEYUPDATE: ForNoKeyUpdate,
	pg.LockClauseStrength_LCS_FORUPDATE:      ForUpdate,
}

func (r *reader) selection(q *Query, s *pg.SelectStmt, outer TableMode) {
	q.With = r.with(s.WithClause)
	for _, node := range s.LockingClause {
		clause := node.GetLockingClause()
		locking := Locking{Strength: strengths[clause.Strength], NoWait: clause.WaitPolicy != pg.LockWaitPolicy_LockWaitBlock}
		for _, relation := range clause.LockedRels {
			locking.Of = append(locking.Of, relation.GetRangeVar().Relname)
		}
		q.Locking, r.Locks = append(q.Locking, locking), true
	}
	switch {
	case s.Larg != nil:
		q.Verb = Combine
		for _, arm := range []*pg.SelectStmt{s.Larg, s.Rarg} {
			q.Arms = append(q.Arms, r.query(&pg.Node{Node: &pg.Node_SelectStmt{SelectStmt: arm}}, 0))
		}
	case len(s.ValuesLists) > 0:
		q.Verb, q.Rows = Values, make([][]*Expr, len(s.ValuesLists))
		for i, row := range s.ValuesLists {
			q.Rows[i] = r.exprs(row.GetList().Items)
		}
	default:
		r.from(q, s.FromClause, q.Locking, outer)
		r.sawAggregate = false
		q.Outputs = r.outputs(s.TargetList)
		q.Aggregated = r.sawAggregate && len(s.GroupClause) == 0
		q.Grouped = len(s.GroupClause) > 0 || len(s.DistinctClause) > 0
		r.where(q, s.WhereClause)
		r.other(q, s.HavingClause)
		r.other(q, s.GroupClause...)
	}
	for _, node := range s.SortClause {
		by := node.GetSortBy()
		q.Order = append(q.Order, Sort{Expr: r.expr(by.Node), Descending: by.SortbyDir == pg.SortByDir_SORTBY_DESC})
	}
	if s.LimitCount != nil {
		q.Limit = r.expr(s.LimitCount)
	}
	r.other(q, s.LimitOffset)
}

func (r *reader) insert(q *Query, s *pg.InsertStmt) {
	q.Verb, q.With = Insert, r.with(s.WithClause)
	q.Target = r.target(s.Relation, Inserts)
	use := len(r.Tables) - 1
	q.Columns = targetNames(s.Cols)
	if s.SelectStmt != nil {
		q.Input = r.query(s.SelectStmt, 0)
	}
	if clause := s.OnConflictClause; clause != nil {
		q.Conflict = &Conflict{Constraint: clause.Infer.GetConname(), Updates: clause.Action == pg.OnConflictAction_ONCONFLICT_UPDATE}
		for _, element := range clause.Infer.GetIndexElems() {
			q.Conflict.Columns = append(q.Conflict.Columns, Spelling(r.indexed(element.GetIndexElem())))
		}
		q.Conflict.Set = r.assignments(clause.TargetList, use)
		r.other(q, clause.WhereClause)
	}
	r.returning(q, s.ReturningClause)
}

var matches = map[pg.MergeMatchKind]Match{
	pg.MergeMatchKind_MERGE_WHEN_MATCHED:               Matched,
	pg.MergeMatchKind_MERGE_WHEN_NOT_MATCHED_BY_SOURCE: NotMatchedBySource,
	pg.MergeMatchKind_MERGE_WHEN_NOT_MATCHED_BY_TARGET: NotMatchedByTarget,
}

func (r *reader) merge(q *Query, s *pg.MergeStmt) {
	q.Verb, q.With = Merge, r.with(s.WithClause)
	q.Target = r.target(s.Relation, 0)
	use := len(r.Tables) - 1
	r.from(q, []*pg.Node{s.SourceRelation}, nil, 0)
	r.where(q, s.JoinCondition)
	for _, node := range s.MergeWhenClauses {
		when := node.GetMergeWhenClause()
		action := &Query{Verb: DoNothing}
		switch when.CommandType {
		case pg.CmdType_CMD_UPDATE:
			action = &Query{Verb: Update, Set: r.assignments(when.TargetList, use)}
		case pg.CmdType_CMD_DELETE:
			r.Tables[use].Access |= Deletes
			action = &Query{Verb: Delete}
		case pg.CmdType_CMD_INSERT:
			r.Tables[use].Access |= Inserts
			action = &Query{Verb: Insert, Columns: targetNames(when.TargetList), Rows: [][]*Expr{r.exprs(when.Values)}}
		}
		r.where(action, when.Condition)
		action.Match = matches[when.MatchKind]
		q.Actions = append(q.Actions, action)
	}
	r.returning(q, s.ReturningClause)
}

func (r *reader) returning(q *Query, clause *pg.ReturningClause) {
	if q.Outputs = r.outputs(clause.GetExprs()); clause == nil {
		return
	}
	q.Versions = []string{"old", "new"}
	for _, option := range clause.Options {
		q.Versions = append(q.Versions, option.GetReturningOption().GetValue())
	}
}

func (r *reader) indexed(element *pg.IndexElem) *Expr {
	if element.Expr == nil {
		return &Expr{Kind: Column, Text: element.Name}
	}
	return r.expr(element.Expr)
}

func targetNames(nodes []*pg.Node) (names []string) {
	for _, n := range nodes {
		names = append(names, n.GetResTarget().Name)
	}
	return names
}

// assignments reads a SET clause, and notes its columns on r.Tables[use].
func (r *reader) assignments(nodes []*pg.Node, use int) (set []Assignment) {
	for _, node := range nodes {
		target := node.GetResTarget()
		var e *Expr
		if multi := target.Val.GetMultiAssignRef(); multi == nil {
			e = r.expr(target.Val)
		} else if row := multi.Source.GetRowExpr(); row != nil && int(multi.Colno) <= len(row.Args) {
			e = r.expr(row.Args[multi.Colno-1])
		} else if e = (&Expr{}); multi.Colno == 1 {
			e = compound(Opaque, "", r.expr(multi.Source))
		}
		if len(target.Indirection) > 0 {
			e = compound(Opaque, "", e)
		}
		set = append(set, Assignment{Column: target.Name, Expr: e})
		r.Tables[use].Access |= Updates
		r.Tables[use].Sets = append(r.Tables[use].Sets, target.Name)
	}
	return set
}

func (r *reader) outputs(nodes []*pg.Node) (outputs []Output) {
	for _, node := range nodes {
		target := node.GetResTarget()
		out := Output{Name: target.Name, Expr: r.expr(target.Val)}
		e := out.Expr
		for e.Kind == Cast {
			e = e.Args[0]
		}
		if out.Name == "" && (e.Kind == Column || e.Kind == Call) {
			out.Name = e.Text
		}
		outputs = append(outputs, out)
	}
	return outputs
}

func (r *reader) where(q *Query, node *pg.Node) {
	if node != nil {
		q.Where = appendConjuncts(q.Where, r.expr(node))
	}
}

func appendConjuncts(list []*Expr, e *Expr) []*Expr {
	if e.Kind != Operator || e.Text != And {
		return append(list, e)
	}
	for _, arg := range e.Args {
		list = appendConjuncts(list, arg)
	}
	return list
}

func (r *reader) other(q *Query, nodes ...*pg.Node) {
	for _, node := range nodes {
		if e := r.expr(node); e.Active {
			q.Other = append(q.Other, e)
		}
	}
}

func (r *reader) target(n *pg.RangeVar, access Access) *Source {
	r.Locks = true
	r.Tables = append(r.Tables, TableUse{Name: nameOf(n), Mode: RowExclusive, Access: access, Only: !n.Inh})
	return aliased(&Source{Table: nameOf(n), Alias: n.Relname, Only: !n.Inh}, n.Alias)
}

func (r *reader) table(n *pg.RangeVar, mode TableMode) *Source {
	source := aliased(&Source{Table: nameOf(n), Alias: n.Relname, Only: !n.Inh}, n.Alias)
	if source.IsCTE = n.Schemaname == "" && slices.Contains(r.ctes, n.Relname); !source.IsCTE {
		r.Tables = append(r.Tables, TableUse{Name: source.Table, Mode: mode, Only: !n.Inh})
	}
	return source
}

func aliased(source *Source, alias *pg.Alias) *Source {
	if alias != nil {
		source.Alias, source.Columns = alias.Aliasname, words(alias.Colnames)
	}
	return source
}

func (r *reader) from(q *Query, nodes []*pg.Node, locking []Locking, outer TableMode) {
	modeOf := func(alias string) TableMode {
		for _, l := range locking {
			if len(l.Of) == 0 || slices.Contains(l.Of, alias) {
				return RowShare
			}
		}
		return max(outer, AccessShare)
	}
	for _, node := range nodes {
		switch n := node.Node.(type) {
		case *pg.Node_RangeVar:
			alias := aliased(&Source{Alias: n.RangeVar.Relname}, n.RangeVar.Alias).Alias
			q.From = append(q.From, r.table(n.RangeVar, modeOf(alias)))
		case *pg.Node_RangeSubselect:
			source := aliased(&Source{}, n.RangeSubselect.Alias)
			source.Query = r.query(n.RangeSubselect.Subquery, modeOf(source.Alias))
			q.From = append(q.From, source)
		case *pg.Node_RangeFunction:
			q.From = append(q.From, r.functionSource(n.RangeFunction))
		case *pg.Node_RangeTableSample:
			r.from(q, []*pg.Node{n.RangeTableSample.Relation}, locking, outer)
		case *pg.Node_JoinExpr:
			r.from(q, []*pg.Node{n.JoinExpr.Larg}, locking, outer)
			right := len(q.From)
			r.from(q, []*pg.Node{n.JoinExpr.Rarg}, locking, outer)
			r.join(q, n.JoinExpr, right)
		default:
			q.From = append(q.From, &Source{Calls: []*Expr{r.expr(node)}})
		}
	}
}

// join reads a join's condition. Its right side starts at q.From[right].
func (r *reader) join(q *Query, n *pg.JoinExpr, right int) {
	if n.Jointype != pg.JoinType_JOIN_INNER {
		for i, source := range q.From {
			source.Optional = source.Optional || i >= right || n.Jointype != pg.JoinType_JOIN_LEFT
		}
		r.other(q, n.Quals)
		return
	}
	r.where(q, n.Quals)
	for _, column := range words(n.UsingClause) {
		q.Where = append(q.Where, compound(Operator, "=",
			&Expr{Kind: Column, Qualifier: q.From[right-1].Alias, Text: column},
			&Expr{Kind: Column, Qualifier: q.From[right].Alias, Text: column}))
	}
}

func (r *reader) functionSource(n *pg.RangeFunction) *Source {
	source := &Source{Ordinality: n.Ordinality}
	for _, item := range n.Functions {
		call := r.expr(item.GetList().Items[0])
		source.Alias = call.Text
		if call.Kind != Call || call.Text != "unnest" {
			source.Calls = append(source.Calls, call)
			continue
		}
		for _, array := range call.Args { // unnest(a, b) is short for one call an array
			source.Calls = append(source.Calls, compound(Call, "unnest", array))
		}
	}
	return aliased(source, n.Alias)
}
