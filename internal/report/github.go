package report

import (
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/lockdep/lockdep/internal/callsite"
	"github.com/lockdep/lockdep/internal/phrase"
	"github.com/lockdep/lockdep/locks/model"
)

// annotationsPerLevel is how many errors, warnings and notices GitHub shows for
// one step. It drops the rest without a word.
const annotationsPerLevel = 10

type annotationLevel string

const (
	errorLevel   annotationLevel = "error"
	warningLevel annotationLevel = "warning"
	noticeLevel  annotationLevel = "notice"
)

var (
	messageEscapes  = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	propertyEscapes = strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
)

// A sourceLine has its file as seen from the project's root. The zero one is nowhere.
type sourceLine struct {
	file   string
	number int
}

// An annotation is one message, to be attached to each of some lines.
type annotation struct {
	level annotationLevel
	title string
	body  page
	// lines is not empty, and has the most useful first.
	lines []sourceLine
	// summary stands for a finding for which there is no room.
	summary string
}

// GitHub writes the report as workflow annotations. rootDir is the project's
// directory within the repository, with forward slashes, or empty.
func GitHub(w io.Writer, r Report, rootDir string) error {
	all, hidden := r.annotations()
	room := map[annotationLevel]int{errorLevel: annotationsPerLevel, warningLevel: annotationsPerLevel, noticeLevel: annotationsPerLevel - 1}
	granted := shareRoom(all, room)

	var out strings.Builder
	var cutFindings []string
	cutLines := 0
	for i, a := range all {
		for _, at := range a.lines[:granted[i]] {
			a.write(&out, rootDir, at)
		}
		switch {
		case granted[i] > 0:
			cutLines += len(a.lines) - granted[i]
		case a.summary != "":
			cutFindings = append(cutFindings, a.summary)
		default:
			hidden++
		}
	}
	if body := whatIsCut(cutFindings, cutLines, hidden); len(body.lines) > 0 {
		annotation{level: noticeLevel, title: "not shown", body: body}.write(&out, rootDir, sourceLine{})
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// shareRoom returns how many of each annotation's lines get it. Each has one before any has two.
func shareRoom(all []annotation, room map[annotationLevel]int) []int {
	granted := make([]int, len(all))
	for round := range annotationsPerLevel {
		for i, a := range all {
			if round < len(a.lines) && room[a.level] > 0 {
				granted[i]++
				room[a.level]--
			}
		}
	}
	return granted
}

func whatIsCut(findings []string, lines, hidden int) (body page) {
	if len(findings) > 0 || lines > 0 {
		body.add(fmt.Sprintf("GitHub shows only %d errors and %[1]d warnings for a step. Left out:", annotationsPerLevel))
	}
	for _, summary := range findings {
		body.add("  " + summary)
	}
	if lines > 0 {
		body.add("  " + phrase.Count(lines, "more line") + " of the findings that are shown")
	}
	switch {
	case hidden > 0:
		body.add(fmt.Sprintf("%d more findings and notes. See %s", hidden, showAll))
	case len(body.lines) > 0:
		body.add("See " + showAll)
	}
	return body
}

func (a annotation) write(out *strings.Builder, rootDir string, at sourceLine) {
	fmt.Fprintf(out, "::%s ", a.level)
	if at.file != "" {
		fmt.Fprintf(out, "file=%s,line=%d,", property(path.Join(rootDir, at.file)), at.number)
	}
	fmt.Fprintf(out, "title=%s::%s\n", property("lockdep: "+a.title), messageEscapes.Replace(strings.Join(a.body.lines, "\n")))
}

// annotations returns what the text would show, gravest first, and counts what it would not.
func (r Report) annotations() (all []annotation, hidden int) {
	findings, hidden := r.shownFindings(r.fixes())
	for _, f := range findings {
		a := annotation{level: warningLevel, title: f.heading(), lines: r.annotatedLines(f)}
		a.summary = fmt.Sprintf("%s [%s]", a.title, ID(f.Cycle))
		if f.fails {
			a.level = errorLevel
		}
		r.writeDetail(&a.body, f)
		all = append(all, a)
	}
	notice := func(title string, at sourceLine, body page) {
		all = append(all, annotation{level: noticeLevel, title: title, body: body, lines: []sourceLine{at}})
	}
	if len(r.Unverified) > 0 {
		var body page
		r.writeUnverified(&body)
		notice("packages without Verify", sourceLine{}, body)
	}
	groups, hiddenNotes := r.shownNotes()
	for _, g := range groups {
		var body page
		body.add(phrase.Shorten(g.message, 240))
		r.writeNoteSites(&body, g)
		if g.remedy != "" {
			body.add(g.remedy)
		}
		notice("note", r.lineOf(callsite.Split(g.notes[0].Site, "")), body)
	}
	for _, entry := range r.sortedStale() {
		var body page
		body.add(phrase.Shorten(entry.Text, 160))
		notice(staleMessage, sourceLine{entry.File, entry.Line}, body)
	}
	for _, n := range hiddenNotes {
		hidden += n
	}
	return all, hidden
}

// annotatedLines returns where the paths of the ring, and new ones, wait. Any of
// them may be the one that a pull request touches, and a new one most likely is.
func (r Report) annotatedLines(f finding) []sourceLine {
	var fresh, others []sourceLine
	for _, p := range f.paths {
		switch at := r.lineOf(callsite.Split(p.Edge.Want.Site, p.Function)); {
		case at.file == "":
		case p.isNew:
			fresh = append(fresh, at)
		case p.inRing:
			others = append(others, at)
		}
	}
	if len(fresh)+len(others) == 0 {
		return []sourceLine{{}}
	}
	return distinct(slices.Concat(fresh, others))
}

// lineOf returns the line of a stack's lead or, if that is in a dependency, of its nearest caller that is not.
func (r Report) lineOf(s callsite.Stack) sourceLine {
	for _, frame := range append([]model.Frame{s.Lead}, s.Outer...) {
		file := frame.File
		if file != "" && r.Locate != nil {
			file = r.Locate(frame)
		}
		if file != "" {
			return sourceLine{file, frame.Line}
		}
	}
	return sourceLine{}
}

func property(text string) string { return propertyEscapes.Replace(phrase.Printable(text)) }
