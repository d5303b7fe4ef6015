package lockgraph_test

import (
	"math/rand/v2"
	"testing"

	"github.com/lockdep/lockdep/internal/lockgraph"
	"github.com/lockdep/lockdep/locks/model"
)

func TestNodesShareAComponentWhenTheyReachEachOther(t *testing.T) {
	const size = 12
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		successors := make([][]int32, size)
		var reaches [size][size]bool
		for range random.IntN(2 * size) {
			from, to := random.IntN(size), random.Int32N(size)
			successors[from], reaches[from][to] = append(successors[from], to), true
		}
		for via := range size {
			for a := range size {
				for b := range size {
					reaches[a][b] = reaches[a][b] || reaches[a][via] && reaches[via][b]
				}
			}
		}
		component := lockgraph.Components(successors)
		for a := range size {
			for b := range a {
				if want := reaches[a][b] && reaches[b][a]; want != (component[a] == component[b]) {
					t.Fatalf("%v has the components %v; %d and %d reach each other: %t", successors, component, a, b, want)
				}
			}
		}
	}
}

func TestOppositeOrdersMakeARingOnlyIfTheyWait(t *testing.T) {
	for _, c := range []struct {
		held, want    model.Mode
		written, ring bool
	}{
		{model.ForUpdate, model.ForKeyShare, false, true},
		{model.ForNoKeyUpdate, model.ForKeyShare, false, false},
		{model.ForNoKeyUpdate, model.UniqueKey, true, true},
		{model.ForNoKeyUpdate, model.UniqueKey, false, false},
	} {
		locks := []lockgraph.Lock{
			{Class: 0, Mode: model.ForShare}, {Class: 0, Mode: model.ForUpdate},
			{Class: 1, Mode: c.held, Written: c.written}, {Class: 1, Mode: c.want},
		}
		rings := lockgraph.Rings(locks, []lockgraph.Order{{Held: 0, Want: 3}, {Held: 2, Want: 1}})
		if rings[0] != rings[1] || c.ring != (rings[0] != 0) {
			t.Errorf("%+v: got %v", c, rings)
		}
	}
}
