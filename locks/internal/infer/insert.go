package infer

import (
	"slices"

	"github.com/lockdep/lockdep/internal/catalog"
	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/internal/value"
	"github.com/lockdep/lockdep/locks/internal/request"
	"github.com/lockdep/lockdep/locks/internal/schema"
)

func (sc *scope) insertion(q *parser.Query, a resultSet) *relation {
	access := parser.Inserts
	if q.Conflict != nil && q.Conflict.Updates {
		access |= parser.Updates
	}
	target := sc.target(q, access)
	input := &relation{}
	switch {
	case q.Copy != nil:
		input = sc.copiedRows(q, target, a.count)
	case q.Input != nil:
		input = sc.query(q.Input, noResult)
	}
	if input.empty || a.count == 0 && q.Conflict == nil && target.rows.table.Kind != catalog.View {
		return &relation{}
	}
	if dim := input.dim; dim != nil && dim.size == 0 && a.count > 0 && (q.Conflict == nil || q.Conflict.Updates) {
		dim.limit(a.count)
		dim.counted = true
	}
	rs := sc.tx.newRows(target, q.Columns, input)
	target.rows, sc.sources = rs, append(sc.sources, target)
	w := &write{tx: sc.tx, kind: catalog.OnInsert, after: rs, depth: sc.frame.triggerDepth}

	w.fireBeforeInsert()
	switch arbiters := rs.arbiters(q.Conflict, target); {
	case len(arbiters) == 0:
		w.insertPlain(func() { a.apply(q, sc, target, nil) })
	case q.Conflict.Updates:
		sc.upsert(q, w, arbiters, a)
	default:
		if a.count != request.UnknownCount && a.count < max(1, rs.dim.listed()) {
			rs.flags |= request.NoGuard // the rows were there already, so nothing is held
		}
		if a.count == 0 {
			rs.flags |= request.Missed
		}
		w.insertContested(arbiters)
		// The program learns a generated key only when the row is new.
		generated := slices.IndexFunc(rs.table.UniqueKeys, func(k schema.Key) bool { return k.NamesRows() && rs.meetsNobody(&k) })
		if generated >= 0 && a.count == 1 && rs.dim == nil && a.columns != nil {
			a.apply(q, sc, target, nil)
			if k := &rs.table.UniqueKeys[generated]; rs.namesAll(k) {
				rs.own([]*schema.Key{k})
			}
		}
	}
	return sc.returning(q, target, &write{})
}

// newRows matches the columns of an insert with its input.
func (tx *Transaction) newRows(target *source, columns []string, input *relation) *rowset {
	rs := tx.scan(target.rows.table)
	rs.dim, rs.fresh, rs.keyed = input.dim, true, true
	if columns == nil {
		if columns = target.visible(); len(input.columns) > 0 || input.dim == nil {
			columns = columns[:min(len(columns), len(input.columns))]
		}
	}
	rs.bound = make([]binding, 0, len(columns)+1) // and a key from the result set
	var given []int
	for i, name := range columns {
		column, _ := target.find(name)
		v := input.column(i)
		if v.at(0).State != value.Default {
			given = append(given, column)
		}
		rs.set(column, rs.withDefaults(column, v))
	}
	rs.fillDefaults(given)
	return rs
}

// arbiters returns the keys on which an ON CONFLICT clause can meet another row.
func (rs *rowset) arbiters(conflict *parser.Conflict, target *source) (keys []*schema.Key) {
	if conflict == nil {
		return nil
	}
	columns := slices.Clone(conflict.Columns)
	for i, name := range columns {
		if column, _ := target.find(name); column >= 0 { // A view may have another name for it.
			columns[i] = rs.table.Columns[column].Name
		}
	}
	for i := range rs.table.UniqueKeys {
		k := &rs.table.UniqueKeys[i]
		sameColumns := len(k.Written) == len(columns) &&
			!slices.ContainsFunc(k.Written, func(name string) bool { return name != "" && !slices.Contains(columns, name) })
		chosen := sameColumns || k.Name == conflict.Constraint || columns == nil && conflict.Constraint == ""
		if chosen && rs.hasEntry(k) != no {
			keys = append(keys, k)
		}
	}
	if keys == nil && rs.table.Unread {
		return []*schema.Key{{Positions: []int{-1}, Span: -1}}
	}
	return keys
}

