package report

import (
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/internal/callsite"
	"github.com/lockdep/lockdep/internal/phrase"
	"github.com/lockdep/lockdep/internal/repro"
	"github.com/lockdep/lockdep/locks/model"
)

// What a report that is not Full shows before it turns to summaries and counts.
const (
	detailedFailures = 5
	detailedRisks    = 2
	// So many more get a line for each path. The rest get one line.
	briefFailures = 15
	briefRisks    = 5
	detailedPaths = 4
	listedPaths   = 8
	listedFrames  = 4
	listedTests   = 2
	listedNames   = 3
)

const showAll = "go tool lockdep report -all"

// Text writes the report for a terminal. It writes nothing when there is nothing to say.
func Text(w io.Writer, r Report) error {
	var p page
	fixes := r.fixes()
	r.writeFindings(&p, fixes)
	r.writeNotes(&p)
	r.writeStale(&p)
	r.writeWatched(&p)
	r.writeTotals(&p, fixes)
	_, err := io.WriteString(w, p.String())
	return err
}

// limit returns n, unless the report is to leave nothing out.
func (r Report) limit(n int) int {
	if r.Full {
		return math.MaxInt32
	}
	return n
}

func (r Report) writeFindings(p *page, fixes []finding) {
	shown, _ := r.shownFindings(fixes)
	written := map[bool]int{}
	for _, f := range shown {
		detailed, brief := r.limit(detailedRisks), briefRisks
		if f.fails {
			detailed, brief = r.limit(detailedFailures), briefFailures
		}
		first := fmt.Sprintf("lockdep: %s [%s]", f.heading(), ID(f.Cycle))
		switch nth := written[f.fails]; {
		case nth < detailed:
			p.gap()
			p.add(first)
			p.gap()
			r.writeDetail(p, f)
		case nth-detailed < brief:
			p.gap()
			p.add(first)
			writeBrief(p, f)
		default:
			if nth-detailed == brief {
				p.gap()
			}
			p.add(first + ": " + parties(f.Cycle))
			if f.fails {
				writeRemoved(p, f)
			}
		}
		written[f.fails]++
	}
}

// parties names the paths of a finding's ring.
func parties(c cycles.Cycle) string { return phrase.Few(distinct(each(c.Ring, pathName)), 4) }

// writeRemoved lists what else goes with a finding's fix. Only a failure of two paths may be a bug of its own.
func writeRemoved(p *page, f finding) {
	others := 0
	for _, c := range f.removes {
		if c.Level == cycles.Deadlock && len(c.Ring) <= 2 {
			p.add(fmt.Sprintf("  The same fix removes [%s]: %s, by %s", ID(c), title(c), parties(c)))
		} else {
			others++
		}
	}
	if others > 0 {
		p.add(fmt.Sprintf("  The same fix removes %s through these paths: see %s", phrase.Count(others, "longer or less certain ring"), showAll))
	}
}

// writeReproduction says how to see the deadlock happen, or why there is no way.
func writeReproduction(p *page, f finding) {
	if writeProof(p, f.proof); f.Kind.IsHang() {
		return
	}
	if _, err := repro.Script(f.Cycle); err == nil || f.proof.Script != "" {
		p.add("  To reproduce it: go tool lockdep repro " + ID(f.Cycle))
	} else if f.fails && f.proof.Outcome == "" {
		p.prose("  ", "No script reproduces it: "+err.Error()+".")
	}
}

func (r Report) writeDetail(p *page, f finding) {
	var detailed, listed []*codePath
	for _, path := range f.paths {
		if path.inRing || path.isNew || len(detailed) < r.limit(detailedPaths) {
			detailed = append(detailed, path)
		} else {
			listed = append(listed, path)
		}
	}
	if f.Kind == cycles.Detected {
		r.writeParties(p, f)
	} else {
		r.writePaths(p, f, detailed)
	}
	writeOneLinePaths(p, listed[:min(listedPaths, len(listed))])
	if more := len(listed) - listedPaths; more > 0 {
		p.add(fmt.Sprintf("  and %s: see %s", phrase.Count(more, "more path"), showAll))
	}

	p.gap()
	for _, line := range interleaving(f.Cycle) {
		p.add("    " + line)
	}
	p.gap()
	if f.Kind.IsHang() {
		p.prose("  ", consequenceOf(f))
	}
	if why := doubt(f.Cycle); why != "" {
		p.prose("  ", "Only a risk, because "+why+".")
	}
	if slices.ContainsFunc(f.Echoes, func(s cycles.Step) bool { return s.Held.Class.Kind == model.Detected }) {
		p.add("  The server detected this deadlock during the tests (40P01).")
	}
	for _, way := range waysToMend(f) {
		writeRemedy(p, way)
	}
	for _, line := range testCodeAdvice(f) {
		p.add("  " + line) // not wrapped: it ends in code to paste
	}
	if classes := echoedClasses(f.Cycle); classes != nil {
		p.prose("  ", "The same statements also meet on "+phrase.Few(classes, r.limit(listedPaths))+".")
	}
	writeRemoved(p, f)
	writeReproduction(p, f)
}

