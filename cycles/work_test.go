package cycles_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/locks/model"
)

func TestLinksNeitherTheParserNorPgx(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}", ".").Output()
	if err != nil || len(out) == 0 {
		t.Fatalf("go list gave %q, %v", out, err)
	}
	for path := range strings.FieldsSeq(string(out)) {
		if !strings.HasPrefix(path, "github.com/lockdep/lockdep/") || strings.HasSuffix(path, "/parser") {
			t.Errorf("cycles links %s", path)
		}
	}
}

// ormEdges is like a suite on an ORM: a few long transactions over a few tables, with
// table locks, key checks and uncertain locks, which each test runs on its own rows.
func ormEdges(tests int) (edges []model.Edge) {
	const transactions, tables, statements = 12, 14, 6
	for test := range tests {
		random := rand.New(rand.NewPCG(1, 2))
		for tx := range transactions {
			site := func(line int) *model.Site {
				return stack(fmt.Sprintf("app.work%d:%d app_test.Test%d:%d", tx, line, test, tx))
			}
			path := &model.Path{Site: site(0)}
			var held []model.Lock
			for at, table := range random.Perm(tables)[:statements] {
				name := fmt.Sprint("t", table)
				whole := model.Lock{Class: model.Class{Kind: model.Table, Name: name, Shape: "s"}, Mode: model.RowExclusive}
				rows := row(name, test*transactions+tx, model.ForUpdate-model.Mode(random.IntN(4)))
				rows.Uncertain = random.IntN(3) == 0
				from := site(1 + at)
				for _, l := range []model.Lock{whole, rows} {
					l.Site, l.At = from, at
					if held != nil {
						edges = append(edges, model.Edge{Path: path, Held: slices.Clip(held), Want: l})
					}
					held = append(held, l)
				}
			}
		}
	}
	return edges
}

// callSites counts the pairs of call sites among the findings' steps.
func callSites(found []cycles.Cycle) int {
	pairs := map[[2]*model.Site]bool{}
	for _, c := range found {
		for _, s := range slices.Concat(c.Steps, c.Echoes) {
			pairs[[2]*model.Site{s.Held.Site, s.Edge.Want.Site}] = true
		}
	}
	return len(pairs)
}

func TestMoreTestsOfTheSameCodeAddLittleWork(t *testing.T) {
	few, probesForFew, _ := cycles.Work(ormEdges(10))
	many, probes, judged := cycles.Work(ormEdges(100))
	pairs := callSites(many)
	if pairs == 0 || pairs != 10*callSites(few) {
		t.Errorf("the findings have %d pairs of call sites, and %d with a tenth of the tests", pairs, callSites(few))
	}
	if probes > 2*probesForFew {
		t.Errorf("ten times the tests take %d probes, up from %d", probes, probesForFew)
	}
	if judged > 2*pairs {
		t.Errorf("%d rings were judged for %d pairs of call sites", judged, pairs)
	}
}

func TestAlikeStepsIgnoreTheOrderOfEdges(t *testing.T) {
	edges := ormEdges(8)
	found, _ := cycles.Find(edges)
	rand.New(rand.NewPCG(3, 4)).Shuffle(len(edges), func(i, j int) { edges[i], edges[j] = edges[j], edges[i] })
	again, _ := cycles.Find(edges)
	if len(found) == 0 || !reflect.DeepEqual(found, again) {
		t.Errorf("of %d findings, these differ:\n%s", len(found), cmp.Diff(summary(found), summary(again)))
	}
}

func TestEdgesInOneOrderAreNotSearched(t *testing.T) {
	if found, probes, _ := cycles.Work(randomEdges(1, 100, 5000, math.MaxInt32)); len(found) > 0 || probes > 0 {
		t.Errorf("%d probes gave %d findings", probes, len(found))
	}
}

// The last of many alike steps is the only one that the guard does not keep out.
func TestAlikeStepsAreEachCheckedForGuards(t *testing.T) {
	for _, tables := range [][]string{{"a", "b"}, {"a", "b", "c"}} {
		var edges []model.Edge
		for test := range 10 {
			edges = append(edges, edge(fmt.Sprint("app.f", test), update("tenant", 1+test/9), update("a", test), update("b", test)))
		}
		if len(tables) == 3 {
			edges = append(edges, edge("app.on", update("b", 20), update("c", 20)))
		}
		edges = append(edges, edge("app.back", update("tenant", 1), update(tables[len(tables)-1], 30), update("a", 30)))
		found, _ := cycles.Find(edges)
		if len(found) != 1 || len(found[0].Steps) != len(tables) || found[0].Steps[0].Function != "app.f9" {
			t.Errorf("among %v, found %q", tables, summary(found))
		}
	}
}

// Each of the app.in functions takes all the probes that a pair of call sites may
// have, and together they take all that a component may have.
func TestAnEndlessSearchHidesNoOtherRing(t *testing.T) {
	const n = 30
	edges := []model.Edge{edge("app.out", update("guard", 1), update(fmt.Sprint("t", n-1), 1), update("start", 1))}
	for i := range n {
		for j := i + 1; j < n; j++ {
			edges = append(edges, edge("app.on", update(fmt.Sprint("t", i), i*n+j), update(fmt.Sprint("t", j), 1)))
		}
	}
	for i := range 300 {
		edges = append(edges, edge(fmt.Sprint("app.in", i), update("guard", 1), update("start", 1), update("t0", 1)))
	}
	edges = append(edges,
		edge("app.there", update("t9", 1), update("u", 1)), edge("app.back", update("u", 2), update("t9", 2)),
		edge("app.x", update("x", 1), update("y", 1)), edge("app.y", update("y", 2), update("z", 2)), edge("app.z", update("z", 3), update("x", 3)))
	found, _ := cycles.Find(edges)
	var got []string
	for _, c := range found {
		if c.Kind != cycles.Unfinished {
			got = append(got, fmt.Sprint(c.Level, c.Classes))
		}
	}
	if want := []string{"deadlock[t9 u]", "deadlock[x y z]"}; !slices.Equal(got, want) || len(found) != 3 {
		t.Errorf("found %q among %d findings, want %q and an unfinished search", got, len(found), want)
	}
}

func BenchmarkSuiteOnAnORM(b *testing.B) {
	edges := ormEdges(100)
	for b.Loop() {
		found, probes, judged := cycles.Work(edges)
		b.ReportMetric(float64(len(found)), "findings")
		b.ReportMetric(float64(probes), "probes")
		b.ReportMetric(float64(judged), "judged")
	}
}
