// Package span keeps the range of an exclusion constraint in a pin, so that records need no other field for it.
package span

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/lockdep/lockdep/locks/model"
)

// An End is one of a range's. Its Text is empty if there is no bound.
type End struct {
	Text      string
	Inclusive bool
}

const suffix = " &&"

// Pin returns the pin of a column's range.
func Pin(column string, from, to End) model.Pin {
	brackets := map[bool]string{true: "[]", false: "()"}
	return model.Pin{Column: column + suffix, Value: brackets[from.Inclusive][:1] + from.Text + "," + to.Text + brackets[to.Inclusive][1:]}
}

// Is reports whether a pin has a range.
func Is(p model.Pin) bool { return strings.HasSuffix(p.Column, suffix) && len(p.Value) >= len("(,)") }

func ends(p model.Pin) (from, to End) {
	last := len(p.Value) - 1
	from.Text, to.Text, _ = strings.Cut(p.Value[1:last], ",")
	from.Inclusive, to.Inclusive = p.Value[0] == '[', p.Value[last] == ']'
	return from, to
}

func isBefore(to, from End) bool {
	order := strings.Compare(to.Text, from.Text)
	a, errA := strconv.ParseFloat(to.Text, 64)
	if b, errB := strconv.ParseFloat(from.Text, 64); errA == nil && errB == nil {
		order = cmp.Compare(a, b)
	}
	return to.Text != "" && from.Text != "" && (order < 0 || order == 0 && (!to.Inclusive || !from.Inclusive))
}

// Contradict reports whether no one row or key can have both pins.
func Contradict(a, b model.Pin) bool {
	if a.Column != b.Column || !Is(a) || !Is(b) {
		return a.Column == b.Column && a.Value != b.Value
	}
	aFrom, aTo := ends(a)
	bFrom, bTo := ends(b)
	return isBefore(aTo, bFrom) || isBefore(bTo, aFrom)
}
