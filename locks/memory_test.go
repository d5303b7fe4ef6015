package locks_test

import (
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/lockdep/lockdep/locks"
)

func liveHeap() int64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestOpenTransactionKeepsFewBytes(t *testing.T) {
	const sent, allowed = 96 << 20, 32 << 20
	for name, size := range map[string]int{"too large to keep": 1 << 20, "many that are kept": 128 << 10} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, twoTables)
			conn := b.traced(cached)
			b.run(conn, aThenB[:2]...)
			before := liveHeap()
			for range sent / size {
				b.exec(conn, "UPDATE b SET n = length($2::bytea) WHERE id = $1", 1, make([]byte, size))
			}
			if grown := liveHeap() - before; grown > allowed {
				t.Errorf("the heap grew by %d MB", grown>>20)
			}
			b.run(conn, "COMMIT", "BEGIN", aThenB[2], aThenB[1], "COMMIT")
			b.expect("deadlock a, b")
		})
	}
}

func TestEachBoundThatLosesNamesIsANote(t *testing.T) {
	b := newBench(t, twoTables+"INSERT INTO a SELECT generate_series(20001, 60000)")
	conn := b.traced(cached)
	ids := make([]int64, 60_000)
	for i := range ids {
		ids[i] = int64(i + 1)
	}
	const lock = "SELECT 1 FROM a WHERE id = ANY ($1) FOR UPDATE"
	b.exec(conn, lock, ids)
	b.expectNote(locks.Limit, "an array is past the limit")

	b.exec(conn, "BEGIN")
	for some := range slices.Chunk(ids, 15_000) {
		b.exec(conn, lock, some)
	}
	b.exec(conn, "COMMIT")
	b.expectNote(locks.Limit, "25000 rows")

	b.exec(conn, "SELECT id FROM a FOR UPDATE")
	if notes := b.recorder.Take().Notes; !slices.ContainsFunc(notes, func(n locks.Note) bool { return strings.Contains(n.Message, "a result set is past") }) {
		t.Errorf("no note on the result set among %v", notes)
	}
}
