package held

import (
	"fmt"
	"slices"

	"github.com/lockdep/lockdep/locks/internal/request"
	"github.com/lockdep/lockdep/locks/model"
)

const (
	// maxEntries bounds the distinct requests of one transaction, since each edge lists them all.
	maxEntries = 400
	// maxRows bounds the rows that one transaction holds by name.
	maxRows = 25_000
)

func (t *Tracker) callOf(l request.Lock) *call {
	what := l.Class.ID.Mix(request.Digest(l.Mode)<<16 | request.Digest(l.Flags)).Mix(l.Through.Digest())
	return &call{Lock: l, statement: t.statement, id: what.Mix(t.statement.ID), code: what.Mix(t.statement.Code)}
}

// Lock implements [request.Receiver].
func (t *Tracker) Lock(l request.Lock, targets request.Targets) {
	t.mayAdd = t.mayAdd || dependsOnItsKeys(l)
	if update := l.Recheck.Of; update != nil && !update.Rewrites {
		if !update.MayRewrite && !l.Recheck.MayChange {
			return
		}
		l.Flags |= request.Uncertain
	}
	// The row was there, so the statement's other conditions kept it from the lock.
	if l.Flags.Has(request.Missed) && l.Mode != model.UniqueKey && len(targets.Named) == 1 && t.held.state(l.Class, targets.Named[0]).exists {
		l.Flags |= request.Uncertain
	}
	if l.Update != nil {
		t.findRewrites(l, targets)
	}
	if l.Mode == model.UniqueKey && !l.Flags.Has(request.Missed|request.KeyRecheck) {
		t.makes(l.Class, targets)
	}
	// Nobody else can have made or locked the children of a row that nobody else can see.
	ofOwnParent := slices.ContainsFunc(targets.Parents, func(p request.Parent) bool { return t.held.state(p.Class, p.Row).sure.has(inserted) })
	t.naming.add(l, targets, ofOwnParent)
	if ofOwnParent {
		return
	}
	c := t.callOf(l)
	if l.Flags.Has(request.KeyRecheck) {
		for _, r := range targets.Named {
			t.recheckKey(c, r)
		}
		return
	}
	if l.Flags.Has(request.Passing) {
		t.waitFor(wait{call: c, overlap: t.held.overlap(c, request.Row{}, 1)})
		return
	}
	if targets.AnyOrder {
		t.acquireInAnyOrder(c, targets)
	} else {
		for _, r := range targets.Named {
			t.acquire(c, r, targets.Order)
		}
	}
	if targets.Unnamed != 0 {
		t.acquireUnnamed(c, targets.Unnamed, targets.Order)
	}
}

// recheckKey waits without the transaction's own entry of the key. Of two writers only
// the later checks, so nobody whom it waits for can be waiting for that entry.
func (t *Tracker) recheckKey(c *call, r request.Row) {
	var own []*call
	for e := range t.held.locks {
		if e.Class.ID == c.Class.ID && e.Mode == model.UniqueKey && e.count == 1 && e.instances != nil && e.instances[0].Is(r.Names) {
			own = append(own, e.call)
		}
	}
	setVoid := func(void bool) {
		for _, entry := range own {
			entry.void = void
			t.held.changes++
		}
	}
	setVoid(true)
	t.waitFor(wait{call: c, row: r})
	setVoid(false)
}

// makes is told of rows that the statement is about to insert.
func (t *Tracker) makes(class request.Class, targets request.Targets) {
	for _, r := range targets.Named {
		t.held.voidMisses(class, r, t.statement)
	}
	if targets.Unnamed != 0 {
		t.held.voidMisses(class, request.Row{}, t.statement)
	}
}

// findRewrites says whether an update's rows have been written before.
func (t *Tracker) findRewrites(l request.Lock, targets request.Targets) {
	l.Update.Rewrites = slices.ContainsFunc(targets.Named, func(r request.Row) bool {
		return t.held.state(l.Class, r).written ||
			slices.ContainsFunc(t.held.entries, func(e entry) bool { return e.Class.ID == l.Class.ID && e.Flags.Has(request.Written) && e.includes(r) })
	})
	l.Update.MayRewrite = slices.ContainsFunc(t.held.entries, func(e entry) bool {
		return e.Class.ID == l.Class.ID && e.Flags.Has(request.Written) && (e.keys == 0 || targets.Unnamed != 0)
	})
}

func (t *Tracker) acquire(c *call, r request.Row, order model.Order) {
	o := t.held.overlap(c, r, 1)
	t.waitFor(wait{c, r, o, order})
	t.keep(c, r, 1, o)
}

// acquireInAnyOrder takes rows of which any may come first, so each may wait while none is held.
func (t *Tracker) acquireInAnyOrder(c *call, targets request.Targets) {
	overlaps, last := make([]overlap, len(targets.Named)), -1
	for i, r := range targets.Named {
		overlaps[i] = t.held.overlap(c, r, 1)
		t.waitFor(wait{c, r, overlaps[i], model.Order{}})
		if !overlaps[i].covered {
			last = i
		}
	}
	holdsOne := false
	for i, r := range targets.Named {
		if i == last && holdsOne && !targets.AtMostOne {
			t.waitFor(wait{c, r, overlaps[i], targets.Order})
		}
		holdsOne = holdsOne || !overlaps[i].covered
		t.keep(c, r, 1, overlaps[i])
	}
}

