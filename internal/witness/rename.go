package witness

import (
	"slices"

	"github.com/lockdep/lockdep/locks/model"
)

// A partition sorts numbers into sets. Each entry leads towards its set's least member.
type partition []int

func newPartition(size int) partition {
	p := make(partition, size)
	for i := range p {
		p[i] = i
	}
	return p
}

func (p partition) find(i int) int {
	for p[i] != i {
		i = p[i]
	}
	return i
}

// join reports whether the two were apart.
func (p partition) join(a, b int) bool {
	a, b = p.find(a), p.find(b)
	p[max(a, b)] = min(a, b)
	return a != b
}

// A member is one of a step's rows.
type member struct{ step, row int }

func (w *Witness) row(m member) *row { return &w.ring[m.step].Path.rows[m.row] }

func (w *Witness) rowSet(m member) int { return w.rows.find(w.firstRow[m.step] + m.row) }

func (w *Witness) variableSet(step, variable int) int {
	return w.variables.find(w.firstVariable[step] + variable)
}

// rename makes the rows of each joint one, and then all that follows from it.
func (w *Witness) rename() {
	n := len(w.ring)
	w.rows, w.variables, w.renamed, w.touched = newPartition(w.firstRow[n]), newPartition(w.firstVariable[n]), nil, nil
	for i, s := range w.ring {
		if w.joints[i] == noRow {
			continue
		}
		held, want := s.held(), s.Path.want()
		w.merge(member{w.before(i), w.ring[w.before(i)].Path.want().rows[0]}, member{i, w.joints[i]})
		if held.Upgraded && held.Order == (model.Order{}) && (held.Instances == nil || want.Instances == nil) {
			w.merge(member{i, w.joints[i]}, member{i, want.rows[0]})
		}
	}
	for changed := true; changed; {
		changed = false
		for a, b := range w.touchedPairs {
			if w.rowSet(a) == w.rowSet(b) || w.agreeOnAKey(a, b, w.areOne) {
				changed = w.merge(a, b) || changed
			}
		}
	}
}

// touchedPairs yields every two touched rows of one class, in different paths.
func (w *Witness) touchedPairs(yield func(a, b member) bool) {
	for i, a := range w.touched {
		for _, b := range w.touched[:i] {
			if a.step != b.step && w.row(a).class == w.row(b).class && !yield(a, b) {
				return
			}
		}
	}
}

func (w *Witness) touch(m member) {
	if !slices.Contains(w.touched, m) {
		w.touched = append(w.touched, m)
	}
}

// rowsOf yields each row of one lock with each of the other's.
func (w *Witness) rowsOf(p pair) func(func(a, b member) bool) {
	return func(yield func(a, b member) bool) {
		for _, a := range w.at(p.a).rows {
			for _, b := range w.at(p.b).rows {
				if !yield(member{p.a.step, a}, member{p.b.step, b}) {
					return
				}
			}
		}
	}
}

// merge makes two rows one, and reports whether that is news.
func (w *Witness) merge(a, b member) (changed bool) {
	changed = w.rows.join(w.firstRow[a.step]+a.row, w.firstRow[b.step]+b.row)
	w.touch(a)
	w.touch(b)
	for _, c := range w.row(a).cells {
		v, has := w.row(b).variable(c.column)
		if !has || !w.variables.join(w.firstVariable[a.step]+c.variable, w.firstVariable[b.step]+v) {
			continue
		}
		changed = true
		for _, u := range [...]use{{a.step, c.variable}, {b.step, v}} {
			if !slices.Contains(w.renamed, u) {
				w.renamed = append(w.renamed, u)
				for _, r := range w.ring[u.step].Path.rowsOf[u.variable] {
					w.touch(member{u.step, r})
				}
			}
		}
	}
	return changed
}

// A use is one of a step's variables.
type use struct{ step, variable int }

func (w *Witness) areOne(a, b use) bool {
	return w.variableSet(a.step, a.variable) == w.variableSet(b.step, b.variable)
}

// agreeOnAKey reports whether two rows are alike in every column of some unique key.
func (w *Witness) agreeOnAKey(a, b member, alike func(a, b use) bool) bool {
	x, y := w.row(a), w.row(b)
	agree := func(key []string) bool {
		return !slices.ContainsFunc(key, func(column string) bool {
			u, inX := x.variable(column)
			v, inY := y.variable(column)
			return !inX || !inY || !alike(use{a.step, u}, use{b.step, v})
		})
	}
	return slices.ContainsFunc(x.keys, agree) || slices.ContainsFunc(y.keys, agree)
}

// isOneToOne reports whether the values that differed within each path still do. Only
// two short values of unrelated columns may come to be equal.
func (w *Witness) isOneToOne() bool {
	for i, a := range w.renamed {
		for _, b := range w.renamed[:i] {
			if a.step != b.step || !w.areOne(a, b) {
				continue
			}
			x, y := w.ring[a.step].Path.variables[a.variable], w.ring[b.step].Path.variables[b.variable]
			if x.known && y.known && (x.domain == y.domain || x.domain == domain{} || y.domain == domain{}) {
				return false
			}
		}
	}
	return true
}
