package symbolic

import (
	"cmp"
	"fmt"
	"go/token"
	"maps"
	"slices"
	"strings"

	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/locks/model"
)

// A verdict is what one run, or a function with its callers, says of the order.
type verdict struct {
	// order is nil if no two keys were taken.
	order *model.KeyOrder
	// reached is set if the run came to the statements, and needsCaller if a caller could change the answer.
	reached, needsCaller bool
	varying              []int
	inOneStatement       bool
}

func (v verdict) isUnordered() bool { return v.order != nil && v.order.Chooser == model.ByCaller }

func (v verdict) doubted(why model.Waypoint) verdict {
	doubtful := *v.order
	doubtful.Chooser, doubtful.Trail = model.Unfollowed, append([]model.Waypoint{why}, doubtful.Trail...)
	v.order = &doubtful
	return v
}

func (r *Reader) waypoint(at token.Pos, text string) model.Waypoint {
	return model.Waypoint{Frame: r.tree.FrameAt(at), Text: text}
}

// An outcome is how two keys compare in one world.
type outcome struct {
	// signs has that of the first key less the second, or anySign, for each column.
	signs []int
	// first and second are the identities in the first column that differs, and role is what fixes their order, if anything.
	first, second, role string
	// followed has the leaves of those columns that differ by nothing unfollowed.
	leaves, followed []*symbol
	sorts            []token.Pos
	world            *world
}

// verdict looks at the keys that a run has sent.
func (r *run) verdict(q Question, routes [2][]stop) verdict {
	wants := bestOf(r.sent[0])
	helds := wants
	if q.Held != nil {
		helds = bestOf(r.sent[1])
	}
	if len(wants) == 0 || len(helds) == 0 {
		return verdict{needsCaller: true}
	}
	v := verdict{reached: true}
	isLost := func(s sending) bool { return slices.Contains(s.key, nil) }
	if wants[0].key == nil || helds[0].key == nil || len(wants) > 1 && isLost(wants[0]) && isLost(wants[len(wants)-1]) {
		v.needsCaller = true
		if q.Held != nil || len(wants) > 1 && !r.areAlike(wants[0], wants[1]) {
			v.order = r.keyOrder(model.Unfollowed, routes, r.waypoint(wants[0].by, "nothing shows which of this call's arguments is the key"))
		}
		return v
	}
	outcomes, fixed, complete := r.outcomes(helds, wants, q)
	var leaves []*symbol
	for _, o := range outcomes {
		leaves = append(leaves, o.leaves...)
	}
	for column := range q.Want.Key {
		if slices.ContainsFunc(outcomes, func(o outcome) bool { return o.signs[column] != 0 }) {
			v.varying = append(v.varying, column)
		}
	}
	v.inOneStatement = wants[len(wants)-1].nth > 0
	by, isSorted := commonOrder(outcomes, q.Want.Key)
	switch {
	case len(outcomes) == 0 && fixed == "" && complete:
	case slices.ContainsFunc(leavesOf(derive("keys", slices.Concat(helds[0].key, wants[len(wants)-1].key)...), nil), hasOrigin(fresh)):
		v.order = &model.KeyOrder{Chooser: model.Unshared}
	case !complete && isSorted:
		v.order = r.keyOrder(model.Unfollowed, routes, r.waypoint(wants[0].by, "too many conditions decide these keys"))
	case len(outcomes) == 0:
		v.order = &model.KeyOrder{Chooser: model.ByCode, Rule: fixed}
	case isSorted:
		v.order = r.keyOrder(model.BySort, routes, r.sortsPassed(outcomes, "the keys are sorted here")...)
		v.order.By = by
	default:
		v.order = r.disorder(outcomes, leaves, q, routes)
		v.needsCaller = !isShuffled(outcomes) && (slices.ContainsFunc(leaves, hasOrigin(parameter)) || r.usedState && v.order.Chooser == model.Unfollowed)
		if v.isUnordered() && r.unseenLock.IsValid() {
			v = v.doubted(r.waypoint(r.unseenLock, "a caller that no test runs takes this lock first, which may keep its copies apart"))
		}
	}
	return v
}

