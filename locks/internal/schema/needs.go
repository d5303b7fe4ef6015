package schema

import (
	"slices"

	"github.com/lockdep/lockdep/internal/catalog"
	"github.com/lockdep/lockdep/internal/parser"
)

// This file walks from a statement to every table and function that it can reach.
// The walk touches each in the snapshot, which so learns what it has yet to load.
// A rule in package infer sees only what is reached here.

// A need is one way of using a table or function.
type need struct {
	oid    catalog.OID
	access parser.Access
	// changesKey is set for an update of a column to which a foreign key refers.
	changesKey bool
	names      names
	path       FunctionPath
}

// These stand for uses of a table that no query has.
const (
	referredTo parser.Access = 1 << (iota + 5)
	altered
	cascading
)

// effects are what running something may do to the meaning of names.
type effects uint8

const (
	changesDefinitions effects = 1 << iota
	changesSettings
)

// needs remembers the walks that found all that they touched, so that each is made once.
type needs struct {
	followed map[need]effects
	// unproven has the needs of the present walk, and misses counts what it did not find.
	unproven []need
	misses   int
}

// walk reports whether the snapshot has all that a statement can reach.
func (s Scope) walk(statement *parser.Statement) (indirect effects, complete bool) {
	n := &s.snapshot.needs
	n.unproven, n.misses = nil, 0
	if statement.Command != parser.Define || statement.Query != nil || s.snapshot.cache.WatchesDDL.Load() || statement.Refreshes() {
		indirect = s.needStatement(statement, "")
	}
	if n.misses > 0 {
		for _, unproven := range n.unproven {
			delete(n.followed, unproven)
		}
	}
	return indirect, n.misses == 0
}

// once follows a need, unless that has been done or is under way.
func (s Scope) once(n need, follow func() effects) effects {
	n.names = s.names
	all := &s.snapshot.needs
	found, done := all.followed[n]
	if !done {
		all.followed[n], all.unproven = 0, append(all.unproven, n)
		found = follow()
		all.followed[n] = found
	}
	return found
}

// needStatement returns the effects of the functions and triggers that a statement runs.
func (s Scope) needStatement(statement *parser.Statement, path FunctionPath) (found effects) {
	for _, use := range statement.Tables {
		if parser.MayBeSystem(use.Name) && use.Mode == parser.AccessShare {
			continue // Tools read the catalogs all the time.
		}
		if d, _ := s.find(use.Name, path); d != nil {
			found |= s.needTable(d, use.Access, use.Sets)
		}
	}
	found |= s.needCalls(statement.Functions, path)
	for _, change := range statement.Changes {
		if change.Effect == parser.CreateTemporary || change.Effect == parser.AlterSequence {
			continue
		}
		if d, _ := s.find(change.Table, path); d != nil && change.Effect != parser.Create {
			s.needAltered(d, change.Cascade)
		}
	}
	if statement.Body != nil {
		found |= s.needBody(statement.Body, path)
	}
	return found
}

func (s Scope) needCalls(functions []parser.Name, path FunctionPath) (found effects) {
	for _, name := range functions {
		overloads, _ := s.Functions(name, path)
		s.snapshot.cache.useFunction(s.snapshot.used, name.Name) // even if it is absent, which must be checked too
		for _, f := range overloads {
			found |= s.needFunction(f.OID, path)
		}
	}
	return found
}

func (s Scope) needBody(body *parser.Body, path FunctionPath) (found effects) {
	if body.DynamicDDL {
		found = changesDefinitions
	}
	for _, statement := range body.Statements {
		found |= s.needStatement(statement, path)
		if statement.ChangesDefinitions() {
			found |= changesDefinitions
		}
		if len(statement.Settings) > 0 {
			found |= changesSettings
		}
	}
	return found
}

