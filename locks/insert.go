package locks

import (
	"slices"

	"github.com/lockdep/lockdep/fkeys"
	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/internal/value"
)

func (p *replayer) insertion(q *parser.Query, sc *scope, a answer) *relation {
	access := parser.Inserts
	if q.Conflict != nil && q.Conflict.Updates {
		access |= parser.Updates
	}
	target := p.target(q, sc, access)
	input := p.scratch.relations.New()
	switch {
	case q.Copied:
		input = copiedRows(q, target)
	case q.Input != nil:
		input = p.query(q.Input, sc, unanswered)
	}
	if input.empty || a.count == 0 && q.Conflict == nil && target.rows.table.Kind != fkeys.View {
		return &relation{}
	}
	if dim := input.dim; dim != nil && dim.size == 0 && a.count > 0 && (q.Conflict == nil || q.Conflict.Updates) {
		dim.limit(a.count)
		dim.counted = true
	}
	rs := p.newRows(target, q.Columns, input)
	target.rows, sc.sources = rs, append(sc.sources, target)
	w := p.scratch.writes.Copy(write{kind: fkeys.OnInsert, after: rs, depth: sc.frame.triggerDepth})

	switch arbiters := rs.arbiters(q.Conflict); {
	case len(arbiters) == 0:
		p.insertPlain(w, func() { a.apply(q, sc, target, nil) })
	case q.Conflict.Updates:
		p.upsert(q, sc, w, arbiters, a)
	default:
		if a.count != unknownCount && a.count < max(1, rs.dim.listed()) {
			rs.traits |= noGuard // the rows were there already, so nothing is held
		}
		p.insertContested(w, arbiters)
		// The program learns a generated key only when the row is new.
		generated := slices.IndexFunc(rs.table.keys, func(k key) bool { return k.NamesRows() && slices.ContainsFunc(k.columns, rs.meetsNobody) })
		if generated >= 0 && a.count == 1 && rs.dim == nil && a.columns != nil {
			a.apply(q, sc, target, nil)
			if k := &rs.table.keys[generated]; rs.namesAll(k) {
				p.own(rs, []*key{k})
			}
		}
	}
	return p.returning(q, sc, target, &write{})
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
func (p *replayer) newRows(target *source, columns []string, input *relation) *rowset {
	rs := p.scan(target.rows.table)
	rs.dim, rs.fresh, rs.keyed = input.dim, true, true
	if columns == nil {
		if columns = target.visible(); len(input.columns) > 0 || input.dim == nil {
			columns = columns[:min(len(columns), len(input.columns))]
		}
	}
	rs.bound = p.scratch.bindings.Room(len(columns) + 1) // and a key from the answer
	for i, name := range columns {
		column, _ := target.find(name)
		rs.set(column, input.column(i))
	}
	p.callDefaults(rs)
	return rs
}

// callDefaults follows the functions that fill the columns left out of an insert.
func (p *replayer) callDefaults(rs *rowset) {
	for i := range rs.table.Columns {
		for _, oid := range rs.table.Columns[i].Calls {
			function, _ := p.x.schema.FunctionByOID(oid)
			if function != nil && rs.value(i).at(0).State == value.Generated {
				p.runFunction(function, &frame{})
			}
		}
	}
}

// arbiters returns the keys on which an ON CONFLICT clause can meet another row.
func (rs *rowset) arbiters(conflict *parser.Conflict) (keys []*key) {
	if conflict == nil {
		return nil
	}
	for i := range rs.table.keys {
		k := &rs.table.keys[i]
		sameColumns := len(k.Columns) == len(conflict.Columns) &&
			!slices.ContainsFunc(k.Columns, func(name string) bool { return !slices.Contains(conflict.Columns, name) })
		chosen := sameColumns || k.Name == conflict.Constraint || conflict.Columns == nil && conflict.Constraint == ""
		if chosen && !slices.ContainsFunc(k.columns, rs.meetsNobody) {
			keys = append(keys, k)
		}
	}
	if keys == nil && rs.table.unread {
		return []*key{{columns: []int{-1}}}
	}
	return keys
}

// namesAll reports whether a key names every row.
func (rs *rowset) namesAll(k *key) bool {
	if !k.NamesRows() || !rs.lists(k) {
		return false
	}
	for i := range rs.dim.listed() {
		if r, _ := rs.name([]*key{k}, i); r.names == nil {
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

// lockKeys takes the index entries of new rows. index is the key that the report names.
func (p *replayer) lockKeys(rs *rowset, keys []*key, index *key, extra traits) {
	if rs.table.private || rs.table.Kind == fkeys.View {
		return
	}
	p.under(0, p.through.then(UniqueIndex, index.Name, 0), func() {
		p.takeRows(rs, p.rowRequest(rs, UniqueKey, extra), keys)
	})
}

func (p *replayer) fireBeforeInsert(w *write) {
	p.fireStatementTriggers(w, fkeys.Before)
	p.fireRowTriggers(w, fkeys.Before|fkeys.InsteadOf)
}

// insertPlain inserts rows that meet only those who insert the very same keys.
func (p *replayer) insertPlain(w *write, readAnswer func()) {
	rs := w.after
	p.fireBeforeInsert(w)
	if keys := slices.DeleteFunc(rs.namingKeys(), func(k *key) bool { return slices.ContainsFunc(k.columns, rs.meetsNobody) }); len(keys) > 0 {
		p.lockKeys(rs, keys, keys[0], exact)
	}
	readAnswer()
	if !rs.table.private && rs.table.Kind != fkeys.View {
		p.own(rs, rs.namingKeys())
	}
	p.queueAfterTriggers(w)
}

// insertContested inserts rows that others are expected to insert too. They may
// have been there already, so they are not the transaction's own.
func (p *replayer) insertContested(w *write, arbiters []*key) {
	if len(arbiters) == 0 {
		p.insertPlain(w, func() {})
		return
	}
	rs := w.after
	w.checks = loose
	if !w.isArm {
		p.fireBeforeInsert(w)
	}
	listed := slices.DeleteFunc(slices.Clone(arbiters), func(k *key) bool { return !rs.lists(k) })
	p.lockKeys(rs, listed, arbiters[0], 0)
	p.queueAfterTriggers(w)
}

func (p *replayer) upsert(q *parser.Query, sc *scope, w *write, arbiters []*key, a answer) {
	rs, target := w.after, sc.sources[0]
	// Of the row that was there, only the conflicting key is known to equal the input.
	existing := p.scan(rs.table)
	existing.dim, existing.keyed, existing.named = rs.dim, true, arbiters[0].bit
	for _, column := range arbiters[0].columns {
		if column >= 0 {
			existing.set(column, rs.value(column))
		}
	}
	target.rows = existing
	sc.sources = append(sc.sources, &source{alias: "excluded", rows: rs, names: target.names, columns: target.columns})
	update := &write{before: existing, depth: w.depth}
	p.assign(update, q.Conflict.Set, target, sc)
	sc.sources = sc.sources[:1]

	existing.fresh = true // for the answer's order
	// Ids that a sequence handed out say nothing of the order in which the rows that exist are met.
	if rs.dim.listed() == a.count && (a.count == 1 || existing.namesAll(arbiters[0])) {
		a.apply(q, sc, target, update.changes)
	}
	existing.fresh = false
	// What comes before the insert, and the statement's own triggers, fire whichever arm runs.
	p.fireBeforeInsert(w)
	p.fireStatementTriggers(update, fkeys.Before)
	w.isArm, update.isArm, update.mayNotChange = true, true, len(update.changes) > 0
	p.alternatives(func() { p.insertContested(w, arbiters) }, func() { p.perform(update) })
	if len(rs.table.Triggers) > 0 {
		p.after = append(p.after, p.event(func() {
			p.fireStatementTriggers(update, 0)
			p.fireStatementTriggers(w, 0)
		}))
	}
}
