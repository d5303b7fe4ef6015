package cycles_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/locks/model"
)

func rowsOf(table string) model.Class { return model.Class{Kind: model.Rows, Name: table, Shape: "s"} }

func row(table string, id int, mode model.Mode) model.Lock {
	return model.Lock{Class: rowsOf(table), Mode: mode, Instances: []model.Instance{{{Key: "id", Value: strconv.Itoa(id)}}}}
}

// edge holds all the locks but the last, each from a line of one function.
func edge(function string, taken ...model.Lock) model.Edge {
	for i := range taken {
		taken[i].Site = &model.Site{Frames: []model.Frame{{Function: function, File: "app.go", Line: i + 1}}}
	}
	return model.Edge{Path: &model.Path{Site: taken[0].Site}, Held: taken[:len(taken)-1], Want: taken[len(taken)-1]}
}

func update(table string, id int) model.Lock { return row(table, id, model.ForUpdate) }

func TestErrorCarriesTheDeadlocks(t *testing.T) {
	doubtful := update("d", 1)
	doubtful.Uncertain = true
	found, err := cycles.Find([]model.Edge{
		edge("app.x", update("c", 1), doubtful), edge("app.y", update("d", 1), update("c", 1)),
		edge("app.pay", update("a", 1), update("b", 1)), edge("app.refund.func1.2", update("b", 2), update("a", 2)),
	})
	var deadlocks *cycles.Error
	if !errors.As(err, &deadlocks) || len(deadlocks.Cycles) != 1 || err.Error() != "lockdep: paths can deadlock on a, b" {
		t.Fatalf("the error is %v", err)
	}
	if len(found) != 2 || found[1].Level != cycles.Risk || found[1].Doubt != cycles.UncertainLock || found[0].Tangle == found[1].Tangle {
		t.Fatalf("found %+v", found)
	}
	if steps := found[0].Steps; steps[0].Function != "app.pay" || steps[1].Function != "app.refund" {
		t.Errorf("the functions are %s and %s", steps[0].Function, steps[1].Function)
	}
}

func TestDeclaredGuardSerialisesAnyInstances(t *testing.T) {
	edges := []model.Edge{
		edge("app.pay", update("tenant", 1), update("a", 1), update("b", 1)),
		edge("app.refund", update("tenant", 2), update("b", 2), update("a", 2)),
	}
	if found, _ := cycles.Find(edges); len(found) != 1 || found[0].Guard != rowsOf("tenant") {
		t.Fatalf("without the guard, found %+v", found)
	}
	if found, err := cycles.Find(edges, rowsOf("tenant")); len(found) != 0 || err != nil {
		t.Errorf("with the guard, found %+v", found)
	}
}

func TestEveryFunctionOnARingTakesPart(t *testing.T) {
	var edges []model.Edge
	for i, pair := range [][2]string{{"a", "b"}, {"b", "c"}, {"c", "a"}} {
		for j := range 10 {
			edges = append(edges, edge(fmt.Sprintf("app.f%d_%d", i, j), update(pair[0], j), update(pair[1], j)))
		}
	}
	if found, _ := cycles.Find(edges); len(found) != 1 || len(found[0].Ring) != 3 || len(found[0].Steps) != 30 {
		t.Errorf("found %d findings, want one with a ring of 3 and 30 steps", len(found))
	}
}

// stack reads frames such as "db.Exec:3", innermost first. A file is named after its package.
func stack(frames string) *model.Site {
	site := &model.Site{}
	for frame := range strings.FieldsSeq(frames) {
		function, number, _ := strings.Cut(frame, ":")
		line, _ := strconv.Atoi(number)
		file, _, _ := strings.Cut(function, ".")
		if file == "sqlc" {
			file = "query.sql"
		}
		site.Frames = append(site.Frames, model.Frame{Function: function, File: file + ".go", Line: line})
	}
	return site
}