func (s Scope) needFunction(oid catalog.OID, path FunctionPath) effects {
	f, _ := s.FunctionByOID(oid)
	if f == nil {
		return 0
	}
	return s.once(need{oid: oid, path: path}, func() effects {
		s.snapshot.cache.useFunction(s.snapshot.used, f.Name)
		return s.needBody(f.Body, path.Within(f))
	})
}

// needClass asks for what [snapshot.describe] looks at, if the table is known.
func (s Scope) needClass(d *definition) {
	if d == nil {
		return
	}
	s.once(need{oid: d.OID, access: referredTo}, func() effects {
		root := s.snapshot.rootOf(d)
		s.snapshot.cache.useTable(s.snapshot.used, root.Name)
		s.snapshot.cache.useTable(s.snapshot.used, d.Name)
		return 0
	})
}

func (s Scope) needTable(d *definition, access parser.Access, sets []string) effects {
	changesKey := s.setsReferenced(d, sets)
	if Overlaps(d.PartitionKey, sets) {
		access |= parser.Inserts // The row may move.
	}
	return s.once(need{oid: d.OID, access: access, changesKey: changesKey || d.Kind == catalog.View && len(sets) > 0}, func() (found effects) {
		s.needClass(d)
		if d.Kind == catalog.View {
			found |= s.needView(d, access)
		}
		if access != 0 {
			found |= s.needWritten(d, EventsOf(access))
		}
		if access&parser.Deletes != 0 || changesKey {
			found |= s.needChildren(d, access&parser.Deletes != 0)
		}
		return found | s.needPolicies(d) | s.needHeirs(d, access, sets)
	})
}

func (s Scope) needPolicies(d *definition) (found effects) {
	for _, p := range s.Policies(d.OID) {
		for _, e := range [...]*Expression{p.Using, p.Check} {
			if e != nil {
				found |= s.needStatement(e.Uses, "")
			}
		}
	}
	return found
}

// needHeirs asks for an inheritance parent's children, and for the partitions that make a write do more.
func (s Scope) needHeirs(d *definition, access parser.Access, sets []string) (found effects) {
	isPartitioned := d.Kind == catalog.Partitioned
	if isPartitioned && access == 0 {
		return 0
	}
	for i, heir := range s.snapshot.heirsOf(d) {
		if isPartitioned && !heir.IsPeculiar() || !isPartitioned && i >= MaxChildren {
			continue
		}
		if child := s.snapshot.table(heir.OID); child != nil {
			found |= s.needTable(child, access, sets)
		}
	}
	return found
}

// MaxChildren bounds the inheritance children that are followed from their parent.
const MaxChildren = 32

// setsReferenced reports whether a foreign key may refer to any of these columns.
func (s Scope) setsReferenced(d *definition, sets []string) bool {
	if len(sets) > 0 {
		sets = slices.Concat(sets, s.changedUnasked(d))
	}
	if !slices.ContainsFunc(d.Keys, func(key catalog.Key) bool { return key.NamesRows() && Overlaps(key.Columns, sets) }) {
		return false
	}
	referenced, known := s.snapshot.referenced[d.OID]
	if !known {
		want(s.snapshot, &s.snapshot.wanted.Referenced, d.OID)
	}
	return slices.ContainsFunc(d.Columns, func(c catalog.Column) bool {
		return slices.Contains(referenced, c.Number) && slices.Contains(sets, c.Name)
	})
}

// changedUnasked returns the columns that an update may change without setting them.
func (s Scope) changedUnasked(d *definition) (columns []string) {
	for i, detail := range d.Details {
		if detail.Computed {
			columns = append(columns, d.Columns[i].Name)
		}
	}
	for _, trigger := range d.Triggers {
		const beforeUpdate = catalog.Before | catalog.OnUpdate
		if trigger.Function == 0 || trigger.Type&beforeUpdate != beforeUpdate {
			continue
		}
		if f, _ := s.FunctionByOID(trigger.Function); f != nil {
			columns = append(columns, f.Body.Assigns...)
		}
	}
	return columns
}

