package bulk

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestSlicesDoNotOverlap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var supply Supply[byte]
	var taken [][]byte
	for i := range 5000 {
		n := random.IntN(1 << random.IntN(12))
		slice := supply.Slice(n)
		if slice == nil || cap(slice) != n || !bytes.Equal(slice, make([]byte, n)) {
			t.Fatalf("asked for %d zeros, and got %v with room for %d", n, slice, cap(slice))
		}
		copy(slice, bytes.Repeat([]byte{byte(i)}, n))
		taken = append(taken, slice)
	}
	for i, slice := range taken {
		if bytes.Count(slice, []byte{byte(i)}) != len(slice) {
			t.Fatalf("slice %d was overwritten", i)
		}
	}
}

// On the wire, nil is NULL and an empty slice is an empty string.
func TestCloneTellsNilFromEmpty(t *testing.T) {
	var supply Supply[byte]
	if null, empty := supply.Clone(nil), supply.Clone([]byte{}); null != nil || empty == nil {
		t.Errorf("nil gave %#v, and an empty slice %#v", null, empty)
	}
}

func TestSmallThingsShareAllocations(t *testing.T) {
	var supply Supply[[10]int]
	const things = 1000
	allocations := testing.AllocsPerRun(1, func() {
		for range things {
			supply.New()
		}
	})
	if allocations > things/20 {
		t.Errorf("%d things took %v allocations", things, allocations)
	}
}
