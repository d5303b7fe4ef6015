package parser

import pg "github.com/sqlc-dev/oliphant"

// SoleValue returns the value of a FOR VALUES IN clause, if it lists just one and that is not NULL.
func SoleValue(bound string) (text string, ok bool) {
	tree, err := pg.Parse("CREATE TABLE p PARTITION OF t " + bound)
	if err != nil || len(tree.Stmts) != 1 {
		return "", false
	}
	values := tree.Stmts[0].Stmt.GetCreateStmt().GetPartbound().GetListdatums()
	if len(values) != 1 || values[0].GetAConst() == nil {
		return "", false
	}
	e := constant(values[0].GetAConst())
	return e.Text, e.Kind == Number || e.Kind == String
}
