// Package wire follows PostgreSQL's protocol on one connection. It tells an
// [Observer] of each statement, with its arguments, its result sets and its caller,
// and lets the observer run queries of its own where the driver cannot notice.
//
// A [Tap] needs only the connection's unencrypted bytes. A driver with hooks can
// add what the bytes lack: the caller's context ([Tap.BeginCall]), a write that
// goes around the tap ([Tap.Announce]) and the return to a pool ([Tap.Released]).
//
// Inside a tap, a follower decodes both directions and does no input or output,
// and a link owns the reader and the writer and runs the lookups.
package wire
