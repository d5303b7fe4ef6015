package store

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/lockdep/lockdep/locks/model"
)

// sample uses every field that version 1 has.
func sample() Record {
	pay := model.Frame{Function: "example.com/app/billing.Pay", File: "billing/pay.go", Line: 18}
	test := model.Frame{Function: "example.com/app/billing.TestPay", File: "billing/pay_test.go", Line: 9}
	site := &model.Site{Frames: []model.Frame{pay, test}, Test: "TestPay"}
	account := model.Class{Kind: model.Rows, Name: "account", Shape: "5f3a"}
	const update = "UPDATE account SET note = $2 WHERE id = $1 AND kind = 'a' AND tag = $3"
	held := model.Lock{
		Class: account, Mode: model.ForNoKeyUpdate, Site: site, SQL: update, At: 1,
		Instances: []model.Instance{{{Key: "region,id", Value: "eu\x001"}}},
		Through:   []model.Cause{{Kind: model.Function, Name: "touch", Line: 3}},
		Uncertain: true, NoGuard: true, Ignored: true, Written: true, Exact: true, Upgraded: true,
		Pins:    []model.Pin{{Column: "kind", Value: "a"}},
		Owners:  []string{"customer"},
		Aliases: []model.Class{{Kind: model.Rows, Name: "account", Shape: "77b0"}},
		Order:   model.Order{Direction: model.Ascending, By: "id", Sorted: true},
	}
	want := model.Lock{Class: account, Mode: model.ForUpdate, Site: site, SQL: update, At: 1, Over: model.ForShare, Assumed: true}
	path := &model.Path{Site: site, DDL: true, Cut: true, Example: []model.Statement{
		{SQL: "begin"},
		{SQL: update, Args: []model.Argument{{Text: "1"}, {Null: true}, {Unread: true}}},
	}}
	return Record{
		Header: Header{
			Package: "example.com/app/billing", Root: "/src/app", Dir: "billing", Tags: "integration",
			Run: "go-build123", Finished: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC),
			Filter: "-short", TestsFailed: true, Errors: []string{"a bad option"},
			Options: Options{Strict: true, DDL: true, Guards: []string{"account"}, Baseline: "lockdep.baseline"},
			Watched: model.Watched{Statements: 4, Transactions: 1, Locking: 3, Named: 2, Classes: []model.Class{account}},
		},
		Notes: []model.Note{{Kind: model.Unnamed, Message: "rows of account are unnamed", Remedy: "Return the key.", Site: site, SQL: update}},
		Edges: []model.Edge{
			{Path: path, Held: []model.Lock{held}, Want: want},
			{Held: []model.Lock{held}, Want: model.Lock{Class: model.Class{Kind: model.Advisory, Name: "order:"}, Mode: model.AdvisoryShared}},
		},
	}
}

// frozen was written by the first release. Never regenerate it.
func frozen(tb testing.TB) string {
	tb.Helper()
	data, err := os.ReadFile("testdata/version1.json")
	if err != nil {
		tb.Fatal(err)
	}
	return string(data)
}

func mustEncode(tb testing.TB, r Record) []byte {
	tb.Helper()
	data, err := encode(r)
	if err != nil {
		tb.Fatal(err)
	}
	return data
}

func TestSavedRecordsOpenUnchanged(t *testing.T) {
	for name, data := range map[string]string{
		"this release's":        string(mustEncode(t, sample())),
		"version 1":             frozen(t),
		"with an unknown field": strings.Replace(frozen(t), "{", `{"later": [1],`, 1),
	} {
		got, err := decode([]byte(data))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if diff := cmp.Diff(sample(), got); diff != "" {
			t.Errorf("%s record (-want +got):\n%s", name, diff)
		}
	}
}

func TestBadRecordsAreExplained(t *testing.T) {
	good := string(mustEncode(t, sample()))
	edit := func(old, replacement string) string { return strings.Replace(good, old, replacement, 1) }
	for name, c := range map[string]struct{ data, want string }{
		"empty":            {"", "damaged or half-written"},
		"cut short":        {good[:len(good)/2], "damaged or half-written"},
		"written twice":    {good + good, "damaged or half-written"},
		"other JSON":       {`{"name": "x"}`, "no version or no package"},
		"a dangling ref":   {edit(`"want":2`, `"want":99`), "locks has no row 99"},
		"no wanted lock":   {edit(`"want":2`, `"want":0`), "locks has no row 0"},
		"an unknown mode":  {edit("FOR UPDATE", "FOR EVER"), `unknown lock mode "FOR EVER"`},
		"no mode":          {edit("FOR UPDATE", ""), "lacks its class or its mode"},
		"a later version":  {edit(`"version":1`, `"version":2`), "version 2, and this lockdep reads up to 1"},
		"and a new layout": {`{"edges": {}, "version": 2}`, "upgrade lockdep"},
	} {
		if _, err := decode([]byte(c.data)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

// large has n edges: transactions of five statements over 1,000 tables.
func large(n int) Record {
	r := Record{Header: sample().Header}
	for tx := 0; len(r.Edges) < n; tx++ {
		path := &model.Path{}
		var held []model.Lock
		for at := range 5 {
			table := fmt.Sprint("table", (tx*(at+1)+tx/1000*at+at)%1000)
			lock := model.Lock{
				Class: model.Class{Kind: model.Rows, Name: table}, Mode: model.ForNoKeyUpdate, At: at,
				Instances: []model.Instance{{{Key: "id", Value: fmt.Sprint(tx)}}},
				SQL:       "UPDATE " + table + " SET balance = balance + $2, updated_at = now() WHERE id = $1",
				Site: &model.Site{Frames: []model.Frame{
					{Function: "example.com/app/store.Update_" + table, File: "store/queries.go", Line: 10},
					{Function: fmt.Sprint("example.com/app/billing.Path", tx), File: "billing/paths.go", Line: at},
				}},
			}
			path.Example = append(path.Example, model.Statement{SQL: lock.SQL})
			if at > 0 {
				r.Edges = append(r.Edges, model.Edge{Path: path, Held: held, Want: lock})
			}
			held = append(held, lock)
		}
	}
	return r
}

func TestRepeatedPartsAreStoredOnce(t *testing.T) {
	r := large(400)
	once := len(mustEncode(t, r))
	r.Edges = append(r.Edges, large(400).Edges...) // Equal, but sharing no pointers.
	if perEdge := (len(mustEncode(t, r)) - once) / 400; perEdge > 50 {
		t.Errorf("a repeated edge takes %d bytes, want at most 50", perEdge)
	}
}

func BenchmarkRecordOf50000Edges(b *testing.B) {
	r := large(50_000)
	data := mustEncode(b, r)
	b.Run("encode", func(b *testing.B) {
		for b.Loop() {
			mustEncode(b, r)
		}
		b.ReportMetric(float64(len(data))/1e6, "MB")
	})
	b.Run("decode", func(b *testing.B) {
		for b.Loop() {
			if _, err := decode(data); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte(frozen(f)))
	f.Add(mustEncode(f, large(4)))
	f.Add([]byte(`{"version":1,"package":"p","sites":[null],"paths":[{"site":1}],"notes":[{"site":1}]}`))
	f.Add([]byte(`{"version":1,"package":"p","edges":[{"held":[4294967295]}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		first, err := decode(data)
		if err != nil {
			return
		}
		first.Finished = time.Time{} // The library reads some zones that it will not write.
		second, err := decode(mustEncode(t, first))
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(first, second, cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("saving changed the record (-before +after):\n%s", diff)
		}
	})
}
