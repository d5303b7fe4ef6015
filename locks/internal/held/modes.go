package held

import (
	"math/bits"

	"github.com/lockdep/lockdep/locks/model"
)

// inserted is the mode of a row that the transaction made. It is no lock, since
// nobody else can see the row.
const inserted model.Mode = 0

type modeSet uint32

func setOf(modes ...model.Mode) (set modeSet) {
	for _, m := range modes {
		set |= 1 << m
	}
	return set
}

func (s modeSet) has(mode model.Mode) bool { return s&setOf(mode) != 0 }

// strongest ignores the modes that are not a lock on a table, a row or an advisory key.
func (s modeSet) strongest() model.Mode {
	return model.Mode(max(0, bits.Len32(uint32(s&^setOf(inserted, model.UniqueKey)))-1))
}

// conflicts has, for each mode, those that conflict with it.
var conflicts = func() (sets [model.AwaitSnapshots + 1]modeSet) {
	for a := range model.Mode(len(sets)) {
		for b := range model.Mode(len(sets)) {
			if a.Conflicts(b) {
				sets[a] |= setOf(b)
			}
		}
	}
	return sets
}()

// covers reports whether whoever could block mode is already kept out by these modes.
func (s modeSet) covers(mode model.Mode) bool {
	if mode == model.UniqueKey {
		return s&setOf(model.ForShare, model.ForNoKeyUpdate, model.ForUpdate, model.UniqueKey) != 0
	}
	var keptOut modeSet
	for rest := s; rest != 0; rest &= rest - 1 {
		keptOut |= conflicts[bits.TrailingZeros32(uint32(rest))]
	}
	return conflicts[mode]&^keptOut == 0
}
