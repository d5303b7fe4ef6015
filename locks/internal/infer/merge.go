package infer

import (
	"slices"

	"github.com/lockdep/lockdep/internal/catalog"
	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/locks/internal/request"
	"github.com/lockdep/lockdep/locks/internal/schema"
	"github.com/lockdep/lockdep/locks/model"
)

// A whenClauses has the actions of a MERGE that one kind of row may reach.
type whenClauses struct {
	writes []*parser.Query
	// mayPass is set when such a row may be left alone.
	mayPass bool
}

// merge evaluates a MERGE, whose actions are alternatives for each row.
func (sc *scope) merge(q *parser.Query, a resultSet) *relation {
	target := sc.joinTarget(q, parser.Updates, noResult)
	var kinds [parser.NotMatchedByTarget + 1]whenClauses
	writes := 0
	for match := range kinds {
		kinds[match] = sc.reachable(q.Actions, parser.Match(match))
		writes += len(kinds[match].writes)
	}
	contested := slices.ContainsFunc(q.Actions, func(action *parser.Query) bool {
		return action.Match == parser.Matched && action.Verb != parser.DoNothing
	})
	var arms []func()
	for match, when := range kinds {
		if len(when.writes) == 0 {
			continue
		}
		if a.count > 0 && len(when.writes) == writes {
			when.mayPass = false // The command tag shows that one of these ran.
		}
		rows := *target
		if parser.Match(match) == parser.NotMatchedBySource { // the rows that the join does not name
			rows.rows = sc.tx.scan(target.rows.table)
		}
		arms = append(arms, func() {
			when.follow(rows.rows, func(action *parser.Query) {
				if action.Verb == parser.Insert {
					sc.mergeInsert(action, &rows, contested, a)
					return
				}
				w := sc.planWrite(action, &rows)
				w.filtered = true
				w.perform()
			})
		})
	}
	sc.tx.alternatives(arms...)
	return &relation{dim: target.rows.dim}
}

// reachable goes through the WHEN clauses of one kind, of which the first that holds is taken.
func (sc *scope) reachable(actions []*parser.Query, match parser.Match) (when whenClauses) {
	for _, action := range actions {
		if action.Match != match || slices.ContainsFunc(action.Where, sc.isFalse) {
			continue
		}
		if action.Verb == parser.DoNothing {
			when.mayPass = true
		} else {
			when.writes = append(when.writes, action)
		}
		if !slices.ContainsFunc(action.Where, func(e *parser.Expr) bool { return !sc.isTrue(e) }) {
			return when
		}
	}
	when.mayPass = true
	return when
}

// follow runs the actions. If it is not known which runs, only the lock that they all take is certain.
func (when whenClauses) follow(rs *rowset, run func(action *parser.Query)) {
	if len(when.writes) == 1 && !when.mayPass {
		run(when.writes[0])
		return
	}
	if !when.mayPass && when.writes[0].Verb != parser.Insert && rs.table.Kind != catalog.View {
		mode := model.ForUpdate
		if slices.ContainsFunc(when.writes, func(action *parser.Query) bool { return action.Verb == parser.Update }) {
			mode = model.ForNoKeyUpdate
		}
		rs.lockRows(rs.lock(mode, 0))
	}
	arms := make([]func(), len(when.writes))
	for i, action := range when.writes {
		arms[i] = func() { run(action) }
	}
	rs.tx.under(request.Uncertain, nil, func() { rs.tx.alternatives(arms...) })
}

// mergeInsert is contested when the MERGE would write the row if it were there.
func (sc *scope) mergeInsert(action *parser.Query, target *source, contested bool, a resultSet) {
	rs := sc.tx.newRows(target, action.Columns, sc.valuesList(action.Rows))
	w := &write{tx: sc.tx, kind: catalog.OnInsert, after: rs, depth: sc.frame.triggerDepth}
	if !contested && a.count == 0 {
		return // A row that is there is passed over, without waiting.
	}
	var arbiters []*schema.Key
	if w.fireBeforeInsert(); contested {
		arbiters = rs.arbiters(&parser.Conflict{}, target)
	}
	w.insertContested(arbiters)
}
