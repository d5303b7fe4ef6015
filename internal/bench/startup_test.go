package bench

import (
	"os"
	process "os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

// BenchmarkStartUp runs two test binaries that link pgx and have no tests to
// run. One of them makes a tracer and calls Verify.
func BenchmarkStartUp(b *testing.B) {
	dir := b.TempDir()
	names := []string{"bare", "traced"}
	for _, name := range names {
		if out, err := process.Command("go", "test", "-c", "-o", filepath.Join(dir, name), "./testdata/"+name).CombinedOutput(); err != nil {
			b.Fatalf("%v\n%s", err, out)
		}
	}
	times := make([][]time.Duration, len(names))
	for b.Loop() {
		for range 100 {
			for i, name := range names {
				cmd := process.Command(filepath.Join(dir, name))
				cmd.Env = append(os.Environ(), "LOCKDEP_DIR="+filepath.Join(dir, "records"))
				start := time.Now()
				if out, err := cmd.CombinedOutput(); err != nil {
					b.Fatalf("%v\n%s", err, out)
				}
				times[i] = append(times[i], time.Since(start))
			}
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(times[0])/1e6, "untraced-ms")
	b.ReportMetric((median(times[1])-median(times[0]))/1e6, "extra-ms")
}

func median(times []time.Duration) float64 {
	slices.Sort(times)
	return float64(times[len(times)/2])
}
