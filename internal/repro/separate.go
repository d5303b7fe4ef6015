package repro

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/lockdep/lockdep/locks/model"
)

// separate gives a terminal instances of its own where it would wait too early:
// two copies of a path replay one example, and so insert the same keys.
func (r ring) separate() {
	for i, t := range r {
		for _, l := range t.step.Edge.Held {
			for _, instance := range l.Instances {
				if len(instance) > 0 && !t.isRenamed(l.Class, instance) && r[:i].block(l, instance) {
					t.renameAfresh(l, instance)
				}
			}
		}
	}
}

func (t *terminal) isRenamed(class model.Class, instance model.Instance) bool {
	return slices.ContainsFunc(t.renamings, func(r renaming) bool { return r.class == class && r.from.Is(instance) })
}

// block reports whether one of the terminals holds the instance against l.
func (r ring) block(l model.Lock, instance model.Instance) bool {
	for _, t := range r {
		for _, held := range t.step.Edge.Held {
			if held.Class == l.Class && held.Mode.Conflicts(l.Mode) &&
				slices.ContainsFunc(held.Instances, func(other model.Instance) bool { return t.renamed(l.Class, other).Is(instance) }) {
				return true
			}
		}
	}
	return false
}

// renameAfresh makes up a new instance for the terminal.
func (t *terminal) renameAfresh(l model.Lock, instance model.Instance) {
	made := renaming{class: l.Class, from: instance}
	for _, name := range instance {
		if fresh, edits := t.freshName(l, name); edits != nil {
			made.to, made.edits = append(made.to, fresh), append(made.edits, edits...)
		}
	}
	if made.to != nil {
		t.renamings = append(t.renamings, made)
	}
}

// freshName changes the last of a key's columns that no joint depends on.
func (t *terminal) freshName(l model.Lock, name model.Name) (model.Name, []edit) {
	for i := range slices.Backward(name.Values()) {
		values := name.Values()
		values[i] = freshValue(values[i], t.number)
		fresh := model.Name{Key: name.Key, Value: strings.Join(values, "\x00")}
		edits, _ := t.editsFor(l, model.Instance{name}, model.Instance{fresh})
		edits = slices.DeleteFunc(edits, func(e edit) bool { return e.from == e.to })
		if len(edits) > 0 && !t.contradicts(edits) {
			return fresh, edits
		}
	}
	return name, nil
}

// freshValue returns a value of the same type that the tests are unlikely to have used.
func freshValue(value string, terminal int) string {
	if n, err := strconv.ParseInt(value, 10, 64); err == nil {
		return strconv.FormatInt(n+1000*int64(terminal), 10)
	}
	var id pgtype.UUID
	if id.Scan(value) == nil {
		id.Bytes[0] += byte(terminal)
		return id.String()
	}
	return fmt.Sprintf("%s-%d", value, terminal)
}
