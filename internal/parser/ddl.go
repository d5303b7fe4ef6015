package parser

import (
	"slices"

	pg "github.com/sqlc-dev/oliphant"
)

// Effect says what a [Change] does besides locking its table, which decides the
// other tables that it locks.
type Effect uint8

// The effects.
const (
	LockOnly        Effect = iota
	Create                 // the table is new
	CreateTemporary        // the table is new, and the session's own
	Drop
	Truncate
	DropConstraint     // Part names it
	ValidateConstraint // Part names it
	RewriteColumn      // Part is dropped or changes its type
	AddPartition       // the table gains a partition
	DetachPartition    // the table loses a partition
	Refresh
	AwaitSnapshots    // a concurrent index build
	EnforceConstraint // Part names it
	AlterSequence     // Table is a sequence
)

// A Change is one step of a DDL statement. Table may be an index, which stands
// for its table.
type Change struct {
	Effect  Effect
	Table   Name
	Mode    TableMode
	Part    string
	Cascade bool
	// Recurses is set when the table's inheritance children are locked as it is.
	Recurses bool
	// DropsOnCommit is set for a temporary table that ends with its transaction.
	DropsOnCommit bool
	// IfNotExists and IfExists make the whole statement depend on Table.
	IfNotExists, IfExists bool
	// UnlessColumn is the column of an ADD COLUMN IF NOT EXISTS that makes this change.
	UnlessColumn string
}

func (r *reader) change(effect Effect, table *pg.RangeVar, mode TableMode) *Change {
	r.Changes = append(r.Changes, Change{Effect: effect, Table: nameOf(table), Mode: mode})
	return &r.Changes[len(r.Changes)-1]
}

func (r *reader) create(table *pg.RangeVar, onCommit pg.OnCommitAction, ifNotExists bool) {
	r.Command, r.Uncounted = Define, true
	if table.Relpersistence == "t" || table.Schemaname == "pg_temp" {
		r.change(CreateTemporary, table, 0).DropsOnCommit = onCommit == pg.OnCommitAction_ONCOMMIT_DROP
	} else {
		r.change(Create, table, 0).IfNotExists = ifNotExists
	}
}

func (r *reader) define(node *pg.Node) {
	switch n := node.Node.(type) {
	case *pg.Node_CreateStmt:
		r.createTable(n.CreateStmt)
	case *pg.Node_CreateTableAsStmt:
		r.Query = r.query(n.CreateTableAsStmt.Query, 0)
		r.create(n.CreateTableAsStmt.Into.Rel, n.CreateTableAsStmt.Into.OnCommit, n.CreateTableAsStmt.IfNotExists)
	case *pg.Node_ViewStmt:
		r.query(n.ViewStmt.Query, 0) // for its tables
		if n.ViewStmt.Replace {
			r.change(LockOnly, n.ViewStmt.View, AccessExclusive)
		}
		r.create(n.ViewStmt.View, pg.OnCommitAction_ONCOMMIT_NOOP, false)
	case *pg.Node_AlterTableStmt:
		r.alterTable(n.AlterTableStmt)
	case *pg.Node_IndexStmt:
		r.buildIndex(n.IndexStmt.Relation, n.IndexStmt.Concurrent)
	case *pg.Node_ReindexStmt:
		if n.ReindexStmt.Relation != nil {
			r.buildIndex(n.ReindexStmt.Relation, hasOption(n.ReindexStmt.Params, "concurrently"))
		}
	case *pg.Node_DropStmt:
		r.drop(n.DropStmt)
	case *pg.Node_TruncateStmt:
		r.truncate(n.TruncateStmt)
	case *pg.Node_RefreshMatViewStmt:
		mode := AccessExclusive
		if n.RefreshMatViewStmt.Concurrent {
			mode = Exclusive
		}
		r.change(Refresh, n.RefreshMatViewStmt.Relation, mode)
	case *pg.Node_AlterSeqStmt:
		r.change(AlterSequence, n.AlterSeqStmt.Sequence, ShareRowExclusive)
	case *pg.Node_VacuumStmt:
		r.vacuum(n.VacuumStmt)
	case *pg.Node_CommentStmt:
		r.comment(n.CommentStmt)
	case *pg.Node_CreateStatsStmt:
		for _, relation := range n.CreateStatsStmt.Relations {
			r.change(LockOnly, relation.GetRangeVar(), ShareUpdateExclusive)
		}
	default:
		if table, mode := soleLock(node); table != nil {
			r.change(LockOnly, table, mode)
		}
	}
}

// soleLock covers the statements that lock one table and nothing else.
func soleLock(node *pg.Node) (*pg.RangeVar, TableMode) {
	switch n := node.Node.(type) {
	case *pg.Node_CreateTrigStmt:
		return n.CreateTrigStmt.Relation, ShareRowExclusive
	case *pg.Node_RenameStmt:
		if n.RenameStmt.RenameType != pg.ObjectType_OBJECT_INDEX {
			return n.RenameStmt.Relation, AccessExclusive
		}
	case *pg.Node_AlterObjectSchemaStmt:
		return n.AlterObjectSchemaStmt.Relation, AccessExclusive
	case *pg.Node_ClusterStmt:
		return n.ClusterStmt.Relation, AccessExclusive
	case *pg.Node_RuleStmt:
		return n.RuleStmt.Relation, AccessExclusive
	case *pg.Node_CreatePolicyStmt:
		return n.CreatePolicyStmt.Table, AccessExclusive
	case *pg.Node_AlterPolicyStmt:
		return n.AlterPolicyStmt.Table, AccessExclusive
	}
	return nil, 0
}

