package hangs

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockdep/lockdep/internal/callsite"
	"github.com/lockdep/lockdep/internal/phrase"
	"github.com/lockdep/lockdep/locks/model"
)

// A test that waits for itself never reaches Verify, so it is told before it waits.

func (t *Tracker) warnOfOwnLock(held, want model.Lock) {
	t.warn(held.Site, want.Site, fmt.Sprintf("lockdep: this goroutine is about to wait for its own lock, on a second connection\n    holds  %s %s at %s\n    wants  %s %s at %s\n",
		phrase.Class(withoutKey(held.Class)), held.Mode, places(held.Site), phrase.Class(withoutKey(want.Class)), want.Mode, places(want.Site)))
}

// withoutKey leaves out an advisory class's name, which may be a secret.
func withoutKey(c model.Class) model.Class {
	if c.Kind == model.Advisory {
		c.Name = "lock"
	}
	return c
}

// Acquiring is called before the running goroutine asks a pgxpool for a connection.
func (t *Tracker) Acquiring(pool uintptr) {
	t.mu.Lock()
	var holds []*hold
	for _, h := range t.holds {
		if h.pool.Address == pool {
			holds = append(holds, h)
		}
	}
	t.mu.Unlock()
	if holds == nil || len(holds) < holds[0].pool.Size || slices.ContainsFunc(holds, func(h *hold) bool { return h.goroutine != holds[0].goroutine }) {
		return
	}
	if here := t.Here(); here.goroutine() == holds[0].goroutine && !isIgnored(holds[0].by) {
		t.warn(holds[0].by.Site, here.Site, fmt.Sprintf("lockdep: this goroutine is about to wait for a pool whose connections it has all taken\n    holds  a connection at %s\n    wants  another at %s\n",
			places(holds[0].by.Site), places(here.Site)))
	}
}

func (t *Tracker) warn(held, want *model.Site, text string) {
	t.mu.Lock()
	isNew := !t.warned[[2]*model.Site{held, want}]
	put(&t.warned, [2]*model.Site{held, want}, true)
	t.mu.Unlock()
	if isNew {
		_, _ = fmt.Fprint(t.Stderr, text) // There is nowhere else to say it.
	}
}

func places(site *model.Site) string {
	const shown = 4
	var all []string
	for _, f := range callsite.Frames(site)[:min(shown, len(callsite.Frames(site)))] {
		all = append(all, fmt.Sprintf("%s:%d", phrase.Printable(f.File), f.Line))
	}
	return strings.Join(all, " < ")
}
