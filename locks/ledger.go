package locks

import (
	"maps"
	"slices"
	"sync"

	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/locks/internal/held"
	"github.com/lockdep/lockdep/locks/internal/keyorder"
	"github.com/lockdep/lockdep/locks/internal/keys"
	"github.com/lockdep/lockdep/locks/internal/recent"
	"github.com/lockdep/lockdep/locks/internal/schema"
	"github.com/lockdep/lockdep/locks/internal/secret"
)

// A Ledger gathers the distinct edges and notes of many sessions. Its memory
// follows the size of the code that runs, not the length of the run. The zero
// Ledger is ready, and is safe for concurrent use.
type Ledger struct {
	plans     recent.Cache[string, Plan]
	patterns  recent.Cache[parser.Outline, parser.Pattern]
	outlines  recentOutlines
	catalog   schema.Cache
	keys      keys.Classes
	collector held.Collector
	flights   flights
	detected  detected
	secrets   secret.Keys

	mu       sync.Mutex
	sessions map[*Session]bool
}

// WatchDDL makes transactions with DDL or TRUNCATE count as paths.
func (l *Ledger) WatchDDL() {
	l.catalog.WatchesDDL.Store(true)
	l.collector.UnlimitedSites.Store(true)
}

// Note adds a note, unless the ledger has the same one for the same site.
func (l *Ledger) Note(note Note) { l.collector.Note(note) }

// ClearCaches lets go of parsed texts and table definitions, which are read again if need be.
func (l *Ledger) ClearCaches() {
	l.catalog.Clear()
	l.plans.Clear()
	l.patterns.Clear()
}

// Take drains the ledger, including the transactions that are still open. It
// does not wait for a lookup that is under way.
func (l *Ledger) Take() ([]Edge, []Note, Watched) {
	l.mu.Lock()
	sessions := slices.Collect(maps.Keys(l.sessions))
	l.mu.Unlock()
	for _, s := range sessions {
		s.flush()
	}
	edges, feeds, notes, watched := l.collector.Take()
	edges, ofSource := keyorder.Decide(edges, feeds)
	notes = append(notes, ofSource...)
	ofKeys, numbers := l.keys.Take()
	aliasesOf := func(class Class) []Class {
		if class.Kind == Advisory {
			return ofKeys[class]
		}
		return l.catalog.Aliases.Of(class)
	}
	for i := range edges {
		addAliases(&edges[i], aliasesOf)
	}
	if numbers != nil { // A guard may name a key by its number.
		watched.Classes = slices.Compact(slices.SortedFunc(slices.Values(append(numbers, watched.Classes...)), Class.Compare))
	}
	l.secrets.Hide(edges, notes, watched.Classes)
	return append(edges, l.detected.take()...), notes, watched
}

// addAliases copies the held locks before it changes them, since edges share those.
func addAliases(edge *Edge, aliasesOf func(Class) []Class) {
	edge.Want.Aliases = aliasesOf(edge.Want.Class)
	isShared := true
	for i := range edge.Held {
		aliases := aliasesOf(edge.Held[i].Class)
		if aliases == nil {
			continue
		}
		if isShared {
			edge.Held, isShared = slices.Clone(edge.Held), false
		}
		edge.Held[i].Aliases = aliases
	}
}

// Add adds the edges of hangs, which are found outside the sessions.
func (l *Ledger) Add(hangs []Edge) { l.collector.AddHangs(hangs...) }
