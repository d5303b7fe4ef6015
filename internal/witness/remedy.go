package witness

import (
	"slices"

	"github.com/lockdep/lockdep/locks/model"
)

// This file tries remedies: it changes what the paths lock, and plays them again on the same rows.

// A move is a request of a changed path.
type move struct {
	place
	mode model.Mode
	// guards is set when the path is sure to hold the lock afterwards.
	guards bool
}

// A play has the moves of each step, in order.
type play [][]move

func (w *Witness) play() play {
	moves := make(play, len(w.ring))
	for step, s := range w.ring {
		for i, l := range s.Path.locks {
			here := place{step, i}
			moves[step] = append(moves[step], move{here, l.Mode, w.isSure(here)})
		}
	}
	return moves
}

// LockFirst has some steps take their wanted lock earlier: before the statement that
// takes the held one or, if that is too late, before any. It returns the first lock of
// that statement in the first of the steps, or nil if the paths can still deadlock.
func (w *Witness) LockFirst(steps ...int) (before *model.Lock) {
	for _, atStart := range []bool{false, true} {
		moves := w.play()
		for _, step := range slices.Backward(steps) {
			s, at := w.ring[step], 0
			if before = s.Path.locks[0].Lock; !atStart {
				before = s.held().Lock
				at = slices.IndexFunc(s.Path.locks, func(l lock) bool { return l.At == before.At })
			}
			early := moves[step][len(moves[step])-1]
			early.guards = true
			moves[step] = slices.Insert(moves[step], at, early)
		}
		if !w.canDeadlock(moves, nil) {
			return before
		}
	}
	return nil
}

// Weaken has some steps take their held lock, or else their wanted one, in another mode.
// It reports whether that ends the deadlock.
func (w *Witness) Weaken(held bool, mode model.Mode, steps ...int) bool {
	moves := w.play()
	for _, step := range steps {
		at := len(moves[step]) - 1
		if held {
			at = w.ring[step].Held
		}
		moves[step][at].mode = mode
	}
	return !w.canDeadlock(moves, nil)
}

// canDeadlock looks for a move of each step at which it waits for the next step.
// stops has those chosen for the first steps.
func (w *Witness) canDeadlock(moves play, stops []int) bool {
	step := len(stops)
	waits := func(waiter, holder int, stops []int) bool {
		want := moves[waiter][stops[waiter]]
		return slices.ContainsFunc(moves[holder][:stops[holder]], func(held move) bool {
			return w.conflict(want, held) || want.mode == model.UniqueKey && w.at(held.place).Written && w.share(want, held)
		})
	}
	if step == len(moves) {
		return waits(step-1, 0, stops)
	}
	for stop, want := range moves[step] {
		next := (step + 1) % len(moves)
		if !slices.ContainsFunc(moves[next], func(m move) bool { return w.share(want, m) }) {
			continue
		}
		stops := append(slices.Clip(stops), stop)
		if step > 0 && !waits(step-1, step, stops) || w.isKeptOut(moves, stops) {
			continue
		}
		if w.canDeadlock(moves, stops) {
			return true
		}
	}
	return false
}

// isKeptOut reports whether the latest step cannot reach its stop while the others are at theirs.
func (w *Witness) isKeptOut(moves play, stops []int) bool {
	latest := len(stops) - 1
	for other, stop := range stops[:latest] {
		for _, a := range moves[other][:stop] {
			if a.guards && slices.ContainsFunc(moves[latest][:stops[latest]], func(b move) bool { return b.guards && w.conflict(a, b) }) {
				return true
			}
		}
	}
	return false
}

func (w *Witness) conflict(a, b move) bool { return a.mode.Conflicts(b.mode) && w.share(a, b) }

func (w *Witness) share(a, b move) bool {
	return w.at(a.place).Class == w.at(b.place).Class && w.overlap(pair{a.place, b.place})
}