func writeRemedy(p *page, way remedy) {
	p.prose("  ", way.advice)
	if way.code != "" {
		p.add("      " + way.code)
	}
}

func echoedClasses(c cycles.Cycle) (names []string) {
	for _, s := range c.Echoes {
		if class := s.Held.Class; !slices.Contains(c.Classes, class) && class.Kind != model.Detected && class != model.Connection {
			names = append(names, phrase.Class(class))
		}
	}
	return distinct(names)
}

// writeParties shows where each party to a detected deadlock waited.
func (r Report) writeParties(p *page, f finding) {
	for _, path := range f.paths {
		want := path.Edge.Want
		stack := callsite.Split(want.Site, path.Function)
		p.add("  " + r.pathHeading(f, path))
		p.add("    waits  " + position(stack.Lead) + "  " + statement(want.SQL, r.limit(sqlWidth)))
		r.writeOrigin(p, want, stack)
		if len(stack.Outer) > 0 {
			p.add("    from   " + chain(stack.Outer, r.limit(listedFrames)))
		}
	}
}

func writeBrief(p *page, f finding) {
	paths := slices.DeleteFunc(slices.Clone(f.paths), func(path *codePath) bool { return !path.inRing && !path.isNew })
	writeOneLinePaths(p, paths)
	if more := len(f.paths) - len(paths); more > 0 {
		p.lines[len(p.lines)-1] += fmt.Sprintf("  (and %s)", phrase.Count(more, "more path"))
	}
	if f.fails {
		writeRemedy(p, waysToMend(f)[0])
		writeRemoved(p, f)
		writeReproduction(p, f)
	}
}

const newMark = "[not in the baseline]"

func writeOneLinePaths(p *page, paths []*codePath) {
	var rows [][]string
	for _, path := range paths {
		row := []string{
			pathName(path.Step),
			fmt.Sprintf("holds %s at %s", phrase.Class(path.Held.Class), place(path.Step, path.Held)),
			fmt.Sprintf("wants %s at %s", phrase.Class(path.Edge.Want.Class), place(path.Step, path.Edge.Want)),
		}
		if path.isNew {
			row = append(row, newMark)
		}
		rows = append(rows, row)
	}
	for _, line := range distinct(aligned(rows)) {
		p.add("  " + line)
	}
}

func (r Report) writePaths(p *page, f finding, paths []*codePath) {
	var rows [][]string
	for _, path := range paths {
		held, want := r.lockRow("holds", path.Step, path.Held), r.lockRow("wants", path.Step, path.Edge.Want)
		if f.Kind.IsHang() {
			held, want = r.hangRows(f, path.Step)
		}
		rows = append(rows, held, want)
	}
	lines := aligned(rows)
	for i, path := range paths {
		p.add("  " + r.pathHeading(f, path))
		held, want := callsite.Split(path.Held.Site, path.Function), callsite.Split(path.Edge.Want.Site, path.Function)
		if slices.Equal(held.Outer, want.Outer) {
			held.Outer = nil
		}
		if path.Held.At == path.Edge.Want.At && slices.Equal(held.Inner, want.Inner) {
			held.Inner = nil
		}
		if isMigration(path.Step) {
			held.Inner, want.Inner = nil, nil // the insides of a migration tool
		}
		p.add("    " + lines[2*i])
		r.writeOrigin(p, path.Held, held)
		p.add("    " + lines[2*i+1])
		r.writeOrigin(p, path.Edge.Want, want)
		if f.Kind == cycles.RowOrder {
			label := "order"
			for _, line := range orderLines(path.Step) {
				p.add(fmt.Sprintf("    %5s  %s", label, line))
				label = ""
			}
		}
		if line, waits := waitLine(path.Step); waits {
			p.add(line)
		}
		if len(want.Outer) > 0 {
			p.add("    from   " + chain(want.Outer, r.limit(listedFrames)))
		}
	}
}

func (r Report) pathHeading(f finding, path *codePath) string {
	line := pathName(path.Step)
	if len(path.tests) > 0 {
		line += ", in " + phrase.Few(path.tests, r.limit(listedTests))
	}
	if path.inRing && len(f.Ring) == 2 && f.Kind != cycles.Detected && sameLocks(f.Ring[0], f.Ring[1]) {
		line += ", against a copy of itself"
	}
	if path.isNew {
		line += "  " + newMark
	}
	return line
}

func (r Report) lockRow(verb string, s cycles.Step, l model.Lock) []string {
	return []string{verb, phrase.Class(l.Class), l.Mode.String(), position(callsite.Split(l.Site, s.Function).Lead), statement(l.SQL, r.limit(sqlWidth))}
}

// writeOrigin says what lies between a lock's line and the lock.
func (r Report) writeOrigin(p *page, l model.Lock, s callsite.Stack) {
	const indent = "           "
	if len(l.Through) > 0 {
		p.prose(indent, "through "+phrase.Through(l.Through))
	}
	inner := s.Inner
	if !r.Full { // A library's lines say nothing that the user can act on.
		inner = slices.DeleteFunc(slices.Clone(inner), callsite.InOtherModule)
	}
	if len(inner) > 0 {
		p.add(indent + "sent at " + chain(inner, r.limit(listedFrames)))
	}
}
