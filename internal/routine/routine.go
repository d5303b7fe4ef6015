// Package routine lets the recorder ask a locks.Session which statements are
// routine, without a method that would become part of lockdep's API.
package routine

// A Session is a *locks.Session, which this package cannot import.
type Session interface{ CatchUp() }

// A Test reports whether a statement is routine for a caller with this root.
type Test func(sql, root string) bool

// TestOf returns a session's test. Package locks sets it.
var TestOf func(Session) Test
