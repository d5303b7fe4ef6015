package locks_test

import (
	"os"
	"strings"
	"testing"
)

// The page's first SQL block is a schema. Each other begins with a comment that
// gives its level, and has a blank line between its paths.
func TestExamplesOfFindings(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../docs/findings.md")
	if err != nil {
		t.Fatal(err)
	}
	var blocks []string
	for _, rest := range strings.Split(string(page), "```sql\n")[1:] {
		block, _, _ := strings.Cut(rest, "```")
		blocks = append(blocks, block)
	}
	b := newBench(t, "")
	for _, block := range blocks[1:] {
		want, paths, _ := strings.Cut(strings.TrimPrefix(block, "-- "), "\n")
		for i, path := range strings.Split(paths, "\n\n") {
			b.exec(b.admin, "DROP SCHEMA public CASCADE; CREATE SCHEMA public;"+blocks[0])
			from(i, func() { b.exec(b.traced(cached), path) })
		}
		if got := findings(b.recorder.Take().Edges); !strings.HasPrefix(got, want) {
			t.Errorf("found %s in:\n%s", got, block)
		}
	}
}
