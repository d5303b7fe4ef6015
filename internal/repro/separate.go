package repro

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/internal/phrase"
	"github.com/lockdep/lockdep/locks/model"
)

// A clash is two terminals' locks on one row, of which the second would wait for the first
// before the ring is complete.
type clash struct {
	rows  [2]*row
	locks [2]*model.Lock
}

func (r ring) clashes(yield func(clash) bool) {
	for i, t := range r {
		for _, other := range r[:i] {
			for _, b := range t.rows {
				for _, a := range other.rows {
					if c, ok := clashOf(a, b); ok && !yield(c) {
						return
					}
				}
			}
		}
	}
}

// clashOf prefers two locks that exclude each other whether or not the row is there.
func clashOf(a, b *row) (c clash, found bool) {
	if a.Class != b.Class || !a.instance().Is(b.instance()) {
		return c, false
	}
	for _, x := range a.heldLocks() {
		for _, y := range b.heldLocks() {
			if x.Mode.Conflicts(y.Mode) || awaitsWriter(x, y) || awaitsWriter(y, x) {
				if c, found = (clash{[2]*row{a, b}, [2]*model.Lock{x, y}}), true; c.isCertain() {
					return c, true
				}
			}
		}
	}
	return c, found
}

func awaitsWriter(insert, write *model.Lock) bool {
	return insert.Mode == model.UniqueKey && write.Written
}

// isCertain reports whether both locks are taken in the script. One that found nothing
// in its test is, if the ring relies on the same statement to find that row.
func (c clash) isCertain() bool {
	isTaken := func(l *model.Lock) bool {
		if l.Mode == model.UniqueKey {
			return l.Exact
		}
		return !l.NoGuard && !l.Uncertain || slices.ContainsFunc(c.rows[:], func(r *row) bool {
			return r.Held && r.terminal.step.Held.SQL == l.SQL && r.terminal.step.Held.Mode == l.Mode
		})
	}
	return c.locks[0].Mode.Conflicts(c.locks[1].Mode) && isTaken(c.locks[0]) && isTaken(c.locks[1])
}

// separate gives terminals rows of their own where the witness leaves them apart, but
// their tests did not: two copies of a path replay one example, and so insert the same keys.
func (r ring) separate() error {
	for c := range r.clashes {
		if !c.rows[1].moveFrom(c.rows[0]) {
			c.rows[0].moveFrom(c.rows[1])
		}
	}
	for c := range r.clashes {
		if c.isCertain() {
			return fmt.Errorf("%s and %s would both lock the same member of %s on the way, and no change of the statements' values parts them",
				c.rows[0].terminal.name(), c.rows[1].terminal.name(), phrase.Class(c.rows[0].Class))
		}
	}
	for _, t := range r {
		if i := slices.IndexFunc(r, func(other *terminal) bool { return other != t && other.alsoFinds(t) }); i >= 0 {
			return fmt.Errorf("it needs a row of %s that the tests did not find, and with that row there %s would lock it too early",
				phrase.Class(t.step.Held.Class), r[i].name())
		}
	}
	return nil
}

// alsoFinds reports whether t runs, on its way, the statement by which a holder must find a row
// that its test missed, with the same key. An edge need not list a lock that found nothing.
func (t *terminal) alsoFinds(holder *terminal) bool {
	held := holder.step.Held
	if !missedItsRow(holder.step) || !holder.held.isNamed() || !held.Mode.Conflicts(held.Mode) {
		return false
	}
	for at, s := range t.statements[:t.want().At] {
		lacks := func(key string) bool {
			return !slices.ContainsFunc(s, func(l parser.Lexeme) bool { return slices.Contains(textsOf(l), key) })
		}
		isListed := slices.ContainsFunc(t.step.Edge.Held, func(l model.Lock) bool { return l.At == at && l.Class == held.Class })
		if t.step.Edge.Path.Example[at].SQL == held.SQL && !isListed && !slices.ContainsFunc(holder.held.instance()[0].Values(), lacks) {
			return true
		}
	}
	return false
}

// moveFrom changes, in each key that two rows share, the last column that the ring does not depend on.
func (r *row) moveFrom(other *row) bool {
	for _, name := range r.Names {
		for _, c := range slices.Backward(r.key(name)) {
			if !other.instance().Is(model.Instance{r.spell(name)}) || c.value.isShared() {
				continue
			}
			before := c.now()
			c.value.invent(r.terminal.number)
			if slices.ContainsFunc(c.value.cells, func(c *cell) bool { return !c.row.isWritable() }) {
				c.value.settle(before)
			}
		}
	}
	return !r.instance().Is(other.instance())
}

// invent settles on a text of the same type that the tests are unlikely to have used.
func (v *value) invent(terminal int) {
	const few = 8
	text := freshText(v.cells[0].Text, terminal)
	for i := 0; i < few && !v.isFree(text); i++ {
		text = freshText(text, terminal)
	}
	v.settle(text)
}

func freshText(text string, terminal int) string {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return strconv.FormatInt(n+1000*int64(terminal), 10)
	}
	var id pgtype.UUID
	if id.Scan(text) == nil {
		id.Bytes[0] += byte(terminal)
		return id.String()
	}
	if day, err := time.Parse(time.DateOnly, text[:min(len(text), len(time.DateOnly))]); err == nil {
		return day.AddDate(0, 0, terminal).Format(time.DateOnly) + text[len(time.DateOnly):]
	}
	if n, err := strconv.ParseFloat(text, 64); err == nil {
		return strconv.FormatFloat(n+float64(terminal), 'f', -1, 64)
	}
	return fmt.Sprintf("%s-%d", text, terminal)
}
