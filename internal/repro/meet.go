package repro

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/internal/phrase"
	"github.com/lockdep/lockdep/locks/model"
)

// maxAttempts bounds the search for values that suit every joint of a long ring.
const maxAttempts = 10_000

// meet makes each terminal want the very instance that the next one holds.
func (r ring) meet() error {
	for i, t := range r {
		t.held = heldInstance(t, r.at(i-1).wanted)
	}
	attempts := maxAttempts
	if r.meetFrom(0, &attempts) {
		return nil
	}
	var classes []string
	for i, t := range r {
		if t.wanted != nil && r.at(i+1).held != nil && !t.wanted.Is(r.at(i+1).held) {
			classes = append(classes, phrase.Class(t.want().Class))
		}
	}
	return fmt.Errorf("the tests used different members of %s, and no change of the statements' values makes them the same", phrase.List(slices.Compact(classes)))
}

// heldInstance picks the held instance for the previous terminal to wait for.
func heldInstance(t *terminal, awaited model.Instance) model.Instance {
	held := t.step.Held
	candidates := slices.Clone(held.Instances)
	if held.Class == t.want().Class && t.wanted != nil {
		if held.Upgraded && (held.Order == model.Order{} || awaited.Is(t.wanted)) {
			return t.wanted
		}
		if others := slices.DeleteFunc(slices.Clone(candidates), t.wanted.Is); len(others) > 0 {
			candidates = others
		}
	}
	if len(candidates) == 0 {
		return nil
	}
	return candidates[max(0, slices.IndexFunc(candidates, awaited.Is))]
}

// A side is one terminal's part in a joint.
type side struct {
	terminal *terminal
	lock     model.Lock
	instance model.Instance
	// firmness is higher where a change of values is likelier to go wrong.
	firmness int
}

// meetFrom settles joint i and those after it. One side keeps its instance and
// the other takes it over; where one constant names two locks, that may take
// another choice at an earlier joint.
func (r ring) meetFrom(i int, attempts *int) bool {
	if i == len(r) {
		return true
	}
	waiter, holder := r[i], r.at(i+1)
	if waiter.wanted == nil || holder.held == nil {
		return r.meetFrom(i+1, attempts)
	}
	sides := []side{
		{waiter, waiter.want(), waiter.wanted, r.firmness(i)},
		{holder, holder.step.Held, holder.held, r.firmness(i + 1)},
	}
	slices.SortStableFunc(sides, func(a, b side) int {
		return cmp.Or(cmp.Compare(b.firmness, a.firmness), cmp.Compare(a.terminal.number, b.terminal.number))
	})
	for first, keeper := range sides {
		if *attempts--; *attempts < 0 {
			return false
		}
		before := [2]int{len(waiter.renamings), len(holder.renamings)}
		target := keeper.terminal.renamed(keeper.lock.Class, keeper.instance)
		if keeper.rename(target) && sides[1-first].rename(target) && r.meetFrom(i+1, attempts) {
			return true
		}
		waiter.renamings, holder.renamings = waiter.renamings[:before[0]], holder.renamings[:before[1]]
	}
	return false
}

func (r ring) firmness(i int) (firmness int) {
	t := r.at(i)
	// Its test shows which row belongs with which, where the other side cannot say.
	if t.held != nil && r.at(i-1).wanted == nil || t.wanted != nil && r.at(i+1).held == nil {
		firmness += 2
	}
	if len(t.step.Held.Through) > 0 || len(t.want().Through) > 0 || t.halfway() {
		firmness++
	}
	return firmness
}

