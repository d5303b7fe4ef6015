package parser

import pg "github.com/sqlc-dev/oliphant"

// A Bound is a partition's FOR VALUES clause. That of a hash partition is empty.
type Bound struct {
	IsDefault bool
	List      []*Expr
	// From and To are a range's first column. MINVALUE and MAXVALUE are of the kind Column.
	From, To *Expr
	// HasMore is set for a range of several columns.
	HasMore bool
}

// ParseBound returns an empty bound for a text that it cannot read.
func ParseBound(clause string) (b Bound) {
	tree, err := pg.Parse("CREATE TABLE p PARTITION OF t " + clause)
	if err != nil || len(tree.Stmts) != 1 {
		return b
	}
	r, spec := reader{Statement: &Statement{}}, tree.Stmts[0].Stmt.GetCreateStmt().GetPartbound()
	b.IsDefault, b.List, b.HasMore = spec.GetIsDefault(), r.exprs(spec.GetListdatums()), len(spec.GetLowerdatums()) > 1
	if len(spec.GetLowerdatums()) > 0 {
		b.From, b.To = r.expr(spec.Lowerdatums[0]), r.expr(spec.Upperdatums[0])
	}
	return b
}

// SoleValue returns the value of a list of one, unless that is NULL.
func (b Bound) SoleValue() (text string, ok bool) {
	if len(b.List) != 1 {
		return "", false
	}
	return b.List[0].Text, b.List[0].Kind == Number || b.List[0].Kind == String
}
