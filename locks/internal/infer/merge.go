package infer

import (
	"slices"

	"github.com/lockdep/lockdep/internal/catalog"
	"github.com/lockdep/lockdep/internal/parser"
)

// merge evaluates a MERGE, whose actions are alternatives for each row.
func (sc *scope) merge(q *parser.Query, a resultSet) *relation {
	target := sc.joinTarget(q, parser.Updates, noResult)
	var arms []func()
	for _, action := range q.Actions {
		if slices.ContainsFunc(action.Where, func(e *parser.Expr) bool { return sc.isFalse(e) }) {
			continue
		}
		arms = append(arms, func() {
			if action.Verb != parser.Insert {
				sc.planWrite(action, target).perform()
				return
			}
			input := sc.valuesList(action.Rows)
			rs := sc.tx.newRows(target, action.Columns, input)
			w := &write{tx: sc.tx, kind: catalog.OnInsert, after: rs, depth: sc.frame.triggerDepth}
			if len(q.Actions) > 1 {
				w.insertContested(rs.arbiters(&parser.Conflict{}))
			} else if a.count != 0 { // a row that is there is passed over, without waiting
				w.insertPlain(func() {})
			}
		})
	}
	sc.tx.alternatives(arms...)
	return &relation{dim: target.rows.dim}
}
