package repro

import (
	"slices"
	"strconv"
	"strings"

	"github.com/lockdep/lockdep/internal/witness"
	"github.com/lockdep/lockdep/locks/model"
)

// A row is one of the witness's rows or advisory keys, with the values that the script gives it.
type row struct {
	witness.Row
	terminal *terminal
	cells    []*cell
}

// A cell is what a test had in one column of a row.
type cell struct {
	witness.Cell
	row   *row
	value *value
}

// A value is the cells that change together: those that the witness makes equal, and
// those that one constant gives.
type value struct {
	cells []*cell
	// Until it is settled, each cell has its test's text.
	settled bool
	text    string
}

func (v *value) settle(text string) { v.settled, v.text = true, text }

func (v *value) absorb(other *value) {
	if v == other {
		return
	}
	for _, c := range other.cells {
		c.value = v
	}
	v.cells = append(v.cells, other.cells...)
}

// isShared reports whether several terminals have the value.
func (v *value) isShared() bool {
	return slices.ContainsFunc(v.cells, func(c *cell) bool { return c.row.terminal != v.cells[0].row.terminal })
}

func (c *cell) now() string {
	if c.value.settled {
		return c.value.text
	}
	return c.Text
}

func (c *cell) changed() bool { return c.now() != c.Text }

func (r *row) cell(column string) *cell {
	if i := slices.IndexFunc(r.cells, func(c *cell) bool { return c.Column == column }); i >= 0 {
		return r.cells[i]
	}
	return nil
}

// key returns the cells of one of the row's names.
func (r *row) key(name model.Name) (cells []*cell) {
	columns := strings.Split(name.Key, ",")
	for i := range name.Values() {
		column := strconv.Itoa(i)
		if name.Key != "" {
			column = columns[min(i, len(columns)-1)]
		}
		cells = append(cells, r.cell(column))
	}
	return cells
}

// instance returns the row's names in the script. Once one has changed, the others
// are another row's, unless the terminal inserts them.
func (r *row) instance() model.Instance {
	if r == nil {
		return nil
	}
	var changed, kept model.Instance
	for _, name := range r.Names {
		if now := r.spell(name); now != name {
			changed = append(changed, now)
		} else {
			kept = append(kept, name)
		}
	}
	if changed != nil && !r.isInserted() {
		return changed
	}
	return append(changed, kept...)
}

// spell returns one of the row's names with the script's values.
func (r *row) spell(name model.Name) model.Name {
	values := name.Values()
	for i, c := range r.key(name) {
		if prefix, ok := strings.CutSuffix(values[i], c.Text); ok {
			values[i] = prefix + c.now()
		}
	}
	return model.Name{Key: name.Key, Value: strings.Join(values, "\x00")}
}

func (r *row) isNamed() bool { return r != nil && r.Names != nil }

func (r *row) isInserted() bool { return r.Locks[0].Mode == model.UniqueKey }

// heldLocks leaves out the lock for which the terminal waits.
func (r *row) heldLocks() []*model.Lock {
	if r.Wanted {
		return r.Locks[:len(r.Locks)-1]
	}
	return r.Locks
}
