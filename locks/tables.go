package locks

import (
	"fmt"
	"slices"

	"github.com/lockdep/lockdep/fkeys"
	"github.com/lockdep/lockdep/internal/parser"
)

// table finds a table by name. One that is not in the catalog is known by name alone.
func (p *replayer) table(name parser.Name, path searchPath) *table {
	s := p.x.schema
	if p.created[name.Name] || s.session.isPrivate(name) {
		return privateTable
	}
	if t := s.find(name, path); t != nil {
		return s.describe(t)
	}
	return unreadTable(name.Name)
}

func (p *replayer) tableByOID(oid fkeys.OID) *table {
	t := p.x.schema.byOID(oid)
	if t == nil {
		p.note(Unreadable, "a table that depends on this one, or that it refers to, could not be looked up", "Its locks are not checked.")
		return privateTable
	}
	if p.created[t.Name] {
		return privateTable
	}
	return p.x.schema.describe(t)
}

func (p *replayer) lockTable(t *table, mode Mode, extra traits) {
	if t.private {
		return
	}
	through := p.through
	if t.Root != 0 {
		p.through = through.then(Partition, t.Name, 0)
		if mode > RowExclusive && !p.isDDL {
			extra |= uncertain | noGuard // it stands for its table, but others may keep to other partitions
		}
	}
	p.acquire(p.request(t.whole, mode, extra), row{}, 1, Order{})
	p.through = through
}

// lockTables takes the locks of parsing, and then those of the views' rewriting.
func (p *replayer) lockTables(uses []parser.TableUse, path searchPath, extra traits) {
	hasView := false
	for _, use := range uses {
		t := p.table(use.Name, path)
		p.lockTable(t, Mode(use.Mode), extra)
		hasView = hasView || t.Kind == fkeys.View
		if t.HasRules && use.Access != 0 {
			p.note(Unreadable, fmt.Sprintf("the rules of %s are not read", t.Name), "The locks of what they run are not checked.")
		}
		if t.unread && use.Mode > parser.AccessShare && use.Mode <= parser.RowExclusive {
			p.noteUnread(use.Name, "table")
		}
	}
	for _, use := range uses {
		if !hasView {
			break
		}
		if t := p.table(use.Name, path); t.Kind == fkeys.View {
			p.lockViewed(t, use, extra)
		}
	}
}

func (p *replayer) noteUnread(name parser.Name, kind string) {
	if p.x.SQLState != "" {
		return // whatever ended the statement may have ended the lookup too
	}
	reason := "it was not in the catalog at any moment when a lookup was safe"
	if err := p.x.schema.Failure(fkeys.Name(name)); err != nil {
		reason = err.Error()
	}
	p.note(Unreadable, fmt.Sprintf("%s %s could not be looked up: %s", kind, name.Name, reason),
		"What its keys, triggers or body lock is not checked.")
}

// lockViewed passes a lock on a view to its tables.
func (p *replayer) lockViewed(view *table, use parser.TableUse, extra traits) {
	definition := p.x.schema.definition(view.Table)
	if definition.Query == nil {
		p.note(Unreadable, fmt.Sprintf("view %s could not be read", view.Name), "The locks on its tables are not checked.")
		return
	}
	uses := slices.Clone(definition.Tables)
	for i := range uses {
		inFrom := slices.ContainsFunc(definition.Query.From, func(s *parser.Source) bool { return s.Table == uses[i].Name })
		if inFrom && (use.Access == 0 || !view.takesOver(use.Access)) {
			uses[i].Mode = max(uses[i].Mode, use.Mode)
		}
	}
	p.enter(view.OID, func() {
		p.under(0, p.through.then(View, view.Name, 0), func() { p.lockTables(uses, nil, extra) })
	})
}

// takesOver reports whether an INSTEAD OF trigger does a view's writing.
func (t *table) takesOver(access parser.Access) bool {
	return slices.ContainsFunc(t.Triggers, func(trigger *fkeys.Trigger) bool {
		return trigger.Type&fkeys.InsteadOf != 0 && trigger.Type&eventsOf(access) != 0
	})
}

func eventsOf(access parser.Access) (events fkeys.TriggerType) {
	if access&parser.Inserts != 0 {
		events |= fkeys.OnInsert
	}
	if access&parser.Updates != 0 {
		events |= fkeys.OnUpdate
	}
	if access&parser.Deletes != 0 {
		events |= fkeys.OnDelete
	}
	return events
}

// readsView reports whether a statement reads a view that itself locks.
func (p *replayer) readsView(s *parser.Statement) bool {
	return slices.ContainsFunc(s.Tables, func(use parser.TableUse) bool {
		t := p.x.schema.find(use.Name, nil)
		return t != nil && t.Kind == fkeys.View && p.x.schema.definition(t).Locks
	})
}

// source evaluates an item of a FROM clause. access is set for a write's target.
func (p *replayer) source(from *parser.Source, sc *scope, access parser.Access, a answer) *source {
	s := p.scratch.sources.New()
	s.alias = from.Alias
	switch {
	case from.IsCTE:
		s.relation = p.readCTE(from.Table.Name, sc, a)
	case from.Query != nil:
		s.relation = p.query(from.Query, sc, a)
	case from.Calls != nil:
		s.relation = p.functionRows(from, sc)
	case from.Table.Schema == "" && sc.frame.transition(from.Table.Name) != nil:
		s.relation = sc.frame.transition(from.Table.Name)
	default:
		p.tableSource(s, p.table(from.Table, sc.frame.path), access, a.locking)
	}
	if s.relation != nil {
		s.names = s.relation.names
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
func (p *replayer) tableSource(s *source, t *table, access parser.Access, locking *parser.Locking) {
	s.rows = p.scan(t)
	if t.Kind != fkeys.View || t.takesOver(access) {
		return
	}
	q := p.x.schema.definition(t.Table).Query
	if q == nil {
		return
	}
	p.enter(t.OID, func() {
		inner := &scope{frame: &frame{}}
		if access == 0 && !isSimpleView(q) || len(q.From) != 1 {
			p.under(0, p.through.then(View, t.Name, 0), func() {
				s.rows, s.relation = nil, p.query(q, inner, answer{count: unknownCount, locking: locking})
			})
			return
		}
		base := p.source(q.From[0], inner, access, answer{count: unknownCount, locking: locking})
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
