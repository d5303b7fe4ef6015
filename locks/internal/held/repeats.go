package held

import (
	"github.com/lockdep/lockdep/locks/internal/request"
	"github.com/lockdep/lockdep/locks/model"
)

const maxOutlines = 20_000

// counted is what a path adds to the counts.
type counted struct{ locking, named int }

// Repeats reports whether the path is like one that could add no edge. If so, it counts it.
func (t *Tracker) Repeats(outline request.Digest) bool {
	if outline == 0 || len(t.held.session) > 0 {
		return false
	}
	t.collector.mu.Lock()
	defer t.collector.mu.Unlock()
	earlier, found := t.collector.exhausted[outline]
	t.counts.Locking += earlier.locking
	t.counts.Named += earlier.named
	return found
}

// Remember says that any path of this outline makes the present one's requests, on other rows.
func (t *Tracker) Remember(outline request.Digest) {
	if outline == 0 || t.mayAdd || t.path.Muted || len(t.held.session) > 0 {
		return
	}
	t.collector.mu.Lock()
	defer t.collector.mu.Unlock()
	if len(t.collector.exhausted) < maxOutlines {
		put(&t.collector.exhausted, outline, t.counted)
	}
}

// dependsOnItsKeys reports whether other keys may give a request another class, or set it apart from a constant.
func dependsOnItsKeys(l request.Lock) bool { return l.Class.Kind == model.Advisory || l.Pins != nil }
