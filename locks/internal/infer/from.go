package infer

import (
	"slices"

	"github.com/lockdep/lockdep/internal/catalog"
	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/locks/internal/request"
	"github.com/lockdep/lockdep/locks/internal/schema"
	"github.com/lockdep/lockdep/locks/model"
)

// source evaluates an item of a FROM clause. access is set for a write's target.
func (sc *scope) source(from *parser.Source, access parser.Access, a resultSet) *source {
	s := &source{}
	s.alias, s.only = from.Alias, from.Only
	switch {
	case from.IsCTE:
		s.relation = sc.readCTE(from.Table.Name, a)
	case from.Query != nil:
		s.relation = sc.query(from.Query, a)
	case from.Calls != nil:
		s.relation = sc.functionRows(from)
	case from.Table.Schema == "" && sc.frame.transition(from.Table.Name) != nil:
		s.relation = sc.frame.transition(from.Table.Name)
	default:
		sc.tx.tableSource(s, sc.tx.table(from.Table, sc.frame.path), access, a.locking)
	}
	if s.relation != nil {
		s.names = s.relation.names
		sc.empty = sc.empty || s.relation.empty && !from.Optional
	}
	if len(from.Columns) > 0 {
		s.rename(from.Columns)
	}
	sc.claim(s.dim())
	return s
}

func (s *source) rename(aliases []string) {
	names := s.visible()
	if s.rows != nil && s.columns == nil {
		s.columns = upTo(len(names))
	}
	s.names = slices.Concat(aliases, names[min(len(aliases), len(names)):])
	for s.rows != nil && len(s.columns) < len(s.names) {
		s.columns = append(s.columns, -1)
	}
}

// tableSource makes a simple view stand for its table, and reads any other as a subquery.
func (tx *Transaction) tableSource(s *source, t *schema.Table, access parser.Access, locking *parser.Locking) {
	s.rows = tx.scan(t)
	if t.Kind != catalog.View || hasInsteadOf(t, access) {
		return
	}
	q := t.Query.Query
	if q == nil {
		return
	}
	tx.enter(t.OID, func() {
		inner := tx.newScope(&frame{})
		if access == 0 && !isSimpleView(q) || len(q.From) != 1 {
			tx.under(0, tx.through.Then(model.View, t.Name, 0), func() {
				s.rows, s.relation = nil, inner.query(q, resultSet{count: request.UnknownCount, locking: locking})
			})
			return
		}
		base := inner.source(q.From[0], access, resultSet{count: request.UnknownCount, locking: locking})
		if base.rows == nil {
			return
		}
		base.rows.dim.owner = nil
		s.names, s.columns, s.rows = s.visible(), nil, base.rows
		for i := range s.names {
			column := -1
			if i < len(q.Outputs) && q.Outputs[i].Expr.Kind == parser.Column {
				column, _ = base.find(q.Outputs[i].Expr.Text)
			}
			s.columns = append(s.columns, column)
		}
	})
}

func isSimpleView(q *parser.Query) bool {
	return q.Verb == parser.Select && len(q.From) == 1 && q.From[0].Table.Name != "" && q.With == nil &&
		!q.Grouped && !q.Aggregated && q.Locking == nil && q.Order == nil && q.Limit == nil
}
