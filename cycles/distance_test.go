package cycles

import (
	"math/rand/v2"
	"testing"
)

func TestRulerGivesShortestDistances(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, size := range []int{1, 2, goalsPerGroup, goalsPerGroup + 1, 3*goalsPerGroup + 7} {
		// A ring makes them one tangle, and chords give short cuts.
		nodes := make([]*node, size)
		for i := range nodes {
			nodes[i] = &node{index: i, targets: []int32{int32((i + 1) % size)}}
			if random.IntN(3) == 0 {
				nodes[i].targets = append(nodes[i].targets, random.Int32N(int32(size)))
			}
		}
		r := newRuler(nodes)
		for _, goal := range random.Perm(size) {
			distances := r.to(nodes[goal])
			for _, n := range nodes {
				want := int32(size)
				for _, to := range n.targets {
					want = min(want, distances[to]+1)
				}
				if n.index == goal {
					want = 0
				}
				if distances[n.index] != want {
					t.Fatalf("among %d nodes, %d is %d from %d, and its neighbours make that %d", size, n.index, distances[n.index], goal, want)
				}
			}
		}
	}
}
