package infer

import (
	"slices"

	"github.com/lockdep/lockdep/internal/value"
	"github.com/lockdep/lockdep/locks/internal/request"
)

// This file has what a write does to the deferred checks of the rows that it replaces.

// checkedRows are the row versions that a deferred check is for, with the columns that it checks.
type checkedRows struct {
	*rowset
	columns []int
}

// supersedeChecks drops the deferred checks of rows that the write deletes or gives
// other values. A check of which that is not known becomes uncertain.
func (w *write) supersedeChecks() {
	pending, isShared := w.tx.deferred, true
	for i := len(pending) - 1; i >= 0; i-- {
		superseded := w.supersedes(pending[i].checked)
		if superseded == no || superseded == perhaps && pending[i].flags.Has(request.Uncertain) {
			continue
		}
		if isShared { // with a savepoint
			pending, isShared = slices.Clone(pending), false
		}
		if superseded == yes {
			pending[i].checked, pending[i].fire = nil, func() {} // It keeps its place, as the list may be being fired.
		} else {
			pending[i].flags |= request.Uncertain
		}
	}
	w.tx.deferred = pending
}

func (w *write) supersedes(checked *checkedRows) certainty {
	rs := w.before
	if checked == nil || checked.table.Rows.ID != rs.table.Rows.ID || rs.flags.Has(request.Missed) {
		return no
	}
	most := w.replaces(checked)
	if most == no {
		return no
	}
	if w.filtered || w.isArm || checked.table.OID != rs.table.OID || (w.tx.flags | rs.flags).Has(request.Uncertain|request.NoGuard) {
		most = perhaps
	}
	found := no
	for i := 0; i < max(1, rs.dim.listed()) && found < most; i++ {
		found = max(found, rs.isRow(i, checked))
	}
	return min(most, found)
}

// replaces says whether the write does away with the checked values, in the rows that it reaches.
func (w *write) replaces(checked *checkedRows) certainty {
	if w.after == nil {
		return yes
	}
	replaced := no
	for _, change := range w.changes {
		column := checked.table.Column(w.after.table.Columns[change.column].Name)
		if slices.Contains(checked.columns, column) {
			replaced = max(replaced, yes-equals(checked.column(column).single(), change.single()))
		}
	}
	return replaced
}

// isRow says whether the ith of these rows is a checked one.
func (rs *rowset) isRow(i int, checked *checkedRows) certainty {
	same := yes
	for _, b := range rs.bound {
		column := checked.table.Column(rs.table.Columns[b.column].Name)
		if column < 0 || !checked.table.IsKey(column) && !slices.Contains(checked.columns, column) {
			same = min(same, perhaps) // An update may have changed it since.
			continue
		}
		same = min(same, equalsEach(checked.column(column), b.at(i)))
	}
	return same
}

// equalsEach is yes or no only if that is the answer in every row.
func equalsEach(v vector, other value.Value) certainty {
	first := equals(v.at(0), other)
	for i := 1; i < len(v.many); i++ {
		if equals(v.at(i), other) != first {
			return perhaps
		}
	}
	return first
}
