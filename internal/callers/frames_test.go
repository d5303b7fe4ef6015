//go:build (amd64 || arm64) && gc && !purego

package callers

import "testing"

// Nothing but speed would show it if Go changed its frames, or where a goroutine keeps its bounds.
func TestAKnownStackIsNotUnwoundAgain(t *testing.T) {
	for way := range ways {
		var first [2]*uintptr
		for i := range first {
			descend([]int{way}, func() { first[i] = &Above(0)[0] })
		}
		if first[0] != first[1] {
			t.Errorf("way %d: the frame pointers did not lead to the goroutine's first function", way)
		}
	}
}
