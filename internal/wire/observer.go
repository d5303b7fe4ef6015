package wire

import (
	"context"

	"github.com/jackc/pgx/v5/pgconn"
)

// A Watcher supplies an observer for each connection. Its methods are called
// from many goroutines.
type Watcher interface {
	// Connected is called for each new connection. The database string is the
	// same for connections to the same host, port and database, and holds no
	// credentials.
	Connected(database string) Observer
	// Called is told of a caller before its requests are written. The context is
	// context.Background for a request that passed no hook. The stack is as from
	// runtime.Callers, and is valid during the call only.
	Called(ctx context.Context, stack []uintptr) Call
	// Hidden is called for a statement on a connection that is not watched,
	// because a wrapper kept the connect hook from the tracer.
	Hidden(call Call)
	// Failed is called with a panic that the tracer recovered from, or a stream
	// that it could not follow. That connection then goes unwatched. It is also
	// called the first time that a connection gets replies to statements that were
	// sent past the tracer, and then the watching goes on. The call may be nil.
	Failed(err error, call Call)
}

// An Observer follows one connection. Its methods are never called at the same
// time, and must not use the connection except through a [Lookup].
//
// For each request that the server works on it gets Start and then, for each
// command in the request's text, Columns and Row if there is a result set, and
// Complete. Fail takes the place of Complete and ends the request.
type Observer interface {
	// Expect is called just before requests are written, and before a statement
	// is prepared, which shows as a request without arguments. The slice is valid
	// during the call only. lookup is nil unless the connection is idle, its
	// transaction is healthy, and a query now would disturb nothing in the protocol.
	Expect(requests []*Request, lookup Lookup)
	// Sent is called after each write. The client would now only wait for the
	// server, so work that was put off costs least here.
	Sent()
	// Start says that the replies that follow belong to the request. Requests
	// that the server skips after an error are never started.
	Start(request *Request)
	// Columns describes the result set of the current command, and asks whether to
	// call Row for it. The slice is valid during the call only.
	Columns(columns []Column) (wantRows bool)
	// Row gives one row, with nil for NULL. The bytes are valid during the call only.
	Row(values [][]byte)
	// Complete gives a command's tag, such as "UPDATE 3". It is empty for an
	// empty query and a suspended portal.
	Complete(tag string)
	// Fail gives the SQLSTATE of an error. It also comes outside any request: from
	// a failed prepare, or from the commit of an implicit transaction.
	Fail(sqlState string)
	// Ready gives the transaction status once the server is idle: 'I', 'T' or 'E'.
	Ready(status byte)
	// Released says that the connection went back to its pool.
	Released()
	// Closed says that the connection has ended. The call is the one that closed
	// it, or nil if it broke. A request that the server was working on has been
	// started, and gets neither Complete nor Fail.
	Closed(call Call)
}

// An Insider is an [Observer] that is told more. The methods of Observer are public,
// and so cannot be added to.
type Insider interface {
	// LacksHooks comes first, if at all. No context, end of a call or word from a pool will follow.
	LacksHooks()
	// ServedBy comes next. server is the same for connections to one host and port,
	// and pid is the process ID that the server gave.
	ServedBy(server string, pid uint32)
	// ReachedBy gives a way to make more such connections, or nil. It may have the password, so only a proof may keep it.
	ReachedBy(config *pgconn.Config)
	// CalledWith gives the context of the call whose requests come next.
	CalledWith(ctx context.Context)
	// CallEnded says that the call has returned, and its rows are closed.
	CallEnded()
	// Acquired says that a pool has handed the connection out. The call is nil unless the program itself asked for it.
	Acquired(pool Pool, call Call)
	// Copied comes just before Complete or Fail with the start of a COPY's data. The observer may keep it.
	Copied(data []byte)
	// Deadlocked comes just before Fail when the server's deadlock detector picked this
	// connection as its victim. It has the process IDs of all the parties.
	Deadlocked(pids []uint32)
	// Refused tells of a call that the driver refused because it has closed the
	// connection. It may come before Closed or after it.
	Refused(call Call)
}

// A Lookup runs a query of the observer's own on the watched connection, and
// returns the first column of the last row, as text. The query leaves no trace
// in the transaction, even when it fails, except that it takes the snapshot if
// there is none yet. It may be several statements, of which the others return no
// rows, and may use SET LOCAL. A Lookup is valid during the call to Expect only.
type Lookup func(sql string) ([]byte, error)

// A Request is SQL sent to the server. The observer may keep it.
type Request struct {
	// SQL is the text as the server got it. It may hold several commands.
	SQL string
	// Args has the values of $1, $2 and so on.
	Args []Arg
	// Templates has the caller's texts when the driver wrote arguments into SQL, as
	// pgx does under the simple protocol, with named arguments as $1, $2 and so on.
	// Otherwise it is nil.
	Templates []string
	// Call says who sent the request.
	Call Call
	// OnlyPrepares is set for a statement that is prepared and not yet run.
	OnlyPrepares bool
}

// A Call is what the [Watcher] makes of a caller's context and stack. The tracer
// only carries it.
type Call interface {
	// Stack returns the caller's program counters, innermost first.
	Stack() []uintptr
}

// An Arg is one parameter, as it went over the wire.
type Arg struct {
	// Type is the OID of the parameter's type, or 0 if the server never told it.
	Type   uint32
	Binary bool
	// Data is nil for NULL.
	Data []byte
}

// A Column describes one column of a result set.
type Column struct {
	Name string
	// Table and Number identify the table's column that it shows, or are 0.
	Table  uint32
	Number uint16
	Type   uint32
	Binary bool
}
