package hangs

import (
	"slices"

	"github.com/lockdep/lockdep/locks"
	"github.com/lockdep/lockdep/locks/model"
)

// A Witness is told of what may be a hang as it happens, on the goroutine that causes it.
type Witness interface {
	// Nested comes just before a second connection is used during a hold.
	Nested(Nesting)
	// Released says that a connection has gone back to its pool.
	Released(*locks.Session)
}

// A Nesting is the use of a second connection by code that holds one.
type Nesting struct {
	Holder, Second         *locks.Session
	HolderSite, SecondSite *model.Site
	// Held and Want are zero unless a lock of the second conflicts with one of the first.
	Held, Want model.Lock

	tracker *Tracker
	hold    *hold
}

// HasEnded reports whether the holder has let go since.
func (n Nesting) HasEnded() bool {
	n.tracker.mu.Lock()
	defer n.tracker.mu.Unlock()
	return !slices.Contains(n.tracker.holds, n.hold)
}
