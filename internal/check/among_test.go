package check_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lockdep/lockdep/internal/check"
	"github.com/lockdep/lockdep/internal/project"
	"github.com/lockdep/lockdep/internal/store"
	"github.com/lockdep/lockdep/locks/model"
)

// A run is one go test invocation, whose packages finish one after the other.
type run struct {
	tb      testing.TB
	project project.Project
	dir     store.Dir
}

func newRun(tb testing.TB) run {
	return run{tb, project.Project{Root: tb.TempDir()}, store.Dir{Path: tb.TempDir()}}
}

func (r run) must(err error) {
	r.tb.Helper()
	if err != nil {
		r.tb.Fatal(err)
	}
}

func (r run) publish(own store.Record) (file string) {
	r.tb.Helper()
	own.Run = "one"
	file, err := r.dir.Publish(own)
	r.must(err)
	return file
}

// finish does what Verify does.
func (r run) finish(own store.Record) (c *check.Check, file string) {
	r.tb.Helper()
	file = r.publish(own)
	others, unread := r.dir.OthersInRun(store.Run{ID: "one"}, file)
	c, errs := check.Among(r.project, own, file, others)
	if unread != nil || errs != nil {
		r.tb.Fatal(unread, errs)
	}
	return c, file
}

// dropIndex makes a record like those of the first release.
func (r run) dropIndex(file string) {
	r.tb.Helper()
	data, err := os.ReadFile(file)
	r.must(err)
	at := regexp.MustCompile(`,"index1":"[^"]*"`).FindIndex(data)
	r.must(os.WriteFile(file, slices.Delete(data, at[0], at[1]), 0o666))
}

// transaction adds the edges of a test that calls a function, which takes the locks in turn.
func transaction(r *store.Record, test, function string, taken ...model.Lock) {
	site := func(line int) *model.Site {
		return &model.Site{Test: test, Frames: []model.Frame{
			{Function: "example.com/app." + function, File: "app.go", Line: line},
			{Function: r.Package + "." + test, File: "app_test.go", Line: 1},
		}}
	}
	path := &model.Path{Site: site(1)}
	for i := range taken {
		taken[i].Site, taken[i].At = site(2+i), i
		taken[i].SQL = "SELECT * FROM " + taken[i].Class.Name + " WHERE id = $1 " + taken[i].Mode.String()
		path.Example = append(path.Example, model.Statement{SQL: taken[i].SQL})
		if i > 0 {
			r.Edges = append(r.Edges, model.Edge{Path: path, Held: taken[:i], Want: taken[i]})
		}
		if !slices.Contains(r.Watched.Classes, taken[i].Class) {
			r.Watched.Classes = append(r.Watched.Classes, taken[i].Class)
		}
	}
}

func row(table string, id int) model.Lock {
	return model.Lock{
		Class: model.Class{Kind: model.Rows, Name: table, Shape: "s"}, Mode: model.ForUpdate,
		Instances: []model.Instance{{{Key: "id", Value: fmt.Sprint(id)}}},
	}
}

func newRecord(pkg int) store.Record {
	return store.Record{Header: store.Header{Package: fmt.Sprintf("example.com/app/p%03d", pkg)}}
}

func outcome(c *check.Check) []string {
	v := c.First()
	lines := []string{fmt.Sprint(v.Failing, " failing, accepted: ", v.Report.Accepted)}
	for _, cycle := range v.Report.Cycles {
		lines = append(lines, fmt.Sprint(cycle.Level, cycle.Classes))
	}
	return lines
}

func TestAmongAgreesWithReadingEveryRecord(t *testing.T) {
	const seeds, packages = 40, 6
	failures := 0
	for seed := range uint64(seeds) {
		random, r := rand.New(rand.NewPCG(seed, 2)), newRun(t)
		var earlier []store.Record
		for pkg := range packages {
			own := newRecord(pkg)
			own.Options.Strict = random.IntN(4) == 0
			for test := range 2 {
				// Packages share functions, and run them on rows that are now and then the same.
				function := random.Uint64N(12)
				code := rand.New(rand.NewPCG(seed, function))
				var taken []model.Lock
				for _, table := range code.Perm(7)[:2+code.IntN(2)] {
					l := row(fmt.Sprint("t", table), random.IntN(3))
					l.Mode, l.Uncertain = model.ForUpdate-model.Mode(code.IntN(4)), code.IntN(5) == 0
					l.Class.Shape = []string{"s", "s", "s", "s", "", "other"}[code.IntN(6)]
					taken = append(taken, l)
				}
				transaction(&own, fmt.Sprint("Test", test), fmt.Sprint("f", function), taken...)
			}
			earlier = slices.Insert(earlier, 0, own)
			got, file := r.finish(own)
			if diff := cmp.Diff(outcome(check.New(r.project, earlier)), outcome(got)); diff != "" {
				t.Fatalf("seed %d, package %d (-want +got):\n%s", seed, pkg, diff)
			}
			if got.First().Failed() {
				failures++
			}
			if random.IntN(3) == 0 {
				r.dropIndex(file)
			}
		}
	}
	if failures < seeds*packages/20 || failures > seeds*packages*9/10 {
		t.Errorf("%d packages failed, which tests one side too little", failures)
	}
}

// A suite says how alike the packages of a run are.
type suite struct {
	name      string
	ownTables bool
	// backwards is how many of the 100 functions take their tables against the order.
	backwards int
}

