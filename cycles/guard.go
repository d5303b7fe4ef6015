package cycles

import (
	"slices"

	"github.com/lockdep/lockdep/locks/model"
)

// A judge decides whether a ring can happen, and how sure that is.
type judge struct {
	declared map[model.Class]bool
}

// exclusion says what keeps two steps from being reached at once. It is 0 for nothing.
type exclusion uint8

const (
	// otherRowsOnly is for a path and its copy, which must then work on other rows than in the test.
	otherRowsOnly exclusion = iota + 1
	guarded
)

func shareInstance(a, b *model.Lock) bool {
	return isWhole(a.Class) || slices.ContainsFunc(a.Instances, func(i model.Instance) bool { return holdsInstance(b, i) })
}

func holdsInstance(l *model.Lock, instance model.Instance) bool {
	return slices.ContainsFunc(l.Instances, instance.Is)
}

func isCopy(a, b *step) bool {
	return a.edge == b.edge || a.edge.Path != nil && a.edge.Path == b.edge.Path ||
		a.pathSite != "" && a.pathSite == b.pathSite && a.function == b.function && a.migration() == b.migration()
}

// fits reports whether s can follow the steps of an open ring.
func (j judge) fits(ring []*step, s *step) bool {
	return meets(ring[len(ring)-1], s) && !slices.ContainsFunc(ring, func(other *step) bool { return j.exclusion(other, s) == guarded })
}

func (j judge) exclusion(a, b *step) (worst exclusion) {
	if a.holds&b.holds == 0 {
		return 0
	}
	for i := range a.edge.Held {
		x := &a.edge.Held[i]
		for k := range b.edge.Held {
			y := &b.edge.Held[k]
			switch {
			case !x.Mode.Conflicts(y.Mode), x.Class != y.Class:
			case j.declared[x.Class] && !partlyTaken(x) && !partlyTaken(y):
				return guarded
			case x.NoGuard, y.NoGuard, !shareInstance(x, y):
			case !isCopy(a, b):
				return guarded
			case x.Mode == model.UniqueKey && (x == a.held || y == b.held):
				worst = otherRowsOnly
			case x.Mode == model.UniqueKey, refersToJoint(x, a), refersToJoint(x, b):
				// Each copy has its own such row, and they still share the contended one.
			case takesSeveral(x, a, b):
				worst = otherRowsOnly
			default:
				return guarded
			}
		}
	}
	return worst
}

// partlyTaken reports whether a lock stands for those rows that a statement has reached so far.
func partlyTaken(l *model.Lock) bool { return l.NoGuard && l.Order.Direction == model.Unordered }

func refersToJoint(l *model.Lock, s *step) bool {
	eachOthers := s.moves() && slices.Contains(s.want.Owners, l.Class.Name)
	return l != s.held && s.want.Class.Kind == model.Rows && slices.Contains(l.Owners, s.want.Class.Name) && !eachOthers
}

// takesSeveral reports whether the steps name more than one instance of a lock's class.
func takesSeveral(l *model.Lock, steps ...*step) bool {
	if len(l.Instances) == 0 {
		return false
	}
	hasOther := func(other *model.Lock) bool {
		return other.Class == l.Class && other.Mode != model.UniqueKey && !other.Exact &&
			slices.ContainsFunc(other.Instances, func(i model.Instance) bool { return !i.Is(l.Instances[0]) })
	}
	for _, s := range steps {
		if hasOther(s.want) {
			return true
		}
		for i := range s.edge.Held {
			if hasOther(&s.edge.Held[i]) {
				return true
			}
		}
	}
	return false
}

// meets reports whether what a wants can be what b holds.
func meets(a, b *step) bool {
	return a.wantClass == b.heldClass && waitsFor(a.wantMode, b.heldMode, b.written) && (a.wantsAny || mayBeOneInstance(a, b))
}

// wantsAny reports whether mayBeOneInstance would find nothing against a wanted lock.
func wantsAny(want *model.Lock) bool {
	return cascadeOf(want) == "" && !want.Exact && want.Mode != model.UniqueKey && want.Over == 0
}

