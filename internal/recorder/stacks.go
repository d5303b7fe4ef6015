package recorder

import (
	"regexp"
	"runtime"
	"slices"
	"sync"

	"github.com/lockdep/lockdep/internal/callsite"
	"github.com/lockdep/lockdep/internal/hangs"
	"github.com/lockdep/lockdep/internal/wire"
	"github.com/lockdep/lockdep/locks"
	"github.com/lockdep/lockdep/tracer"
)

// A call is one distinct stack, symbolised.
type call struct {
	locks.Caller
	route callsite.Route
	stack []uintptr
}

func (c *call) Stack() []uintptr { return c.stack }

func (c *call) matchesAny(patterns []*regexp.Regexp) bool { return callsite.Matches(c.Site, patterns) }

var nobody = &locks.Caller{}

func callerOf(c tracer.Call) *locks.Caller {
	if own, ok := c.(*call); ok {
		return &own.Caller
	}
	return nobody
}

func useOf(c tracer.Call) hangs.Call {
	if own, ok := c.(*call); ok {
		return hangs.Call{Caller: &own.Caller, Route: own.route}
	}
	return hangs.Call{Caller: nobody}
}

// here returns the running goroutine's call.
func (s *stacks) here() hangs.Call {
	var stack [wire.MaxFrames]uintptr
	return useOf(s.intern(stack[:runtime.Callers(1, stack[:])]))
}

// stacks symbolises each distinct stack once.
type stacks struct {
	symbolizer callsite.Symbolizer

	mu    sync.RWMutex
	calls map[uint64]*call // by the hash of the stack
}

// withSendersNote adds a note to a run in which the application's own code sent nothing.
func (s *stacks) withSendersNote(t Taken) Taken {
	if site := s.symbolizer.OnlyTestCode(); t.Watched.Statements > 0 && site != nil {
		t.Notes = append(t.Notes, locks.Note{
			Kind:    locks.Untraced,
			Site:    site,
			Message: "only test code sent statements, so the application's own pool is probably not traced",
			Remedy:  "Attach the tracer to the connections that the code under test uses, too.",
		})
	}
	return t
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
		route:  caller.Route,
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
