package locks

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/locks/internal/request"
	"github.com/lockdep/lockdep/locks/model"
)

// This file turns a deadlock that the server detected into edges. They are made from
// what the parties had sent, and not from how it ended, so the victim makes no difference.

// maxDetected bounds the distinct deadlocks that are kept.
const maxDetected = 500

// ServedBy says which process of which server the connection has. Call it first.
func (s *Session) ServedBy(server string, pid uint32) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.backend = backend{server, pid}
}

// Deadlocked says that the server picked this connection as the victim of a deadlock
// between these processes. Call it before the failed command is recorded. failed is
// nil if the error came outside any command.
func (s *Session) Deadlocked(pids []uint32, failed *Execution) {
	s.mu.Lock()
	if s.flight.session == nil && failed != nil { // It was sent ahead of an earlier Sync's replies.
		s.beginFlight([]Execution{*failed})
	}
	inFlight := s.flight.session != nil
	s.mu.Unlock()
	if !inFlight {
		return
	}

	var edges []Edge
	var tables []string
	for _, f := range s.ledger.flights.parties(&s.flight, pids) {
		p := f.party()
		if p.ignored {
			return
		}
		edges, tables = append(edges, p.edge), append(tables, p.tables...)
	}
	slices.Sort(tables)
	class := Class{Kind: model.Detected, Name: cmp.Or(strings.Join(slices.Compact(tables), ", "), "advisory locks")}
	for i := range edges {
		edges[i].Held[0].Class, edges[i].Want.Class = class, class
	}
	s.ledger.detected.add(edges)
}

// A party is one connection's share of a deadlock. Its edge has no class yet.
type party struct {
	edge Edge
	// tables are those that its waiting statements name.
	tables  []string
	ignored bool
}

func (f *flight) party() (p party) {
	f.session.mu.Lock()
	defer f.session.mu.Unlock()
	waiting := f.commands()
	statements := slices.Concat(f.before.statements, waiting)
	want := len(statements) - 1
	for want > len(f.before.statements) && !mayLock(statements[want].statement) {
		want--
	}
	held := slices.IndexFunc(statements[:want], func(x *executed) bool { return takesLock(x.statement) && !x.rejected() })
	if held < 0 {
		held = want
	}

	opener := cmp.Or(f.before.opener, statements[0].Caller)
	p.ignored = opener.ignored() || endsUnderIgnore(statements[:want+1])
	path := &Path{Site: opener.Site, DDL: slices.ContainsFunc(statements, isMigration), Cut: true}
	first := f.before.analysed
	if first == 0 {
		needsBegin := statements[0].statement.Command != parser.Begin && len(statements) > 1
		path.Example, path.Cut = exampleOf(nil, statements, needsBegin)
		if needsBegin {
			first++
		}
	}
	lockAt := func(i int) Lock {
		return Lock{Mode: AccessExclusive, Site: statements[i].Caller.Site, SQL: statements[i].Text(), At: first + i}
	}
	p.edge = Edge{Path: path, Held: []Lock{lockAt(held)}, Want: lockAt(want)}
	for _, x := range waiting {
		p.tables = appendTables(p.tables, x.statement)
	}
	return p
}

// commands lists what a flight asks the server to run. It has at least one entry for each text.
func (f *flight) commands() (commands []*executed) {
	for sent := range f.all {
		for i := range max(1, len(sent.Plan.statements)) {
			commands = append(commands, &executed{
				Execution: Execution{Plan: sent.Plan, Command: i, Caller: sent.Caller, Args: sent.Args},
				statement: f.session.resolve(sent.Plan.statement(i)),
			})
		}
	}
	return commands
}

// endsUnderIgnore reports whether the last statement is ignored, or a savepoint that it is in.
// Either may be a path of its own, as the transaction may yet turn out to be a sandbox.
func endsUnderIgnore(statements []*executed) bool {
	for i, x := range statements {
		if x.statement.Command == parser.Savepoint && x.Caller.ignored() {
			if n, _ := savepointExtent(statements[i:]); i+n == len(statements) {
				return true
			}
		}
	}
	return statements[len(statements)-1].Caller.ignored()
}

// takesLock leaves out a plain read, whose lock keeps out only DDL.
func takesLock(s *parser.Statement) bool {
	return s.Locks || s.Command == parser.Lock || s.Command == parser.Define
}

func mayLock(s *parser.Statement) bool { return takesLock(s) || len(s.Tables) > 0 }

// mayWait includes the commands that run deferred checks.
func mayWait(s *parser.Statement) bool {
	return mayLock(s) || s.Command == parser.Execute || s.Command == parser.Commit || s.Command == parser.SetConstraints
}

func appendTables(tables []string, s *parser.Statement) []string {
	for _, use := range s.Tables {
		tables = append(tables, use.Name.Name)
	}
	for _, change := range s.Changes {
		tables = append(tables, change.Table.Name)
	}
	if s.Body != nil {
		for _, inner := range s.Body.Statements {
			tables = appendTables(tables, inner)
		}
	}
	return tables
}

// detected keeps one deadlock for each set of call sites.
type detected struct {
	mu    sync.Mutex
	edges []Edge
	known map[request.Digest]bool
}

func (d *detected) add(edges []Edge) {
	slices.SortFunc(edges, compareParties)
	digest := request.DigestOf(edges[0].Want.Class)
	for _, edge := range edges {
		digest = digest.Mix(request.DigestOf([...]*Site{edge.Path.Site, edge.Held[0].Site, edge.Want.Site}))
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.known[digest] || len(d.known) >= maxDetected {
		return
	}
	if d.known == nil {
		d.known = map[request.Digest]bool{}
	}
	d.known[digest], d.edges = true, append(d.edges, edges...)
}

func (d *detected) take() (edges []Edge) {
	d.mu.Lock()
	defer d.mu.Unlock()
	edges, d.edges, d.known = d.edges, nil, nil
	return edges
}

func compareParties(a, b Edge) int {
	return cmp.Or(
		strings.Compare(a.Want.Site.String(), b.Want.Site.String()),
		strings.Compare(a.Held[0].Site.String(), b.Held[0].Site.String()),
		strings.Compare(a.Path.Site.String(), b.Path.Site.String()),
		slices.CompareFunc(a.Path.Example, b.Path.Example, compareStatements))
}

func compareStatements(a, b Statement) int {
	return cmp.Or(strings.Compare(a.SQL, b.SQL),
		slices.CompareFunc(a.Args, b.Args, func(x, y Argument) int { return strings.Compare(x.Text, y.Text) }))
}
