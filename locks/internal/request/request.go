// Package request has what package infer tells package held: the locks that a
// statement asks for, in order, with no word of SQL or of what is held already.
package request

import (
	"math"
	"slices"
	"strings"

	"github.com/lockdep/lockdep/internal/value"
	"github.com/lockdep/lockdep/locks/model"
)

// A Receiver is told what a statement does. No method returns anything, so no
// rule can come to depend on what the transaction holds.
type Receiver interface {
	// Lock asks for locks that last until the transaction ends.
	Lock(Lock, Targets)
	// Insert says that the transaction made these rows, which nobody else can see.
	// The lock has no mode.
	Insert(Lock, Targets)
	// Read says that the program has read from tables of these names, or from any
	// if there are none, and so may know the keys of rows that it inserted.
	Read(tables []string)

	// LockForSession asks for an advisory lock that outlives the transaction.
	LockForSession(Lock, Row, model.Order)
	// Unlock lets go of one such lock, and UnlockAll of them all.
	Unlock(Lock, Row)
	UnlockAll()
	// AwaitSnapshots is a concurrent index build's wait for older snapshots.
	AwaitSnapshots(Lock)
	// Commit is a COMMIT or ROLLBACK inside a procedure.
	Commit()

	// BeginBranch starts one of several alternatives, of which the server runs one.
	// EndBranch sets its locks aside, so that the next one starts without them, and
	// Join takes back all that were set aside for it. Branches nest.
	BeginBranch()
	EndBranch(Join)
	Join(Join)

	// Note tells of something that could not be read or decided.
	Note(kind model.NoteKind, message, remedy string)
}

// A Join is a point at which branches meet again.
type Join int

// Never is where a branch leads that ends in an error.
const Never Join = 0

// A Lock is a statement's call for locks of one class, in one mode.
type Lock struct {
	Class Class
	Mode  model.Mode
	Flags Flags
	// Pins, Values and Through become those of a [model.Lock].
	Pins, Values []model.Pin
	// Lineage is set for the rows of a table.
	Lineage *Lineage
	Through *Cause
	// Update is set on the row locks of an UPDATE.
	Update *Update
	// Recheck is set on the locks of a foreign key's check that may be skipped.
	Recheck Recheck
	Feed    Feed
	// Predicate is set for rows that have no names, if it is known how they were found.
	Predicate Predicate
}

// A Predicate describes rows by the conditions that found them.
type Predicate struct {
	// Shape is the same for conditions that differ only in their values, and Values then tells them apart.
	Shape, Values Digest
	// Equalities is set if the conditions are no more than these.
	Equalities []model.Pin
	// Siblings is set if they say only whose children the rows are, so that there may be any number.
	Siblings bool
}

// Includes reports whether a named row is sure to meet the conditions.
func (p Predicate) Includes(r Row) bool {
	return p.Equalities != nil && !slices.ContainsFunc(p.Equalities, func(pin model.Pin) bool {
		return !slices.ContainsFunc(r.Names, func(name model.Name) bool {
			i, values := slices.Index(strings.Split(name.Key, ","), pin.Column), name.Values()
			return i >= 0 && i < len(values) && values[i] == pin.Value
		})
	})
}

// A Feed says which of a statement's arguments give the first row its key. The zero Feed is for none.
type Feed struct {
	// Arguments has a [value.Value.Argument] for each column, which is 0 for a constant.
	Arguments [8]int16
	// Several is set if the statement had more keys.
	Several bool
}

// FeedOf returns the zero Feed unless each of a key's values is an argument or a constant, and one is an argument.
func FeedOf(several bool, columns int, valueOf func(column int) value.Value) (f Feed) {
	if columns > len(f.Arguments) {
		return f
	}
	for i := range columns {
		v := valueOf(i)
		if f.Arguments[i] = int16(min(v.Argument, math.MaxInt16)); v.Argument == 0 && !v.Literal {
			return Feed{}
		}
	}
	f.Several = several && f != Feed{}
	return f
}

// A Lineage says what a table's rows refer to. Its fields become those of a [model.Lock].
type Lineage struct {
	Owners     []string
	References []model.Reference
}

