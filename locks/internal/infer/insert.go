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
	case q.Copied:
		input = copiedRows(q, target)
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

	switch arbiters := rs.arbiters(q.Conflict); {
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
		generated := slices.IndexFunc(rs.table.UniqueKeys, func(k schema.Key) bool { return k.NamesRows() && slices.ContainsFunc(k.Positions, rs.meetsNobody) })
		if generated >= 0 && a.count == 1 && rs.dim == nil && a.columns != nil {
			a.apply(q, sc, target, nil)
			if k := &rs.table.UniqueKeys[generated]; rs.namesAll(k) {
				rs.own([]*schema.Key{k})
			}
		}
	}
	return sc.returning(q, target, &write{})
}

func copiedRows(q *parser.Query, target *source) *relation {
	input := &relation{dim: unlisted(byCaller)}
	if q.Columns == nil {
		input.names = target.visible()
	}
	for range max(len(q.Columns), len(input.names)) {
		input.columns = append(input.columns, vector{dim: input.dim})
	}
	return input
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
	for i, name := range columns {
		column, _ := target.find(name)
		rs.set(column, rs.withDefaults(column, input.column(i)))
	}
	rs.callDefaults()
	return rs
}

// arbiters returns the keys on which an ON CONFLICT clause can meet another row.
func (rs *rowset) arbiters(conflict *parser.Conflict) (keys []*schema.Key) {
	if conflict == nil {
		return nil
	}
	for i := range rs.table.UniqueKeys {
		k := &rs.table.UniqueKeys[i]
		sameColumns := len(k.Columns) == len(conflict.Columns) &&
			!slices.ContainsFunc(k.Columns, func(name string) bool { return !slices.Contains(conflict.Columns, name) })
		chosen := sameColumns || k.Name == conflict.Constraint || conflict.Columns == nil && conflict.Constraint == ""
		if chosen && !slices.ContainsFunc(k.Positions, rs.meetsNobody) {
			keys = append(keys, k)
		}
	}
	if keys == nil && rs.table.Unread {
		return []*schema.Key{{Positions: []int{-1}}}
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

// meetsNobody reports whether a column is NULL or generated in every row.
func (rs *rowset) meetsNobody(column int) bool {
	if column < 0 {
		return false
	}
	v := rs.value(column)
	for i := range max(1, len(v.many)) {
		if state := v.at(i).State; state != value.Null && state != value.Generated {
			return false
		}
	}
	return true
}

func (w *write) fireBeforeInsert() {
	w.fireStatementTriggers(catalog.Before)
	w.fireRowTriggers(catalog.Before | catalog.InsteadOf)
}

// insertPlain inserts rows that meet only those who insert the very same keys.
func (w *write) insertPlain(readResult func()) {
	rs := w.after
	w.fireBeforeInsert()
	if keys := slices.DeleteFunc(rs.namingKeys(), func(k *schema.Key) bool { return slices.ContainsFunc(k.Positions, rs.meetsNobody) }); len(keys) > 0 {
		rs.lockKeys(keys, keys[0], request.Exact)
	}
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
	if !w.isArm {
		w.fireBeforeInsert()
	}
	listed := slices.DeleteFunc(slices.Clone(arbiters), func(k *schema.Key) bool { return !rs.lists(k) })
	rs.lockKeys(listed, arbiters[0], 0)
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
	// What comes before the insert, and the statement's own triggers, fire whichever arm runs.
	w.fireBeforeInsert()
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
