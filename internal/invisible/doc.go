// Package invisible has only tests. They run the same work with and without
// lockdep's tracer, and fail on any difference that the work can see.
package invisible
