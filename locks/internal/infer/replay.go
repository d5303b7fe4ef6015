package infer

import (
	"github.com/lockdep/lockdep/internal/catalog"
	"github.com/lockdep/lockdep/locks/internal/request"
	"github.com/lockdep/lockdep/locks/internal/schema"
	"github.com/lockdep/lockdep/locks/model"
)

// Audit triggers fire for every write, and most ask for the same locks whatever the row.
// Such a trigger is worked out once, and its requests are then made again.

// Replays has what one connection's triggers ask for. The zero value is ready.
type Replays struct {
	firings map[firing][]replayed // nil for a trigger that must be followed each time
}

// maxFirings is low, since each keeps a snapshot of the catalog alive.
const maxFirings = 512

type firing struct {
	names   schema.Scope
	trigger *catalog.Trigger
	kind    catalog.TriggerType
	flags   request.Flags
}

// A replayed is a table lock, or else the insert of rows that have no names.
type replayed struct {
	lock    request.Lock
	unnamed int
}

// replayOrRun makes the requests of an AFTER trigger that the user's own statement fires.
func (tx *Transaction) replayOrRun(f *frame, run func()) {
	usual := tx.context == context{flags: tx.flags} && tx.created == nil && tx.dropped == nil && tx.deferrals == nil && tx.current.SQLState == ""
	if !usual || f.trigger.Type&timings != 0 || f.trigger.Conditional {
		run()
		return
	}
	if len(tx.replays.firings) >= maxFirings {
		tx.replays.firings = nil
	}
	key := firing{tx.names, f.trigger, f.write.kind, tx.flags}
	requests, known := tx.replays.firings[key]
	switch {
	case !known:
		r, deferred := &recorder{Receiver: tx.to, requests: []replayed{}}, len(tx.deferred)
		tx.to = r
		defer func() { tx.to = r.Receiver }()
		if run(); r.spoiled || f.readsRow || len(tx.deferred) != deferred || tx.created != nil || tx.dropped != nil || tx.deferrals != nil {
			r.requests = nil
		}
		put(&tx.replays.firings, key, r.requests)
	case requests == nil:
		run()
	}
	for _, r := range requests {
		if r.lock.Class.Kind == model.Table {
			tx.to.Lock(r.lock, request.Targets{Unnamed: r.unnamed})
		} else {
			tx.to.Insert(r.lock, request.Targets{Unnamed: r.unnamed})
		}
	}
}

// A recorder passes requests on, and keeps them unless one is of a kind that is not replayed.
type recorder struct {
	request.Receiver
	requests []replayed
	spoiled  bool
}

func (r *recorder) spoil() request.Receiver {
	r.spoiled = true
	return r.Receiver
}

func (r *recorder) Lock(l request.Lock, targets request.Targets) {
	r.requests, r.spoiled = append(r.requests, replayed{l, targets.Unnamed}), r.spoiled || l.Class.Kind != model.Table || l.Recheck.Of != nil
	r.Receiver.Lock(l, targets)
}

func (r *recorder) Insert(l request.Lock, targets request.Targets) {
	r.requests, r.spoiled = append(r.requests, replayed{l, targets.Unnamed}), r.spoiled || targets.Named != nil
	r.Receiver.Insert(l, targets)
}

func (r *recorder) LockForSession(l request.Lock, key request.Row, order model.Order) {
	r.spoil().LockForSession(l, key, order)
}

func (r *recorder) Unlock(l request.Lock, key request.Row) { r.spoil().Unlock(l, key) }
func (r *recorder) UnlockAll()                             { r.spoil().UnlockAll() }
func (r *recorder) BeginBranch()                           { r.spoil().BeginBranch() }

func (r *recorder) Note(kind model.NoteKind, message, remedy string) {
	r.spoil().Note(kind, message, remedy)
}