var suites = []suite{
	{name: "shared tables"}, {name: "own tables", ownTables: true}, {name: "own tables with cycles", ownTables: true, backwards: 2},
	{name: "one accepted cycle", backwards: 1}, {name: "many accepted cycles", backwards: 20},
}

// record is of a package whose tests each call one of the suite's functions. With
// 560 tests it takes about 1 MB.
func (s suite) record(pkg, tests int) store.Record {
	r := newRecord(pkg)
	r.Options.Baseline = "known"
	for test := range tests {
		function := test % 100
		var taken []model.Lock
		for i := range 6 {
			table := fmt.Sprint("t", function/2+i)
			if s.ownTables {
				table += fmt.Sprint("_of_", pkg)
			}
			taken = append(taken, row(table, pkg*tests+test))
		}
		if function%2 == 0 && function/2 < s.backwards {
			taken[0], taken[1] = taken[1], taken[0]
		}
		transaction(&r, fmt.Sprint("Test", test), fmt.Sprint("f", function), taken...)
	}
	return r
}

// accept writes a baseline with the findings of the records.
func (r run) accept(records ...store.Record) {
	r.tb.Helper()
	revised, err := check.New(r.project, records).Revise("known", check.Revision{Reason: "old"})
	r.must(err)
	r.must(revised.File.Write(filepath.Join(r.project.Root, "known")))
}

func TestLaterPackagesDecodeNoMoreEdges(t *testing.T) {
	const tests, packages = 100, 50
	for _, s := range suites {
		t.Run(s.name, func(t *testing.T) {
			r, own := newRun(t), s.record(packages, tests)
			r.accept(own, s.record(0, tests))
			var decoded []int
			for pkg := range packages {
				r.publish(s.record(pkg, tests))
				if pkg != packages-10 && pkg != packages-1 {
					continue
				}
				c, file := r.finish(own)
				if v := c.First(); v.Failed() || (v.Report.Accepted > 0) != (s.backwards > 0) {
					t.Fatalf("got %q and %v", outcome(c), v.Errors)
				}
				decoded = append(decoded, len(c.Edges())-len(own.Edges))
				r.must(os.Remove(file))
			}
			if sharesRing := s.backwards > 0 && !s.ownTables; decoded[1] != decoded[0] || sharesRing != (decoded[0] > 0) {
				t.Errorf("%d edges of others were decoded, and %d with nine more packages", decoded[0], decoded[1])
			}
		})
	}
}

// Fifty packages use up the room for whole records before the one that matters.
func TestWhatOnlyALatePackageHasStillCounts(t *testing.T) {
	transfer := func(r *store.Record, from, to int, direction model.Direction) {
		first := row("account", from)
		first.Order = model.Order{Direction: direction, By: "id"}
		transaction(r, "TestTransfer", "Transfer", first, row("account", to))
	}
	for name, c := range map[string]struct {
		late  func(*store.Record)
		fails bool
	}{
		"nothing":        {func(r *store.Record) { transfer(r, 900, 901, model.Ascending) }, false},
		"the same rows":  {func(r *store.Record) { transfer(r, 1000, 1001, model.Ascending) }, true},
		"a strict check": {func(r *store.Record) { transfer(r, 900, 901, model.Ascending); r.Options.Strict = true }, true},
		"another path": {func(r *store.Record) {
			transaction(r, "TestRefund", "Refund", row("invoice", 1), row("account", 1))
		}, true},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRun(t)
			for pkg := range 50 {
				earlier := newRecord(pkg)
				transfer(&earlier, 2*pkg, 2*pkg+1, model.Ascending)
				r.publish(earlier)
			}
			late, own := newRecord(50), newRecord(51)
			c.late(&late)
			r.publish(late)
			transfer(&own, 1001, 1000, model.Descending)
			transaction(&own, "TestPay", "Pay", row("account", 2000), row("invoice", 2000))
			if got, _ := r.finish(own); got.First().Failed() != c.fails {
				t.Errorf("got %q, want failed to be %t", outcome(got), c.fails)
			}
		})
	}
}

func TestARecordThatGoesMissingIsNamed(t *testing.T) {
	r, own := newRun(t), record("pay", "Pay", "account", "invoice")
	other, file := r.publish(record("refund", "Refund", "invoice", "account")), r.publish(own)
	others, _ := r.dir.OthersInRun(store.Run{ID: "one"}, file)
	r.must(os.Remove(other))
	if _, errs := check.Among(r.project, own, file, others); len(errs) != 1 || !strings.Contains(errs[0].Error(), other) {
		t.Errorf("got %v, want an error that names %s", errs, other)
	}
}

// BenchmarkPackage200 times all that Verify does after the tests of a run's 200th package.
func BenchmarkPackage200(b *testing.B) {
	const tests, earlier = 560, 199
	for _, s := range suites {
		b.Run(s.name, func(b *testing.B) {
			r, own := newRun(b), s.record(earlier, tests)
			r.accept(own, s.record(0, tests))
			var files []string
			for pkg := range earlier {
				files = append(files, r.publish(s.record(pkg, tests)))
			}
			info, err := os.Stat(files[0])
			r.must(err)
			measure := func(b *testing.B) {
				r := run{b, r.project, r.dir}
				for b.Loop() {
					c, file := r.finish(own)
					if c.First().Failed() {
						b.Fatal(outcome(c))
					}
					r.must(os.Remove(file))
				}
				b.ReportMetric(float64(info.Size())/1e6, "MB/record")
			}
			b.Run("indexed", measure)
			for _, file := range files {
				r.dropIndex(file)
			}
			b.Run("unindexed", measure)
		})
	}
}