func hasOrigin(o origin) func(*symbol) bool { return func(s *symbol) bool { return s.origin == o } }

func isShuffled(outcomes []outcome) bool {
	return slices.ContainsFunc(outcomes, func(o outcome) bool { return len(o.world.shuffles) > 0 && o.sorts == nil })
}

// bestOf picks among the calls on a statement's line: the first that has the key, or else the last.
func bestOf(all []sending) []sending {
	if len(all) == 0 {
		return nil
	}
	best := all[len(all)-1]
	if i := slices.IndexFunc(all, func(s sending) bool { return s.key != nil }); i >= 0 {
		best = all[i]
	}
	all = slices.DeleteFunc(slices.Clone(all), func(s sending) bool { return s.by != best.by || (s.key == nil) != (best.key == nil) })
	return all[:min(len(all), maxItems)]
}

// areAlike reports whether two sendings are given the same values, as those of a retry are.
func (r *run) areAlike(a, b sending) bool {
	return !slices.ContainsFunc(leavesOf(derive("all", b.given...), nil), func(leaf *symbol) bool {
		return leaf.origin != unfollowed && !slices.Contains(leavesOf(derive("all", a.given...), nil), leaf)
	})
}

// outcomes compares each key with each later one in every world. It leaves out the pairs
// whose order the code fixes without comparing them, and says how it does.
func (r *run) outcomes(helds, wants []sending, q Question) (all []outcome, fixed string, complete bool) {
	numbers := map[value]int{}
	complete = true
	for _, want := range wants {
		for _, held := range helds {
			if held.turn >= want.turn {
				continue
			}
			var outcomes []outcome
			complete = explore(numbers, func(w *world) {
				if o, differ := r.outcomeIn(w, held, want, slices.Concat(helds, wants), q); differ {
					outcomes = append(outcomes, o)
				}
			}) && complete
			if role := commonRole(outcomes); role != "" {
				fixed = cmp.Or(fixed, role)
			} else {
				all = append(all, outcomes...)
			}
		}
	}
	return all, fixed, complete
}

func (r *run) outcomeIn(w *world, held, want sending, all []sending, q Question) (o outcome, differ bool) {
	o.world = w
	o.sorts = w.sortsOf(held.key, want.key)
	guards := append([]*guard{held.guard, want.guard}, r.forbidden...)
	for column, y := range want.key[:min(len(want.key), len(held.key))] {
		x := held.key[column]
		if w.resolve(x) == nil || w.resolve(y) == nil {
			return o, false
		}
		sign := w.signOf(x, y, guards)
		o.signs = append(o.signs, sign)
		// Two rounds of an outer loop are taken to be for different items.
		inGroup := func(s sending) bool { return s.turn != held.turn && s.key[column] == x }
		if sign == 0 && x != y && len(want.key) > 1 && slices.ContainsFunc(all, inGroup) {
			return o, false
		}
		if sign == 0 {
			continue
		}
		if !differ {
			o.first, o.second, o.role = w.identity(x), w.identity(y), roleOf(w, x, y, normal(q.Want.Key[column].Name))
		}
		xs, ys := leavesOf(x, w), leavesOf(y, w)
		differ, o.leaves, o.followed = true, slices.Concat(o.leaves, xs, ys), append(o.followed, followedDifference(xs, ys)...)
	}
	wanted := w.identity(derive("key", want.key...))
	isHeld := slices.ContainsFunc(all, func(s sending) bool { return s.turn < want.turn && w.identity(derive("key", s.key...)) == wanted })
	return o, differ && !isHeld && w.allows(held.guard, r.forbidden) && w.allows(want.guard, r.forbidden)
}

