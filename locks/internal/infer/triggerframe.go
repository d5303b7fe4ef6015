package infer

import (
	"slices"

	"github.com/lockdep/lockdep/internal/catalog"
	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/internal/value"
	"github.com/lockdep/lockdep/locks/internal/request"
)

// This file has what a trigger's function can read of the write that fired it.

// stems says which columns of its row a trigger has made a value from.
type stems uint8

const (
	// fromKept columns are those that the update leaves as they are.
	fromKept stems = 1 << iota
	fromChanged
)

var operationNames = map[catalog.TriggerType]string{
	catalog.OnInsert: "INSERT", catalog.OnUpdate: "UPDATE", catalog.OnDelete: "DELETE", catalog.OnTruncate: "TRUNCATE",
}

// triggerVariable returns TG_OP or one of its like.
func (f *frame) triggerVariable(name string) (v vector, found bool) {
	if f.trigger == nil {
		return v, false
	}
	var text string
	switch t, kind := f.write.rows().table, f.trigger.Type; {
	case name == "tg_op":
		text = operationNames[f.write.kind]
	case name == "tg_name":
		text = f.trigger.Name
	case name == "tg_table_name", name == "tg_relname":
		text = t.Name
	case name == "tg_table_schema":
		text = t.Schema
	case name == "tg_level" && kind&catalog.EachRow != 0:
		text = "ROW"
	case name == "tg_level":
		text = "STATEMENT"
	case name == "tg_when" && kind&catalog.Before != 0:
		text = "BEFORE"
	case name == "tg_when" && kind&catalog.InsteadOf != 0:
		text = "INSTEAD OF"
	case name == "tg_when":
		text = "AFTER"
	default:
		return v, false
	}
	return scalar(value.Of(text)), true
}

// version returns a column of NEW or OLD.
func (f *frame) version(record, name string) (v vector, found bool) {
	if f.write == nil || record != "new" && record != "old" {
		return vector{}, false
	}
	f.noteRead()
	rs := f.write.after
	if record == "old" {
		rs = f.write.before
	}
	if rs == nil {
		return scalar(null), true
	}
	column := rs.table.Column(name)
	v = rs.column(column).plain()
	changes, doubt := f.write.changing([]int{column})
	if record == "old" && changes && doubt == 0 && v.one.State != value.Known && v.many == nil {
		v.former = true
	}
	if v.stems = fromKept; changes || record == "old" {
		v.stems = fromChanged
	}
	return v, true
}

// comparesVersions decides NEW.x <> OLD.x and its like from the update's SET clause.
func (f *frame) comparesVersions(e *parser.Expr) (result value.Value, ok bool) {
	if f.write == nil || f.write.kind != catalog.OnUpdate || e.Text != "=" && e.Text != "<>" && e.Text != parser.IsDistinct {
		return result, false
	}
	a, b := e.Args[0], e.Args[1]
	var changes bool
	var doubt request.Flags
	switch {
	case isNewAndOld(a.Qualifier, b.Qualifier) && a.Kind == parser.Column && a.Text == b.Text:
		changes, doubt = f.write.changing([]int{f.write.before.table.Column(a.Text)})
	case isNewAndOld(a.Qualifier+a.Text, b.Qualifier+b.Text): // whole rows
		changes, doubt = f.write.changing(f.write.sets)
	default:
		return result, false
	}
	if f.noteRead(); changes && doubt != 0 {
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
	f.noteRead()
	rs := f.write.after
	if name == f.trigger.OldTable {
		rs = f.write.before
	}
	if rs == nil {
		return &relation{}
	}
	// The rows get a dimension of their own, in no order, which the trigger's queries may sort.
	result := &relation{empty: rs.flags.Has(request.Missed)}
	if rs.dim != nil {
		result.dim = &dimension{size: rs.dim.size, most: rs.dim.most}
	}
	for i, column := range rs.table.Columns[:rs.table.Visible] {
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

// withoutTransitions leaves out the transition tables, which are not in the catalog and have no locks.
func (f *frame) withoutTransitions(uses []parser.TableUse) []parser.TableUse {
	if f.trigger == nil || f.trigger.OldTable == "" && f.trigger.NewTable == "" {
		return uses
	}
	return slices.DeleteFunc(slices.Clone(uses), func(use parser.TableUse) bool {
		return use.Name.Schema == "" && (use.Name.Name == f.trigger.OldTable || use.Name.Name == f.trigger.NewTable)
	})
}

func (f *frame) noteRead() { f.readsRow, f.write.tx.readsValues = true, true }
