package repro

import (
	"fmt"
	"slices"

	"github.com/lockdep/lockdep/internal/phrase"
	"github.com/lockdep/lockdep/locks/model"
)

// meet picks a text for each value that the witness shares between terminals. At each
// joint one side keeps its test's row, so that the script needs few rows that the tests lacked.
func (r ring) meet() error {
	const maxJoints = 8
	for _, mayInvent := range []bool{false, true} {
		for yielding := range 1 << min(len(r), maxJoints) {
			if r.settle(yielding, mayInvent) && r.isWritable() {
				return nil
			}
		}
	}
	var classes []string
	for i, t := range r {
		if held := r.at(i + 1).held; t.wanted != nil && held != nil && !t.wanted.Names.Is(held.Names) {
			classes = append(classes, phrase.Class(t.want().Class))
		}
	}
	return fmt.Errorf("the tests used different members of %s, and no change of the statements' values makes them the same", phrase.List(slices.Compact(classes)))
}

// settle gives every value a text. Bit i of yielding has the firmer side of joint i give way.
func (r ring) settle(yielding int, mayInvent bool) bool {
	var keepers []*cell
	for i, waiter := range r {
		holder := r.at(i + 1)
		if waiter.wanted == nil || holder.held == nil {
			continue
		}
		keeper := waiter.wanted
		if r.isFirmer(i+1, i) == (yielding>>i&1 == 0) {
			keeper = holder.held
		}
		keepers = append(keepers, keeper.cells...)
	}
	// What the terminals share comes first, as a value of their own can more easily make way.
	keepers = slices.DeleteFunc(keepers, func(c *cell) bool { return !c.value.isShared() })
	var own []*cell
	for _, t := range r {
		for c := range t.cells {
			if c.value.settled = false; c.value.isShared() {
				keepers = append(keepers, c)
			} else {
				own = append(own, c)
			}
		}
	}
	for _, c := range keepers {
		if !c.value.settled && !c.settleNear(mayInvent) {
			return false
		}
	}
	for _, c := range own {
		if !c.value.settled && c.value.isFree(c.Text) {
			c.value.settle(c.Text)
		}
	}
	return !slices.ContainsFunc(own, func(c *cell) bool { return !c.value.settled && !c.settleNear(mayInvent) })
}

// settleNear takes the cell's own text if it can, and else another that a test had in its column.
func (c *cell) settleNear(mayInvent bool) bool {
	texts := []string{c.Text}
	for _, equal := range c.value.cells {
		texts = append(texts, equal.Text)
	}
	for other := range c.value.rivals {
		texts = append(texts, other.Text)
	}
	i := slices.IndexFunc(texts, c.value.isFree)
	if i >= 0 {
		c.value.settle(texts[i])
	} else if mayInvent {
		c.value.invent(c.row.terminal.number)
	}
	return c.value.settled
}

// rivals yields the cells that must differ from the value, as they did in a test.
func (v *value) rivals(yield func(*cell) bool) {
	for _, c := range v.cells {
		for other := range c.row.terminal.cells {
			if other.row.Class == c.row.Class && other.Column == c.Column && other.Text != c.Text && !yield(other) {
				return
			}
		}
	}
}

func (v *value) isFree(text string) bool {
	for other := range v.rivals {
		if other.value == v || other.value.settled && other.value.text == text {
			return false
		}
	}
	return true
}

// isFirmer reports whether a change of values is likelier to go wrong in terminal i than in terminal j.
func (r ring) isFirmer(i, j int) bool {
	a, b := r.firmness(i), r.firmness(j)
	return a > b || a == b && r.at(i).number < r.at(j).number
}

func (r ring) firmness(i int) (firmness int) {
	t := r.at(i)
	if t.isPresent {
		firmness += 4
	}
	// Its test shows which row belongs with which, where the other side cannot say.
	if t.held.isNamed() && !r.at(i-1).wanted.isNamed() || t.wanted.isNamed() && !r.at(i+1).held.isNamed() {
		firmness += 2
	}
	if len(t.step.Held.Through) > 0 || len(t.want().Through) > 0 || t.halfway() {
		firmness++
	}
	return firmness
}

// isWritable reports whether edits of the statements give every row its values.
func (r ring) isWritable() bool {
	for _, t := range r {
		if slices.ContainsFunc(t.rows, func(x *row) bool { return !x.isWritable() }) {
			return false
		}
		for c := range t.cells {
			if !c.value.isFree(c.now()) {
				return false
			}
		}
	}
	return true
}

func (r *row) isWritable() bool {
	t := r.terminal
	if !slices.ContainsFunc(r.cells, (*cell).changed) {
		return true
	}
	isJoint := r.Held || r.Wanted
	if order := t.step.Held.Order; isJoint && t.halfway() && (order.Sorted || order.Direction == model.Unordered) {
		return false // New values would not change the order.
	}
	return !slices.ContainsFunc(r.Locks, func(l *model.Lock) bool {
		spelled := func(cells []*cell) bool {
			return slices.ContainsFunc(cells, (*cell).changed) &&
				!slices.ContainsFunc(cells, func(c *cell) bool { return c.changed() && !t.spells(c, l) })
		}
		// A statement that picks the row by one key gets its other columns with it.
		return !spelled(r.cells) && !slices.ContainsFunc(r.Names, func(name model.Name) bool { return spelled(r.key(name)) })
	})
}
