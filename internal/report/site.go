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
	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/internal/phrase"
	"github.com/lockdep/lockdep/locks/model"
)

// A stack is a call site, split at the function that takes both of a step's
// locks. What lies inside is generated code and wrappers, more often than not.
type stack struct {
	inner []model.Frame
	lead  model.Frame
	outer []model.Frame
}

func framesOf(site *model.Site) []model.Frame {
	if site == nil {
		return nil
	}
	return site.Frames
}

func stackOf(site *model.Site, function string) stack {
	frames := framesOf(site)
	if len(frames) == 0 {
		return stack{}
	}
	at := max(0, indexOf(function, frames))
	// The line that passes a closure on adds nothing to the line within it.
	outer := frames[at+1:]
	for len(outer) > 0 && indexOf(frames[at].Function, outer) == 0 {
		outer = outer[1:]
	}
	return stack{frames[:at], frames[at], outer}
}

// indexOf finds the innermost frame of a function or of a closure in it.
func indexOf(function string, frames []model.Frame) int {
	function = phrase.Enclosing(function)
	return slices.IndexFunc(frames, func(f model.Frame) bool { return phrase.Enclosing(f.Function) == function })
}

// pastWrappers names a better function for a step whose locks have one stack, as
// in a batch, a single statement or a migration tool.
func pastWrappers(s cycles.Step, ring []cycles.Step) cycles.Step {
	frames := framesOf(s.Edge.Want.Site)
	if !slices.Equal(frames, framesOf(s.Held.Site)) {
		return s
	}
	for _, f := range frames[max(0, indexOf(s.Function, frames)):] {
		if isMigration(s) && inOtherModule(f) {
			continue
		}
		if isTestCode(f) && !isMigration(s) {
			break
		}
		if !sendsOthers(f, s.Edge.Want.SQL, ring) {
			s.Function = phrase.Enclosing(f.Function)
			break
		}
	}
	return s
}

// sendsOthers reports whether the frame is a wrapper, by the ring's other statements.
func sendsOthers(f model.Frame, sql string, ring []cycles.Step) bool {
	for _, s := range ring {
		for _, l := range []model.Lock{s.Held, s.Edge.Want} {
			at := stackOf(l.Site, s.Function)
			if l.SQL != sql && !isMigration(s) && (at.lead == f || indexOf(f.Function, at.inner) >= 0) {
				return true
			}
		}
	}
	return false
}

// inOtherModule goes by the domain with which such a frame's file begins.
func inOtherModule(f model.Frame) bool {
	first, _, nested := strings.Cut(f.File, "/")
	return nested && strings.Contains(first, ".")
}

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
	return position(stackOf(l.Site, s.Function).lead)
}

// statement returns SQL as one short line, without its comments.
func statement(sql string, width int) string {
	if lexemes, err := parser.Lexemes(sql); err == nil && len(lexemes) > 0 {
		sql = parser.JoinLexemes(lexemes)
	}
	return phrase.Shorten(strings.Join(strings.Fields(sql), " "), width)
}

func compareSites(a, b *model.Site) int {
	return slices.CompareFunc(framesOf(a), framesOf(b), func(a, b model.Frame) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Function, b.Function))
	})
}

// testSupport matches the usual names of packages that only tests import.
var testSupport = regexp.MustCompile(`^(test(util|helper|factory|support|db|ing)s?|fixtures?|(db|pg|sql|store|internal|shared)test)$`)

func isTestCode(f model.Frame) bool {
	return strings.HasSuffix(f.File, "_test.go") || testSupport.MatchString(path.Base(path.Dir(f.File)))
}

// inTestCode reports whether it is test code that puts the step's locks in their order.
func inTestCode(s cycles.Step) bool {
	return !isMigration(s) &&
		isTestCode(stackOf(s.Held.Site, s.Function).lead) &&
		isTestCode(stackOf(s.Edge.Want.Site, s.Function).lead)
}

// ignoreOption returns Go source for an option that ignores the step's path. The
// pattern ties the test function to the call that begins the transaction, so that
// it spares the other code which that test runs.
func ignoreOption(s cycles.Step) (option string, ok bool) {
	frames := framesOf(pathSite(s))
	at := indexOf(s.Function, frames)
	if at < 0 {
		at = slices.IndexFunc(frames, isTestCode)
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