// followedDifference returns the leaves that only one of two values has, if each has some and all were followed.
func followedDifference(xs, ys []*symbol) []*symbol {
	without := func(all, others []*symbol) []*symbol {
		return slices.DeleteFunc(slices.Clone(all), func(s *symbol) bool { return s.origin == state || slices.Contains(others, s) })
	}
	xs, ys = without(xs, ys), without(ys, xs)
	if both := slices.Concat(xs, ys); len(xs) > 0 && len(ys) > 0 && !slices.ContainsFunc(both, hasOrigin(unfollowed)) {
		return both
	}
	return nil
}

// roleOf says what keeps two keys in one order without a comparison, or returns "".
func roleOf(w *world, x, y value, column string) string {
	refersTo := func(parent, child value) bool {
		p, isSymbol := w.resolve(parent).(*symbol)
		if !isSymbol || p.row == nil || p.column == column {
			return false
		}
		own, isPinned := p.row.of.pinned[column]
		if !isPinned {
			own = p.row.values[column]
		}
		return own != nil && w.identity(own) == w.identity(child)
	}
	switch a, b := areSteady(leavesOf(x, w)), areSteady(leavesOf(y, w)); {
	case refersTo(x, y):
		return "the parent first"
	case refersTo(y, x):
		return "the child first"
	case a && b:
		return model.Constants
	case a:
		return "a constant first"
	case b:
		return "a constant last"
	}
	return ""
}

func commonRole(outcomes []outcome) string {
	for _, o := range outcomes {
		isReverse := func(other outcome) bool { return other.first == o.second && other.second == o.first }
		if o.role != outcomes[0].role || slices.ContainsFunc(outcomes, isReverse) {
			return ""
		}
	}
	if outcomes == nil {
		return ""
	}
	return outcomes[0].role
}

// commonOrder finds the columns by which every pair goes the same way.
func commonOrder(outcomes []outcome, key []Column) (by []model.SortKey, found bool) {
	outcomes = slices.Clone(outcomes)
	for len(outcomes) > 0 {
		goes := func(column, sign int) bool {
			return slices.ContainsFunc(outcomes, func(o outcome) bool { return o.signs[column] == sign || o.signs[column] == anySign })
		}
		column := 0
		for column < len(outcomes[0].signs) && goes(column, -1) == goes(column, 1) {
			column++
		}
		if column == len(outcomes[0].signs) {
			return nil, false
		}
		by = append(by, model.SortKey{Column: key[column].Name, Descending: goes(column, 1)})
		outcomes = slices.DeleteFunc(outcomes, func(o outcome) bool { return o.signs[column] != 0 })
	}
	return by, true
}

