package symbolic

import (
	"fmt"
	"go/token"
	"maps"
	"slices"
	"strings"
)

// A world is one way for the symbols to compare. It decides each comparison when it is
// first asked, so only those that bear on a key are ever tried.
type world struct {
	// picks has its decisions, and options how many ways each could have gone.
	picks, options []int
	numbers        map[value]int
	// relations has the sign of x - y, by the identities of x and y.
	relations map[[2]string]int
	truths    map[string]bool
	// conditions has the unknown conditions that it has decided, and shuffles the maps.
	conditions, shuffles []*symbol
	// swaps has the choices of sorts that it has passed, outside any condition.
	swaps       []*choice
	inCondition int
	// While it is peeking it decides nothing, and sets undecided if it would have to.
	peeking, undecided bool
	// pending is the first comparison that the latest peek could not make.
	pending [2]string
}

// explore visits every world until told to stop, and reports whether there were few enough.
func explore(numbers map[value]int, visit func(*world)) bool {
	const maxWorlds = 500
	var picks []int
	for range maxWorlds {
		w := &world{picks: picks, numbers: numbers, relations: map[[2]string]int{}, truths: map[string]bool{}}
		visit(w)
		last := len(w.options) - 1
		for last >= 0 && w.picks[last] == w.options[last]-1 {
			last--
		}
		if last < 0 {
			return true
		}
		picks = slices.Clone(w.picks[:last+1])
		picks[last]++
	}
	return false
}

func (w *world) pick(options int) int {
	if len(w.options) == len(w.picks) {
		w.picks = append(w.picks, 0)
	}
	w.options = append(w.options, options)
	return w.picks[len(w.options)-1]
}

// resolve makes a value's choices.
func (w *world) resolve(v value) value {
	for {
		switch c := v.(type) {
		case *choice:
			if c.sortedAt.IsValid() && w.inCondition == 0 {
				w.swaps = append(w.swaps, c)
			}
			if v = c.otherwise; w.holds(c.when) != c.unless {
				v = c.then
			}
		case pointer:
			if _, isPointer := c.to.value.(pointer); isPointer {
				return nil
			}
			v = c.to.value
		default:
			return v
		}
	}
}

func (w *world) holds(v value) bool {
	w.inCondition++
	defer func() { w.inCondition-- }()
	v = w.resolve(v)
	if holds, known := truthOf(v); known {
		return holds
	}
	if c, isComparison := v.(*comparison); isComparison {
		sign := w.relation(c.x, c.y)
		return c.isEqual && sign == 0 || !c.isEqual && sign < 0
	}
	id := w.identity(v)
	if _, decided := w.truths[id]; !decided {
		if w.undecided = w.undecided || w.peeking; w.peeking {
			return false
		}
		w.truths[id] = w.pick(2) == 1
		if s, isSymbol := v.(*symbol); isSymbol && s.origin == shuffled {
			w.shuffles = append(w.shuffles, s)
		} else if isSymbol {
			w.conditions = append(w.conditions, s)
		}
	}
	return w.truths[id]
}

// partsOf returns what a resolved value is made of, if it is made of others.
func partsOf(v value) (op string, parts []value, lossy bool) {
	switch v := v.(type) {
	case *symbol:
		if v.origin == computed {
			return v.op, v.args, v.lossy
		}
		// A row that one key has found stands for that key.
		if v.row != nil && v.row.of.isSingle && len(v.row.of.args) > 0 {
			return fmt.Sprint("row ", v.row.of.text, " ", v.column), v.row.of.args, v.column != "id" && v.column != ""
		}
	case *list:
		for _, item := range v.items {
			parts = append(parts, item.value)
		}
		return "list", parts, false
	case *record:
		names := slices.Sorted(maps.Keys(v.fields))
		for _, name := range names {
			parts = append(parts, v.fields[name].value)
		}
		return "record " + strings.Join(names, " "), parts, false
	}
	return "", nil, false
}

// identity is the same for values that are sure to be equal.
func (w *world) identity(v value) string { return w.identityWithin(v, 0) }

const maxNesting = 8

func (w *world) identityWithin(v value, depth int) string {
	v = w.resolve(v)
	if l, isLiteral := v.(literal); isLiteral {
		return l.ExactString()
	}
	if op, parts, _ := partsOf(v); op != "" && depth < maxNesting {
		for _, part := range parts {
			op += "(" + w.identityWithin(part, depth+1) + ")"
		}
		return op
	}
	if _, numbered := w.numbers[v]; !numbered {
		w.numbers[v] = len(w.numbers)
	}
	return fmt.Sprint("#", w.numbers[v])
}

