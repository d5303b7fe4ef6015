// Package cycles finds the rings of lock requests that can deadlock. It works on
// edges alone, and returns findings as plain data.
package cycles

import (
	"fmt"
	"strings"

	"github.com/lockdep/lockdep/locks/model"
)

// Level says how sure a finding is.
type Level string

// The levels.
const (
	Deadlock Level = "deadlock" // fails a run
	Risk     Level = "risk"     // fails a strict run
	Note     Level = "note"     // never fails a run
)

// rank rises with the level, from 0 for none.
func (l Level) rank() int {
	switch l {
	case Note:
		return 1
	case Risk:
		return 2
	case Deadlock:
		return 3
	}
	return 0
}

// Kind says what shape a finding has.
type Kind string

// The kinds of finding.
const (
	// Inversion is two or more classes taken in orders that form a ring.
	Inversion Kind = "inversion"
	// Upgrade is paths that share one lock and then each want it more strongly.
	Upgrade Kind = "upgrade"
	// RowOrder is the instances of one class taken in differing orders.
	RowOrder Kind = "row order"
	// Detected is a deadlock that the server itself detected during the tests. Its steps
	// are the traced parties, and their wanted locks have the statements that waited.
	Detected Kind = "detected"
	// PoolWait is code that holds a connection while it waits for another of the same pool.
	PoolWait Kind = "pool wait"
	// OwnLock is code that asks on a second connection for a class that it holds on the first.
	OwnLock Kind = "own lock"
	// LeftHeld is a session-level advisory lock that goes back to a pool with its connection.
	LeftHeld Kind = "left held"
	// Unfinished stands for rings that the search gave up on. It has no steps.
	Unfinished Kind = "unfinished"
)

// Doubt says why a finding is less than a deadlock.
type Doubt string

// The doubts.
const (
	UncertainLock    Doubt = "uncertain lock"     // a lock may not be taken, or may be on other rows
	PlanOrder        Doubt = "plan order"         // the query plan picks the order of rows
	DifferentPins    Doubt = "different literals" // two sides tie a column to different constants
	OtherRows        Doubt = "other rows"         // it needs other rows than the tests used
	Loop             Doubt = "loop"               // a path comes back for another row of a class
	OwnerLockedFirst Doubt = "owner locked first" // each path first locks its own instance of Cycle.Guard
	UnnamedRows      Doubt = "unnamed rows"       // two statements lock rows of one table, and nothing shows which
	UnknownKeys      Doubt = "unknown keys"       // the paths first take computed advisory keys, which may be one
	Unfollowed       Doubt = "unfollowed"         // the Go source could not be followed to where the order comes from
	PlainInserts     Doubt = "plain inserts"      // two paths would have to insert the same keys, without ON CONFLICT
	RunsAlone        Doubt = "runs alone"         // the holder of a connection may run only once at a time
	OneDirection     Doubt = "one direction"      // the tests took the rows in one direction only
)

// A Cycle is one finding: a set of classes, and the paths that can deadlock on them.
type Cycle struct {
	Level Level `json:"level"`
	Kind  Kind  `json:"kind"`
	// Doubt is empty for a deadlock.
	Doubt Doubt `json:"doubt,omitempty"`
	// Classes has the classes on which the paths meet, sorted.
	Classes []model.Class `json:"classes"`
	// Ring is one way to deadlock: each step wants what the next one holds, and
	// the last wants what the first holds. A step appears twice when a path meets
	// its own copy.
	Ring []Step `json:"ring"`
	// Steps has every step that takes part, in Ring or in a ring like it, once
	// for each pair of call sites.
	Steps []Step `json:"steps"`
	// Echoes has the steps of other rings that the same statements of the same paths
	// form, as through the sibling tables of a cascade. They are no findings of their own.
	Echoes []Step `json:"echoes,omitempty"`
	// Guard is set when the paths of Ring first lock different instances of
	// this class, which may well be one in production.
	Guard model.Class `json:"guard,omitzero"`
	// Tangle numbers the strongly connected component of the lock graph that has
	// Ring. It is shared by the findings whose classes all reach each other.
	Tangle int `json:"tangle"`
}

// A Step is one path's part in a ring.
type Step struct {
	// Function is the full name of the function that takes both locks: the
	// innermost one on both stacks, without the suffix of a closure. For two locks
	// from one stack it is the first caller past generated code and driver wrappers.
	Function string `json:"function"`
	// Held is the lock that another path waits for.
	Held model.Lock `json:"held"`
	// Edge has the wanted lock, the path, and all else that it holds.
	Edge model.Edge `json:"edge"`
}

// Error is the error of [Find]. It carries the findings of level [Deadlock].
type Error struct {
	Cycles []Cycle
}

func (e *Error) Error() string {
	const shown = 3
	var sets []string
	for _, c := range e.Cycles[:min(shown, len(e.Cycles))] {
		names := make([]string, len(c.Classes))
		for i, class := range c.Classes {
			names[i] = class.String()
		}
		sets = append(sets, strings.Join(names, ", "))
	}
	if more := len(e.Cycles) - shown; more > 0 {
		sets = append(sets, fmt.Sprintf("and %d more", more))
	}
	return "lockdep: paths can deadlock on " + strings.Join(sets, "; ")
}
