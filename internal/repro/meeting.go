package repro

import (
	"slices"
	"strings"

	"github.com/lockdep/lockdep/locks/model"
)

// Meeting returns a statement that wants a lock, changed to want the row or key of one that is held.
func Meeting(example model.Statement, want, held model.Lock) (string, error) {
	s, err := newStatement(example)
	if err != nil {
		return "", err
	}
	var edits []edit
	for _, from := range slices.Concat(want.Instances[:min(1, len(want.Instances))]...) {
		for _, to := range slices.Concat(held.Instances[:min(1, len(held.Instances))]...) {
			if from.Key != to.Key || len(from.Values()) != len(to.Values()) {
				continue
			}
			for i, old := range from.Values() {
				edits = append(edits, s.replacing(old, to.Values()[i], strings.Split(from.Key, ","), i)...)
			}
		}
	}
	return s.line(edits)
}

// replacing edits the constants that give the ith column of a key. One that ends an advisory key may be all that a statement has of it.
func (s statement) replacing(from, to string, columns []string, i int) (edits []edit) {
	var ofColumn []edit
	for at, l := range s {
		for _, text := range textsOf(l) {
			prefix, isEnd := strings.CutSuffix(from, text)
			if !isEnd || text == "" || prefix != "" && columns[0] != "" {
				continue
			}
			e := edit{spot{lexeme: at, text: text}, strings.TrimPrefix(to, prefix)}
			if edits = append(edits, e); l.Column != "" && l.Column == columns[min(i, len(columns)-1)] {
				ofColumn = append(ofColumn, e)
			}
		}
	}
	if ofColumn != nil {
		return ofColumn
	}
	return edits
}
