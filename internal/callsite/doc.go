// Package callsite has all that lockdep knows about stacks, function names,
// wrappers and test code. Most of it is convention and not fact, so it is kept in
// one place.
package callsite
