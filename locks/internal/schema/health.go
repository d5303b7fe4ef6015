package schema

import (
	"errors"
	"fmt"
	"sync"

	"github.com/lockdep/lockdep/internal/catalog"
)

// health tells a process whose lookups work from one that has analysed every
// statement without its tables' keys and triggers.
type health struct {
	mu sync.Mutex
	// tooOld is set once any server has turned out to be.
	tooOld error
	// answered is set by the first load that succeeds, and readTable by the first that gives a table.
	answered, readTable bool
	// missed is set once a statement has run without its tables, and failure is the first error that caused that.
	missed  bool
	failure error
}

func (h *health) loaded(s *snapshot) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if errors.Is(s.err, catalog.ErrTooOld) {
		h.tooOld = s.err
	}
	if s.err != nil || h.readTable {
		return
	}
	h.answered = true
	for _, d := range s.tables {
		h.readTable = h.readTable || d != nil
	}
}

// miss is for statements that succeeded. Whatever ends a statement, such as a
// deadline, may end its lookup too, and says nothing of the others.
func (h *health) miss(lookupErr error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.missed = true
	if h.failure == nil {
		h.failure = lookupErr
	}
}

// Err returns an error if a server is too old, or if statements have used tables and none could be read.
func (c *Cache) Err() error {
	h := &c.health
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.tooOld != nil:
		return h.tooOld
	case h.readTable:
		return nil
	case h.failure != nil:
		return fmt.Errorf("no table could be looked up: %w", h.failure)
	case h.missed && !h.answered:
		return errors.New("no table could be looked up: no connection was idle at a moment when a lookup was safe")
	}
	return nil
}
