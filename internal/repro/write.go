package repro

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/internal/phrase"
	"github.com/lockdep/lockdep/locks/model"
)

// Script writes the plan of a finding as steps to type into psql terminals.
func (p Plan) Script(c cycles.Cycle) string {
	r, moves := p.ring, p.Moves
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

	terminals := slices.MaxFunc(moves, func(a, b Move) int { return a.Terminal - b.Terminal }).Terminal
	comment(fmt.Sprintf("Open %d psql terminals on a database with the tests' schema, and take the steps in order.", terminals))
	if c.Doubt != "" {
		comment(fmt.Sprintf("This finding is a %s (%s), so the steps may not end in a deadlock.", c.Level, c.Doubt))
	}
	var present, absent []string
	for _, f := range p.Fixtures {
		if f.Exists {
			present = append(present, f.String())
		} else {
			absent = append(absent, f.String())
		}
	}
	list("These rows must exist:", present)
	list("These rows must not exist:", absent)
	list("These locks must fall on the same row or key:", r.unnamedJoints())
	list("These statements must find their rows, which they may not have in the tests:", r.emptyHanded())
	list("lockdep stores "+Mask+" for what may be a secret. Put in values that the server accepts:", r.masks())

	for i, m := range moves {
		out.WriteString("\n")
		heading := fmt.Sprintf("%d. Terminal %d (%s)", i+1, m.Terminal, m.Label)
		if m.remark != "" {
			heading += " " + m.remark
		}
		comment(heading)
		out.WriteString(strings.Join(m.Lines, "\n") + "\n")
	}
	out.WriteString("\n")
	comment("After deadlock_timeout, a second by default, one terminal fails with SQLSTATE 40P01.")
	comment("Then close them all.")
	return out.String()
}

// unnamedJoints lists the joints that only the data can make meet.
func (r ring) unnamedJoints() (joints []string) {
	for i, waiter := range r {
		holder, want := r.at(i+1), waiter.want()
		if want.Class.Kind != model.Rows && want.Class.Kind != model.Advisory || waiter.wanted.isNamed() && holder.held.isNamed() {
			continue
		}
		joints = append(joints, fmt.Sprintf("%s: what terminal %d asks for%s and what terminal %d holds%s", phrase.Class(want.Class),
			waiter.number, aside(want, waiter.wanted), holder.number, aside(holder.step.Held, holder.held)))
	}
	return joints
}

func (r ring) emptyHanded() (statements []string) {
	for _, t := range r {
		if missedItsRow(t.step) && t.held.isNamed() {
			statements = append(statements, fmt.Sprintf("in terminal %d, the one that locks %s", t.number, phrase.Class(t.step.Held.Class)))
		}
	}
	return statements
}

func aside(l model.Lock, r *row) string {
	switch {
	case r.isNamed():
		return " (" + phrase.Instance(r.instance()) + ")"
	case len(l.Through) > 0:
		return " (through " + phrase.Through(l.Through) + ")"
	default:
		return ""
	}
}
