package infer

import (
	"slices"

	"github.com/lockdep/lockdep/internal/catalog"
	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/internal/value"
	"github.com/lockdep/lockdep/locks/internal/request"
	"github.com/lockdep/lockdep/locks/internal/schema"
	"github.com/lockdep/lockdep/locks/model"
)

// A write is an INSERT, UPDATE or DELETE of some rows.
type write struct {
	tx   *Transaction
	kind catalog.TriggerType
	// before is nil for an insert, and after for a delete.
	before, after *rowset
	// sets has the columns in SET, and changes those that get another value.
	sets    []int
	changes []binding
	// assigned has the columns that triggers have set.
	assigned []int
	// mayNotChange is set when the columns may well be set to the values that they
	// have, as by an ORM's save.
	mayNotChange bool
	// update ties the row locks of an update to its foreign-key checks.
	update *request.Update
	// checks has the flags of its foreign-key checks.
	checks request.Flags
	// filtered is set when conditions that are not followed may pass over some of its rows.
	filtered bool
	// isArm is set for either arm of an upsert.
	isArm bool
	// cancelled is set when a BEFORE trigger returned NULL.
	cancelled bool
	// cascaded is set for the action of a foreign key.
	cascaded bool
	// moves says whether an update takes its rows to another partition.
	moves certainty
	// inChild is set if it falls to an inheritance child, whose statement triggers do not fire.
	inChild bool
	// heir is set if the write is the part of its parent's that falls to a partition.
	heir *schema.Heir
	// depth counts the triggers that are running around it.
	depth int
}

func (w *write) rows() *rowset {
	if w.before != nil {
		return w.before
	}
	return w.after
}

// changing reports whether any of the columns changes, and with what doubt.
func (w *write) changing(columns []int) (changes bool, doubt request.Flags) {
	if w.mayNotChange {
		doubt = request.Uncertain
	}
	return slices.ContainsFunc(w.changes, func(b binding) bool { return slices.Contains(columns, b.column) }), doubt
}

// modification evaluates an UPDATE or a DELETE.
func (sc *scope) modification(q *parser.Query, a resultSet) *relation {
	access := parser.Updates
	if q.Verb == parser.Delete {
		access = parser.Deletes
	}
	target := sc.joinTarget(q, access, a)
	if sc.empty {
		return &relation{empty: true}
	}
	w := sc.planWrite(q, target)
	w.filtered = len(q.From) > 0 || len(q.Where) > len(target.rows.bound)
	a.apply(q, sc, target, w.changes)
	w.filtered = w.filtered && (a.count < 1 || a.count != target.rows.dim.listed())
	w.performInChildren(target)
	return sc.returning(q, target, w)
}

func (sc *scope) joinTarget(q *parser.Query, access parser.Access, a resultSet) *source {
	target := sc.target(q, access)
	sc.sources = append(sc.sources, target)
	for _, from := range q.From {
		sc.sources = append(sc.sources, sc.source(from, 0, noResult))
	}
	sc.narrow(q)
	sc.arrange(q, sc.rows(q), nil, a)
	return target
}

func (sc *scope) target(q *parser.Query, access parser.Access) *source {
	target := sc.source(q.Target, access, noResult)
	if target.rows == nil {
		return &source{alias: target.alias, rows: sc.tx.scan(schema.PrivateTable)}
	}
	return target
}

func (sc *scope) planWrite(q *parser.Query, target *source) *write {
	w := &write{tx: sc.tx, kind: catalog.OnDelete, before: target.rows, depth: sc.frame.triggerDepth}
	if q.Verb == parser.Update {
		sc.assign(w, q.Set, target)
	}
	return w
}

// assign works out what a SET clause changes.
func (sc *scope) assign(w *write, set []parser.Assignment, target *source) {
	w.kind, w.changes = catalog.OnUpdate, make([]binding, 0, len(set))
	rs := w.before
	given, conditional, restatesKey := 0, 0, false
	for _, assignment := range set {
		column, _ := target.find(assignment.Column)
		e := assignment.Expr
		v := sc.value(e)
		if column < 0 {
			continue
		}
		v = rs.withDefaults(column, v)
		w.sets = append(w.sets, column)
		old := rs.column(column)
		if same := sameValue(old.single(), v.single()); same || v.id != 0 && v.id == old.id {
			restatesKey = restatesKey || same && rs.table.IsKey(column)
			continue
		}
		w.changes = append(w.changes, binding{column, v.plain()})
		switch {
		case mayKeep(e, assignment.Column) && v.single().State != value.Known:
			conditional++
		case v.one.Literal:
		case e.Kind != parser.Operator || e.Text == parser.Coalesce: // not computed, as n + 1 is
			given++
		}
	}
	others := rs.table.Visible
	if keys := rs.table.UniqueKeys; len(keys) > 0 && keys[0].Primary {
		others -= len(keys[0].Positions)
	}
	w.mayNotChange = given > 0 && (restatesKey || 2*len(w.changes) > others) || conditional > 0
}

