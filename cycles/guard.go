package cycles

import (
	"iter"
	"slices"

	"github.com/lockdep/lockdep/internal/span"
	"github.com/lockdep/lockdep/internal/witness"
	"github.com/lockdep/lockdep/locks/model"
)

// exclusion says what keeps two steps from being reached at once. It is 0 for nothing.
type exclusion uint8

const (
	// otherRowsOnly is for a path and its copy, which must then work on other rows than in the test.
	otherRowsOnly exclusion = iota + 1
	guarded
)

// isWhole reports whether a class is its own only instance.
func isWhole(c model.Class) bool { return c.Kind == model.Table || c.Kind == model.Snapshots }

func shareInstance(a, b *model.Lock) bool {
	return isWhole(a.Class) || slices.ContainsFunc(a.Instances, func(i model.Instance) bool { return holdsInstance(b, i) })
}

func holdsInstance(l *model.Lock, instance model.Instance) bool {
	return slices.ContainsFunc(l.Instances, instance.Is)
}

// isCopy reports whether two steps are from the same code, run twice at once.
func isCopy(a, b *step) bool {
	return a.edge == b.edge || a.edge.Path != nil && a.edge.Path == b.edge.Path ||
		a.edge.begin != "" && a.edge.begin == b.edge.begin && a.sites.function == b.sites.function && a.sites.migration == b.sites.migration
}

// exclusion looks for a lock that both steps hold, in modes that conflict. The
// search asks about the same two many times, so the answers are kept.
func (j *judge) exclusion(a, b *step) exclusion {
	if isCopy(a, b) {
		found, known := j.ofCopies[[2]*step{a, b}]
		if !known {
			found = j.exclusionOfCopies(a, b)
			j.ofCopies[[2]*step{a, b}] = found
		}
		return found
	}
	// For different paths only the edges matter, and many steps share an edge.
	pair := [2]int32{min(a.edge.number, b.edge.number), max(a.edge.number, b.edge.number)}
	found, known := j.ofEdges[pair]
	if !known {
		found = j.exclusionOfEdges(a.edge, b.edge)
		j.ofEdges[pair] = found
	}
	return found
}

func (j *judge) exclusionOfEdges(a, b *edge) exclusion {
	for x, y := range conflicts(a, b) {
		if j.isDeclaredGuard(x, y) || isOneInstance(x, y) && !isAnyKey(x, a) && !isAnyKey(y, b) {
			return guarded
		}
	}
	return 0
}

func (j *judge) exclusionOfCopies(a, b *step) (worst exclusion) {
	for x, y := range conflicts(a.edge, b.edge) {
		switch {
		case j.isDeclaredGuard(x, y):
			return guarded
		case !isOneInstance(x, y):
		case x.Mode == model.UniqueKey && (x == a.held || y == b.held):
			worst = otherRowsOnly
		case x.Mode == model.UniqueKey, refersToWanted(x, a), refersToWanted(x, b), x.Varies && isAnyKey(x, a.edge):
			// Each copy has its own such row, and they still share the contended one.
		case takesSeveral(x, a, b), isUnrelated(x, a):
			worst = otherRowsOnly
		default:
			return guarded
		}
	}
	return worst
}

// isAnyKey reports whether the source shows that a held row is only the one that its test
// happened to use. An owner of the wanted rows is theirs, and so no such row.
func isAnyKey(l *model.Lock, e *edge) bool {
	return l.Source != nil && (l.Source.Chooser == model.ByCaller || l.Source.Chooser == model.BySort) ||
		l.Varies && !slices.Contains(e.Want.Owners, l.Class.Name)
}

// isUnrelated reports whether a path has found or made a row by an argument, as it does one of many, and nothing
// ties that to the rows whose order is at stake.
func isUnrelated(l *model.Lock, s *step) bool {
	isUpsert := slices.ContainsFunc(s.edge.Held, func(key model.Lock) bool {
		return key.Class == l.Class && key.At == l.At && key.Mode == model.UniqueKey
	})
	return isUpsert && s.moves() && l.Class != s.want.Class && l.Pins == nil && !slices.Contains(s.want.Owners, l.Class.Name) && !witness.IsPartOf(l, s.want)
}

func (j *judge) isDeclaredGuard(x, y *model.Lock) bool {
	return j.declared[x.Class] && !partlyTaken(x) && !partlyTaken(y)
}

// isOneInstance reports whether two locks of a class are sure to be held on the same instance.
func isOneInstance(x, y *model.Lock) bool {
	return !x.NoGuard && !y.NoGuard && shareInstance(x, y) && !areSpansApart(x, y)
}

func areSpansApart(a, b *model.Lock) bool {
	return slices.ContainsFunc(a.Pins, span.Is) && pinsDiffer(a, b)
}

// conflicts yields each pair of locks that two edges hold on one class, in modes that conflict.
func conflicts(a, b *edge) iter.Seq2[*model.Lock, *model.Lock] {
	return func(yield func(x, y *model.Lock) bool) {
		rest := b.byClass
		for _, x := range a.byClass {
			for len(rest) > 0 && rest[0].class < x.class {
				rest = rest[1:]
			}
			for _, y := range rest {
				if y.class != x.class {
					break
				}
				if x.Mode.Conflicts(y.Mode) && !yield(x.Lock, y.Lock) {
					return
				}
			}
		}
	}
}

// partlyTaken reports whether a lock stands for those rows that a statement has reached so far.
func partlyTaken(l *model.Lock) bool { return l.NoGuard && l.Order.Direction == model.Unordered }

// refersToWanted reports whether a lock's rows refer by foreign key to the table that the step wants.
func refersToWanted(l *model.Lock, s *step) bool {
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

// mayBeOneInstance reports whether the instance that a wants can be one that b holds.
func mayBeOneInstance(a, b *step) bool {
	want, held := a.want, b.held
	if cascade := cascadeOf(want); cascade != "" && cascade == cascadeOf(held) {
		return false // both would have to hold the row's one parent
	}
	if isChildCheck(want) && !held.Written || areSpansApart(want, held) {
		return false
	}
	isKey := want.Mode == model.UniqueKey
	if exact := want.Exact && held.Exact || isKey && (want.Exact || held.Exact); exact && (!shareInstance(want, held) || isKey && isCopy(a, b) && !isDeferredKey(want)) {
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

func isChildCheck(l *model.Lock) bool {
	return len(l.Through) > 0 && l.Through[len(l.Through)-1].Kind == model.ChildCheck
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
func (j *judge) allGuarded(steps []*step) bool {
	for i := range steps[0].edge.Held {
		guard := &steps[0].edge.Held[i]
		holds := func(s *step) bool {
			return !takesSeveral(guard, s) && slices.ContainsFunc(s.edge.Held, func(l model.Lock) bool {
				return l.Class == guard.Class && l.Mode == guard.Mode && !l.NoGuard && (j.declared[l.Class] || shareInstance(&l, guard) && !l.Varies && !isAnyKey(&l, s.edge) && !isUnrelated(&l, s))
			})
		}
		if guard.Mode.Conflicts(guard.Mode) && guard.Mode != model.UniqueKey && (guard.Owners == nil || j.declared[guard.Class]) &&
			!slices.ContainsFunc(steps, func(s *step) bool { return !holds(s) }) {
			return true
		}
	}
	return false
}