// An Update stands for one UPDATE of some rows. Only its address matters to the
// sender. The receiver fills it in, for the rechecks that follow.
type Update struct {
	// Rewrites is set when the transaction has written those very rows before, and
	// MayRewrite when it has written rows that could not be told from them.
	Rewrites, MayRewrite bool
}

// A Recheck is the check of a foreign key that an update is not known to change.
// The server still makes it when the transaction has written the row before.
type Recheck struct {
	Of *Update
	// MayChange is set when the key is given a value that may be a new one.
	MayChange bool
}

// Targets are the members of a class that a [Lock] is for.
type Targets struct {
	// Named has the rows or keys that could be named.
	Named []Row
	// Unnamed counts the others, and may be [UnknownCount]. A table counts as one.
	Unnamed int
	// Order is set when an ORDER BY or the query plan orders them, and not the caller.
	Order model.Order
	// AnyOrder is set when Named may not be the order in which the server takes them.
	AnyOrder bool
	// AtMostOne is set when no more than one of Named was really there.
	AtMostOne bool
	// Parents has the rows to which all of them refer by a foreign key.
	Parents []Parent
	// Naming is set when the SQL itself asks for these rows.
	Naming *Naming
}

// UnknownCount is the number of rows when nothing shows it.
const UnknownCount = -1

// A Parent is a row that is referred to.
type Parent struct {
	Class Class
	Row   Row
}

// Naming says how rows could come to be named, for a note if they are not.
type Naming struct {
	// Key has the columns to return, or is empty if the table has no key.
	Key string
	// Unread is set when the table could not be looked up, which has its own note.
	Unread bool
}

// Flags are the yes-or-no facts of a request.
type Flags uint16

// The flags. The first five become the fields of a [model.Lock] that have their names.
const (
	Uncertain Flags = 1 << iota
	NoGuard
	Ignored
	Written
	Exact
	// OneArm is taken in only one arm of an upsert, so later requests may still wait for it.
	OneArm
	// KeyMayBeKnown is an inserted row whose key the program may have learnt unseen.
	KeyMayBeKnown
	// NoWait is held if it is free, and never waited for.
	NoWait
	// Distinct rows are known to be other than those already held.
	Distinct
	// Missed rows were asked for by a statement that found none.
	Missed
	// KeyRecheck is the check of a deferred unique key. It waits for those who wrote the
	// key earlier, although the transaction has written it too.
	KeyRecheck
	// Passing is waited for, and not held afterwards.
	Passing
)

// Has reports whether any of the other flags is set.
func (f Flags) Has(other Flags) bool { return f&other != 0 }

// A Class is a [model.Class] with its digest, which is quicker to compare.
type Class struct {
	model.Class
	ID Digest
}

// NewClass returns a class with its digest.
func NewClass(kind model.Kind, name, shape string) Class {
	c := model.Class{Kind: kind, Name: name, Shape: shape}
	return Class{c, DigestOf(c)}
}

// A KeySet has a bit for each of a table's unique keys.
type KeySet uint64

// A Row is a row or an advisory key, with the unique keys that name it. The zero Row is unnamed.
type Row struct {
	Names model.Instance
	Keys  KeySet
	// Textual is set when its first name is a text, even if that looks like a number.
	Textual bool
}

// Compare orders two names as the type of the row's first name does.
func (r Row) Compare(a, b model.Name) int {
	if r.Textual {
		return strings.Compare(a.Value, b.Value)
	}
	return value.Compare(a.Value, b.Value)
}

// A Cause is the last link of the chain from a statement to a lock that it does
// not name. The nil Cause is the statement itself.
type Cause struct {
	model.Cause
	parent *Cause
	id     Digest
}

// Then returns the chain with one more link.
func (c *Cause) Then(kind model.CauseKind, name string, line int) *Cause {
	next := &Cause{Cause: model.Cause{Kind: kind, Name: name, Line: line}, parent: c}
	next.id = c.Digest().Mix(DigestOf(next.Cause))
	return next
}

// Digest identifies the whole chain.
func (c *Cause) Digest() Digest {
	if c == nil {
		return 0
	}
	return c.id
}

// Chain lists the links, from the statement to the lock.
func (c *Cause) Chain() (causes []model.Cause) {
	for ; c != nil; c = c.parent {
		causes = append(causes, c.Cause)
	}
	slices.Reverse(causes)
	return causes
}
