package report

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/lockdep/lockdep/internal/phrase"
)

const (
	proseWidth = 116
	sqlWidth   = 72
)

// A page collects lines of text that are safe to show on a terminal.
type page struct{ lines []string }

func (p *page) add(line string) {
	// Tools that read the output of go test take these words for a crash.
	line = strings.ReplaceAll(phrase.Printable(line), "panic: ", `panic:\x20`)
	p.lines = append(p.lines, strings.TrimRight(line, " "))
}

// gap separates what follows from what came before.
func (p *page) gap() {
	if n := len(p.lines); n > 0 && p.lines[n-1] != "" {
		p.add("")
	}
}

// prose adds a sentence, wrapped under a hanging indent.
func (p *page) prose(indent, sentence string) {
	line := indent
	for i, word := range strings.Fields(sentence) {
		switch {
		case i == 0:
		case width(line)+1+width(word) > proseWidth:
			p.add(line)
			line = indent + "  "
		default:
			line += " "
		}
		line += word
	}
	p.add(line)
}

func (p *page) String() string {
	if len(p.lines) == 0 {
		return ""
	}
	return strings.Join(p.lines, "\n") + "\n"
}

func width(text string) int { return utf8.RuneCountInString(text) }

// aligned returns each row as a line, with the cells of a column under each other.
func aligned(rows [][]string) []string {
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], width(cell))
		}
	}
	lines := make([]string, len(rows))
	for n, row := range rows {
		for i, cell := range row {
			lines[n] += fmt.Sprintf("%-*s  ", widths[i], cell)
		}
	}
	return lines
}