func TestFunctionOfAStatementThatTakesBothLocks(t *testing.T) {
	for _, c := range []struct{ name, statement, begin, want string }{
		{"no wrapper", "app.Pay:2 app.Serve:1", "", "app.Pay"},
		{"the function that began", "db.run:1 app.each:1 app.Pay:2 app.Serve:1", "db.begin:1 app.Pay:1 app.Serve:1", "app.Pay"},
		{"a callback", "db.run:1 app.Pay.func1:2 db.retry:2 app.Pay:1", "db.retry:1 app.Pay:1", "app.Pay"},
		{"a named callback", "db.(*Tx).Exec:1 app.payAll:1 db.WithTx:2 app.Pay:1", "db.WithTx:1 app.Pay:1", "app.payAll"},
		{"BEGIN through the same wrapper", "db.(*Conn).Exec:1 app.Pay:2", "db.(*Conn).Exec:1 app.Pay:1", "app.Pay"},
		{"begun by the test", "db.(*Tx).Exec:1 app.Pay:1 app_test.TestPay:2", "app_test.TestPay:1", "app.Pay"},
		{"begun on another goroutine", "db.(*Tx).Exec:1 app.work:1", "app.Pay:1", "app.work"},
		{"no transaction", "db.pgxPoolAdapter.Exec:1 app.Pay:1 app.Serve:1", "db.pgxPoolAdapter.Exec:1 app.Pay:1 app.Serve:1", "app.Pay"},
		{"nested wrappers", "db.(*DB).queryRowContext.func1:1 db.(*Tx[...]).SendBatch:1 db.Tx.CopyFrom:1 app.Pay:1", "", "app.Pay"},
		{"not a method", "app.Exec:1 app.Serve:1", "", "app.Exec"},
		{"only begins like a wrapper", "app.(*Store).QueryInvoices:1 app.Serve:1", "", "app.(*Store).QueryInvoices"},
		{"nothing but wrappers", "db.(*Tx).exec:1 db.(*Tx).Exec:1", "", "db.(*Tx).Exec"},
		{"generated code", "db.run:1 sqlc.(*Queries).Pay:1 app.each:1 app.Pay:2", "app.Pay:1", "app.each"},
	} {
		t.Run(c.name, func(t *testing.T) {
			e := model.Edge{Held: []model.Lock{update("a", 1)}, Want: update("b", 1)}
			e.Held[0].Site, e.Want.Site = stack(c.statement), stack(c.statement)
			if c.begin != "" {
				e.Path = &model.Path{Site: stack(c.begin)}
			}
			found, _ := cycles.Find([]model.Edge{e, edge("app.refund", update("b", 2), update("a", 2))})
			if len(found) != 1 {
				t.Fatalf("found %+v", found)
			}
			if got := found[0].Ring[0].Function; got != c.want {
				t.Errorf("the function is %s, want %s", got, c.want)
			}
		})
	}
}

func TestLongRing(t *testing.T) {
	const n = 300
	var edges []model.Edge
	for i := range n {
		edges = append(edges, edge(fmt.Sprint("app.f", i), update(fmt.Sprint("t", i), 1), update(fmt.Sprint("t", (i+1)%n), 2)))
	}
	if found, _ := cycles.Find(edges); len(found) != 1 || len(found[0].Ring) != n {
		t.Errorf("found %d findings, want one ring of %d", len(found), n)
	}
}

// Every ring here passes two steps that share a guard, and there are far too many to try.
func TestSearchStopsWithANote(t *testing.T) {
	edges := []model.Edge{edge("app.in", update("guard", 1), update("start", 1), update("t0", 1))}
	const n = 30
	for i := range n {
		for j := i + 1; j < n; j++ {
			edges = append(edges, edge("app.on", update(fmt.Sprint("t", i), i*n+j), update(fmt.Sprint("t", j), 1)))
		}
	}
	edges = append(edges, edge("app.out", update("guard", 1), update(fmt.Sprint("t", n-1), 1), update("start", 1)))
	found, err := cycles.Find(edges)
	if err != nil || len(found) != 1 || found[0].Kind != cycles.Unfinished || !slices.Contains(found[0].Classes, rowsOf("start")) {
		t.Errorf("found %+v, %v", found, err)
	}
}

