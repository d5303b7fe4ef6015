package locks

import "sync"

// generationBytes bounds the text behind a cache, since some ORMs never send
// the same text twice. A parsed statement is some thirty times its text.
const generationBytes = 128 << 10

// A cache keeps what was used in this generation or the one before.
type cache[Key comparable, Value any] struct {
	mu            sync.Mutex
	recent, older map[Key]sized[Value]
	bytes         int
}

type sized[Value any] struct {
	value *Value
	bytes int
}

// get returns nil if the cache has nothing under the key.
func (c *cache[Key, Value]) get(key Key) *Value {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry, found := c.recent[key]
	if !found {
		if entry, found = c.older[key]; found {
			c.add(key, entry)
		}
	}
	return entry.value
}

func (c *cache[Key, Value]) put(key Key, value *Value, bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.add(key, sized[Value]{value, bytes})
}

func (c *cache[Key, Value]) add(key Key, entry sized[Value]) {
	if c.recent == nil || c.bytes > generationBytes {
		c.recent, c.older, c.bytes = map[Key]sized[Value]{}, c.recent, 0
	}
	c.recent[key] = entry
	c.bytes += entry.bytes
}
