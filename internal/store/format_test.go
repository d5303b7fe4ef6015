package store

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"regexp"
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
	var saved bytes.Buffer
	if err := encode(&saved, r); err != nil {
		tb.Fatal(err)
	}
	return saved.Bytes()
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

func TestSomeEdgesOpenAsInTheWholeRecord(t *testing.T) {
	for name, data := range map[string][]byte{"this release's": mustEncode(t, sample()), "version 1": []byte(frozen(t))} {
		for i, want := range sample().Edges {
			got, err := decodeEdges(data, []int{i})
			if diff := cmp.Diff([]model.Edge{want}, got); err != nil || diff != "" {
				t.Errorf("%s record: %v (-want +got):\n%s", name, err, diff)
			}
		}
	}
}

func TestFramesWithEscapesOpenUnchanged(t *testing.T) {
	r := sample()
	site := r.Edges[0].Want.Site
	site.Compiled = []model.Frame{{Function: "example.com/app/api.New.Pay.func1", File: "api/pay.go", Line: 18}}
	site.Test, site.Frames[0].File, site.Frames[1].Line = "Test<é>", `a "b".go`, -1
	got, err := decode(mustEncode(t, r))
	if diff := cmp.Diff(r, got); err != nil || diff != "" {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}

func TestBadRecordsAreExplained(t *testing.T) {
	good := string(mustEncode(t, sample()))
	edit := func(old, replacement string) string { return strings.Replace(good, old, replacement, 1) }
	for name, c := range map[string]struct{ data, want string }{
		"empty":              {"", "damaged or half-written"},
		"cut short":          {good[:len(good)/2], "damaged or half-written"},
		"written twice":      {good + good, "damaged or half-written"},
		"zeroed in part":     {edit("UPDATE account", "\x00\x00"), "damaged or half-written"},
		"nested without end": {`{"locks":` + strings.Repeat("[", 1<<20), "damaged or half-written"},
		"other JSON":         {`{"name": "x"}`, "no version or no package"},
		"a dangling ref":     {edit(`"want":2`, `"want":99`), "locks has no row 99"},
		"no wanted lock":     {edit(`"want":2`, `"want":0`), "locks has no row 0"},
		"an unknown mode":    {edit("FOR UPDATE", "FOR EVER"), `unknown lock mode "FOR EVER"`},
		"no mode":            {edit("FOR UPDATE", ""), "lacks its class or its mode"},
		"a later version":    {edit(`"version":1`, `"version":2`), "version 2, and this lockdep reads up to 1"},
		"and a new layout":   {`{"edges": {}, "version": 2}`, "upgrade lockdep"},
	} {
		if _, err := decode([]byte(c.data)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
		if _, err := summarize([]byte(c.data)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: its summary got %v, want %q", name, err, c.want)
		}
	}
}

// vary changes each value within v in turn, and calls visit while it is changed.
func vary(t *testing.T, v reflect.Value, name string, visit func(name string)) {
	old := reflect.ValueOf(v.Interface())
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			vary(t, v.Field(i), name+"."+v.Type().Field(i).Name, visit)
		}
		return
	case reflect.Slice:
		if v.Len() == 0 {
			t.Fatalf("the sample lacks %s", name)
		}
		vary(t, v.Index(0), name, visit)
		v.SetZero()
	case reflect.Int:
		v.SetInt(v.Int() + 1)
	case reflect.Uint8:
		v.SetUint(v.Uint() + 1)
	case reflect.Bool:
		v.SetBool(!v.Bool())
	case reflect.String:
		v.SetString(v.String() + "x")
	default:
		v.SetZero()
	}
	visit(name)
	v.Set(old)
}

