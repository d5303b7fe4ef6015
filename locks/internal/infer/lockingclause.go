package infer

import (
	"slices"

	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/locks/internal/request"
	"github.com/lockdep/lockdep/locks/internal/schema"
	"github.com/lockdep/lockdep/locks/model"
)

func covers(clause parser.Locking, alias string) bool {
	return clause.Of == nil || slices.Contains(clause.Of, alias)
}

// lockingOf sums up the clauses that cover a source: the strongest mode, and NOWAIT if any has it.
func lockingOf(q *parser.Query, alias string, outer *parser.Locking) *parser.Locking {
	sum := outer
	for i, clause := range q.Locking {
		switch {
		case !covers(clause, alias):
		case sum == nil:
			sum = &q.Locking[i]
		default:
			sum = &parser.Locking{Strength: max(sum.Strength, clause.Strength), NoWait: sum.NoWait || clause.NoWait}
		}
	}
	return sum
}

// inLockingOrder returns the sources in the order in which the clauses first cover
// them. A clause without OF goes by FROM.
func (sc *scope) inLockingOrder(clauses []parser.Locking) []*source {
	if len(clauses) == 0 || len(sc.sources) == 1 {
		return sc.sources
	}
	place := func(s *source) []int {
		for i, clause := range clauses {
			if covers(clause, s.alias) {
				return []int{i, slices.Index(clause.Of, s.alias)}
			}
		}
		return []int{len(clauses)}
	}
	return slices.SortedStableFunc(slices.Values(sc.sources), func(a, b *source) int { return slices.Compare(place(a), place(b)) })
}

func (sc *scope) lockSelected(q *parser.Query, a resultSet) {
	for _, s := range sc.inLockingOrder(q.Locking) {
		locking := lockingOf(q, s.alias, a.locking)
		if s.rows == nil {
			continue
		}
		if s.rows.checkPolicies(0); locking == nil {
			continue
		}
		a.apply(q, sc, s, nil)
		var extra request.Flags
		if locking.NoWait {
			extra = request.NoWait
		}
		lock := func(rs *rowset) {
			rs.lockRows(rs.lock(model.ForKeyShare+model.Mode(locking.Strength-parser.ForKeyShare), extra))
		}
		sc.tx.inChildren(s, func() { lock(s.rows) }, func(child *schema.Table) { lock(s.rows.in(child)) })
	}
}
