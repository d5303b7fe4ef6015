package request

import (
	"hash/maphash"
	"math/bits"
)

// A Digest is a hash that identifies something within one process.
type Digest uint64

var seed = maphash.MakeSeed()

// DigestOf hashes a value, or the address in a pointer.
func DigestOf[T comparable](v T) Digest { return Digest(maphash.Comparable(seed, v)) }

// Mix returns the digest of a pair.
func (d Digest) Mix(other Digest) Digest {
	high, low := bits.Mul64(uint64(d)^0x9e3779b97f4a7c15, uint64(other)^0xbf58476d1ce4e5b9)
	return Digest(high ^ low)
}
