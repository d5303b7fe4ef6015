// Package phrase puts locks and call sites into the words that reports and
// reproductions share.
package phrase

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/lockdep/lockdep/internal/callsite"
	"github.com/lockdep/lockdep/locks/model"
)

// Printable spells out what a terminal would act on or hide: control characters,
// line breaks, changes of direction and invalid UTF-8.
func Printable(text string) string {
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if strconv.IsPrint(r) && (r != utf8.RuneError || size > 1) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.Quote(text[:size]), `"`))
		}
		text = text[size:]
	}
	return out.String()
}

// Shorten makes text printable and at most width characters long. It cuts from
// the middle, since a statement's WHERE and FOR UPDATE come last.
func Shorten(text string, width int) string {
	const gap = " ... "
	runes := []rune(Printable(text))
	if len(runes) <= width {
		return string(runes)
	}
	tail := (width - len(gap)) / 2
	head := width - len(gap) - tail
	start, end := string(runes[:head]), string(runes[len(runes)-tail:])
	if i := strings.LastIndex(start, " "); i > len(start)/2 {
		start = start[:i]
	}
	if i := strings.Index(end, " "); i >= 0 && i < len(end)/2 {
		end = end[i+1:]
	}
	return start + gap + end
}

// List joins items as in "a, b and c".
func List(items []string) string {
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " and " + items[len(items)-1]
}

// Few is like [List], but gives a count in place of the items past the limit.
func Few(items []string, limit int) string {
	if len(items) <= limit+1 {
		return List(items)
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:limit], ", "), len(items)-limit)
}

// Count returns "1 noun" or "n nouns".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Function shortens "example.com/app/billing.(*Store).Pay" to "billing.Store.Pay".
func Function(function string) string {
	if function == "" {
		return "unknown function"
	}
	return Shorten(callsite.ShortName(function), 90)
}

// Class names a class. An advisory purpose that would pass for punctuation is quoted.
func Class(c model.Class) string {
	name := Shorten(c.String(), 72)
	if strings.HasSuffix(name, ":") {
		return `"` + name + `"`
	}
	return name
}

// Instance names one row or key, as in "id = 7".
func Instance(instance model.Instance) string {
	if len(instance) == 0 {
		return ""
	}
	name := instance[0]
	values := Shorten(strings.Join(name.Values(), ", "), 80)
	switch {
	case name.Key == "":
		return "key " + values
	case len(name.Values()) > 1:
		return fmt.Sprintf("(%s) = (%s)", Printable(strings.ReplaceAll(name.Key, ",", ", ")), values)
	default:
		return Printable(name.Key) + " = " + values
	}
}

// Through tells how a statement came to take a lock that it does not name.
func Through(causes []model.Cause) string {
	links := make([]string, len(causes))
	for i, cause := range causes {
		links[i] = string(cause.Kind) + " " + Shorten(cause.Name, 72)
		if cause.Line > 0 {
			links[i] += fmt.Sprintf(" (line %d)", cause.Line)
		}
	}
	return strings.Join(links, ", then ")
}
