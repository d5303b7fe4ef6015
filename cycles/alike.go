package cycles

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lockdep/lockdep/locks/model"
)

// A suite records the same pair of statements from many tests and callers, each
// time on other rows. Such steps are alike, and the search tries only a few.

// samples is how many alike steps, with different rows, are tried in a ring.
const samples = 4

// A likeness is all that the judge looks at in a step, but for the call sites and
// the rows that its test used.
type likeness struct {
	edge, held string
	// at tells apart two held locks of an edge that have one description.
	at int
}

// likenessOf says which steps are alike. Whatever a rule reads must be in it, or
// the search may try four steps that the rule rejects and skip one that it accepts.
// edge is [describeEdge] of the step's edge.
func likenessOf(s *step, edge string) likeness {
	at := 0
	for i := range s.heldAt {
		if mayGuard(&s.edge.Held[i]) {
			at++
		}
	}
	return likeness{edge, string(describeContended(nil, s.held)), at}
}

func describeEdge(e *model.Edge) string {
	text := describeContended(nil, &e.Want)
	for i := range e.Held {
		if l := &e.Held[i]; mayGuard(l) {
			text = appendWords(describe(text, l), cascadeOf(l), strconv.FormatBool(l.At == e.Want.At))
		}
	}
	return string(text)
}

// mayGuard leaves out the weak table locks that every statement takes.
func mayGuard(l *model.Lock) bool { return l.Class.Kind != model.Table || l.Mode > model.RowExclusive }

// describeContended is [describe] for a lock that is wanted, or waited for.
func describeContended(text []byte, l *model.Lock) []byte {
	text = appendWords(describe(text, l), cascadeOf(l), strconv.FormatBool(l.Written), strconv.FormatBool(isChildCheck(l)))
	for _, instance := range l.Instances {
		// An exact lock meets only its own instances, so they are no mere example.
		if l.Exact && len(instance) > 0 {
			text = appendWords(text, instance[0].Key, instance[0].Value)
		}
	}
	return text
}

func describe(text []byte, l *model.Lock) []byte {
	var flags byte
	for i, flag := range [...]bool{l.Uncertain, l.NoGuard, l.Upgraded, l.Exact, l.Assumed, l.Order.Sorted, l.Instances != nil} {
		if flag {
			flags |= 1 << i
		}
	}
	text = append(text, flags, byte(l.Mode), byte(l.Over))
	text = appendWords(text, string(l.Class.Kind), l.Class.Name, l.Class.Shape, string(l.Order.Direction), l.Order.By)
	if l.Varies {
		text = append(text, 'v')
	}
	if order := l.Source; order != nil {
		text = fmt.Append(text, order.Chooser, order.By, order.Rule, order.Imagined, order.PlainInsert)
	}
	for _, pin := range l.Pins {
		text = appendWords(text, pin.Column, pin.Value)
	}
	for _, v := range l.Values {
		text = appendWords(text, v.Column)
	}
	return append(text, '\n')
}

func appendWords(text []byte, words ...string) []byte {
	for _, word := range words {
		text = append(append(text, word...), 0)
	}
	return text
}

func (a likeness) compare(b likeness) int {
	return cmp.Or(strings.Compare(a.edge, b.edge), strings.Compare(a.held, b.held), a.at-b.at)
}

// An alike stands for all the steps of one likeness.
type alike struct {
	likeness
	number int32
}

// groupAlike gives each step its alike.
func groupAlike(components [][]*step) {
	edges, groups := map[*edge]string{}, map[likeness]*alike{}
	for _, s := range slices.Concat(components...) {
		if edges[s.edge] == "" {
			edges[s.edge] = describeEdge(s.edge.Edge)
		}
		l := likenessOf(s, edges[s.edge])
		s.alike = groups[l]
		if s.alike == nil {
			s.alike = &alike{l, int32(len(groups))}
			groups[l] = s.alike
		}
	}
}

// sampleOf returns the first few steps of each likeness that differ in their rows.
func sampleOf(steps []*step) (sample []*step) {
	if len(steps) <= samples {
		return steps
	}
	kept := map[*alike][]*step{}
	for _, s := range steps {
		others := kept[s.alike]
		if len(others) < samples && !slices.ContainsFunc(others, s.hasRowsOf) {
			kept[s.alike] = append(others, s)
			sample = append(sample, s)
		}
	}
	return sample
}

func (s *step) hasRowsOf(other *step) bool {
	same := func(a, b *model.Lock) bool { return slices.EqualFunc(a.Instances, b.Instances, slices.Equal) }
	if !same(s.want, other.want) || len(s.edge.Held) != len(other.edge.Held) {
		return false
	}
	for i := range s.edge.Held {
		if !same(&s.edge.Held[i], &other.edge.Held[i]) {
			return false
		}
	}
	return true
}
