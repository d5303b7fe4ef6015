package repro

import (
	"slices"
	"strings"

	"github.com/lockdep/lockdep/internal/phrase"
	"github.com/lockdep/lockdep/internal/span"
	"github.com/lockdep/lockdep/locks/model"
)

// A Fixture is a row that the database must have, or must lack, for a script to work.
type Fixture struct {
	Class    model.Class
	Exists   bool
	instance model.Instance
	// also has what else the row must contain.
	also []model.Pin
}

// fixtures has one entry for a row. The joints have the first say, and then those who insert it.
func (r ring) fixtures() (fixtures []Fixture) {
	add := func(f Fixture) {
		if f.Class.Kind == model.Rows && (f.instance != nil || f.Exists && f.also != nil) &&
			!slices.ContainsFunc(fixtures, func(other Fixture) bool { return other.Class == f.Class && other.instance.Is(f.instance) }) {
			fixtures = append(fixtures, f)
		}
	}
	for i, holder := range r {
		if waiter := r.at(i - 1); holder.held != nil && waiter.wanted != nil {
			add(jointFixture(waiter, holder))
		}
	}
	// Inserts that give way to an existing row do not wait for each other when it is there.
	for c := range r.clashes {
		if c.locks[0].Mode == model.UniqueKey || c.locks[1].Mode == model.UniqueKey {
			add(Fixture{Class: c.rows[0].Class, instance: c.rows[0].instance(), Exists: true})
		}
	}
	for _, exists := range []bool{false, true} {
		for _, t := range r {
			for _, x := range t.rows {
				if exists && x.mustExist() || !exists && x.mustBeNew() {
					add(Fixture{Class: x.Class, instance: x.instance(), Exists: exists})
				}
			}
		}
	}
	return fixtures
}

// jointFixture describes the row on which two terminals meet, by all that each asks of it.
func jointFixture(waiter, holder *terminal) Fixture {
	held, wanted := holder.held.instance(), waiter.wanted.instance()
	f := Fixture{Class: holder.held.Class, instance: slices.Concat(held, wanted), Exists: holder.step.Held.Mode != model.UniqueKey}
	if !f.Exists {
		return f
	}
	for _, side := range []struct {
		*row
		lock model.Lock
	}{{holder.held, holder.step.Held}, {waiter.wanted, waiter.want()}} {
		if !held.Is(wanted) {
			for _, c := range side.selectors() {
				f.also = append(f.also, model.Pin{Column: c.Column, Value: c.now()})
			}
		}
		for _, pin := range side.lock.Pins {
			if side.lock.NoGuard && side.cell(pin.Column) == nil && !strings.HasSuffix(pin.Column, " IS NULL") && !span.Is(pin) {
				f.also = append(f.also, pin)
			}
		}
	}
	return f
}

// selectors returns the cells by which a statement picks the row.
func (r *row) selectors() []*cell {
	if r.isNamed() {
		return r.key(r.instance()[0])
	}
	return r.cells
}

// mustExist leaves out a row that the test's statements may not have found.
func (r *row) mustExist() bool {
	return !r.isInserted() && slices.ContainsFunc(r.Locks, func(l *model.Lock) bool {
		return !l.NoGuard || r.terminal.takesJointAt(l.At)
	})
}

// mustBeNew leaves out the row of an upsert, unless the ring needs the check that only an insert makes.
func (r *row) mustBeNew() bool {
	if !r.isInserted() {
		return false
	}
	insert, t := r.Locks[0], r.terminal
	checks := func(l model.Lock) bool {
		return l.At == insert.At && slices.ContainsFunc(l.Through, func(c model.Cause) bool { return c.Kind == model.ForeignKey })
	}
	return checks(t.step.Held) || checks(t.want()) ||
		!slices.ContainsFunc(r.Locks, func(l *model.Lock) bool { return l.At == insert.At && l.Mode != model.UniqueKey })
}

// Columns returns the row's key, and then what else it must contain.
func (f Fixture) Columns() (pins []model.Pin) {
	if f.instance != nil {
		columns := strings.Split(f.instance[0].Key, ",")
		for i, value := range f.instance[0].Values() {
			pins = append(pins, model.Pin{Column: columns[min(i, len(columns)-1)], Value: value})
		}
	}
	for _, pin := range f.also {
		if !slices.ContainsFunc(pins, func(other model.Pin) bool { return other.Column == pin.Column }) {
			pins = append(pins, pin)
		}
	}
	return pins
}

func (f Fixture) String() string {
	var columns, values []string
	for _, pin := range f.Columns() {
		columns, values = append(columns, pin.Column), append(values, pin.Value)
	}
	return phrase.Class(f.Class) + " with " + phrase.Instance(model.Instance{{Key: strings.Join(columns, ","), Value: strings.Join(values, "\x00")}})
}
