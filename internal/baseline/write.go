package baseline

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Write replaces the baseline at path, whole or not at all.
func (f File) Write(path string) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	draft := path + "." + rand.Text()[:8] + ".tmp"
	err := os.WriteFile(draft, f.format(), 0o666)
	if err == nil {
		err = os.Rename(draft, path)
	}
	if err != nil {
		_ = os.Remove(draft)
		return fmt.Errorf("cannot write the baseline %s: %w", path, err)
	}
	return nil
}

// format sorts the entries, so that two branches' additions seldom collide.
func (f File) format() []byte {
	var out bytes.Buffer
	if len(f.Comments) > 0 {
		out.WriteString(strings.Join(f.Comments, "\n") + "\n\n")
	}
	for _, e := range slices.SortedStableFunc(slices.Values(f.Entries), func(a, b Entry) int { return a.Step.compare(b.Step) }) {
		for _, comment := range e.Comments {
			out.WriteString(comment + "\n")
		}
		fmt.Fprintf(&out, "%s # %s\n", e.Step, e.Reason)
	}
	return out.Bytes()
}

// quote leaves a word bare where the reader would get it back unchanged.
func quote(word string) string {
	quoted := strconv.Quote(word)
	if word == "" || strings.ContainsAny(word, " #") || quoted != `"`+word+`"` {
		return quoted
	}
	return word
}
