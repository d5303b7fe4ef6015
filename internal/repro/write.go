package repro

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/internal/phrase"
	"github.com/lockdep/lockdep/locks/model"
)

func write(c cycles.Cycle, r ring, moves []move) string {
	var out strings.Builder
	comment := func(line string) { out.WriteString(strings.TrimSpace("-- "+phrase.Printable(line)) + "\n") }
	list := func(heading string, items []string) {
		if len(items) == 0 {
			return
		}
		comment("")
		comment(heading)
		slices.Sort(items)
		for _, item := range slices.Compact(items) {
			comment("  " + item)
		}
	}

	terminals := slices.MaxFunc(moves, func(a, b move) int { return a.terminal - b.terminal }).terminal
	comment(fmt.Sprintf("Open %d psql terminals on a database with the tests' schema, and take the steps in order.", terminals))
	if c.Doubt != "" {
		comment(fmt.Sprintf("This finding is a %s (%s), so the steps may not end in a deadlock.", c.Level, c.Doubt))
	}
	present, absent := r.rows()
	list("These rows must exist:", present)
	list("These rows must not exist:", absent)
	list("These locks must fall on the same row or key:", r.unnamedJoints())
	list("These statements must find their rows, which they may not have in the tests:", r.emptyHanded())

	for i, m := range moves {
		out.WriteString("\n")
		heading := fmt.Sprintf("%d. Terminal %d (%s)", i+1, m.terminal, m.label)
		if m.remark != "" {
			heading += " " + m.remark
		}
		comment(heading)
		out.WriteString(strings.Join(m.lines, "\n") + "\n")
	}
	out.WriteString("\n")
	comment("After deadlock_timeout, a second by default, one terminal fails with SQLSTATE 40P01.")
	comment("Then close them all.")
	return out.String()
}

// rows lists what the terminals lock and what they insert.
func (r ring) rows() (present, absent []string) {
	for i, t := range r {
		// A key whose holder is updating or deleting its row must be there to be held.
		waitsForWriter := r[(i+1)%len(r)].step.Held.Mode != model.UniqueKey
		for _, l := range t.locks() {
			for _, instance := range l.Instances {
				if l.Class.Kind != model.Rows {
					continue
				}
				row := phrase.Class(l.Class) + " with " + phrase.Instance(t.renamed(l.Class, instance))
				if want := t.step.Edge.Want; l.Mode == model.UniqueKey && (!waitsForWriter || l.Class != want.Class || l.At != want.At) {
					absent = append(absent, row)
				} else {
					present = append(present, row)
				}
			}
		}
	}
	// An upsert has both kinds of lock on a row. The ring says which arm it needs.
	if slices.ContainsFunc(r, func(t *terminal) bool { return t.step.Held.Mode == model.UniqueKey }) {
		return slices.DeleteFunc(present, func(row string) bool { return slices.Contains(absent, row) }), absent
	}
	return present, slices.DeleteFunc(absent, func(row string) bool { return slices.Contains(present, row) })
}

// unnamedJoints lists the joints that only the data can make meet.
func (r ring) unnamedJoints() (joints []string) {
	for i, waiter := range r {
		holder, want := r.at(i+1), waiter.want()
		if want.Class.Kind != model.Rows && want.Class.Kind != model.Advisory || waiter.wanted != nil && holder.held != nil {
			continue
		}
		joints = append(joints, fmt.Sprintf("%s: what terminal %d asks for%s and what terminal %d holds%s", phrase.Class(want.Class),
			waiter.number, waiter.aside(want, waiter.wanted), holder.number, holder.aside(holder.step.Held, holder.held)))
	}
	return joints
}

func (r ring) emptyHanded() (statements []string) {
	for _, t := range r {
		if held := t.step.Held; held.NoGuard && held.Class.Kind == model.Rows && held.Mode != model.UniqueKey && t.held != nil {
			statements = append(statements, fmt.Sprintf("in terminal %d, the one that locks %s", t.number, phrase.Class(held.Class)))
		}
	}
	return statements
}

func (t *terminal) aside(l model.Lock, instance model.Instance) string {
	switch {
	case instance != nil:
		return " (" + phrase.Instance(t.renamed(l.Class, instance)) + ")"
	case len(l.Through) > 0:
		return " (through " + phrase.Through(l.Through) + ")"
	default:
		return ""
	}
}
