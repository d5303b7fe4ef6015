package witness

import (
	"slices"

	"github.com/lockdep/lockdep/locks/model"
)

func (w *Witness) isWant(p place) bool { return p.lock == len(w.ring[p.step].Path.locks)-1 }

func (w *Witness) isJoint(p place) bool { return p.lock == w.ring[p.step].Held }

// isStopped reports whether some path cannot get as far as its step while the others are at theirs.
func (w *Witness) isStopped() bool {
	for a, b := range w.touchedPairs {
		for _, i := range w.row(a).locks {
			for _, j := range w.row(b).locks {
				x, y := place{a.step, i}, place{b.step, j}
				if !w.isWant(x) && !w.isWant(y) && w.meet(x, a, y, b) && w.exclude(x, y) && w.isSure(x) && w.isSure(y) {
					return true
				}
			}
		}
	}
	return w.needsChildOfNewRow()
}

// meet reports whether lock x, by its row a, and lock y, by its row b, have a row in common.
func (w *Witness) meet(x place, a member, y place, b member) bool {
	return w.rowSet(a) == w.rowSet(b) || w.sweeps(x, b, w.at(y)) || w.sweeps(y, a, w.at(x))
}

// exclude reports whether two locks cannot both be held on one row.
func (w *Witness) exclude(a, b place) bool {
	isKey := func(p place) bool { return w.at(p).Mode == model.UniqueKey }
	if !isKey(a) && !isKey(b) {
		return w.at(a).Mode.Conflicts(w.at(b).Mode)
	}
	return (!isKey(a) || w.isNew(a)) && (!isKey(b) || w.isNew(b))
}

// overlap reports whether two locks of one class have a row in common.
func (w *Witness) overlap(p pair) bool {
	for a, b := range w.rowsOf(p) {
		if w.meet(p.a, a, p.b, b) {
			return true
		}
	}
	return isWhole(w.at(p.a).Class)
}

// sweeps reports whether a cascade takes a row that another lock is sure to have.
func (w *Witness) sweeps(cascade place, m member, of *lock) bool {
	under := w.at(cascade).under
	return under != nil && of.Mode != model.UniqueKey && !slices.ContainsFunc(under, func(c cell) bool {
		v, has := w.row(m).variable(c.column)
		return !has || !w.areOne(use{cascade.step, c.variable}, use{m.step, v})
	})
}

// isSure reports whether a path that has reached its step must hold a lock. It does, even
// if its test's statement found nothing, when the ring's own locks follow from that one.
func (w *Witness) isSure(p place) bool {
	l, s := w.at(p), w.ring[p.step]
	leadsTo := func(joint *lock) bool {
		return joint.At == l.At && cascadeOf(joint.Lock) != "" && (l.Through == nil || cascadeOf(l.Lock) != "")
	}
	checksJoint := s.held().Mode == model.UniqueKey && s.held().At == l.At && l.Mode == model.ForKeyShare && !l.Uncertain
	return !l.NoGuard || w.isJoint(p) || leadsTo(s.held()) || leadsTo(s.Path.want()) || checksJoint || w.isNew(p)
}

// isNew reports whether a lock is the key of a row that the ring needs its path to insert.
// Nobody else can see that row. Any other insert may as well have found its row there.
func (w *Witness) isNew(p place) bool {
	l, s := w.at(p), w.ring[p.step]
	if l.Mode != model.UniqueKey || w.isJoint(p) || l.Exact {
		return l.Mode == model.UniqueKey
	}
	hasUpdateArm := slices.ContainsFunc(s.Path.locks, func(other lock) bool {
		return other.class == l.class && other.At == l.At && other.Mode != model.UniqueKey
	})
	held := s.held()
	return l.At == held.At && p.lock < s.Held && len(l.Through) == 1 && !hasUpdateArm &&
		len(held.Through) > 0 && held.Through[0].Kind == model.Trigger
}

// needsChildOfNewRow reports whether a path holds a row whose parent another is only now inserting.
func (w *Witness) needsChildOfNewRow() bool {
	for step, s := range w.ring {
		if s.held().Mode != model.UniqueKey || w.joints[step] == noRow {
			continue
		}
		for other, t := range w.ring {
			if other != step && t.held().Mode != model.UniqueKey && w.joints[other] != noRow &&
				w.refers(member{other, w.joints[other]}, t.held(), member{step, w.joints[step]}) {
				return true
			}
		}
	}
	return false
}

// refers reports whether a row of a lock is known to refer to another row.
func (w *Witness) refers(child member, of *lock, parent member) bool {
	same := func(r model.Reference) bool {
		u, inChild := w.row(child).variable(r.Column)
		v, inParent := w.row(parent).variable(r.To)
		return inChild && inParent && w.areOne(use{child.step, u}, use{parent.step, v})
	}
	return slices.ContainsFunc(of.References, func(key model.Reference) bool {
		return key.Table == w.row(parent).class.Name &&
			!slices.ContainsFunc(of.References, func(r model.Reference) bool { return r.Name == key.Name && !same(r) })
	})
}

// A Tie is a reason to think that two locks, which the renaming leaves apart, are one in production.
type Tie uint8

