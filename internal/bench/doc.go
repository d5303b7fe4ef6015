// Package bench measures what lockdep costs. It has only benchmarks, which
// "make bench" runs.
package bench
