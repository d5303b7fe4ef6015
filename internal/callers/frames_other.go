//go:build !((amd64 || arm64) && gc && !purego)

package callers

// returnAddresses finds none, as Go keeps frame pointers on amd64 and arm64 only.
func returnAddresses(*[MaxDepth]uintptr) int { return 0 }