// mayKeep reports whether one outcome of a CASE or COALESCE is the column itself.
func mayKeep(e *parser.Expr, column string) bool {
	return (e.Kind == parser.Case || e.Text == parser.Coalesce) &&
		slices.ContainsFunc(e.Args, func(arg *parser.Expr) bool { return arg.Kind == parser.Column && arg.Text == column })
}

func sameValue(a, b value.Value) bool {
	if a.State != value.Known || b.State != value.Known {
		return false
	}
	equal, _ := value.Equal(a, b)
	return equal
}

func (sc *scope) returning(q *parser.Query, target *source, w *write) *relation {
	if w.after != nil {
		target.rows = w.after
	}
	if q.Outputs == nil {
		return &relation{}
	}
	result := sc.outputs(q, func(*parser.Expr) bool { return true })
	result.dim = target.rows.dim
	return result
}

// perform locks the rows of an update or a delete, and fires what follows.
func (w *write) perform() {
	if w.kind == catalog.OnUpdate {
		w.after, w.update = w.before.clone(), &request.Update{}
		for _, change := range w.changes {
			w.after.set(change.column, change.vector)
		}
		w.computeChanges()
	}
	if !w.isArm {
		w.fireStatementTriggers(catalog.Before)
	}
	if !w.cascaded {
		w.before.checkPolicies(w.access())
	}
	changesKey := w.lockOldRows(false)
	planned := len(w.changes)
	if w.fireRowTriggers(catalog.Before | catalog.InsteadOf); w.cancelled {
		return
	}
	if len(w.changes) > planned {
		if w.computeChanges(); !changesKey {
			w.lockOldRows(true)
		}
	}
	if w.after != nil {
		w.checkRow()
	}
	w.supersedeChecks()
	w.lockChangedKeys()
	w.queueAfterTriggers()
}

func (w *write) access() parser.Access {
	return map[catalog.TriggerType]parser.Access{catalog.OnInsert: parser.Inserts, catalog.OnUpdate: parser.Updates, catalog.OnDelete: parser.Deletes}[w.kind]
}

// computeChanges adds what follows from the changes so far.
func (w *write) computeChanges() {
	for _, change := range w.after.compute(func(input int) bool { changes, _ := w.changing([]int{input}); return changes }) {
		w.change(change)
	}
	w.moves = w.movesRows()
}

// change sets one more column, or one anew.
func (w *write) change(b binding) {
	w.after.set(b.column, b.vector)
	w.changes = append(slices.DeleteFunc(slices.Clone(w.changes), func(other binding) bool { return other.column == b.column }), b)
}

// lockOldRows reports whether it has taken FOR UPDATE. again is set once triggers have changed more columns.
func (w *write) lockOldRows(again bool) (forUpdate bool) {
	t := w.before.table
	hasBeforeTrigger := hasTrigger(t, catalog.Before|catalog.EachRow|catalog.OnUpdate)
	// An upsert and a BEFORE trigger lock before the new values are known, so they go by the columns in SET.
	// Under such a trigger that counts every generated column.
	isSet := func(column int) bool {
		f := t.Formulas[column]
		return slices.Contains(w.sets, column) || f.Computed && (hasBeforeTrigger || slices.ContainsFunc(f.Inputs, func(i int) bool { return slices.Contains(w.sets, i) }))
	}
	setsKey := (w.isArm || hasBeforeTrigger) && slices.ContainsFunc(upTo(t.Visible), func(column int) bool { return t.IsKey(column) && isSet(column) })
	changesKey := slices.ContainsFunc(w.changes, func(b binding) bool { return t.IsKey(b.column) })
	switch {
	case t.Kind == catalog.View:
		return false
	case w.kind == catalog.OnDelete, setsKey, w.moves == yes, changesKey && !w.mayNotChange:
		w.lockWritten(model.ForUpdate, again)
		return true
	case !again:
		w.lockWritten(model.ForNoKeyUpdate, false)
	}
	if changesKey || w.moves == perhaps {
		w.before.take(model.ForUpdate, request.Uncertain)
	}
	return false
}

func (w *write) lockWritten(mode model.Mode, again bool) {
	rs := w.before
	var flags request.Flags
	if !rs.flags.Has(request.NoGuard) || rs.dim.several() {
		flags = request.Written
	}
	lock := rs.lock(mode, flags)
	if !again { // Its own first lock is no earlier update.
		lock.Update = w.update
	}
	if w.cascaded {
		rs.request(lock, rs.namingKeys(), nil)
	} else {
		rs.lockRows(lock)
	}
}

// lockChangedKeys takes the index entries of an update's new keys.
func (w *write) lockChangedKeys() {
	if w.after == nil || w.after.table.Private || w.mayNotChange ||
		w.after.table.Heirs == nil && !slices.ContainsFunc(w.changes, func(b binding) bool { return w.after.table.IsIndexed(b.column) }) {
		return
	}
	keys := slices.DeleteFunc(w.lockNewKeys(w.changesEntry), func(k *schema.Key) bool { return !k.NamesRows() })
	if len(keys) > 0 {
		w.after.own(keys)
	}
}