// relation returns the sign of x - y. Two results of one function go by its arguments:
// the order of keys that are hashed from sorted IDs is as good as sorted.
func (w *world) relation(x, y value) int {
	x, y = w.resolve(x), w.resolve(y)
	a, aIsLiteral := x.(literal)
	b, bIsLiteral := y.(literal)
	if aIsLiteral && bIsLiteral {
		return order(a, b)
	}
	ids := [2]string{w.identity(x), w.identity(y)}
	xOp, xs, lossy := partsOf(x)
	yOp, ys, _ := partsOf(y)
	switch {
	case ids[0] == ids[1]:
		return 0
	case xOp == "-" && ids[1] == "0":
		return w.relation(xs[0], xs[1])
	case yOp == "-" && ids[0] == "0":
		return w.relation(ys[1], ys[0])
	case xOp == "-" && yOp == "-" && w.identity(xs[0]) == w.identity(ys[0]):
		return w.relation(ys[1], xs[1])
	case xOp != "" && xOp == yOp && len(xs) == len(ys) && !lossy && len(ids[0]) < 1000:
		for i := range xs {
			if sign := w.relation(xs[i], ys[i]); sign != 0 {
				return sign
			}
		}
		return 0
	}
	return w.decide(ids)
}

func (w *world) decide(ids [2]string) int {
	if sign, implied := w.implied(ids[0], ids[1], 0, []string{ids[0]}); implied {
		return sign
	}
	if w.peeking {
		if w.undecided = true; w.pending == [2]string{} {
			w.pending = [2]string{min(ids[0], ids[1]), max(ids[0], ids[1])}
		}
		return 0
	}
	sign := w.pick(3) - 1
	w.relations[ids], w.relations[[2]string{ids[1], ids[0]}] = sign, -sign
	return sign
}

// implied follows the decided relations from one identity to another, as long as they go one way.
func (w *world) implied(from, to string, sign int, passed []string) (int, bool) {
	for pair, step := range w.relations {
		if pair[0] != from || step*sign < 0 || slices.Contains(passed, pair[1]) {
			continue
		}
		if sign != 0 {
			step = sign
		}
		if pair[1] == to {
			return step, true
		}
		if total, found := w.implied(pair[1], to, step, append(passed, pair[1])); found {
			return total, true
		}
	}
	return 0, false
}

// peek returns whether a condition holds, if what has been decided settles that.
func (w *world) peek(when value) (holds, settled bool) {
	w.peeking, w.undecided, w.pending = true, false, [2]string{}
	holds = w.holds(when)
	w.peeking = false
	return holds, !w.undecided
}

// sortsOf makes all the choices in two keys, and returns the sorts that put one before the other.
func (w *world) sortsOf(first, second []value) (sorts []token.Pos) {
	w.identity(derive("key", first...))
	ofFirst := w.swaps
	w.swaps = nil
	w.identity(derive("key", second...))
	for _, c := range w.swaps {
		if slices.ContainsFunc(ofFirst, func(other *choice) bool { return other.when == c.when }) && !slices.Contains(sorts, c.sortedAt) {
			sorts = append(sorts, c.sortedAt)
		}
	}
	return sorts
}

// anySign stands for all three signs of a relation that nothing has decided.
const anySign = 2

// signOf returns the sign of x - y for two resolved values. It decides that only if one of some
// guards turns on it, which keeps the worlds of a key of many columns few.
func (w *world) signOf(x, y value, guards []*guard) int {
	for {
		w.peeking, w.undecided, w.pending = true, false, [2]string{}
		sign := w.relation(x, y)
		undecided, needed := w.undecided, w.pending
		if w.peeking = false; !undecided {
			return sign
		}
		if needed == [2]string{} { // A part of one is still to be chosen.
			return w.relation(x, y)
		}
		if !slices.ContainsFunc(guards, func(g *guard) bool { return w.turnsOn(g, needed) }) {
			return anySign
		}
		w.decide(needed)
	}
}

func (w *world) turnsOn(g *guard, comparison [2]string) bool {
	for ; g != nil; g = g.outer {
		if _, settled := w.peek(g.when); !settled && w.pending == comparison {
			return true
		}
	}
	return false
}

// allows reports whether a place under a guard can be reached, for all that has been decided.
func (w *world) allows(reached *guard, forbidden []*guard) bool {
	for g := reached; g != nil; g = g.outer {
		if holds, settled := w.peek(g.when); settled && holds != g.holds {
			return false
		}
	}
	return !slices.ContainsFunc(forbidden, func(g *guard) bool {
		if reached.includes(g) {
			return false
		}
		for ; !reached.includes(g); g = g.outer {
			if holds, settled := w.peek(g.when); !settled || holds != g.holds {
				return false
			}
		}
		return true
	})
}

// leavesOf returns the symbols that go into a value. Without a world it takes both ways of each choice.
func leavesOf(v value, w *world) (leaves []*symbol) {
	budget := 200
	var add func(value)
	add = func(v value) {
		if budget--; budget < 0 {
			return
		}
		if w != nil {
			v = w.resolve(v)
		}
		op, parts, _ := partsOf(v)
		switch v := v.(type) {
		case *choice:
			parts = []value{v.then, v.otherwise}
		case pointer:
			parts = []value{v.to.value}
		case *symbol:
			if (op == "" || v.origin != computed) && !slices.Contains(leaves, v) {
				leaves = append(leaves, v)
			}
		}
		for _, part := range parts {
			add(part)
		}
	}
	add(v)
	return leaves
}

// isSteady reports whether a value is the same in every call.
func isSteady(v value) bool { return areSteady(leavesOf(v, nil)) }

func areSteady(leaves []*symbol) bool {
	return !slices.ContainsFunc(leaves, func(s *symbol) bool { return s.origin != state })
}
