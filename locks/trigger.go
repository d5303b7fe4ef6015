package locks

import (
	"slices"
	"strings"

	"github.com/lockdep/lockdep/fkeys"
	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/internal/value"
)

// maxTurns bounds the rows for which a trigger, a call or a loop is followed one
// by one. More rows are followed all at once.
const maxTurns = 32

const timings = fkeys.Before | fkeys.InsteadOf

func (t *table) hasTrigger(kind fkeys.TriggerType) bool {
	return slices.ContainsFunc(t.Triggers, func(trigger *fkeys.Trigger) bool { return trigger.Type&kind == kind })
}

// fires reports whether a trigger fires for the write, at a timing that is 0 for AFTER.
func (w *write) fires(trigger *fkeys.Trigger, timing, level fkeys.TriggerType) bool {
	atTime := trigger.Type&timing != 0 || timing == 0 && trigger.Type&timings == 0
	if !atTime || trigger.Type&w.kind == 0 || trigger.Type&fkeys.EachRow != level {
		return false
	}
	return w.kind != fkeys.OnUpdate || len(trigger.Columns) == 0 ||
		slices.ContainsFunc(w.sets, func(column int) bool { return slices.Contains(trigger.Columns, w.before.table.Columns[column].Name) })
}

func (p *replayer) fireStatementTriggers(w *write, timing fkeys.TriggerType) {
	for _, trigger := range w.rows().table.Triggers {
		if w.fires(trigger, timing, 0) {
			p.runTrigger(trigger, w)
		}
	}
}

func (p *replayer) fireRowTriggers(w *write, timing fkeys.TriggerType) {
	rs := w.rows()
	fires := func(trigger *fkeys.Trigger) bool { return w.fires(trigger, timing, fkeys.EachRow) }
	if !slices.ContainsFunc(rs.table.Triggers, fires) {
		return
	}
	p.under(rs.traits&noGuard, nil, func() {
		eachTurn(rs.dim, func(i int) {
			one := w
			if i >= 0 {
				narrowed := *w
				narrowed.before, narrowed.after, one = p.scratch.row(w.before, i), p.scratch.row(w.after, i), &narrowed
			}
			for _, trigger := range rs.table.Triggers {
				if fires(trigger) {
					p.fireOrDefer(trigger, one)
				}
			}
		})
	})
}

// eachTurn calls f with each row's index, or once with -1 if the rows are
// unlisted, many, or in an order that is not known.
func eachTurn(dim *dimension, f func(i int)) {
	if dim != nil && dim.size > 0 && dim.size <= maxTurns && dim.inSequence() {
		for turn := range dim.size {
			f(dim.index(turn))
		}
		return
	}
	if dim != nil {
		defer func(owner *scope) { dim.owner = owner }(dim.owner)
		dim.owner = looping
	}
	f(-1)
}

// touchesNoKey spots the commonest write: an update to which only foreign keys
// listen, and which gives them nothing to do.
func (w *write) touchesNoKey() bool {
	t := w.rows().table
	return w.kind == fkeys.OnUpdate && !w.rewrites && !w.mayRewrite &&
		!slices.ContainsFunc(t.Triggers, func(trigger *fkeys.Trigger) bool { return trigger.Function != 0 }) &&
		!slices.ContainsFunc(w.changes, func(b binding) bool { return t.identifies(t.Columns[b.column].Number) })
}

func (p *replayer) queueAfterTriggers(w *write) {
	if len(w.rows().table.Triggers) > 0 && !w.touchesNoKey() {
		p.after = append(p.after, p.event(func() {
			p.fireRowTriggers(w, 0)
			if !w.isArm {
				p.fireStatementTriggers(w, 0)
			}
		}))
	}
}

func (p *replayer) fireOrDefer(trigger *fkeys.Trigger, w *write) {
	constraint, key := trigger.Name, w.rows().table.foreignKey(trigger.ForeignKey)
	if key != nil {
		constraint = key.Name
	}
	deferred := p.isDeferred(trigger, constraint)
	fire := func() {
		switch {
		case key == nil:
			p.runTrigger(trigger, w)
		case trigger.Checks:
			p.checkParent(key, w, deferred)
		default:
			p.actOnChildren(key, w)
		}
	}
	if !deferred {
		fire()
		return
	}
	e := p.event(fire)
	e.constraint = constraint
	p.deferred = append(p.deferred, e)
}

func (p *replayer) isDeferred(trigger *fkeys.Trigger, constraint string) bool {
	if !trigger.Deferrable {
		return false
	}
	for _, name := range [...]string{constraint, ""} {
		if deferred, set := p.deferrals[name]; set {
			return deferred
		}
	}
	return trigger.Deferred
}

func (p *replayer) setConstraints(s *parser.Statement) {
	if s.Constraints == nil {
		p.deferrals = map[string]bool{"": s.Deferred}
	}
	for _, name := range s.Constraints {
		put(&p.deferrals, name, s.Deferred)
	}
	if !s.Deferred {
		p.fireDeferred(s.Constraints)
	}
}

// fireDeferred fires what was put off for the named constraints, or for all.
func (p *replayer) fireDeferred(constraints []string) {
	var kept []event
	for i := 0; i < len(p.deferred); i++ {
		e := p.deferred[i]
		if constraints != nil && !slices.Contains(constraints, e.constraint) {
			kept = append(kept, e)
			continue
		}
		schema := p.x.schema
		p.x.schema = e.schema
		p.settled(func() { p.fire(e) })
		p.x.schema = schema
	}
	p.deferred = kept
}

