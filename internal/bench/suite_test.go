package bench

import (
	"encoding/json"
	"fmt"
	"os"
	process "os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lockdep/lockdep/internal/testserver"
)

const (
	suiteDir   = "testdata/suite"
	suiteTests = 400
	// Each feature has four tables, and two more are common to all.
	suiteFeatures = 25
	suiteRounds   = 4
)

// BenchmarkSuite runs a package of short tests as a whole process, from its start
// to the end of Verify, in turns with a build that does not link lockdep. Each test
// runs four transactions and a query on one feature of a schema of 102 tables.
func BenchmarkSuite(b *testing.B) {
	untraced, traced := buildSuite(b, "untraced"), buildSuite(b, "traced")
	for _, shape := range []struct{ name, tests string }{
		{"SharedPool", "."},
		{"RolePerTransaction", "."},
		{"PoolPerTest", "."},
		// Making a schema is slow, so this one runs the first hundred tests.
		{"SchemaPerTest", "^Test0"},
	} {
		b.Run(shape.name, func(b *testing.B) {
			url := suiteDatabase(b)
			run := func(binary string) time.Duration {
				cmd := process.Command(binary, "-test.run", shape.tests)
				cmd.Dir = suiteDir
				cmd.Env = append(os.Environ(), "DATABASE_URL="+url, "SUITE_SHAPE="+shape.name, "LOCKDEP_DIR="+b.TempDir())
				start := time.Now()
				out, err := cmd.CombinedOutput()
				if err != nil {
					b.Fatalf("%v\n%s", err, out)
				}
				return time.Since(start)
			}
			run(untraced) // The first run would also pay for filling the server's caches.

			total, rounds := map[string]time.Duration{}, 0
			first, second := untraced, traced
			for b.Loop() {
				for range suiteRounds {
					total[first] += run(first)
					total[second] += run(second)
					first, second = second, first
					rounds++
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(total[untraced].Seconds()/float64(rounds), "untraced-s")
			b.ReportMetric(total[traced].Seconds()/total[untraced].Seconds(), "lockdep-ratio")
		})
	}
}

// buildSuite returns the test binary for a build tag. Each test is a function of its
// own, so that each has new stacks, as in a real suite.
func buildSuite(b *testing.B, tag string) (binary string) {
	var source strings.Builder
	source.WriteString("package suite\n\nimport \"testing\"\n\n")
	for i := range suiteTests {
		fmt.Fprintf(&source, "func Test%03d(t *testing.T) { testFeature(t, %d) }\n", i, i%suiteFeatures)
	}
	dir := b.TempDir()
	write := func(name string, data []byte) string {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, data, 0o600); err != nil {
			b.Fatal(err)
		}
		return path
	}
	// An overlay adds the file to the package without writing in the repository.
	added := map[string]string{filepath.Join(suiteDir, "generated_test.go"): write("tests.go", []byte(source.String()))}
	overlay := write("overlay.json", check[[]byte](b)(json.Marshal(map[string]any{"Replace": added})))

	binary = filepath.Join(dir, "suite.test")
	out, err := process.Command("go", "test", "-c", "-vet=off", "-tags", tag, "-overlay", overlay, "-o", binary, "./"+suiteDir).CombinedOutput()
	if err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	return binary
}

func suiteDatabase(b *testing.B) (url string) {
	read := func(name string) string { return string(check[[]byte](b)(os.ReadFile(filepath.Join(suiteDir, name)))) }
	url = testserver.URL(b)
	conn := connect(b, check[*pgx.ConnConfig](b)(pgx.ParseConfig(url)), nil)
	exec(b, conn, read("common.sql"))
	for feature := range suiteFeatures {
		exec(b, conn, strings.ReplaceAll(read("feature.sql"), "{n}", strconv.Itoa(feature)))
	}
	// The tests switch to this role because it is built in. A new one would outlast the database.
	exec(b, conn, "GRANT ALL ON ALL TABLES IN SCHEMA public TO pg_database_owner")
	exec(b, conn, "GRANT ALL ON ALL SEQUENCES IN SCHEMA public TO pg_database_owner")
	return url
}
