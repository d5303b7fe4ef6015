package symbolic

import "go/token"

// A run takes both arms of an if, one after the other, and keeps one state. What it
// assigns in an arm becomes a choice between the new value and the old.

// A guard is the conditions under which the run is where it is. The nil guard has none.
type guard struct {
	when  value
	holds bool
	outer *guard
}

func (g *guard) and(when value, holds bool) *guard { return &guard{when, holds, g} }

// includes reports whether other is g, or one of its outer guards.
func (g *guard) includes(other *guard) bool {
	for ; g != other; g = g.outer {
		if g == nil {
			return false
		}
	}
	return true
}

func (g *guard) decides(when value) (holds, decided bool) {
	for ; g != nil; g = g.outer {
		if g.when == when {
			return g.holds, true
		}
	}
	return false, false
}

// A cell is a variable, a field or an item.
type cell struct {
	value value
	typ   goType
	// guard is the one under which it was made, and at is the expression that gave an item.
	guard *guard
	at    token.Pos
}

func (r *run) newCell(v value) *cell { return &cell{value: v, guard: r.guard} }

func (r *run) read(c *cell) value { return r.simplified(c.value) }

func (r *run) simplified(v value) value {
	for {
		c, isChoice := v.(*choice)
		if !isChoice {
			return v
		}
		holds, decided := r.guard.decides(c.when)
		switch {
		case !decided:
			return v
		case holds != c.unless:
			v = c.then
		default:
			v = c.otherwise
		}
	}
}

func (r *run) write(c *cell, v value) { c.value = r.guard.since(c.guard, v, c.value) }

// since returns a value that is newer if the conditions added since an earlier guard hold.
func (g *guard) since(earlier *guard, newer, older value) value {
	if newer == older || older == nil {
		return newer
	}
	for ; newer != nil && !earlier.includes(g); g = g.outer {
		newer = &choice{when: g.when, then: newer, otherwise: older, unless: !g.holds}
	}
	return newer
}

// through applies f to each value that v may be.
func (r *run) through(v value, f func(value) value) value {
	c, isChoice := r.simplified(v).(*choice)
	if !isChoice || !r.step() {
		return f(r.simplified(v))
	}
	return c.between(r.through(c.then, f), r.through(c.otherwise, f))
}

// between returns a choice of two other values, made in the same way.
func (c *choice) between(then, otherwise value) value {
	switch {
	case then == otherwise, otherwise == nil:
		return then
	case then == nil:
		return otherwise
	}
	return &choice{when: c.when, then: then, otherwise: otherwise, unless: c.unless, sortedAt: c.sortedAt}
}
