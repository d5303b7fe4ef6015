package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/internal/phrase"
	"github.com/lockdep/lockdep/locks/model"
)

var levelColours = map[cycles.Level]string{cycles.Deadlock: "#d1242f", cycles.Risk: "#bf8700"}

// A graph is the order in which classes are taken. Arrows index nodes.
type graph struct {
	nodes  []model.Class
	arrows []arrow
}

type arrow struct {
	from, to int
	// level is empty for an arrow on no deadlock or risk.
	level cycles.Level
}

func graphOf(edges []model.Edge, found []cycles.Cycle) graph {
	levels := map[classStep]cycles.Level{}
	edges = slices.DeleteFunc(slices.Clone(edges), func(e model.Edge) bool { return e.Want.Hang != nil })
	drawn := worthDrawing(edges)
	for _, e := range edges {
		for _, held := range e.Held {
			if held.Class != e.Want.Class && !held.Ignored && drawn[held.Class] && drawn[e.Want.Class] {
				levels[classStep{held.Class, e.Want.Class}] = ""
			}
		}
	}
	for _, c := range found {
		for _, s := range slices.Concat(c.Ring, c.Steps) {
			if step := classStepOf(s); c.Level != cycles.Note && !c.Kind.IsHang() && levels[step] != cycles.Deadlock {
				levels[step] = c.Level
			}
		}
	}
	for step := range levels {
		drawn[step.held], drawn[step.wanted] = true, true
	}

	g := graph{nodes: slices.SortedFunc(maps.Keys(drawn), model.Class.Compare)}
	index := func(c model.Class) int {
		i, _ := slices.BinarySearchFunc(g.nodes, c, model.Class.Compare)
		return i
	}
	for step, level := range levels {
		g.arrows = append(g.arrows, arrow{index(step.held), index(step.wanted), level})
	}
	slices.SortFunc(g.arrows, func(a, b arrow) int { return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(a.to, b.to)) })
	return g
}

// worthDrawing leaves out the classes whose locks never make anyone wait, such as
// the table lock under every statement where nothing locks that table strongly.
func worthDrawing(edges []model.Edge) map[model.Class]bool {
	drawn := map[model.Class]bool{}
	consider := func(l model.Lock) {
		weak := l.Class.Kind == model.Table && l.Mode <= model.RowExclusive
		if !weak && !l.Ignored && l.Class.Kind != model.Snapshots && (l.Mode != model.UniqueKey || !l.Exact) {
			drawn[l.Class] = true
		}
	}
	for _, e := range edges {
		consider(e.Want)
		for _, held := range e.Held {
			consider(held)
		}
	}
	return drawn
}

// Mermaid draws the order in which the edges take classes, with the findings marked.
func Mermaid(w io.Writer, edges []model.Edge, found []cycles.Cycle) error {
	g := graphOf(edges, found)
	var out, styles strings.Builder
	out.WriteString("flowchart LR\n")
	for i, class := range g.nodes {
		fmt.Fprintf(&out, "  n%d[\"%s\"]\n", i, mermaidText(phrase.Class(class)))
	}
	for i, a := range g.arrows {
		if a.level == "" {
			fmt.Fprintf(&out, "  n%d --> n%d\n", a.from, a.to)
			continue
		}
		fmt.Fprintf(&out, "  n%d ==>|%s| n%d\n", a.from, a.level, a.to)
		fmt.Fprintf(&styles, "  linkStyle %d stroke:%s\n", i, levelColours[a.level])
	}
	_, err := io.WriteString(w, out.String()+styles.String())
	return err
}

// mermaidText writes as entity codes whatever Mermaid could read as syntax, HTML or Markdown.
func mermaidText(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == ' ' || r == '_' {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, "#%d;", r)
		}
	}
	return out.String()
}

var dotEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")

// DOT is [Mermaid] in the language of Graphviz.
func DOT(w io.Writer, edges []model.Edge, found []cycles.Cycle) error {
	g := graphOf(edges, found)
	var out strings.Builder
	out.WriteString("digraph lockdep {\n  rankdir=LR;\n  node [shape=box];\n")
	for i, class := range g.nodes {
		fmt.Fprintf(&out, "  n%d [label=\"%s\"];\n", i, dotEscapes.Replace(phrase.Class(class)))
	}
	for _, a := range g.arrows {
		fmt.Fprintf(&out, "  n%d -> n%d", a.from, a.to)
		if a.level != "" {
			fmt.Fprintf(&out, " [label=%q, color=%q, penwidth=2]", a.level, levelColours[a.level])
		}
		out.WriteString(";\n")
	}
	out.WriteString("}\n")
	_, err := io.WriteString(w, out.String())
	return err
}
