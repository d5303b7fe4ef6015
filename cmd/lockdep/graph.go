package main

import (
	"errors"
	"flag"
	"io"

	"github.com/lockdep/lockdep/internal/report"
)

var graphCommand = command{
	name: "graph", operands: "[DIR...]",
	summary: "draw the order in which locks are taken, with cycles marked",
	help: `Graph draws an arrow from each class that a path holds to the one it asks for
next. Arrows on a cycle are marked, also where the baseline accepts it.

` + aboutDirs,
	define: defineGraph,
}

func defineGraph(flags *flag.FlagSet) action {
	format := choice(flags, "format", "mermaid", "dot")
	return func(dirs []string, stdout, stderr io.Writer) error {
		found, err := new(selection).load(dirs)
		if err != nil {
			return err
		}
		draw := report.Mermaid
		if *format == "dot" {
			draw = report.DOT
		}
		c := found.check()
		return errors.Join(draw(stdout, c.Edges(), c.Cycles()), found.reportGaps(stderr))
	}
}