func hasOption(options []*pg.Node, name string) bool {
	return slices.ContainsFunc(options, func(n *pg.Node) bool {
		return n.GetDefElem().GetDefname() == name && !isOff(n.GetDefElem().Arg)
	})
}

func (r *reader) createTable(n *pg.CreateStmt) {
	for _, element := range n.TableElts {
		if like := element.GetTableLikeClause(); like != nil && n.Relation.Relpersistence != "t" {
			r.change(LockOnly, like.Relation, AccessShare)
		}
	}
	for _, parent := range n.InhRelations {
		if n.Partbound != nil {
			r.change(AddPartition, parent.GetRangeVar(), AccessExclusive)
		} else {
			r.change(LockOnly, parent.GetRangeVar(), ShareUpdateExclusive)
		}
	}
	r.create(n.Relation, n.Oncommit, n.IfNotExists)
	r.references(n.TableElts...)
}

// references locks the tables that new columns and constraints refer to.
func (r *reader) references(elements ...*pg.Node) {
	for _, element := range elements {
		r.references(element.GetColumnDef().GetConstraints()...)
		if parent := element.GetConstraint().GetPktable(); parent != nil {
			r.change(LockOnly, parent, ShareRowExclusive)
		}
	}
}

func (r *reader) buildIndex(table *pg.RangeVar, concurrent bool) {
	if concurrent {
		r.change(AwaitSnapshots, table, ShareUpdateExclusive)
	} else {
		r.change(LockOnly, table, Share)
	}
}

func (r *reader) drop(n *pg.DropStmt) {
	for _, object := range n.Objects {
		parts := object.GetList().GetItems()
		change := Change{Table: qualified(parts), Mode: AccessExclusive, Cascade: n.Behavior == pg.DropBehavior_DROP_CASCADE}
		switch n.RemoveType {
		case pg.ObjectType_OBJECT_TABLE, pg.ObjectType_OBJECT_VIEW, pg.ObjectType_OBJECT_MATVIEW, pg.ObjectType_OBJECT_FOREIGN_TABLE:
			change.Effect = Drop
		case pg.ObjectType_OBJECT_SEQUENCE:
			change.Effect = AlterSequence
		case pg.ObjectType_OBJECT_INDEX:
			if n.Concurrent {
				change.Mode = ShareUpdateExclusive
			}
		case pg.ObjectType_OBJECT_TRIGGER, pg.ObjectType_OBJECT_POLICY, pg.ObjectType_OBJECT_RULE:
			change.Table = qualified(parts[:len(parts)-1])
		default:
			continue
		}
		r.Changes = append(r.Changes, change)
	}
}

func (r *reader) truncate(n *pg.TruncateStmt) {
	for _, relation := range n.Relations {
		change := r.change(Truncate, relation.GetRangeVar(), AccessExclusive)
		change.Cascade, change.Recurses = n.Behavior == pg.DropBehavior_DROP_CASCADE, relation.GetRangeVar().Inh
	}
}

func (r *reader) vacuum(n *pg.VacuumStmt) {
	if !n.IsVacuumcmd { // ANALYZE changes no schema, so it makes no migration of its transaction
		r.Command = Lock
		for _, relation := range n.Rels {
			r.Tables = append(r.Tables, TableUse{Name: nameOf(relation.GetVacuumRelation().Relation), Mode: ShareUpdateExclusive})
		}
		return
	}
	mode := ShareUpdateExclusive
	if hasOption(n.Options, "full") {
		mode = AccessExclusive
	}
	if len(n.Rels) > 0 { // each table is a transaction of its own, so the first stands for them all
		r.change(LockOnly, n.Rels[0].GetVacuumRelation().Relation, mode)
	}
}

func (r *reader) comment(n *pg.CommentStmt) {
	parts := n.Object.GetList().GetItems()
	switch n.Objtype {
	case pg.ObjectType_OBJECT_COLUMN:
		parts = parts[:len(parts)-1]
	case pg.ObjectType_OBJECT_TABLE, pg.ObjectType_OBJECT_VIEW, pg.ObjectType_OBJECT_MATVIEW:
	default:
		return
	}
	r.Changes = append(r.Changes, Change{Table: qualified(parts), Mode: ShareUpdateExclusive})
}

// IsMigration reports whether the statement is DDL or TRUNCATE, or a DO block that may run them. A REFRESH is everyday work.
func (s *Statement) IsMigration() bool {
	if s.Command == Do {
		return s.Body.Dynamic || slices.ContainsFunc(s.Body.Statements, (*Statement).IsMigration)
	}
	return s.Command == Define && !s.Refreshes()
}

// ChangesDefinitions reports whether the statement is DDL that does more than replace a table's rows.
func (s *Statement) ChangesDefinitions() bool {
	return s.Command == Define && (len(s.Changes) == 0 || s.Changes[0].Effect != Truncate && s.Changes[0].Effect != Refresh)
}

// Refreshes reports whether the statement is REFRESH MATERIALIZED VIEW.
func (s *Statement) Refreshes() bool { return len(s.Changes) > 0 && s.Changes[0].Effect == Refresh }
