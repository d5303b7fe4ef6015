package held

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/lockdep/lockdep/locks/internal/request"
	"github.com/lockdep/lockdep/locks/model"
)

const (
	maxEdges        = 200_000
	maxEdgesPerSite = 2_000
	maxNotes        = 2_000
	maxClasses      = 20_000
)

// A Collector keeps the distinct edges and notes of many trackers. The zero
// Collector is ready, and is safe for concurrent use.
type Collector struct {
	// UnlimitedSites lifts the limit on one call site's edges, since all migrations share one.
	UnlimitedSites atomic.Bool

	mu sync.Mutex
	collected
}

// collected is what Take drains.
type collected struct {
	edges     []*model.Edge
	samples   map[request.Digest]*samples // by shape
	reversals reversals
	perSite   map[*model.Site]int
	notes     []model.Note
	noted     map[model.Note]bool
	classes   map[model.Class]bool
	watched   model.Watched
	// exhausted has the outlines of the paths whose edges all have their samples.
	exhausted    map[request.Digest]counted
	feeds        Feeds
	hangs        []model.Edge
	strayUnlocks map[model.Class]model.Lock
}

// Take returns all that has been collected, and starts afresh.
func (c *Collector) Take() ([]model.Edge, Feeds, []model.Note, model.Watched) {
	c.mu.Lock()
	defer c.mu.Unlock()
	all := c.collected
	c.collected = collected{}
	all.watched.Classes = slices.SortedFunc(maps.Keys(all.classes), model.Class.Compare)
	edges := slices.Grow([]model.Edge(nil), len(all.edges))
	for _, edge := range all.edges {
		edges = append(edges, *edge)
	}
	return append(edges, all.hangsWithUnlocks()...), all.feeds, all.notes, all.watched
}

// Note adds a note, unless there is the same one for the same site.
func (c *Collector) Note(note model.Note) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.addNote(note, func() string { return note.SQL })
}

func (c *Collector) noteAt(s *Statement, note model.Note) {
	c.mu.Lock()
	defer c.mu.Unlock()
	note.Site = s.Site
	c.addNote(note, s.Source.Text)
}

func (c *Collector) addNote(note model.Note, sql func() string) {
	if len(c.notes) >= maxNotes {
		note = model.Note{Kind: model.Limit, Message: fmt.Sprintf("notes past the limit of %d were dropped", maxNotes)}
		sql = func() string { return "" }
	}
	note.SQL = ""
	if c.noted[note] {
		return
	}
	put(&c.noted, note, true)
	note.SQL = sql()
	c.notes = append(c.notes, note)
}

func (c *Collector) count(counts model.Watched) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.watched.Statements += counts.Statements
	c.watched.Transactions += counts.Transactions
	c.watched.Locking += counts.Locking
	c.watched.Named += counts.Named
	for _, class := range counts.Classes {
		if !c.classes[class] && len(c.classes) < maxClasses {
			put(&c.classes, class, true)
		}
	}
}

// Feeds has the arguments that give the edges' locks their keys.
type Feeds map[fed]request.Feed

type fed struct {
	site *model.Site
	what request.Digest
}

func fedOf(l *model.Lock) fed {
	what := request.DigestOf(l.Class.Name).Mix(request.DigestOf(l.SQL)).Mix(request.DigestOf(l.Mode))
	for _, cause := range l.Through {
		what = what.Mix(request.DigestOf(cause))
	}
	return fed{l.Site, what}
}

// Of returns the feed of a lock, if it has one.
func (f Feeds) Of(l *model.Lock) (request.Feed, bool) {
	feed, found := f[fedOf(l)]
	return feed, found
}

func (c *Collector) noteFeed(l *model.Lock, feed request.Feed) {
	if feed == (request.Feed{}) {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.feeds == nil {
		c.feeds = Feeds{}
	}
	if len(c.feeds) < maxEdges {
		c.feeds[fedOf(l)] = feed
	}
}