// namesAll reports whether a key names every row.
func (rs *rowset) namesAll(k *schema.Key) bool {
	if !k.NamesRows() || !rs.lists(k) {
		return false
	}
	for i := range rs.dim.listed() {
		if r, _ := rs.name([]*schema.Key{k}, i); r.Names == nil {
			return false
		}
	}
	return true
}

// fireBeforeInsert does all that comes before the row's keys are looked at.
func (w *write) fireBeforeInsert() {
	w.fireStatementTriggers(catalog.Before)
	w.fireRowTriggers(catalog.Before | catalog.InsteadOf)
	w.after.compute(func(int) bool { return true })
	w.checkRow()
}

// insertPlain inserts rows that meet only those who insert the very same keys.
func (w *write) insertPlain(readResult func()) {
	rs := w.after
	w.lockNewKeys(func(*schema.Key) bool { return true })
	readResult()
	if !rs.table.Private && rs.table.Kind != catalog.View {
		rs.own(rs.namingKeys())
	}
	w.queueAfterTriggers()
}

// insertContested inserts rows that others are expected to insert too. They may
// have been there already, so they are not the transaction's own.
func (w *write) insertContested(arbiters []*schema.Key) {
	if len(arbiters) == 0 {
		w.insertPlain(func() {})
		return
	}
	rs := w.after
	w.checks = request.OneArm
	var listed []*schema.Key
	for _, k := range arbiters {
		if k = rs.withoutSteady(k); rs.lists(k) && !k.Excludes {
			listed = append(listed, k)
		}
	}
	rs.lockKeys(listed, arbiters[0], 0)
	if !rs.flags.Has(request.Missed) {
		w.lockNewKeys(func(k *schema.Key) bool { return !slices.Contains(arbiters, k) })
	}
	w.queueAfterTriggers()
}

func (sc *scope) upsert(q *parser.Query, w *write, arbiters []*schema.Key, a resultSet) {
	rs, target := w.after, sc.sources[0]
	// Of the row that was there, only the conflicting key is known to equal the input.
	existing := sc.tx.scan(rs.table)
	existing.dim, existing.keyed, existing.named = rs.dim, true, arbiters[0].Bit
	for _, column := range arbiters[0].Positions {
		if column >= 0 {
			existing.set(column, rs.value(column))
		}
	}
	target.rows = existing
	sc.sources = append(sc.sources, &source{alias: "excluded", rows: rs, names: target.names, columns: target.columns})
	update := &write{tx: sc.tx, before: existing, depth: w.depth}
	sc.assign(update, q.Conflict.Set, target)
	sc.sources = sc.sources[:1]

	existing.fresh = true // for the result set's order
	// Ids that a sequence handed out say nothing of the order in which the rows that exist are met.
	if rs.dim.listed() == a.count && (a.count == 1 || existing.namesAll(arbiters[0])) {
		a.apply(q, sc, target, update.changes)
	}
	existing.fresh = false
	// The statement's own triggers fire whichever arm runs.
	update.fireStatementTriggers(catalog.Before)
	w.isArm, update.isArm, update.mayNotChange = true, true, len(update.changes) > 0
	sc.tx.alternatives(func() { w.insertContested(arbiters) }, func() { update.perform() })
	if len(rs.table.Triggers) > 0 {
		sc.tx.after = append(sc.tx.after, sc.tx.event(func() {
			update.fireStatementTriggers(0)
			w.fireStatementTriggers(0)
		}))
	}
}
