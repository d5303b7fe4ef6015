package report

import (
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/lockdep/lockdep/internal/callsite"
	"github.com/lockdep/lockdep/internal/phrase"
	"github.com/lockdep/lockdep/locks/model"
)

var (
	messageEscapes  = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	propertyEscapes = strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
)

// GitHub writes the report as workflow annotations. moduleDir is the main
// module's directory within the repository, with forward slashes, or empty.
func GitHub(w io.Writer, r Report, moduleDir string) error {
	var out strings.Builder
	annotate := func(level string, at model.Frame, title string, body page) {
		fmt.Fprintf(&out, "::%s ", level)
		if at.File != "" {
			fmt.Fprintf(&out, "file=%s,line=%d,", property(path.Join(moduleDir, at.File)), at.Line)
		}
		fmt.Fprintf(&out, "title=%s::%s\n", property("lockdep: "+title), messageEscapes.Replace(strings.Join(body.lines, "\n")))
	}

	findings, hidden := r.shownFindings()
	for _, f := range findings {
		level := "warning"
		if f.fails {
			level = "error"
		}
		var body page
		r.writeDetail(&body, f)
		for _, at := range annotatedLines(f) {
			annotate(level, at, heading(f.Cycle), body)
		}
	}
	groups, hiddenNotes := r.shownNotes()
	for _, g := range groups {
		var body page
		body.add(phrase.Shorten(g.message, 240))
		r.writeNoteSites(&body, g)
		if g.remedy != "" {
			body.add(g.remedy)
		}
		annotate("notice", callsite.Split(g.notes[0].Site, "").Lead, "note", body)
	}
	for _, entry := range r.sortedStale() {
		var body page
		body.add(phrase.Shorten(entry.Text, 160))
		annotate("notice", model.Frame{File: entry.File, Line: entry.Line}, staleMessage, body)
	}
	for _, n := range hiddenNotes {
		hidden += n
	}
	if hidden > 0 {
		var body page
		body.add(fmt.Sprintf("%d more findings and notes. See %s", hidden, showAll))
		annotate("notice", model.Frame{}, "not shown", body)
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// annotatedLines returns where the paths of the ring, and new ones, wait. Any of
// them may be the one that a pull request touches.
func annotatedLines(f finding) (lines []model.Frame) {
	for _, p := range f.paths {
		if p.inRing || p.isNew {
			lines = append(lines, callsite.Split(p.Edge.Want.Site, p.Function).Lead)
		}
	}
	if len(lines) == 0 {
		return []model.Frame{{}}
	}
	return distinct(lines)
}

func property(text string) string { return propertyEscapes.Replace(phrase.Printable(text)) }
