package report

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/internal/callsite"
	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/internal/phrase"
	"github.com/lockdep/lockdep/locks/model"
)

func position(f model.Frame) string {
	if f.File == "" {
		return "unknown line"
	}
	return fmt.Sprintf("%s:%d", phrase.Shorten(f.File, 120), f.Line)
}

// chain lists up to limit frames, each called by the next.
func chain(frames []model.Frame, limit int) string {
	var positions []string
	for _, f := range frames[:min(limit, len(frames))] {
		positions = append(positions, position(f))
	}
	if more := len(frames) - limit; more > 0 {
		positions = append(positions, fmt.Sprintf("%d more", more))
	}
	return strings.Join(positions, " < ")
}

// place tells a reader where to find one of a step's locks.
func place(s cycles.Step, l model.Lock) string {
	if isMigration(s) {
		return `"` + statement(l.SQL, sqlWidth) + `"`
	}
	for _, cause := range slices.Backward(l.Through) {
		if cause.Line > 0 {
			return fmt.Sprintf("line %d of %s %s", cause.Line, cause.Kind, phrase.Printable(cause.Name))
		}
	}
	return position(callsite.Split(l.Site, s.Function).Lead)
}

// statement returns SQL as one short line, without its comments.
func statement(sql string, width int) string {
	if lexemes, err := parser.Lexemes(sql); err == nil && len(lexemes) > 0 {
		sql = parser.JoinLexemes(lexemes)
	}
	return phrase.Shorten(strings.Join(strings.Fields(sql), " "), width)
}

func compareSites(a, b *model.Site) int {
	return slices.CompareFunc(callsite.Frames(a), callsite.Frames(b), func(a, b model.Frame) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Function, b.Function))
	})
}

// inTestCode reports whether it is test code that puts the step's locks in their order.
func inTestCode(s cycles.Step) bool {
	return !isMigration(s) &&
		callsite.IsTestCode(callsite.Split(s.Held.Site, s.Function).Lead) &&
		callsite.IsTestCode(callsite.Split(s.Edge.Want.Site, s.Function).Lead)
}

// ignoreOption returns Go source for an option that ignores the step's path. The
// pattern ties the test function to the call that begins the transaction, so that
// it spares the other code which that test runs.
func ignoreOption(s cycles.Step) (option string, ok bool) {
	frames := callsite.Frames(pathSite(s))
	at := callsite.Index(frames, s.Function)
	if at < 0 {
		at = slices.IndexFunc(frames, callsite.IsTestCode)
	}
	if at < 0 {
		return "", false
	}
	pattern := "^"
	for _, f := range frames[:at+1] {
		pattern += `\S*` + regexp.QuoteMeta(path.Base(f.Function)) + ` [^<]*< `
	}
	pattern = strings.TrimSuffix(pattern, `[^<]*< `)
	if strconv.CanBackquote(pattern) {
		return "lockdep.IgnoreSites(`" + pattern + "`)", true
	}
	return "lockdep.IgnoreSites(" + strconv.Quote(pattern) + ")", true
}
