package parser

import (
	"slices"

	pg "github.com/sqlc-dev/oliphant"
)

// weakerAlterations has the forms of ALTER TABLE that do without ACCESS EXCLUSIVE.
var weakerAlterations = map[pg.AlterTableType]TableMode{
	pg.AlterTableType_AT_SetStatistics:           ShareUpdateExclusive,
	pg.AlterTableType_AT_SetOptions:              ShareUpdateExclusive,
	pg.AlterTableType_AT_ResetOptions:            ShareUpdateExclusive,
	pg.AlterTableType_AT_SetRelOptions:           ShareUpdateExclusive,
	pg.AlterTableType_AT_ResetRelOptions:         ShareUpdateExclusive,
	pg.AlterTableType_AT_ClusterOn:               ShareUpdateExclusive,
	pg.AlterTableType_AT_DropCluster:             ShareUpdateExclusive,
	pg.AlterTableType_AT_ValidateConstraint:      ShareUpdateExclusive,
	pg.AlterTableType_AT_AttachPartition:         ShareUpdateExclusive,
	pg.AlterTableType_AT_DetachPartitionFinalize: ShareUpdateExclusive,
	pg.AlterTableType_AT_EnableTrig:              ShareRowExclusive,
	pg.AlterTableType_AT_EnableAlwaysTrig:        ShareRowExclusive,
	pg.AlterTableType_AT_EnableReplicaTrig:       ShareRowExclusive,
	pg.AlterTableType_AT_EnableTrigAll:           ShareRowExclusive,
	pg.AlterTableType_AT_EnableTrigUser:          ShareRowExclusive,
	pg.AlterTableType_AT_DisableTrig:             ShareRowExclusive,
	pg.AlterTableType_AT_DisableTrigAll:          ShareRowExclusive,
	pg.AlterTableType_AT_DisableTrigUser:         ShareRowExclusive,
}

func alterationMode(cmd *pg.AlterTableCmd, object pg.ObjectType) TableMode {
	mode, weaker := weakerAlterations[cmd.Subtype]
	switch {
	case cmd.Def.GetConstraint().GetPktable() != nil:
		return ShareRowExclusive
	case cmd.Def.GetPartitionCmd().GetConcurrent():
		return ShareUpdateExclusive
	case !weaker, object == pg.ObjectType_OBJECT_VIEW, hasOption(cmd.Def.GetList().GetItems(), "user_catalog_table"):
		return AccessExclusive
	}
	return mode
}

// isInherited reports whether a form of ALTER TABLE changes the columns of inheritance children too.
func isInherited(node *pg.Node) bool {
	return slices.Contains([]pg.AlterTableType{
		pg.AlterTableType_AT_AddColumn, pg.AlterTableType_AT_DropColumn, pg.AlterTableType_AT_AlterColumnType,
		pg.AlterTableType_AT_ColumnDefault, pg.AlterTableType_AT_SetNotNull, pg.AlterTableType_AT_DropNotNull,
	}, node.GetAlterTableCmd().Subtype)
}

// enforcement takes NOT ENFORCED for the drop that it is to the key's triggers.
func enforcement(isEnforced bool) Effect {
	if isEnforced {
		return EnforceConstraint
	}
	return DropConstraint
}

// alterTable takes the strongest mode of all its forms at once, as the server does.
func (r *reader) alterTable(n *pg.AlterTableStmt) {
	if n.Objtype == pg.ObjectType_OBJECT_INDEX || n.Objtype == pg.ObjectType_OBJECT_SEQUENCE || n.Objtype == pg.ObjectType_OBJECT_TYPE {
		return
	}
	var mode TableMode
	for _, node := range n.Cmds {
		mode = max(mode, alterationMode(node.GetAlterTableCmd(), n.Objtype))
	}
	whole := r.change(LockOnly, n.Relation, mode)
	whole.IfExists, whole.Recurses = n.MissingOk, n.Relation.Inh && slices.ContainsFunc(n.Cmds, isInherited)
	for _, node := range n.Cmds {
		cmd := node.GetAlterTableCmd()
		switch cmd.Subtype {
		case pg.AlterTableType_AT_AddColumn, pg.AlterTableType_AT_AddConstraint:
			first := len(r.Changes)
			r.references(cmd.Def)
			for i := first; cmd.MissingOk && i < len(r.Changes); i++ {
				r.Changes[i].UnlessColumn = cmd.Def.GetColumnDef().GetColname()
			}
		case pg.AlterTableType_AT_DropConstraint:
			r.change(DropConstraint, n.Relation, mode).Part = cmd.Name
		case pg.AlterTableType_AT_ValidateConstraint:
			r.change(ValidateConstraint, n.Relation, mode).Part = cmd.Name
		case pg.AlterTableType_AT_DropColumn, pg.AlterTableType_AT_AlterColumnType:
			change := r.change(RewriteColumn, n.Relation, mode)
			change.Part, change.Cascade = cmd.Name, cmd.Behavior == pg.DropBehavior_DROP_CASCADE
		case pg.AlterTableType_AT_AlterConstraint:
			if altered := cmd.Def.GetAtalterConstraint(); altered.GetAlterEnforceability() {
				r.change(enforcement(altered.IsEnforced), n.Relation, mode).Part = altered.Conname
			}
		case pg.AlterTableType_AT_AttachPartition:
			r.change(LockOnly, cmd.Def.GetPartitionCmd().Name, AccessExclusive)
			r.change(AddPartition, n.Relation, mode)
		case pg.AlterTableType_AT_DetachPartition:
			r.change(DetachPartition, n.Relation, mode)
		case pg.AlterTableType_AT_AddInherit:
			r.change(LockOnly, cmd.Def.GetRangeVar(), ShareUpdateExclusive)
		case pg.AlterTableType_AT_DropInherit:
			r.change(LockOnly, cmd.Def.GetRangeVar(), AccessShare)
		}
	}
}
