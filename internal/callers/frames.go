//go:build (amd64 || arm64) && gc && !purego

package callers

// returnAddresses follows the frame pointers from its caller to the goroutine's
// first function, and counts them. It gives 0 if there are too many, or if they
// leave the goroutine's stack, as they do in a callback from C.
//
// It is in assembly because Go cannot read the frame pointer, and because the
// stack must not move meanwhile.
//
//go:noescape
func returnAddresses(into *[MaxDepth]uintptr) int
