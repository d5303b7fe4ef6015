// Package keyorder adds to a run's edges what the Go source says of the order of their keys.
//
// An edge between two keys of one class learns who decides their order. Where a test
// passed one item and the source shows that there may be more, it adds such an edge.
package keyorder

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockdep/lockdep/internal/callsite"
	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/internal/source"
	"github.com/lockdep/lockdep/internal/symbolic"
	"github.com/lockdep/lockdep/internal/witness"
	"github.com/lockdep/lockdep/locks/internal/request"
	"github.com/lockdep/lockdep/locks/model"
)

// Feeds says which arguments give a lock its key, if any do.
type Feeds interface {
	Of(*model.Lock) (request.Feed, bool)
}

// Decide returns the edges with their orders, and leaves out those that hold nothing.
// It reads no source unless the application's own code has locked a key by an argument.
func Decide(edges []model.Edge, feeds Feeds) ([]model.Edge, []model.Note) {
	d := decider{
		feeds: feeds, codes: map[*model.Site]string{}, answers: map[question]symbolic.Answer{}, varies: map[asked]bool{},
		repeated: map[repetition]bool{}, unread: map[string]bool{}, lexemes: map[string][]parser.Lexeme{},
	}
	var firsts []int
	for i := range edges {
		e := &edges[i]
		if want, isKeyed := d.statementOf(e, &e.Want); isKeyed && !e.Path.DDL && !d.explain(e, want) && mayRepeat(e, want) {
			firsts = append(firsts, i)
		}
	}
	for _, i := range firsts {
		if e := &edges[i]; !d.repeated[repetitionOf(e)] || e.Want.Exact {
			if imagined, found := d.imagine(e); found {
				edges = append(edges, imagined)
			}
		}
	}
	edges = append(edges, unsortedInserts(edges)...)
	return slices.DeleteFunc(edges, func(e model.Edge) bool { return len(e.Held) == 0 }), d.notes
}

type decider struct {
	feeds   Feeds
	reader  *symbolic.Reader
	answers map[question]symbolic.Answer
	varies  map[asked]bool
	// repeated has the statements that the tests saw take two keys.
	repeated map[repetition]bool
	unread   map[string]bool
	codes    map[*model.Site]string
	lexemes  map[string][]parser.Lexeme
	notes    []model.Note
}

type asked struct {
	// code is the call site, without the test.
	code  string
	sql   string
	class model.Class
	feed  request.Feed
}

type question struct {
	held, want asked
	begin      string
	repeated   bool
	// test is set for an answer that depends on it.
	test *model.Site
}

type repetition struct {
	site, begin *model.Site
	class       model.Class
	mode        model.Mode
}

func repetitionOf(e *model.Edge) repetition {
	return repetition{e.Want.Site, e.Path.Site, e.Want.Class, e.Want.Mode}
}

// mayRepeat reports whether a second key of a statement's could make two copies of its path wait for each other.
func mayRepeat(e *model.Edge, s statement) bool {
	want := e.Want
	if want.Over.Conflicts(want.Over) || want.Exact && (want.Mode != model.UniqueKey || isUUID(want.Instances[0][0].Value)) {
		return false
	}
	return want.Class.Kind == model.Rows || s.isTransactionLevel() && (want.Class.Shape != "" || strings.HasSuffix(want.Class.Name, "*)"))
}

// explain asks about each key of the wanted class that an edge holds. It reports whether
// one of those is from the same statement.
func (d *decider) explain(e *model.Edge, want statement) (repeats bool) {
	for i := range e.Held {
		l := e.Held[i]
		if l.Class != e.Want.Class || l.Order.By != e.Want.Instances[0][0].Key || l.Order.Direction == "" || l.Order.Direction == model.Unordered {
			continue
		}
		isSame := l.Site == e.Want.Site && (l.SQL == e.Want.SQL || want.TakesList) && slices.Equal(l.Through, e.Want.Through)
		if isSame && l.Mode == e.Want.Mode {
			repeats, d.repeated[repetitionOf(e)] = true, true
		}
		held, isKeyed := d.statementOf(e, &l)
		var answer symbolic.Answer
		switch {
		case !isKeyed || l.Order.Sorted || l.Exact || l.At == e.Want.At && (!isSame || !want.TakesList):
		case isSame:
			answer = d.ask(e, nil, want, true)
		case held.passesKeyOn(&l) && want.passesKeyOn(&e.Want):
			answer = d.ask(e, &held, want, true)
		}
		// Rows with placeholders are there to be filled with others, so only the tests' order speaks for them.
		isExample := answer.Order != nil && answer.Order.Rule == model.Constants && want.asked.feed.Several && want.RowWidth > 0
		if answer.Order != nil && !isExample {
			e.Held = slices.Clone(e.Held)
			e.Held[i].Source = answer.Order
			d.markVarying(e, answer.Order)
		}
	}
	return repeats
}

