// Package recent keeps parsed texts for as long as they are in use.
package recent

import "sync"

// generationBytes bounds the text behind a cache, since some ORMs never send
// the same text twice. A parsed statement is some thirty times its text.
const generationBytes = 128 << 10

// A Cache keeps what was used in this generation or the one before. The zero
// Cache is ready, and is safe for concurrent use.
type Cache[Key comparable, Value any] struct {
	mu            sync.Mutex
	recent, older map[Key]sized[Value]
	bytes         int
}

type sized[Value any] struct {
	value *Value
	bytes int
}

// Get returns nil if the cache has nothing under the key.
func (c *Cache[Key, Value]) Get(key Key) *Value {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry, isRecent := c.recent[key]
	if isRecent {
		return entry.value
	}
	entry, isOlder := c.older[key]
	if isOlder {
		c.add(key, entry)
	}
	return entry.value
}

// Put keeps a value that was made from a text of so many bytes.
func (c *Cache[Key, Value]) Put(key Key, value *Value, bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.add(key, sized[Value]{value, bytes})
}

// Clear lets go of all that the cache has.
func (c *Cache[Key, Value]) Clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.recent, c.older = nil, nil
}

func (c *Cache[Key, Value]) add(key Key, entry sized[Value]) {
	if c.recent == nil || c.bytes > generationBytes {
		c.recent, c.older, c.bytes = map[Key]sized[Value]{}, c.recent, 0
	}
	c.recent[key] = entry
	c.bytes += entry.bytes
}
