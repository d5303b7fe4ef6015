// Package callers gives what runtime.Callers does, and much sooner for a stack
// that it has met before. Unwinding reads the runtime's tables for each frame,
// while following the frame pointers is enough to tell stacks apart.
package callers

import (
	"runtime"
	"slices"
	"sync/atomic"
)

// MaxDepth is how many frames are given, from the innermost.
const MaxDepth = 128

// A known stack has the return addresses of its frames, and what they unwound to.
type known struct {
	returns, stack []uintptr
}

// A stack that loses its slot to another is unwound again.
const slotBits = 12

var slots [1 << slotBits]atomic.Pointer[known]

// Above returns the program counters of the calls that led to its caller, without
// the innermost skip. The slice is shared. One call site must keep to one skip.
//
//go:noinline
func Above(skip int) []uintptr {
	var buffer [MaxDepth]uintptr
	returns := buffer[:returnAddresses(&buffer)]
	var sum uint64
	for _, pc := range returns {
		sum = (sum + uint64(pc)) * 0x9e3779b97f4a7c15
	}
	slot := &slots[sum>>(64-slotBits)]
	if k := slot.Load(); k != nil && slices.Equal(k.returns, returns) {
		return k.stack
	}

	const ownFrames = 3 // runtime.Callers, Above and its caller
	unwound := make([]uintptr, MaxDepth)
	stack := slices.Clone(unwound[:runtime.Callers(ownFrames+skip, unwound)])
	if len(returns) > 0 {
		slot.Store(&known{slices.Clone(returns), stack})
	}
	return stack
}