// ask puts a question to the source once.
func (d *decider) ask(e *model.Edge, held *statement, want statement, repeated bool) symbolic.Answer {
	q := symbolic.Question{Want: want.Statement, Table: e.Want.Class.Name, Repeated: repeated}
	if slices.ContainsFunc(e.Path.Example, beginsTransaction) {
		q.Begin = e.Path.Site
	}
	id := question{want: want.asked, begin: d.codeOf(q.Begin), repeated: repeated}
	if held != nil {
		q.Held, id.held = &held.Statement, held.asked
	}
	answer, known := d.answers[id]
	if answer.AsTested {
		id.test = want.Site
		answer, known = d.answers[id]
	}
	if known {
		return answer
	}
	d.read(want.Site, func(r *symbolic.Reader) { answer = r.Order(q) })
	d.answers[id] = answer
	if f := answer.Unread; f != nil && !d.unread[f.File] && (q.Begin != nil || want.TakesList) {
		d.unread[f.File] = true
		d.notes = append(d.notes, model.Note{
			Kind: model.Unreadable, Site: &model.Site{Frames: []model.Frame{*f}},
			Message: "the Go source is missing, has changed or does not parse, so the order of its keys is not checked",
			Remedy:  "Run the tests inside their module, as go test does.",
		})
	}
	return answer
}

func (d *decider) codeOf(site *model.Site) string {
	code, known := d.codes[site]
	if !known {
		code = callsite.Code(site)
		d.codes[site] = code
	}
	return code
}

func beginsTransaction(s model.Statement) bool {
	first, _, _ := strings.Cut(strings.ToLower(strings.TrimSpace(s.SQL)), " ")
	return strings.HasPrefix(first, "begin") || first == "start" || first == "savepoint"
}

// read turns a fault of lockdep's into a note.
func (d *decider) read(site *model.Site, f func(*symbolic.Reader)) {
	defer func() {
		if cause := recover(); cause != nil {
			d.notes = append(d.notes, model.Note{Kind: model.Fault, Site: site, Message: fmt.Sprintf("lockdep failed on the Go source: %v", cause), Remedy: "Please report it."})
		}
	}()
	if d.reader == nil {
		d.reader = symbolic.NewReader(source.OpenUnderTest())
	}
	f(d.reader)
}

// markVarying finds the held rows that two copies of the path need not share, and that so guard nothing.
func (d *decider) markVarying(e *model.Edge, order *model.KeyOrder) {
	if order.Chooser != model.ByCaller && order.Chooser != model.Unfollowed {
		return
	}
	for i := range e.Held {
		l := &e.Held[i]
		if l.Class.Kind != model.Rows || l.Class == e.Want.Class || !l.Mode.Conflicts(l.Mode) || l.Mode == model.UniqueKey {
			continue
		}
		s, isKeyed := d.statementOf(e, l)
		if !isKeyed {
			l.Varies = hasAny(d.lexemesOf(l.SQL), "skip") // Each worker claims rows of its own.
			continue
		}
		if _, known := d.varies[s.asked]; !known {
			d.read(l.Site, func(r *symbolic.Reader) { d.varies[s.asked] = r.Varies(s.Statement) })
		}
		l.Varies = d.varies[s.asked] && !witness.IsPartOf(l, &e.Want)
	}
}

func isApplications(site *model.Site) bool {
	return slices.ContainsFunc(callsite.Frames(site), func(f model.Frame) bool { return !callsite.IsTestCode(f) })
}
