package tracer

import "github.com/lockdep/lockdep/internal/wire"

// A Watcher supplies an observer for each connection. Its methods are called from
// many goroutines. [wire.Watcher] describes them.
type Watcher = wire.Watcher

// An Observer follows one connection. Its methods are never called at the same
// time, and must not use the connection except through a [Lookup].
// [wire.Observer] describes them, and the order in which they are called.
type Observer = wire.Observer

// A Lookup runs a query of the observer's own on the watched connection, and returns
// the first column of the last row, as text. It is valid during the observer's
// Expect only. [wire.Lookup] says what the query may do.
type Lookup = wire.Lookup

// A Request is SQL sent to the server, with its arguments and its caller. The
// observer may keep it. [wire.Request] describes its fields.
type Request = wire.Request

// A Call is what the [Watcher] makes of a caller's context and stack. The tracer
// only carries it.
type Call = wire.Call

// An Arg is one parameter, as it went over the wire. [wire.Arg] describes its fields.
type Arg = wire.Arg

// A Column describes one column of a result set. [wire.Column] describes its fields.
type Column = wire.Column
