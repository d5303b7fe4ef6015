package infer

import (
	"maps"
	"slices"
	"strings"

	"github.com/lockdep/lockdep/internal/catalog"
	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/internal/value"
	"github.com/lockdep/lockdep/locks/internal/request"
	"github.com/lockdep/lockdep/locks/internal/schema"
	"github.com/lockdep/lockdep/locks/model"
)

// maxRowsFollowed bounds the rows for which a trigger, a call or a loop is followed one
// by one. More rows are followed all at once.
const maxRowsFollowed = 32

const timings = catalog.Before | catalog.InsteadOf

func hasTrigger(t *schema.Table, kind catalog.TriggerType) bool {
	return slices.ContainsFunc(t.Triggers, func(trigger *catalog.Trigger) bool { return trigger.Type&kind == kind })
}

// fires reports whether a trigger fires for the write, at a timing that is 0 for AFTER.
func (w *write) fires(trigger *catalog.Trigger, timing, level catalog.TriggerType) bool {
	atTime := trigger.Type&timing != 0 || timing == 0 && trigger.Type&timings == 0
	if !atTime || trigger.Type&w.kind == 0 || trigger.Type&catalog.EachRow != level || w.heir != nil && !slices.Contains(w.heir.Triggers, trigger.OID) {
		return false
	}
	return w.kind != catalog.OnUpdate || len(trigger.Columns) == 0 ||
		slices.ContainsFunc(w.sets, func(column int) bool { return slices.Contains(trigger.Columns, w.before.table.Columns[column].Name) })
}

func (w *write) fireStatementTriggers(timing catalog.TriggerType) {
	for _, trigger := range w.rows().table.Triggers {
		if !w.inChild && w.fires(trigger, timing, 0) {
			w.runTrigger(trigger)
		}
	}
}

func (w *write) fireRowTriggers(timing catalog.TriggerType) {
	defer w.inHeirs(func(part *write) { part.fireRowTriggers(timing) })
	rs := w.rows()
	fires := func(trigger *catalog.Trigger) bool { return w.fires(trigger, timing, catalog.EachRow) }
	if !slices.ContainsFunc(rs.table.Triggers, fires) {
		return
	}
	outcomes := map[int][]value.Value{} // what the triggers made of each row, by column
	w.tx.under(rs.flags&request.NoGuard, nil, func() {
		eachRow(rs.dim, func(i int) {
			one := w
			if i >= 0 && rs.dim != nil {
				narrowed := *w
				narrowed.before, narrowed.after, narrowed.assigned, one = w.before.row(i), w.after.row(i), nil, &narrowed
			}
			for _, trigger := range rs.table.Triggers {
				if fires(trigger) {
					one.fireOrDefer(trigger)
				}
			}
			for j := 0; one != w && j < len(one.assigned); j++ {
				column := one.assigned[j]
				if outcomes[column] == nil {
					outcomes[column] = make([]value.Value, rs.dim.size)
				}
				outcomes[column][i] = one.after.value(column).single()
			}
		})
	})
	for _, column := range slices.Sorted(maps.Keys(outcomes)) {
		w.assign(binding{column, listedIn(rs.dim, outcomes[column])})
	}
}

// eachRow calls f with each row's index, or once with -1 if the rows are
// unlisted, many, or in an order that is not known.
func eachRow(dim *dimension, f func(i int)) {
	if dim != nil && dim.size > 0 && dim.size <= maxRowsFollowed && dim.inSequence() {
		for nth := range dim.size {
			f(dim.index(nth))
		}
		return
	}
	if dim != nil {
		defer func(owner *scope) { dim.owner = owner }(dim.owner)
		dim.owner = looping
	}
	f(-1)
}

// hasNoEffects spots the commonest write: an update of a table that has no trigger
// or foreign key of its own, which changes no key to which others refer.
func (w *write) hasNoEffects() bool {
	t := w.rows().table
	return w.kind == catalog.OnUpdate && len(t.References) == 0 && w.moves == no &&
		!slices.ContainsFunc(t.Triggers, func(trigger *catalog.Trigger) bool { return trigger.Function != 0 }) &&
		!slices.ContainsFunc(w.changes, func(b binding) bool { return t.IsKey(b.column) })
}

func (w *write) queueAfterTriggers() {
	if t := w.rows().table; len(t.Triggers) > 0 && !w.hasNoEffects() || slices.ContainsFunc(t.Heirs, (*schema.Heir).IsPeculiar) {
		w.tx.after = append(w.tx.after, w.tx.event(func() {
			w.fireRowTriggers(0)
			if w.moves != no { // The server inserts it anew.
				moved := &write{tx: w.tx, kind: catalog.OnInsert, after: w.after, depth: w.depth}
				w.tx.under(w.moves.doubt(), nil, func() { moved.fireRowTriggers(0) })
			}
			if !w.isArm {
				w.fireStatementTriggers(0)
			}
		}))
	}
}

func (w *write) runTrigger(trigger *catalog.Trigger) {
	function, read := w.tx.names.FunctionByOID(trigger.Function)
	if !read {
		w.tx.noteUnread(parser.Name{Name: trigger.Name}, "trigger")
	}
	if function == nil {
		return
	}
	if function.PassesRow && (trigger.Type&catalog.Before == 0 || !slices.ContainsFunc(function.Body.Assigns, w.rows().table.Matters)) {
		return
	}
	f := &frame{write: w, trigger: trigger, triggerDepth: w.depth + 1}
	var doubt request.Flags
	if trigger.Conditional {
		switch holds, known := w.tx.newScope(f).value(w.rows().table.Conditions[trigger]).single().Truth(); {
		case !known:
			doubt = request.Uncertain
		case !holds:
			return
		}
	}
	w.tx.replayOrRun(f, func() {
		w.tx.under(doubt, w.tx.through.Then(model.Trigger, trigger.Name, 0), func() { w.tx.runFunction(function, f) })
	})
	if doubt == 0 && trigger.Type&(catalog.Before|catalog.EachRow) == catalog.Before|catalog.EachRow {
		w.takeOutcome(f)
	}
}

// takeOutcome applies what a BEFORE trigger did to its row.
func (w *write) takeOutcome(f *frame) {
	w.cancelled = w.cancelled || len(f.result) == 1 && f.result[0].single().State == value.Null
	for _, name := range slices.Sorted(maps.Keys(f.variables)) {
		column, isOfNew := strings.CutPrefix(name, "new.")
		if !isOfNew || w.after == nil || w.after.table.Column(column) < 0 {
			continue
		}
		b := binding{w.after.table.Column(column), f.variables[name]}
		if w.before != nil {
			old := w.before.column(b.column)
			// What is made from unchanged columns alone is taken to be as it was made last time.
			if b.stems == fromKept || b.id != 0 && b.id == old.id || sameValue(old.single(), b.single()) || !w.after.table.Matters(column) {
				continue
			}
			w.mayNotChange = w.mayNotChange || b.stems == 0 && b.one == value.Value{Type: b.one.Type}
		}
		w.assign(b)
	}
}

// assign gives the rows a value from a trigger.
func (w *write) assign(b binding) {
	if w.assigned = append(slices.Clip(w.assigned), b.column); w.before == nil {
		w.after.set(b.column, b.vector)
	} else {
		w.change(b)
	}
}
