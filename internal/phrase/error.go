package phrase

import (
	"errors"
	"strings"
)

const errorPrefix = "lockdep: "

// Error returns the lines that tell a user of an error, one for each that errors.Join
// has joined. An error may go on in indented lines. All else in it is made printable.
func Error(err error) string { return errorPrefix + spell(err) + "\n" }

func spell(err error) string {
	text := err.Error()
	if joined, ok := err.(interface{ Unwrap() []error }); ok && errors.Join(joined.Unwrap()...).Error() == text {
		var lines []string
		for _, each := range joined.Unwrap() {
			lines = append(lines, spell(each))
		}
		return strings.Join(lines, "\n"+errorPrefix)
	}
	if inner := errors.Unwrap(err); inner != nil {
		if before, after, found := strings.Cut(text, inner.Error()); found {
			return printableLines(before) + spell(inner) + printableLines(after)
		}
	}
	return printableLines(text)
}

func printableLines(text string) string {
	const continuation = "\n  "
	lines := strings.Split(text, continuation)
	for i := range lines {
		lines[i] = Printable(lines[i])
	}
	return strings.Join(lines, continuation)
}