func mayBeOneInstance(a, b *step) bool {
	want, held := a.want, b.held
	if cascade := cascadeOf(want); cascade != "" && cascade == cascadeOf(held) {
		return false // both would have to hold the row's one parent
	}
	isKey := want.Mode == model.UniqueKey
	if exact := want.Exact && held.Exact || isKey && (want.Exact || held.Exact); exact && (!shareInstance(want, held) || isKey && isCopy(a, b)) {
		return false
	}
	if want.Over == 0 || isWhole(want.Class) {
		return true
	}
	// Once the two are one row, a holds it too, which b must have let it do.
	blocks := func(l *model.Lock) bool { return l.Class == held.Class && l.Mode.Conflicts(want.Over) }
	if blocks(held) {
		return false
	}
	blockedOn := func(instance model.Instance) bool {
		for i := range b.edge.Held {
			if l := &b.edge.Held[i]; blocks(l) && (holdsInstance(l, instance) || instance == nil && l.Instances == nil) {
				return true
			}
		}
		return false
	}
	if held.Instances == nil {
		return !blockedOn(nil)
	}
	return slices.ContainsFunc(held.Instances, func(i model.Instance) bool { return !blockedOn(i) })
}

// cascadeOf returns the foreign key whose action takes a lock on rows, if one does.
func cascadeOf(l *model.Lock) string {
	if n := len(l.Through); n > 0 && l.Through[n-1].Kind == model.Cascade && l.Class.Kind == model.Rows {
		return l.Through[n-1].Name
	}
	return ""
}

// allGuarded reports whether one lock keeps all the steps apart, as when every
// path starts with the same advisory lock.
func (j judge) allGuarded(steps []*step) bool {
	for i := range steps[0].edge.Held {
		guard := &steps[0].edge.Held[i]
		holds := func(s *step) bool {
			return !takesSeveral(guard, s) && slices.ContainsFunc(s.edge.Held, func(l model.Lock) bool {
				return l.Class == guard.Class && l.Mode == guard.Mode && !l.NoGuard && (j.declared[l.Class] || shareInstance(&l, guard))
			})
		}
		if guard.Mode.Conflicts(guard.Mode) && guard.Mode != model.UniqueKey && (guard.Owners == nil || j.declared[guard.Class]) &&
			!slices.ContainsFunc(steps, func(s *step) bool { return !holds(s) }) {
			return true
		}
	}
	return false
}

// firstLocked returns a class of which every step holds an instance in modes that
// conflict, and which would be a guard if the instances were the same. It prefers
// one that owns the ring's tables, and gives the most ways in which it owns any.
func firstLocked(ring []*step) (guard model.Class, ownerships int) {
	if slices.ContainsFunc(ring, func(s *step) bool { return s.holds&ring[0].holds == 0 }) {
		return guard, 0
	}
	for i := range ring[0].edge.Held {
		l := &ring[0].edge.Held[i]
		lacks := func(s *step) bool {
			return s.held.Class == l.Class && !slices.Contains(s.held.Owners, l.Class.Name) || s.held == l ||
				!slices.ContainsFunc(s.edge.Held, func(other model.Lock) bool {
					return other.Class == l.Class && other.Mode.Conflicts(l.Mode) && !partlyTaken(&other)
				})
		}
		if isWhole(l.Class) || l.Mode == model.UniqueKey || l.Class == ring[0].held.Class || slices.ContainsFunc(ring[1:], lacks) {
			continue
		}
		if n := ownershipsOf(l.Class, ring); n > 0 {
			return l.Class, n
		}
		if guard == (model.Class{}) {
			guard = l.Class
		}
	}
	return guard, 0
}

func ownershipsOf(owner model.Class, ring []*step) (most int) {
	for _, s := range ring {
		n := 0
		for _, name := range s.held.Owners {
			if name == owner.Name && owner.Kind == model.Rows {
				n++
			}
		}
		if n == 0 {
			return 0
		}
		most = max(most, n)
	}
	return most
}