// acquireUnnamed waits for the first row, and then for the next while it holds some.
func (t *Tracker) acquireUnnamed(c *call, count int, order model.Order) {
	o := t.held.overlap(c, request.Row{}, count)
	t.waitFor(wait{c, request.Row{}, o, model.Order{}})
	if o.assumed != 0 && !o.own && t.held.mayLack(c) {
		t.waitFor(wait{c, request.Row{}, overlap{doubtful: true}, model.Order{}})
		t.keep(c, request.Row{}, count, overlap{})
	} else {
		t.keep(c, request.Row{}, count, o)
	}
	// A statement that failed shows no count, which is no sign that it takes several.
	if count != 1 && order != (model.Order{}) && !t.statement.Failed {
		t.waitFor(wait{c, request.Row{}, o, order})
	}
}

// keep holds a row, unless that would add nothing to what is known.
func (t *Tracker) keep(c *call, r request.Row, count int, o overlap) {
	t.noteAssumed(c, o)
	isNamed := r.Names != nil
	adds := !o.modes.covers(c.Mode) && (isNamed || !o.covered) ||
		c.Flags.Has(request.Written) && !o.written && isNamed ||
		c.Class.Kind == model.Advisory && len(t.held.session) > 0 && !t.held.state(c.Class, r).sure.has(c.Mode)
	switch {
	case o.own || !adds:
	case len(t.held.entries) >= maxEntries:
		t.overflowed = true
		t.Note(model.Limit, fmt.Sprintf("the transaction is past the limit of %d distinct locks, and the rest of it was not checked", maxEntries), "")
	default:
		t.hold(c, r, count)
	}
}

// hold drops the names of rows past the limit. One unnamed entry then stands for them all.
func (t *Tracker) hold(c *call, r request.Row, count int) {
	if len(t.held.log) < maxRows {
		t.held.hold(c, r, count)
		return
	}
	if !slices.ContainsFunc(t.held.entries, func(e entry) bool { return e.id == c.id && e.keys == 0 && e.count == request.UnknownCount }) {
		t.Note(model.Limit, fmt.Sprintf("the transaction is past the limit of %d rows, so the order of its later rows was not checked", maxRows), "")
		t.held.hold(c, request.Row{}, request.UnknownCount)
	}
}

// Insert implements [request.Receiver].
func (t *Tracker) Insert(l request.Lock, targets request.Targets) {
	if len(t.held.entries) >= maxEntries {
		return
	}
	t.makes(l.Class, targets)
	c := t.callOf(l)
	for _, r := range targets.Named {
		t.hold(c, r, 1)
	}
	if targets.Unnamed != 0 {
		t.hold(c, request.Row{}, targets.Unnamed)
	}
}

// Read implements [request.Receiver].
func (t *Tracker) Read(tables []string) {
	for _, e := range t.held.entries {
		if e.Mode == inserted && (len(tables) == 0 || slices.Contains(tables, e.Class.Name)) {
			e.Flags |= request.KeyMayBeKnown
		}
	}
}

// LockForSession implements [request.Receiver].
func (t *Tracker) LockForSession(l request.Lock, r request.Row, order model.Order) {
	c := t.callOf(l)
	t.mayAdd = true
	t.waitFor(wait{c, r, t.held.overlap(c, r, 1), order})
	if t.statement.Failed && !t.statement.FailedLate || len(t.held.session) >= maxEntries {
		return
	}
	t.held.lockSession(c, r, t.path.Muted || l.Flags.Has(request.Ignored), t.statement.Failed)
	if !t.path.Muted {
		t.counts.Classes = append(t.counts.Classes, l.Class.Class)
	}
}

// UnlockAll implements [request.Receiver].
func (t *Tracker) UnlockAll() {
	t.held.session = nil
	t.held.changes++
}

// AwaitSnapshots implements [request.Receiver]. One of the snapshots is that of a
// copy of this path, while it waits for one of the session-level locks held here.
func (t *Tracker) AwaitSnapshots(l request.Lock) {
	t.waitFor(wait{call: t.callOf(l)})
	original := t.held
	defer func() { t.replaceHeld(original) }()
	for i, lock := range original.session {
		if lock.Flags.Has(request.NoWait) {
			continue
		}
		var r request.Row
		if lock.instances != nil {
			r = request.Row{Names: lock.instances[0], Keys: 1}
		}
		snapshot := *lock.call
		snapshot.Class, snapshot.Mode = l.Class, model.OpenSnapshot
		snapshot.id, snapshot.code = lock.id.Mix(t.statement.ID), lock.code.Mix(t.statement.Code)
		t.replaceHeld(set{session: original.session[:i]})
		t.held.hold(&snapshot, request.Row{}, 1)
		t.waitFor(wait{call: lock.call, row: r})
	}
}

func (t *Tracker) replaceHeld(held set) {
	t.shared.settle()
	t.held = held
}