// rename has the side's terminal use the target, and reports whether it can. An
// instance that stays is recorded too, so that no later joint moves it.
func (s side) rename(target model.Instance) bool {
	t := s.terminal
	for _, r := range t.renamings {
		if r.class == s.lock.Class && r.from.Is(s.instance) != r.to.Is(target) {
			return false
		}
	}
	stays := s.instance.Is(target)
	if order := t.step.Held.Order; !stays && t.halfway() && (order.Sorted || order.Direction == model.Unordered) {
		return false // new values would not change the order
	}
	edits, found := t.editsFor(s.lock, s.instance, target)
	if !found && !stays {
		return false
	}
	for _, l := range t.locks() {
		if l.Class == s.lock.Class && slices.ContainsFunc(l.Instances, s.instance.Is) {
			more, _ := t.editsFor(l, s.instance, target)
			edits = append(edits, more...)
		}
	}
	if t.contradicts(edits) {
		return false
	}
	t.renamings = append(t.renamings, renaming{s.lock.Class, s.instance, target, edits})
	return true
}

// contradicts reports whether the edits would give a constant a second new value.
func (t *terminal) contradicts(edits []edit) bool {
	for _, made := range t.edits() {
		for _, e := range edits {
			if e.at == made.at && e.lexeme == made.lexeme && e.from == made.from && e.to != made.to {
				return true
			}
		}
	}
	return false
}

// editsFor finds the constants by which a lock's statement names an instance,
// under any key that both instances have.
func (t *terminal) editsFor(l model.Lock, from, to model.Instance) (edits []edit, found bool) {
	if l.At < 0 || l.At >= len(t.statements) {
		return nil, false
	}
	for _, name := range from {
		if i := slices.IndexFunc(to, func(n model.Name) bool { return n.Key == name.Key }); i >= 0 {
			if more, ok := t.statements[l.At].editsFor(l, name, to[i]); ok {
				edits, found = append(edits, more...), true
			}
		}
	}
	return edits, found
}

func (s statement) editsFor(l model.Lock, from, to model.Name) (edits []edit, ok bool) {
	columns, olds, news := strings.Split(from.Key, ","), from.Values(), to.Values()
	if len(olds) != len(news) {
		return nil, false
	}
	for i, old := range olds {
		column, replacement := columns[min(i, len(columns)-1)], news[i]
		found := s.constantsFor(l, column, old)
		if len(found) == 0 && l.Class.Kind == model.Advisory {
			// The statement may build the key, as in 'order:' || $1.
			old, replacement = strings.TrimPrefix(old, l.Class.Name), strings.TrimPrefix(replacement, l.Class.Name)
			found = s.constantsFor(l, column, old)
		}
		if len(found) == 0 && old != replacement {
			return nil, false
		}
		for _, lexeme := range found {
			edits = append(edits, edit{l.At, lexeme, old, replacement})
		}
	}
	return edits, true
}

// constantsFor returns the constants likeliest to give a key column its value.
// Tests use small numbers for everything, so the value alone does not tell.
func (s statement) constantsFor(l model.Lock, column, value string) (found []int) {
	best, params := 0, map[int]bool{}
	for i, lexeme := range s {
		if !mentions(lexeme, value) {
			continue
		}
		switch score := likelihood(lexeme, l, column); {
		case score > best:
			best, found = score, []int{i}
		case score == best:
			found = append(found, i)
		}
	}
	for _, i := range found {
		params[s[i].Param] = true
	}
	for i, lexeme := range s {
		if lexeme.Param > 0 && params[lexeme.Param] && !slices.Contains(found, i) {
			found = append(found, i)
		}
	}
	return found
}

// refersTo reports whether a column is named after a table, as account_id is after accounts.
func refersTo(column string, class model.Class) bool {
	return class.Kind == model.Rows && strings.Contains("_"+column+"_", "_"+strings.TrimSuffix(class.Name, "s")+"_")
}

func likelihood(constant parser.Lexeme, l model.Lock, column string) (score int) {
	if constant.Param > 0 {
		score++
	}
	refers := refersTo(constant.Column, l.Class) ||
		constant.Column != column && slices.ContainsFunc(l.Through, func(c model.Cause) bool { return strings.Contains(c.Name, "_"+constant.Column+"_") })
	switch {
	case constant.Column == "":
		return score + 2
	case constant.Column == column && len(l.Through) == 0:
		return score + 8
	case refers:
		return score + 6
	case constant.Column == column:
		return score + 4
	default:
		return score
	}
}
