package held

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lockdep/lockdep/locks/internal/request"
	"github.com/lockdep/lockdep/locks/model"
)

// This file picks the edges to keep, so that their number follows the size of the
// code and not that of the suite.

const (
	// Each shape of edge is kept with a few sets of rows, and with more where the order
	// within one class is at stake. It is also kept for a few tests, for the report to name.
	samplesOfTableLock    = 1
	samplesBetweenClasses = 3
	samplesWithinClass    = 16
	samplesOfTests        = 3
	// reversalsPerShape is how many more are kept because a test took their rows both ways round.
	reversalsPerShape = 8
	// recentCandidates is how many dropped edges, at least, wait for such a test.
	recentCandidates = 1000
)

// A sample identifies an edge.
type sample struct {
	// shape is all of it but its rows and its test.
	shape, rows request.Digest
	site        *model.Site
	// limit is how many sets of rows to keep, and tests how many tests.
	limit, tests int
	// pairs has its wanted row, with each row of that class that it holds.
	pairs []pair
}

// samples is what has been kept of one shape.
type samples struct {
	rows      []request.Digest
	sites     []*model.Site
	reversals int
}

// admit reports whether an edge is new enough to keep, and whether one on other rows would be.
func (c *Collector) admit(s sample, from *Statement) (isNew, hasRoom bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	kept := c.samples[s.shape]
	if kept == nil {
		kept = &samples{}
	}
	newRows := len(kept.rows) < s.limit && !slices.Contains(kept.rows, s.rows)
	newTest := len(kept.sites) < s.tests && !slices.Contains(kept.sites, s.site)
	if !newRows && !newTest {
		return false, len(kept.rows) < s.limit || len(kept.sites) < s.tests
	}
	if len(c.edges) >= maxEdges || c.perSite[from.Site] >= maxEdgesPerSite && !c.UnlimitedSites.Load() {
		c.addNote(model.Note{Kind: model.Limit, Site: from.Site, Message: fmt.Sprintf(
			"edges past the limit of %d for one call site, or %d in all, were dropped", maxEdgesPerSite, maxEdges)}, from.Source.Text)
		return false, true
	}
	if newRows {
		kept.rows = append(kept.rows, s.rows)
	}
	if newTest {
		kept.sites = append(kept.sites, s.site)
	}
	put(&c.samples, s.shape, kept)
	put(&c.perSite, from.Site, c.perSite[from.Site]+1)
	return true, true
}

// A pair is two rows of one class, in the order in which a path took them.
type pair struct{ held, wanted request.Digest }

func appendPairs(pairs []pair, e *entry, wanted model.Name) []pair {
	for _, instance := range e.instances {
		if instance[0] != wanted {
			pairs = append(pairs, pair{e.Class.ID.Mix(request.DigestOf(instance[0])), e.Class.ID.Mix(request.DigestOf(wanted))})
		}
	}
	return pairs
}

// A candidate is an edge that is kept, or will be if its rows are taken the other way round.
type candidate struct {
	edge  *model.Edge
	shape request.Digest
	pairs []pair
	kept  bool
}

// reversals finds two edges that take the same two rows in opposite orders. That is
// proof that the code does not sort them, however many other samples came first.
type reversals struct {
	kept, recent, older map[pair]*candidate
	// count is the number of candidates in recent.
	count int
}

func (r *reversals) find(p pair) *candidate {
	return cmp.Or(r.kept[p], r.recent[p], r.older[p])
}

func (r *reversals) remember(c *candidate) {
	into := &r.kept
	if !c.kept {
		into = &r.recent
		if r.count == recentCandidates {
			r.recent, r.older, r.count = nil, r.recent, 0
		}
		r.count++
	}
	for _, p := range c.pairs {
		put(into, p, c)
	}
}

func (c *Collector) add(latest *candidate) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if latest.kept {
		c.edges = append(c.edges, latest.edge)
	}
	for _, p := range latest.pairs {
		reverse := c.reversals.find(pair{p.wanted, p.held})
		same := c.reversals.kept[p]
		if reverse == nil || reverse.kept && same != nil && same.shape == latest.shape {
			continue
		}
		c.keepReversed(latest, p)
		c.keepReversed(reverse, pair{p.wanted, p.held})
		break
	}
	c.reversals.remember(latest)
}

func (c *Collector) keepReversed(reversed *candidate, p pair) {
	kept := c.samples[reversed.shape]
	if reversed.kept || kept == nil || kept.reversals >= reversalsPerShape {
		return
	}
	kept.reversals++
	reversed.kept, c.edges = true, append(c.edges, reversed.edge)
	put(&c.reversals.kept, p, reversed)
}
