package witness

import (
	"slices"
	"strings"

	"github.com/lockdep/lockdep/locks/model"
)

// A Row is a row or an advisory key of one step, as its test had it.
type Row struct {
	Class model.Class
	// Names is nil for a row that stands for any of its lock's.
	Names model.Instance
	// Locks has the step's locks on it, in the order taken.
	Locks []*model.Lock
	Cells []Cell
	// Held marks the row for which the step before waits, and Wanted the one for which this step does.
	Held, Wanted bool
}

// A Cell is a known value of a row.
type Cell struct {
	// Column is a position, from "0", for an advisory key, whose Text lacks the name of its class.
	Column, Text string
	// Variable is the same in all the cells of a ring that must be equal for it to close.
	Variable int
}

// Rows returns the rows of a step, which show its joints and its part in the renaming.
func (w *Witness) Rows(step int) []Row {
	path := w.ring[step].Path
	rows := make([]Row, len(path.rows))
	for i, r := range path.rows {
		rows[i] = Row{Class: r.class, Names: r.names, Held: i == w.joints[step], Wanted: slices.Index(path.want().rows, i) == 0}
		for _, l := range r.locks {
			rows[i].Locks = append(rows[i].Locks, path.locks[l].Lock)
		}
		for _, c := range r.cells {
			if v := path.variables[c.variable]; v.known {
				rows[i].Cells = append(rows[i].Cells, Cell{c.column, v.text, w.variableSet(step, c.variable)})
			}
		}
	}
	return rows
}

// IsPartOf reports whether a row's key is a part of a wanted row's, as an owner's is where no foreign key says so.
func IsPartOf(row, want *model.Lock) bool {
	if row.Instances == nil || want.Instances == nil {
		return false
	}
	part, whole := row.Instances[0][0], want.Instances[0][0]
	columns, values := strings.Split(whole.Key, ","), whole.Values()
	for i, column := range strings.Split(part.Key, ",") {
		at := slices.IndexFunc(columns, func(other string) bool {
			table, isQualified := strings.CutSuffix(other, "_"+column)
			return other == column || isQualified && strings.HasPrefix(row.Class.Name, table)
		})
		if at < 0 || at >= len(values) || i >= len(part.Values()) || values[at] != part.Values()[i] {
			return false
		}
	}
	return len(columns) > len(part.Values())
}