// canDeadlock tries every sequence of edges, on tables of one row each.
func canDeadlock(edges, ring []model.Edge) bool {
	blocks := func(holder model.Edge, l model.Lock) bool {
		return slices.ContainsFunc(holder.Held, func(h model.Lock) bool { return h.Class == l.Class && h.Mode.Conflicts(l.Mode) })
	}
	if len(ring) > 1 && blocks(ring[0], ring[len(ring)-1].Want) {
		return true
	}
	return len(ring) < 5 && slices.ContainsFunc(edges, func(e model.Edge) bool {
		excludes := func(other model.Edge) bool {
			return slices.ContainsFunc(e.Held, func(l model.Lock) bool { return blocks(other, l) })
		}
		return (ring == nil || blocks(e, ring[len(ring)-1].Want)) && !slices.ContainsFunc(ring, excludes) &&
			canDeadlock(edges, append(slices.Clip(ring), e))
	})
}

func TestFindAgreesWithExhaustiveSearch(t *testing.T) {
	generate := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) model.Edge {
		var taken []model.Lock
		for _, table := range rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"a", "b", "c", "d", "e"}), 2, 3, rapid.ID).Draw(t, "tables") {
			taken = append(taken, row(table, 1, model.ForUpdate-model.Mode(rapid.IntRange(0, 3).Draw(t, "mode"))))
		}
		return edge(fmt.Sprint("app.f", rapid.Int().Draw(t, "function")), taken...)
	}), 2, 8)
	deadlocks := 0
	for seed := range 1500 {
		edges := generate.Example(seed)
		found, err := cycles.Find(edges)
		if want := canDeadlock(edges, nil); want != (err != nil) {
			t.Fatalf("seed %d: Find gives %v, but a deadlock exists: %t", seed, err, want)
		}
		if err != nil {
			deadlocks++
		}
		slices.Reverse(edges)
		if again, _ := cycles.Find(edges); !cmp.Equal(summary(found), summary(again)) {
			t.Fatalf("seed %d: the edges' order matters:\n%s", seed, cmp.Diff(summary(found), summary(again)))
		}
	}
	if deadlocks < 150 || deadlocks > 1350 {
		t.Errorf("%d of the examples deadlock, which tests one side too little", deadlocks)
	}
}

func summary(found []cycles.Cycle) (lines []string) {
	for _, c := range found {
		for _, s := range slices.Concat(c.Ring, c.Steps) {
			lines = append(lines, fmt.Sprint(c.Level, c.Classes, s.Function, s.Held.Class, s.Edge.Want.Class))
		}
	}
	return lines
}

// randomEdges makes distinct edges between tables, of which one in backwards goes
// against the tables' order.
func randomEdges(seed uint64, tables, count, backwards int) (edges []model.Edge) {
	random := rand.New(rand.NewPCG(seed, 2))
	for i := range count {
		from, to := random.IntN(tables), random.IntN(tables-1)
		if to >= from {
			to++
		}
		if isBackwards := random.IntN(backwards) == 0; from > to != isBackwards {
			from, to = to, from
		}
		edges = append(edges, edge(fmt.Sprint("app.f", i), update(fmt.Sprint("t", from), i), update(fmt.Sprint("t", to), i)))
	}
	return edges
}

func TestLargeResultsIgnoreTheOrderOfEdges(t *testing.T) {
	edges := randomEdges(1, 40, 600, 50)
	found, _ := cycles.Find(edges)
	rand.New(rand.NewPCG(3, 4)).Shuffle(len(edges), func(i, j int) { edges[i], edges[j] = edges[j], edges[i] })
	again, _ := cycles.Find(edges)
	if diff := cmp.Diff(summary(found), summary(again)); diff != "" || len(found) == 0 {
		t.Errorf("of %d findings, these differ:\n%s", len(found), diff)
	}
}

func TestARowThatVariesGuardsNothingWhicheverEdgeComesFirst(t *testing.T) {
	job, first := update("job", 1), update("a", 1)
	job.Varies, job.Ignored = true, true
	first.Order, first.Source = model.Order{Direction: model.Ascending, By: "id"}, &model.KeyOrder{Chooser: model.ByCaller, Imagined: true}
	loop := edge("app.save", job, first, update("a", 2))
	job.Varies, first.Source = false, nil
	edges := []model.Edge{edge("app.save", job, first, update("a", 2)), loop}
	for range edges {
		if _, err := cycles.Find(edges); err == nil {
			t.Error("found no deadlock")
		}
		slices.Reverse(edges)
	}
}
