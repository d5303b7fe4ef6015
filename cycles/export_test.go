package cycles

import "github.com/lockdep/lockdep/locks/model"

// Work is Find, with how many probes it made and how many rings it judged.
func Work(edges []model.Edge) (found []Cycle, probes, judged int) {
	found, t := find(edges, nil)
	return found, t.probes, t.judged
}