// disorder says why keys can come in either order, and how sure that is.
func (r *run) disorder(outcomes []outcome, leaves []*symbol, q Question, routes [2][]stop) *model.KeyOrder {
	sorts := r.sortsPassed(outcomes, "this sort is not by the whole key, or its order does not last")
	doubt := func(s *symbol, text string) *model.KeyOrder {
		return r.keyOrder(model.Unfollowed, routes, r.waypoint(s.at, text))
	}
	if condition := decidingCondition(outcomes, q.Want.Key); condition != nil {
		return doubt(condition, "the keys are in order only under a condition")
	}
	if i := slices.IndexFunc(outcomes, func(o outcome) bool { return len(o.world.shuffles) > 0 }); i >= 0 {
		from := outcomes[i].world.shuffles[len(outcomes[i].world.shuffles)-1]
		trail := slices.Concat(sorts, []model.Waypoint{r.waypoint(from.at, "the order comes from "+from.what+", and is random")})
		slices.SortStableFunc(trail, func(a, b model.Waypoint) int { return count(a.File == b.File) * (a.Line - b.Line) })
		return r.keyOrder(model.ByCaller, routes, trail...)
	}
	// One column that is followed to its end shows the items' order.
	followed := slices.DeleteFunc(slices.Clone(outcomes), func(o outcome) bool { return o.followed == nil })
	if _, isSorted := commonOrder(followed, q.Want.Key); !isSorted && slices.ContainsFunc(leaves, hasOrigin(unfollowed)) {
		leaves = nil
		for _, o := range followed {
			leaves = append(leaves, o.followed...)
		}
	}
	// Whatever order the items had, a sort by something else has undone it.
	if i := slices.IndexFunc(leaves, hasOrigin(unfollowed)); i >= 0 && sorts == nil {
		return doubt(leaves[i], "the trail ends at "+leaves[i].what)
	}
	// A table's own rows may well come in one order every time.
	if i := slices.IndexFunc(leaves, func(s *symbol) bool { return s.row != nil && !s.row.of.isSingle && r.reads(s.row.of, q.Table) }); i >= 0 && sorts == nil {
		return doubt(leaves[i], "the order is that of "+leaves[i].what+", which is not sorted by the key")
	}
	var trail []model.Waypoint
	for _, leaf := range leaves {
		if from := r.waypoint(leaf.at, "the order comes from "+leaf.what); leaf.origin != state && !slices.Contains(trail, from) && len(trail) < 2 {
			trail = append(trail, from)
		}
	}
	if len(trail) == 2 && trail[0].Frame == trail[1].Frame {
		trail = []model.Waypoint{{Frame: trail[0].Frame, Text: trail[0].Text + " and " + strings.TrimPrefix(trail[1].Text, "the order comes from ")}}
	}
	return r.keyOrder(model.ByCaller, routes, append(trail, sorts...)...)
}

func count(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

// decidingCondition returns an unknown condition under which the keys are in order, if there is one.
func decidingCondition(outcomes []outcome, key []Column) *symbol {
	groups := map[string][]outcome{}
	for _, o := range outcomes {
		var decided string
		for _, condition := range o.world.conditions {
			id := o.world.identity(condition)
			decided += fmt.Sprint(id, o.world.truths[id])
		}
		groups[decided] = append(groups[decided], o)
	}
	for _, decided := range slices.Sorted(maps.Keys(groups)) {
		if _, isSorted := commonOrder(groups[decided], key); isSorted && decided != "" {
			condition := groups[decided][0].world.conditions[0]
			return cmp.Or(append(leavesOf(condition, nil), condition)...)
		}
	}
	return nil
}

func (r *run) reads(q *query, table string) bool {
	table = normal(table)
	return q.model != "" && strings.HasPrefix(table, strings.TrimSuffix(normal(q.model), "y")) ||
		slices.ContainsFunc(r.sqlOf(q.text).lexemes, func(l parser.Lexeme) bool { return normal(l.Text) == table })
}

func (r *run) sortsPassed(outcomes []outcome, text string) (trail []model.Waypoint) {
	for _, o := range outcomes {
		for _, at := range o.sorts {
			if sort := r.waypoint(at, text); !slices.Contains(trail, sort) {
				trail = append(trail, sort)
			}
		}
	}
	return trail
}

// keyOrder ends a trail with the calls that no test made, and the loop.
func (r *run) keyOrder(chooser model.Chooser, routes [2][]stop, trail ...model.Waypoint) *model.KeyOrder {
	order := &model.KeyOrder{Chooser: chooser, Trail: trail}
	for i, s := range routes[0][1:] {
		if caller := routes[0][i]; s.guessed {
			frame := r.tree.FrameAt(caller.decl.Pos())
			frame.Line = caller.line
			order.Trail = append(order.Trail, model.Waypoint{Frame: frame, Text: caller.decl.Name.Name + " passes the keys to " + s.decl.Name.Name})
		}
	}
	if loop := cmp.Or(r.firstLoop, r.filler); loop.IsValid() {
		order.Loop = r.tree.FrameAt(loop)
	}
	return order
}
