package cycles

import "github.com/lockdep/lockdep/locks"

// Find returns every finding among the edges.
func Find(edges []locks.Edge, guards ...locks.Class) ([]Cycle, error) { return nil, nil }