var operationNames = map[fkeys.TriggerType]string{
	fkeys.OnInsert: "INSERT", fkeys.OnUpdate: "UPDATE", fkeys.OnDelete: "DELETE", fkeys.OnTruncate: "TRUNCATE",
}

func (p *replayer) runTrigger(trigger *fkeys.Trigger, w *write) {
	function, read := p.x.schema.FunctionByOID(trigger.Function)
	if !read {
		p.noteUnread(parser.Name{Name: trigger.Name}, "trigger")
	}
	if function == nil {
		return
	}
	f := triggerFrame(trigger, w)
	var doubt traits
	if trigger.Conditional {
		switch holds, known := p.value(p.x.schema.when(trigger), &scope{frame: f}).single().Truth(); {
		case !known:
			doubt = uncertain
		case !holds:
			return
		}
	}
	p.under(doubt, p.through.then(Trigger, trigger.Name, 0), func() { p.runFunction(function, f) })
	if doubt == 0 && trigger.Type&(fkeys.Before|fkeys.EachRow) == fkeys.Before|fkeys.EachRow {
		w.takeOutcome(f)
	}
}

// takeOutcome applies what a BEFORE trigger did to its row.
func (w *write) takeOutcome(f *frame) {
	w.cancelled = w.cancelled || len(f.result) == 1 && f.result[0].single().State == value.Null
	for name, v := range f.variables {
		if column, ok := strings.CutPrefix(name, "new."); ok && w.kind == fkeys.OnInsert {
			w.after.set(w.after.table.Column(column), v)
		}
	}
}

func triggerFrame(trigger *fkeys.Trigger, w *write) *frame {
	t := w.rows().table
	when, level := "AFTER", "STATEMENT"
	if trigger.Type&fkeys.Before != 0 {
		when = "BEFORE"
	} else if trigger.Type&fkeys.InsteadOf != 0 {
		when = "INSTEAD OF"
	}
	if trigger.Type&fkeys.EachRow != 0 {
		level = "ROW"
	}
	f := &frame{write: w, trigger: trigger, triggerDepth: w.depth + 1, variables: map[string]vector{}}
	for name, text := range map[string]string{
		"tg_op": operationNames[w.kind], "tg_name": trigger.Name, "tg_when": when, "tg_level": level,
		"tg_table_name": t.Name, "tg_relname": t.Name, "tg_table_schema": t.Schema,
	} {
		f.variables[name] = scalar(value.Of(text))
	}
	return f
}

// version returns a column of NEW or OLD.
func (f *frame) version(record, name string) (v vector, found bool) {
	if f.write == nil || record != "new" && record != "old" {
		return vector{}, false
	}
	rs := f.write.after
	if record == "old" {
		rs = f.write.before
	}
	if rs == nil {
		return scalar(null), true
	}
	column := rs.table.Column(name)
	v = rs.column(column).plain()
	if changes, doubt := f.write.changing([]int{column}); record == "old" && changes && doubt == 0 && v.one.State != value.Known && v.many == nil {
		v.former = true
	}
	return v, true
}

// comparesVersions decides NEW.x <> OLD.x and its like from the update's SET clause.
func (f *frame) comparesVersions(e *parser.Expr) (result value.Value, ok bool) {
	if f.write == nil || f.write.kind != fkeys.OnUpdate || e.Text != "=" && e.Text != "<>" && e.Text != parser.IsDistinct {
		return result, false
	}
	a, b := e.Args[0], e.Args[1]
	var changes bool
	var doubt traits
	switch {
	case isNewAndOld(a.Qualifier, b.Qualifier) && a.Kind == parser.Column && a.Text == b.Text:
		changes, doubt = f.write.changing([]int{f.write.before.table.Column(a.Text)})
	case isNewAndOld(a.Qualifier+a.Text, b.Qualifier+b.Text): // whole rows
		changes, doubt = f.write.changing(f.write.sets)
	default:
		return result, false
	}
	if changes && doubt != 0 {
		return value.Value{}, true
	}
	return value.Bool(changes != (e.Text == "=")), true
}

func isNewAndOld(a, b string) bool { return a == "new" && b == "old" || a == "old" && b == "new" }

// transition returns a trigger's transition table of that name, or nil.
func (f *frame) transition(name string) *relation {
	if f.trigger == nil || name != f.trigger.OldTable && name != f.trigger.NewTable {
		return nil
	}
	rs := f.write.after
	if name == f.trigger.OldTable {
		rs = f.write.before
	}
	if rs == nil {
		return &relation{}
	}
	// The rows get a dimension of their own, in no order, which the trigger's queries may sort.
	result := &relation{}
	if rs.dim != nil {
		result.dim = &dimension{size: rs.dim.size, most: rs.dim.most}
	}
	for i, column := range rs.table.Columns {
		v := rs.column(i).plain()
		if v.dim == rs.dim {
			v.dim = result.dim
		} else if v.dim != nil {
			v = vector{dim: result.dim}
		}
		result.names, result.columns = append(result.names, column.Name), append(result.columns, v)
	}
	return result
}