// needWritten asks for a table's parents, and for the functions that a write runs.
func (s Scope) needWritten(d *definition, events catalog.TriggerType) (found effects) {
	for _, key := range d.References {
		s.needClass(s.snapshot.table(key.Parent))
	}
	found = s.needCalls(d.calls, "")
	for _, oid := range d.CheckCalls {
		found |= s.needFunction(oid, "")
	}
	for _, trigger := range d.Triggers {
		if trigger.Function != 0 && trigger.Type&events != 0 {
			found |= s.needFunction(trigger.Function, "")
		}
	}
	for _, column := range d.Columns {
		for _, oid := range column.Calls {
			found |= s.needFunction(oid, "")
		}
	}
	return found
}

// needChildren asks for the tables on which the deletion of a row, or a change of its key, acts.
func (s Scope) needChildren(d *definition, deletes bool) (found effects) {
	dependents := s.snapshot.dependentsOf(d.OID)
	if dependents == nil {
		return 0
	}
	for _, key := range dependents.Keys {
		child := s.snapshot.table(key.Child)
		s.needClass(child)
		if child != nil && deletes && key.OnDelete == catalog.Cascade {
			found |= s.needTable(child, parser.Deletes, nil)
		}
		if child != nil && (WritesChild(key.OnUpdate) || deletes && WritesChild(key.OnDelete) && key.OnDelete != catalog.Cascade) {
			found |= s.needTable(child, parser.Updates, dependents.Numbers.Current(key, &child.Table, &d.Table).Columns)
		}
	}
	return found
}

// needView takes an update through a view to set any column, as the view may rename them.
func (s Scope) needView(view *definition, access parser.Access) effects {
	found := s.needStatement(view.query, "")
	for _, use := range view.query.Tables {
		d, _ := s.find(use.Name, "")
		if d == nil {
			continue
		}
		var sets []string
		for i := 0; access&parser.Updates != 0 && i < len(d.Columns); i++ {
			sets = append(sets, d.Columns[i].Name)
		}
		found |= s.needTable(d, access, sets)
	}
	return found
}

// needAltered asks for the tables that DDL on one can lock.
func (s Scope) needAltered(d *definition, cascade bool) {
	if d == nil {
		return
	}
	n := need{oid: d.OID, access: altered}
	if cascade {
		n.access |= cascading
	}
	s.snapshot.describe(d) // so that the aliases have the class that it has now
	s.once(n, func() effects {
		s.needClass(d)
		s.needWritten(d, catalog.OnTruncate)
		s.needStatement(d.query, "")
		s.needHeirs(d, 0, nil)
		for _, parent := range d.Unvalidated {
			s.needClass(s.snapshot.table(parent))
		}
		dependents := s.snapshot.dependentsOf(d.OID)
		if dependents == nil {
			return 0
		}
		for _, key := range dependents.Keys {
			s.needClass(s.snapshot.table(key.Child))
			if cascade {
				s.needAltered(s.snapshot.table(key.Child), true)
			}
		}
		for i := 0; cascade && i < len(dependents.Views); i++ {
			s.needAltered(s.snapshot.table(dependents.Views[i]), true)
		}
		return 0
	})
}

// WritesChild reports whether a foreign key's action writes the rows that refer to the parent.
func WritesChild(action catalog.Action) bool {
	return action != catalog.NoAction && action != catalog.Restrict
}

// Overlaps reports whether two lists have a name in common.
func Overlaps(a, b []string) bool {
	return slices.ContainsFunc(a, func(name string) bool { return slices.Contains(b, name) })
}

// EventsOf returns the events on which an access fires triggers.
func EventsOf(access parser.Access) (events catalog.TriggerType) {
	if access&parser.Inserts != 0 {
		events |= catalog.OnInsert
	}
	if access&parser.Updates != 0 {
		events |= catalog.OnUpdate
	}
	if access&parser.Deletes != 0 {
		events |= catalog.OnDelete
	}
	return events
}
