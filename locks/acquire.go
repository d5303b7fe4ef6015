package locks

import (
	"fmt"
	"slices"
)

const (
	// A few sets of instances are kept for each edge, and more where the order
	// within one class is at stake.
	samplesBetweenClasses = 3
	samplesWithinClass    = 16
	// maxHoldings bounds the distinct requests of one transaction, since each edge lists them all.
	maxHoldings = 400
)

// A cause is a link in the chain from a statement to a hidden lock.
type cause struct {
	Cause
	parent *cause
	id     digest
}

func (c *cause) then(kind CauseKind, name string, line int) *cause {
	next := &cause{Cause: Cause{Kind: kind, Name: name, Line: line}, parent: c}
	next.id = c.digest().mix(digestOf(next.Cause))
	return next
}

func (c *cause) digest() digest {
	if c == nil {
		return 0
	}
	return c.id
}

func (c *cause) chain() (causes []Cause) {
	for ; c != nil; c = c.parent {
		causes = append(causes, c.Cause)
	}
	slices.Reverse(causes)
	return causes
}

// request makes a request of the running statement, in the present circumstances.
func (p *replayer) request(c class, mode Mode, t traits) *request {
	req := p.requests.New()
	req.class, req.mode, req.traits, req.origin, req.through = c, mode, t|p.traits, p.x, p.through
	req.id = c.id.mix(digest(mode)<<16 | digest(req.traits)).mix(p.callID).mix(p.through.digest())
	return req
}

// acquire asks for one named row, or for count unnamed ones, and then holds it.
func (p *replayer) acquire(req *request, r row, count int, inner Order) {
	s := p.held.standing(req, r, count)
	p.ask(req, r, s, inner)
	p.keep(req, r, count, s)
}

// noteGuess tells of rows that no SQL names and that were taken for rows which an
// earlier statement holds. A statement's own unnamed rows get another note.
func (p *replayer) noteGuess(req *request, s standing) {
	if !s.covered || !s.assumedFromBefore || req.through == nil || req.through.Kind == Function || req.mode == UniqueKey || s.modes.covers(req.mode) {
		return
	}
	p.note(Unnamed, fmt.Sprintf("rows of %s that it locks through %s %s are taken for those already held, for want of names",
		req.class, req.through.Kind, req.through.Name), "")
}

// keep holds a row, unless that would add nothing to what is known.
func (p *replayer) keep(req *request, r row, count int, s standing) {
	p.noteGuess(req, s)
	adds := !s.modes.covers(req.mode) && (r.names != nil || !s.covered) ||
		req.traits.has(written) && !s.written && r.names != nil ||
		req.class.Kind == Advisory && len(p.held.session) > 0 && p.held.state(req.class, r).sure&setOf(req.mode) == 0
	if s.own || !adds {
		return
	}
	if len(p.held.list) >= maxHoldings {
		p.overflowed = true
		p.note(Limit, fmt.Sprintf("the transaction is past the limit of %d distinct locks, and the rest of it was not checked", maxHoldings), "")
		return
	}
	p.held.hold(req, r, count)
}

// ask records the edge of a request that may have to wait.
func (p *replayer) ask(req *request, r row, s standing, inner Order) {
	if s.covered || req.traits.has(noWait|ignored) || p.muted || p.overflowed {
		return
	}
	shape, evidence := req.id.mix(digestOf(s)).mix(p.pathID), digest(0)
	samples, holds := samplesBetweenClasses, false
	for held := range p.held.each {
		if held.mode == owned {
			continue
		}
		shape, evidence, holds = shape.mix(held.id), evidence.mix(held.evidence), true
		if held.class.id == req.class.id && req.class.Kind != Table {
			shape, samples = shape.mix(digestOf(held.kinship(req, r, s, inner))), samplesWithinClass
		}
	}
	if r.names != nil {
		evidence = evidence.mix(digestOf(r.names[0].Value))
	}
	if holds && p.ledger.admit(shape, evidence, samples, p.x) {
		p.ledger.addEdge(p.edge(req, r, s, inner))
	}
}

func (p *replayer) edge(req *request, r row, s standing, inner Order) Edge {
	edge := Edge{Path: p.example(), Want: p.lock(req), Held: make([]Lock, 0, len(p.held.session)+len(p.held.list))}
	edge.Want.Pins, edge.Want.Over, edge.Want.Assumed = req.pins, s.over(), s.assumed&^s.modes != 0
	edge.Want.Uncertain = edge.Want.Uncertain || s.doubtful
	if r.names != nil {
		edge.Want.Instances = []Instance{r.names}
	}
	for held := range p.held.each {
		if held.mode == owned {
			continue
		}
		lock := p.lock(held.request)
		lock.Instances, lock.Pins = held.instances, held.common
		if held.class.id == req.class.id {
			k := held.kinship(req, r, s, inner)
			lock.Upgraded, lock.Order = k.upgraded, k.order
			// Which of the statement's rows are held by now is the plan's choice.
			lock.NoGuard = lock.NoGuard || held.id == req.id && inner.Direction == Unordered
		}
		edge.Held = append(edge.Held, lock)
	}
	return edge
}

func (p *replayer) lock(req *request) Lock {
	return Lock{
		Class: req.class.Class, Mode: req.mode, Owners: req.owners,
		Site: req.origin.Caller.Site, SQL: req.origin.text(), At: p.indexOf(req.origin), Through: req.through.chain(),
		Uncertain: req.traits.has(uncertain), NoGuard: req.traits.has(noGuard | loose), Ignored: req.traits.has(ignored),
		Written: req.traits.has(written), Exact: req.traits.has(exact),
	}
}

// acquireAll takes the named rows of one statement. Unless they are in sequence,
// any of them may come first.
func (p *replayer) acquireAll(req *request, rows []row, inner Order, inSequence, several bool) {
	if inSequence {
		for _, r := range rows {
			p.acquire(req, r, 1, inner)
		}
		return
	}
	standings, last := make([]standing, len(rows)), -1
	for i, r := range rows {
		standings[i] = p.held.standing(req, r, 1)
		if p.ask(req, r, standings[i], Order{}); !standings[i].covered {
			last = i
		}
	}
	waited := false
	for i, r := range rows {
		if i == last && waited && several {
			p.ask(req, r, standings[i], inner)
		}
		waited = waited || !standings[i].covered
		p.keep(req, r, 1, standings[i])
	}
}

// acquireUnnamed takes count rows that nothing names.
func (p *replayer) acquireUnnamed(req *request, count int, inner Order) {
	s := p.held.standing(req, row{}, count)
	p.ask(req, row{}, s, Order{})
	p.keep(req, row{}, count, s)
	// A statement that failed shows no count, which is no sign that it takes several.
	if count != 1 && inner != (Order{}) && p.x.SQLState == "" {
		p.ask(req, row{}, s, inner)
	}
}
