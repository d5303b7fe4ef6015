// Package locks works out which locks SQL statements take in PostgreSQL, and
// turns what a connection held when it asked for another lock into an [Edge].
//
// Most programs need only the data types: [Edge], [Lock], [Mode] and [Note].
// They are defined and described in package [model]. [Plan], [Session] and
// [Ledger] are how the tracer's statements become edges.
package locks

import "github.com/lockdep/lockdep/locks/model"

// The data types. See package [model] for their fields and methods.
type (
	Argument  = model.Argument
	Cause     = model.Cause
	CauseKind = model.CauseKind
	Class     = model.Class
	Direction = model.Direction
	Edge      = model.Edge
	Frame     = model.Frame
	Instance  = model.Instance
	Kind      = model.Kind
	Lock      = model.Lock
	Mode      = model.Mode
	Name      = model.Name
	Note      = model.Note
	NoteKind  = model.NoteKind
	Order     = model.Order
	Path      = model.Path
	Pin       = model.Pin
	Reference = model.Reference
	Site      = model.Site
	Statement = model.Statement
	Watched   = model.Watched
)

// The kinds of class.
const (
	Table     = model.Table
	Rows      = model.Rows
	Advisory  = model.Advisory
	Snapshots = model.Snapshots
)

// The modes of a table, weakest first.
const (
	AccessShare          = model.AccessShare
	RowShare             = model.RowShare
	RowExclusive         = model.RowExclusive
	ShareUpdateExclusive = model.ShareUpdateExclusive
	Share                = model.Share
	ShareRowExclusive    = model.ShareRowExclusive
	Exclusive            = model.Exclusive
	AccessExclusive      = model.AccessExclusive
)

// The modes of a row, weakest first.
const (
	ForKeyShare    = model.ForKeyShare
	ForShare       = model.ForShare
	ForNoKeyUpdate = model.ForNoKeyUpdate
	ForUpdate      = model.ForUpdate
)

// The modes of unique keys, advisory locks and snapshots.
const (
	UniqueKey         = model.UniqueKey
	AdvisoryShared    = model.AdvisoryShared
	AdvisoryExclusive = model.AdvisoryExclusive
	OpenSnapshot      = model.OpenSnapshot
	AwaitSnapshots    = model.AwaitSnapshots
)

// The directions of an [Order].
const (
	Ascending  = model.Ascending
	Descending = model.Descending
	Mixed      = model.Mixed
	Unordered  = model.Unordered
)

// The kinds of cause.
const (
	ForeignKey  = model.ForeignKey
	DeferredKey = model.DeferredKey
	Cascade     = model.Cascade
	UniqueIndex = model.UniqueIndex
	Trigger     = model.Trigger
	Function    = model.Function
	View        = model.View
	Partition   = model.Partition
)

// The kinds of note.
const (
	Unnamed    = model.Unnamed
	Unreadable = model.Unreadable
	Limit      = model.Limit
	LeftHeld   = model.LeftHeld
	Untraced   = model.Untraced
	Fault      = model.Fault
)
