package cycles_test

import (
	"math"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/locks/model"
)

// A trial times Find on some graphs, one after the other. Its figures are for one graph.
type trial struct {
	graphs          [][]model.Edge
	seconds         []float64
	findings, steps float64
}

func (t *trial) run() {
	runtime.GC()
	n, start := float64(len(t.graphs)), time.Now()
	t.findings, t.steps = 0, 0
	for _, edges := range t.graphs {
		found, _ := cycles.Find(edges)
		t.findings += float64(len(found)) / n
		for i := range found {
			t.steps += float64(len(found[i].Steps)) / n
		}
	}
	t.seconds = append(t.seconds, time.Since(start).Seconds()/n)
}

func (t *trial) report(b *testing.B, name string) (median float64) {
	slices.Sort(t.seconds)
	median = t.seconds[len(t.seconds)/2]
	b.ReportMetric(median, name+"-s")
	b.ReportMetric(t.findings, name+"-findings")
	b.ReportMetric(t.steps, name+"-steps")
	return median
}

// BenchmarkFind times one large graph and ten of a tenth its size, in turns, so
// that a busy machine slows both alike.
func BenchmarkFind(b *testing.B) {
	const tables, edges, turns = 1000, 50_000, 15
	for _, shape := range []struct {
		name      string
		backwards int
	}{{"tangled", 2}, {"ordered", math.MaxInt32}, {"nearly ordered", 1000}} {
		b.Run(shape.name, func(b *testing.B) {
			var whole, tenth trial
			whole.graphs = append(whole.graphs, randomEdges(1, tables, edges, shape.backwards))
			for seed := range uint64(10) {
				tenth.graphs = append(tenth.graphs, randomEdges(1+seed, tables/10, edges/10, shape.backwards))
			}
			for b.Loop() {
				for range turns {
					whole.run()
					tenth.run()
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(whole.report(b, "whole")/tenth.report(b, "tenth"), "ratio")
		})
	}
}

func BenchmarkSixtyTangledTables(b *testing.B) {
	edges := randomEdges(1, 60, 10_000, 2)
	for b.Loop() {
		found, _ := cycles.Find(edges)
		b.ReportMetric(float64(len(found)), "findings")
	}
}
