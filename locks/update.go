package locks

import (
	"slices"

	"github.com/lockdep/lockdep/fkeys"
	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/internal/value"
)

// A write is an INSERT, UPDATE or DELETE of some rows.
type write struct {
	kind fkeys.TriggerType
	// before is nil for an insert, and after for a delete.
	before, after *rowset
	// sets has the columns in SET, and changes those that get another value.
	sets    []int
	changes []binding
	// mayNotChange is set when the columns may well be set to the values that they
	// have, as by an ORM's save.
	mayNotChange bool
	// rewrites is set when the transaction has written the rows before, and
	// mayRewrite when it has written rows that may be these.
	rewrites, mayRewrite bool
	// checks has the traits of its foreign-key checks.
	checks traits
	// isArm is set for either arm of an upsert.
	isArm bool
	// cancelled is set when a BEFORE trigger returned NULL.
	cancelled bool
	// cascaded is set for the action of a foreign key.
	cascaded bool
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
func (w *write) changing(columns []int) (changes bool, doubt traits) {
	if w.mayNotChange {
		doubt = uncertain
	}
	return slices.ContainsFunc(w.changes, func(b binding) bool { return slices.Contains(columns, b.column) }), doubt
}

// modification evaluates an UPDATE or a DELETE.
func (p *replayer) modification(q *parser.Query, sc *scope, a answer) *relation {
	access := parser.Updates
	if q.Verb == parser.Delete {
		access = parser.Deletes
	}
	target := p.joinTarget(q, sc, access, a)
	if sc.empty {
		return &relation{empty: true}
	}
	w := p.planWrite(q, target, sc)
	a.apply(q, sc, target, w.changes)
	p.perform(w)
	return p.returning(q, sc, target, w)
}

func (p *replayer) joinTarget(q *parser.Query, sc *scope, access parser.Access, a answer) *source {
	target := p.target(q, sc, access)
	sc.sources = append(sc.sources, target)
	for _, from := range q.From {
		sc.sources = append(sc.sources, p.source(from, sc, 0, unanswered))
	}
	p.narrow(q, sc)
	p.arrange(q, sc, sc.rows(q), nil, a)
	return target
}

func (p *replayer) target(q *parser.Query, sc *scope, access parser.Access) *source {
	target := p.source(q.Target, sc, access, unanswered)
	if target.rows == nil {
		return &source{alias: target.alias, rows: p.scan(privateTable)}
	}
	return target
}

func (p *replayer) planWrite(q *parser.Query, target *source, sc *scope) *write {
	w := p.scratch.writes.Copy(write{kind: fkeys.OnDelete, before: target.rows, depth: sc.frame.triggerDepth})
	if q.Verb == parser.Update {
		p.assign(w, q.Set, target, sc)
	}
	return w
}

// assign works out what a SET clause changes.
func (p *replayer) assign(w *write, set []parser.Assignment, target *source, sc *scope) {
	w.kind, w.changes = fkeys.OnUpdate, p.scratch.bindings.Room(len(set))
	rs := w.before
	given, conditional, restatesKey := 0, 0, false
	for _, assignment := range set {
		column, _ := target.find(assignment.Column)
		e := assignment.Expr
		v := p.value(e, sc)
		if column < 0 {
			continue
		}
		if e.Kind == parser.Default && !rs.table.Columns[column].HasDefault {
			v = scalar(null)
		}
		w.sets = append(w.sets, column)
		old := rs.value(column)
		if same := sameValue(old.single(), v.single()); same || v.id != 0 && v.id == old.id {
			restatesKey = restatesKey || same && rs.table.isKey(column)
			continue
		}
		w.changes = append(w.changes, binding{column, v.plain()})
		switch {
		case mayKeep(e, assignment.Column) && v.single().State != value.Known:
			conditional++
		case e.Kind != parser.Operator || e.Text == parser.Coalesce: // not computed, as n + 1 is
			given++
		}
	}
	others := len(rs.table.Columns)
	if keys := rs.table.keys; len(keys) > 0 && keys[0].Primary {
		others -= len(keys[0].columns)
	}
	w.mayNotChange = given > 0 && (restatesKey || 2*len(w.changes) > others) || conditional > 0
}

// mayKeep reports whether one outcome of a CASE or COALESCE is the column itself.
func mayKeep(e *parser.Expr, column string) bool {
	return (e.Kind == parser.Case || e.Text == parser.Coalesce) &&
		slices.ContainsFunc(e.Args, func(arg *parser.Expr) bool { return arg.Kind == parser.Column && arg.Text == column })
}

func sameValue(a, b value.Value) bool {
	return a.State == value.Known && b.State == value.Known && a.Text == b.Text
}

func (p *replayer) returning(q *parser.Query, sc *scope, target *source, w *write) *relation {
	if w.after != nil {
		target.rows = w.after
	}
	if q.Outputs == nil {
		return p.scratch.relations.New()
	}
	result := p.outputs(q, sc, func(*parser.Expr) bool { return true })
	result.dim = target.rows.dim
	return result
}

// perform locks the rows of an update or a delete, and fires what follows. The
// server picks the mode of an upsert from the columns in SET, changed or not.
func (p *replayer) perform(w *write) {
	rs := w.before
	t := rs.table
	if w.kind == fkeys.OnUpdate {
		w.after = p.scratch.clone(rs, len(w.changes))
		for _, change := range w.changes {
			w.after.set(change.column, change.vector)
		}
	}
	if !w.isArm {
		p.fireStatementTriggers(w, fkeys.Before)
	}
	switch {
	case t.Kind == fkeys.View:
	case w.kind == fkeys.OnDelete:
		p.lockWritten(w, ForUpdate)
	case (w.isArm || t.hasTrigger(fkeys.Before|fkeys.EachRow|fkeys.OnUpdate)) && slices.ContainsFunc(w.sets, t.isKey):
		p.lockWritten(w, ForUpdate)
	case !slices.ContainsFunc(w.changes, func(b binding) bool { return t.isKey(b.column) }):
		p.lockWritten(w, ForNoKeyUpdate)
	case w.mayNotChange:
		p.lockWritten(w, ForNoKeyUpdate)
		p.takeRows(rs, p.rowRequest(rs, ForUpdate, uncertain), rs.namingKeys())
	default:
		p.lockWritten(w, ForUpdate)
	}
	p.fireRowTriggers(w, fkeys.Before|fkeys.InsteadOf)
	if !w.cancelled {
		p.lockChangedKeys(w)
		p.queueAfterTriggers(w)
	}
}

func (t *table) isKey(column int) bool { return t.inKey[column] }

func (p *replayer) lockWritten(w *write, mode Mode) {
	rs := w.before
	if w.kind == fkeys.OnUpdate && len(rs.table.References) > 0 {
		keys := rs.namingKeys()
		for i := range rs.dim.listed() {
			r, _ := rs.name(keys, i)
			w.rewrites = w.rewrites || p.held.state(rs.table.rows, r).written
		}
		w.mayRewrite = slices.ContainsFunc(p.held.list, func(held holding) bool {
			return held.class.id == rs.table.rows.id && held.traits.has(written) && (held.keys == 0 || keys == nil)
		})
	}
	var extra traits
	if !rs.traits.has(noGuard) || rs.dim.several() {
		extra = written
	}
	if w.cascaded {
		p.takeRows(rs, p.rowRequest(rs, mode, extra), rs.namingKeys())
	} else {
		p.lockRows(rs, mode, extra)
	}
}

// lockChangedKeys takes the index entries of an update's new keys.
func (p *replayer) lockChangedKeys(w *write) {
	if w.after == nil || w.after.table.private || !slices.ContainsFunc(w.changes, func(b binding) bool { return w.after.table.isKey(b.column) }) {
		return
	}
	keys := slices.DeleteFunc(w.after.namingKeys(), func(k *key) bool { changes, _ := w.changing(k.columns); return !changes })
	if len(keys) > 0 && !w.mayNotChange {
		p.lockKeys(w.after, keys, keys[0], exact)
		p.own(w.after, keys)
	}
}

// merge evaluates a MERGE, whose actions are alternatives for each row.
func (p *replayer) merge(q *parser.Query, sc *scope, a answer) *relation {
	target := p.joinTarget(q, sc, parser.Updates, unanswered)
	var arms []func()
	for _, action := range q.Actions {
		if slices.ContainsFunc(action.Where, func(e *parser.Expr) bool { return p.isFalse(e, sc) }) {
			continue
		}
		arms = append(arms, func() {
			if action.Verb != parser.Insert {
				p.perform(p.planWrite(action, target, sc))
				return
			}
			input := p.valuesList(action.Rows, sc)
			rs := p.newRows(target, action.Columns, input)
			w := &write{kind: fkeys.OnInsert, after: rs, depth: sc.frame.triggerDepth}
			if len(q.Actions) > 1 {
				p.insertContested(w, rs.arbiters(&parser.Conflict{}))
			} else if a.count != 0 { // a row that is there is passed over, without waiting
				p.insertPlain(w, func() {})
			}
		})
	}
	p.alternatives(arms...)
	return &relation{dim: target.rows.dim}
}
