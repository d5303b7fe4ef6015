package locks

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/lockdep/lockdep/fkeys"
	"github.com/lockdep/lockdep/internal/parser"
)

const (
	maxEdges        = 200_000
	maxEdgesPerSite = 2_000
	maxNotes        = 2_000
	maxClasses      = 20_000
)

// A Ledger gathers the distinct edges and notes of many sessions. Its memory
// follows the size of the code that runs, not the length of the run. The zero
// Ledger is ready, and is safe for concurrent use.
type Ledger struct {
	plans    cache[string, Plan]
	patterns cache[parser.Outline, parser.Pattern]
	outlines recentOutlines
	bodies   cache[string, parser.Body]
	ddl      atomic.Bool

	mu       sync.Mutex
	sessions map[*Session]struct{}
	epochs   map[string]*atomic.Uint64 // by database: how often its schema has changed
	tables   map[tableID]Class         // the class that each table had when last read
	aliases  map[Class][]Class
	page
}

type tableID struct {
	database string
	oid      fkeys.OID
}

// A page is what Take drains.
type page struct {
	edges   []Edge
	samples map[digest][]digest // the evidence kept for each distinct edge
	perSite map[*Site]int
	notes   []Note
	noted   map[Note]bool
	classes map[Class]bool
	watched Watched
}

// WatchDDL makes transactions with DDL or TRUNCATE count as paths.
func (l *Ledger) WatchDDL() { l.ddl.Store(true) }

// Take drains the ledger, including the transactions that are still open.
func (l *Ledger) Take() ([]Edge, []Note, Watched) {
	l.mu.Lock()
	sessions := slices.Collect(maps.Keys(l.sessions))
	l.mu.Unlock()
	for _, s := range sessions {
		s.flush()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	p := l.page
	l.page = page{}
	for i := range p.edges {
		edge := &p.edges[i]
		edge.Want.Aliases = l.aliasesOf(edge.Want.Class)
		for j := range edge.Held {
			edge.Held[j].Aliases = l.aliasesOf(edge.Held[j].Class)
		}
	}
	p.watched.Classes = slices.SortedFunc(maps.Keys(p.classes), Class.Compare)
	return p.edges, p.notes, p.watched
}

// Note adds a note, unless the ledger has the same one for the same site.
func (l *Ledger) Note(note Note) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.addNote(note, func() string { return note.SQL })
}

func (l *Ledger) addNote(note Note, sql func() string) {
	if len(l.notes) >= maxNotes {
		note = Note{Kind: Limit, Message: fmt.Sprintf("notes past the limit of %d were dropped", maxNotes)}
		sql = func() string { return "" }
	}
	if note.SQL = ""; l.noted[note] {
		return
	}
	put(&l.noted, note, true)
	note.SQL = sql()
	l.notes = append(l.notes, note)
}

// admit reports whether an edge is new enough to keep. shape identifies the edge
// but for its instances, and evidence identifies those.
func (l *Ledger) admit(shape, evidence digest, samples int, x *Execution) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	kept := l.samples[shape]
	if len(kept) >= samples || slices.Contains(kept, evidence) {
		return false
	}
	site := x.Caller.Site
	if len(l.edges) >= maxEdges || l.perSite[site] >= maxEdgesPerSite && !l.ddl.Load() {
		l.addNote(Note{Kind: Limit, Site: site, Message: fmt.Sprintf(
			"edges past the limit of %d for one call site, or %d in all, were dropped", maxEdgesPerSite, maxEdges)}, x.text)
		return false
	}
	put(&l.samples, shape, append(kept, evidence))
	put(&l.perSite, site, l.perSite[site]+1)
	return true
}

func (l *Ledger) addEdge(edge Edge) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.edges = append(l.edges, edge)
}

// tally adds a path's counts and classes.
func (l *Ledger) tally(counts Watched) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.watched.Statements += counts.Statements
	l.watched.Transactions += counts.Transactions
	l.watched.Locking += counts.Locking
	l.watched.Named += counts.Named
	for _, class := range counts.Classes {
		if !l.classes[class] && len(l.classes) < maxClasses {
			put(&l.classes, class, true)
		}
	}
}

// identify ties a table's class to the one that it had before an ALTER.
func (l *Ledger) identify(id tableID, class Class) {
	l.mu.Lock()
	defer l.mu.Unlock()
	before := l.tables[id]
	if before.Name == class.Name && before != class && !slices.Contains(l.aliases[before], class) {
		family := slices.Concat(l.aliases[before], l.aliases[class], []Class{before, class})
		slices.SortFunc(family, Class.Compare)
		family = slices.Compact(family)
		for _, member := range family {
			put(&l.aliases, member, family)
		}
	}
	if len(l.tables) >= maxClasses {
		clear(l.tables) // mostly tables of finished tests
	}
	put(&l.tables, id, class)
}

func (l *Ledger) aliasesOf(class Class) (aliases []Class) {
	if class.Kind != Table && class.Kind != Rows {
		return nil
	}
	for _, member := range l.aliases[Class{Kind: Table, Name: class.Name, Shape: class.Shape}] {
		if member.Kind = class.Kind; member != class {
			aliases = append(aliases, member)
		}
	}
	return aliases
}

func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}
