package cycles

import "math/bits"

// A ruler measures how many arcs lead from each node of a tangle to a goal. The
// search takes every node for a goal in turn, and walking all the arcs for each
// would be quadratic, so one walk serves a group of goals, with a bit for each.
type ruler struct {
	// sources has, by a node's index, those of the nodes with an arc to it.
	sources [][]int32
	// distances has a row for each goal of the group that was measured last.
	distances []int32
	group     int
}

type goalSet uint64

const goalsPerGroup = 64

// newRuler takes a tangle's nodes, once they and their arcs are in order.
func newRuler(nodes []*node) ruler {
	r := ruler{sources: make([][]int32, len(nodes)), group: -1}
	for _, n := range nodes {
		for _, to := range n.targets {
			r.sources[to] = append(r.sources[to], int32(n.index))
		}
	}
	return r
}

// to returns each node's distance to the goal, by index. It is valid until the next call.
func (r *ruler) to(goal *node) []int32 {
	if group := goal.index / goalsPerGroup; group != r.group {
		r.measure(group)
	}
	return r.distances[goal.index%goalsPerGroup*len(r.sources):][:len(r.sources)]
}

// measure walks backwards from a group's goals. Every node of a tangle reaches them all.
func (r *ruler) measure(group int) {
	size := len(r.sources)
	if r.group = group; r.distances == nil {
		r.distances = make([]int32, min(size, goalsPerGroup)*size)
	}
	// fresh has the goals that a node reached in the last round, and next those of this one.
	reached, fresh, next := make([]goalSet, size), make([]goalSet, size), make([]goalSet, size)
	var frontier, following []int32
	for goal := group * goalsPerGroup; goal < min(size, (group+1)*goalsPerGroup); goal++ {
		fresh[goal] = 1 << (goal % goalsPerGroup)
		reached[goal], frontier = fresh[goal], append(frontier, int32(goal))
	}
	for distance := int32(0); len(frontier) > 0; distance++ {
		for _, n := range frontier {
			goals := fresh[n]
			for rest := goals; rest != 0; rest &= rest - 1 {
				r.distances[bits.TrailingZeros64(uint64(rest))*size+int(n)] = distance
			}
			for _, from := range r.sources[n] {
				if news := goals &^ reached[from]; news != 0 {
					if next[from] == 0 {
						following = append(following, from)
					}
					next[from], reached[from] = next[from]|news, reached[from]|news
				}
			}
			fresh[n] = 0
		}
		fresh, next, frontier, following = next, fresh, following, frontier[:0]
	}
}
