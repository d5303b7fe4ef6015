package baseline

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The fixed words of an entry.
const (
	arrow       = "->"
	inFunction  = "in"
	byStatement = "by"
)

// Read reads a baseline. The error names every bad line.
func Read(path string) (File, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return File{}, fmt.Errorf("cannot read the baseline: %w", err)
	}
	return parse(path, data)
}

func parse(path string, data []byte) (File, error) {
	data, _, err := transform.Bytes(encoding.BOMOverride(transform.Nop), data)
	if err != nil {
		return File{}, fmt.Errorf("%s: %w", path, err)
	}
	var (
		f        File
		comments []string
		errs     []error
	)
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	for i, line := range strings.Split(text+"\n", "\n") {
		switch line = strings.TrimSpace(line); {
		case !utf8.ValidString(line) || strings.ContainsRune(line, 0):
			return File{}, fmt.Errorf("%s:%d: this is not UTF-8 text; save the file as UTF-8", path, i+1)
		case line == "":
			f.Comments, comments = append(f.Comments, comments...), nil
		case line[0] == '#':
			comments = append(comments, line)
		default:
			entry, err := parseEntry(line)
			if err != nil {
				errs = append(errs, fmt.Errorf("%s:%d: %w", path, i+1, err))
			}
			entry.Line, entry.Comments, comments = i+1, comments, nil
			f.Entries = append(f.Entries, entry)
		}
	}
	if errs != nil {
		return File{}, errors.Join(errs...)
	}
	return f, nil
}

func parseEntry(line string) (Entry, error) {
	var words []string
	for line != "" && line[0] != '#' {
		word, rest, err := cutWord(line)
		if err != nil {
			return Entry{}, err
		}
		words, line = append(words, word), strings.TrimSpace(rest)
	}
	if len(words) != 5 || words[1] != arrow || words[3] != inFunction && words[3] != byStatement {
		return Entry{}, errors.New(`want HELD -> WANTED in FUNCTION # REASON, or by "STATEMENT" in a migration; a name with a space goes in double quotes`)
	}
	entry := Entry{
		Step:   Step{Held: words[0], Wanted: words[2], By: words[4], Migration: words[3] == byStatement},
		Reason: strings.TrimSpace(strings.TrimPrefix(line, "#")),
	}
	if entry.Reason == "" {
		return Entry{}, errors.New("the entry has no reason; end the line with # and why it is accepted")
	}
	if entry.Step.Migration {
		entry.Step.By = tidyStatement(entry.Step.By)
	}
	return entry, nil
}

func cutWord(line string) (word, rest string, err error) {
	if line[0] != '"' {
		end := strings.IndexFunc(line+" ", func(r rune) bool { return r == '#' || unicode.IsSpace(r) })
		return line[:end], line[end:], nil
	}
	quoted, err := strconv.QuotedPrefix(line)
	if err != nil {
		return "", "", errors.New("a quoted name is not closed, or has a bad escape; write it as a Go string")
	}
	word, err = strconv.Unquote(quoted)
	return word, line[len(quoted):], err
}