func TestLocksThatDifferInAnyFieldStayApart(t *testing.T) {
	whole := func() model.Lock { // with the fields that are newer than version 1
		l := sample().Edges[0].Held[0]
		l.References = []model.Reference{{Name: "account_customer_fkey", Column: "customer_id", Table: "customer", To: "id"}}
		l.Values = []model.Pin{{Column: "customer_id", Value: "9"}}
		l.Source = &model.KeyOrder{By: []model.SortKey{{}}, Trail: []model.Waypoint{{}}}
		l.Hang = &model.Hang{}
		return l
	}
	same, changed := whole(), whole()
	vary(t, reflect.ValueOf(&changed).Elem(), "Lock", func(field string) {
		if got := tablesOf(Record{Edges: []model.Edge{{Want: same}, {Want: changed}}}).locks; len(got) != 2 {
			t.Errorf("locks that differ in %s are saved as one; add it to appendLock", field)
		}
	})
}

func TestASummaryIsTheSameWithoutAnIndex(t *testing.T) {
	data := mustEncode(t, sample())
	indexed, ok := fromIndex(data)
	if !ok || !json.Valid(data) {
		t.Fatal("a new record is not JSON with an index")
	}
	member := regexp.MustCompile(indexOpening + `[^"]*"`)
	for name, other := range map[string][]byte{
		"no index":      member.ReplaceAll(data, nil),
		"a wrong index": member.ReplaceAll(data, member.Find(mustEncode(t, large(4)))),
	} {
		got, err := summarize(other)
		must(t, err)
		got.outlines, err = outlinesOf(other)
		if diff := cmp.Diff(indexed, got, cmp.AllowUnexported(Summary{})); err != nil || diff != "" {
			t.Errorf("%s: %v (-want +got):\n%s", name, err, diff)
		}
	}
	if got, err := summarize([]byte(frozen(t))); err != nil || !cmp.Equal(got.Kinds, indexed.Kinds) || !cmp.Equal(got.Orders, indexed.Orders) {
		t.Errorf("version 1 gives %+v, %v", got, err)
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
	if perEdge := (len(mustEncode(t, r)) - once) / 400; perEdge > 70 {
		t.Errorf("a repeated edge takes %d bytes, want at most 70", perEdge)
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
		if s, err := summarize(data); err == nil {
			s.outlines, _ = outlinesOf(data)
			_, _ = s.Outlines() // These must not panic.
			_, _ = decodeEdges(data, []int{0})
		}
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

func TestEdgesShareAShapeWhenOnlyTheirTestsDiffer(t *testing.T) {
	shapeOf := func(change func(*model.Edge)) uint64 {
		r := large(1)
		r.Edges[0].Held[0].Pins = []model.Pin{{Column: "id", Value: "0"}, {Column: "state", Value: "new"}}
		change(&r.Edges[0])
		s, err := summarize(mustEncode(t, r))
		must(t, err)
		outlines, err := s.Outlines()
		must(t, err)
		return outlines.Edges[0].Shape
	}
	for name, c := range map[string]struct {
		change func(*model.Edge)
		same   bool
	}{
		"another test":     {func(e *model.Edge) { e.Want.Site.Test, e.Want.At = "TestOther", 7 }, true},
		"another row":      {func(e *model.Edge) { e.Want.Instances[0][0].Value = "7" }, true},
		"another literal":  {func(e *model.Edge) { e.Held[0].Instances[0][0].Value, e.Held[0].Pins[0].Value = "7", "7" }, true},
		"another constant": {func(e *model.Edge) { e.Held[0].Pins[1].Value = "paid" }, false},
		"another line":     {func(e *model.Edge) { e.Want.Site.Frames[0].Line++ }, false},
		"another function": {func(e *model.Edge) { e.Want.Site.Frames[1].Function = "other" }, false},
		"another mode":     {func(e *model.Edge) { e.Want.Mode = model.ForUpdate }, false},
		"a doubt":          {func(e *model.Edge) { e.Held[0].Uncertain = true }, false},
	} {
		if same := shapeOf(c.change) == shapeOf(func(*model.Edge) {}); same != c.same {
			t.Errorf("with %s, the shape is the same: %t", name, same)
		}
	}
}
