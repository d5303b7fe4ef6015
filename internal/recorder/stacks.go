package recorder

import (
	"slices"
	"sync"

	"github.com/lockdep/lockdep/internal/callsite"
	"github.com/lockdep/lockdep/locks"
	"github.com/lockdep/lockdep/tracer"
)

// A call is one distinct stack, symbolised.
type call struct {
	locks.Caller
	stack []uintptr
}

func (c *call) Stack() []uintptr { return c.stack }

var nobody = &locks.Caller{}

func callerOf(c tracer.Call) *locks.Caller {
	if own, ok := c.(*call); ok {
		return &own.Caller
	}
	return nobody
}

// stacks symbolises each distinct stack once.
type stacks struct {
	symbolizer callsite.Symbolizer

	mu    sync.RWMutex
	calls map[uint64]*call // by the hash of the stack
}

func (s *stacks) intern(stack []uintptr) *call {
	var sum uint64
	for _, pc := range stack {
		sum = (sum ^ uint64(pc)) * 0x9e3779b97f4a7c15
		sum ^= sum >> 29
	}
	s.mu.RLock()
	c := s.calls[sum]
	s.mu.RUnlock()
	if c != nil {
		return c
	}

	caller := s.symbolizer.Caller(stack)
	c = &call{
		Caller: locks.Caller{Site: caller.Site, Root: caller.Root, Blocks: caller.Blocks, Cleanup: caller.Cleanup, Inlines: caller.Inlines},
		stack:  slices.Clone(stack),
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.calls == nil {
		s.calls = map[uint64]*call{}
	}
	s.calls[sum] = c
	return c
}