// The ties, weakest first.
const (
	// Untied locks are of one class, and no more.
	Untied Tie = iota + 1
	// UnknownKeys are advisory keys from two places, which may compute the same.
	UnknownKeys
	// EqualValues had, in each test, the values of rows on which the paths meet.
	EqualValues
	// Owner is a table to which such rows refer, and OnlyOwner one to which they refer in one way only.
	Owner
	OnlyOwner
	// ComputedKey is an advisory key that each path makes in the same way.
	ComputedKey
)

// A Guard is a class of which two paths hold instances in modes that conflict.
type Guard struct {
	Class model.Class
	Tie   Tie
}

// PossibleGuard returns the class that is likeliest to keep the paths apart, or the zero Guard.
func (w *Witness) PossibleGuard() (likeliest Guard) {
	for _, p := range w.pairs() {
		a, b := w.at(p.a), w.at(p.b)
		if w.mayGuard(p.a) && w.mayGuard(p.b) && a.Mode.Conflicts(b.Mode) {
			if tie := w.tieOf(p); tie > likeliest.Tie {
				likeliest = Guard{a.Class, tie}
			}
		}
	}
	if likeliest.Tie < UnknownKeys && w.holdUnknownKeys() {
		return Guard{Tie: UnknownKeys}
	}
	return likeliest
}

// mayGuard leaves out what a path takes after its joint. Two paths that met there would deadlock all the same.
func (w *Witness) mayGuard(p place) bool {
	l := w.at(p)
	partlyTaken := l.NoGuard && l.Order.Direction == model.Unordered
	return p.lock <= w.ring[p.step].Held && !isWhole(l.Class) && l.Mode != model.UniqueKey && !l.Exact && !partlyTaken
}

func isComputed(c model.Class) bool {
	return c.Kind == model.Advisory && (c.Shape == model.MadeAt || c.Shape == model.SentAt)
}

func (w *Witness) isContended(c model.Class) bool {
	return slices.ContainsFunc(w.ring, func(s Step) bool { return s.held().Class == c })
}

func (w *Witness) tieOf(p pair) (tie Tie) {
	l := w.at(p.a)
	if w.isJoint(p.a) || w.isJoint(p.b) {
		return Untied
	}
	if isComputed(l.Class) && !w.isContended(l.Class) {
		return ComputedKey
	}
	for step := range w.ring {
		if between := [2]int{w.before(step), step}; between == [2]int{p.a.step, p.b.step} || between == [2]int{p.b.step, p.a.step} {
			tie = max(tie, w.ownership(step, p))
		}
	}
	if tie != 0 {
		return tie
	}
	// Paths that share a row usually each have a child of their own.
	if slices.ContainsFunc(w.ring, func(s Step) bool {
		return s.held().Class.Kind == model.Rows && slices.Contains(l.Owners, s.held().Class.Name)
	}) {
		return 0
	}
	for a, b := range w.rowsOf(p) {
		if !w.isContended(l.Class) && !w.row(a).names.Is(w.row(b).names) && w.agreeOnAKey(a, b, w.changeAlike) {
			return EqualValues
		}
	}
	return Untied
}

// ownership says whether a pair's rows may own the row at a step's joint.
func (w *Witness) ownership(step int, p pair) Tie {
	owner, held := w.at(p.a).Class, w.ring[step].held()
	ways := 0
	for _, name := range held.Owners {
		if name == owner.Name && owner.Kind == model.Rows {
			ways++
		}
	}
	if ways != 1 {
		return Tie(min(ways, 1)) * Owner
	}
	// The one way may be known to lead to another row than a path holds.
	for _, r := range held.References {
		v, known := w.row(member{step, w.joints[step]}).variable(r.Column)
		mayBeOwner := func(side place) bool {
			return slices.ContainsFunc(w.at(side).rows, func(candidate int) bool {
				key, has := w.row(member{side.step, candidate}).variable(r.To)
				return !has || side.step != step || w.areOne(use{step, v}, use{side.step, key})
			})
		}
		if r.Table == owner.Name && known && (!mayBeOwner(p.a) || !mayBeOwner(p.b)) {
			return 0
		}
	}
	return OnlyOwner
}

// changeAlike reports whether two values are equal, or would be if each followed the
// renaming of an equal value in another column.
func (w *Witness) changeAlike(a, b use) bool {
	xs, ys := w.ring[a.step].Path.variables, w.ring[b.step].Path.variables
	x, y := xs[a.variable].text, ys[b.variable].text
	for i := range xs {
		for j := 0; xs[i].known && xs[i].text == x && j < len(ys); j++ {
			if ys[j].known && ys[j].text == y && w.areOne(use{a.step, i}, use{b.step, j}) {
				return true
			}
		}
	}
	return x == y
}

// holdUnknownKeys reports whether two paths hold computed keys of classes that may be one.
func (w *Witness) holdUnknownKeys() bool {
	var keys []place
	for step, s := range w.ring {
		for i, l := range s.Path.locks {
			if here := (place{step, i}); isComputed(l.Class) && w.mayGuard(here) && !w.isContended(l.Class) {
				if slices.ContainsFunc(keys, func(other place) bool {
					k := w.at(other)
					return other.step != step && k.Mode.Conflicts(l.Mode) && (k.Class.Shape == model.SentAt || l.Class.Shape == model.SentAt)
				}) {
					return true
				}
				keys = append(keys, here)
			}
		}
	}
	return false
}
