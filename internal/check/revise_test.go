package check_test

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lockdep/lockdep/internal/check"
	"github.com/lockdep/lockdep/internal/project"
	"github.com/lockdep/lockdep/internal/store"
	"github.com/lockdep/lockdep/locks/model"
)

// withBaseline checks records against a baseline with the given text.
func withBaseline(t *testing.T, text string, records ...store.Record) *check.Check {
	t.Helper()
	p := project.Project{Root: t.TempDir()}
	if err := os.WriteFile(p.Abs("known"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	for i := range records {
		records[i].Options.Baseline = "known"
	}
	return check.New(p, records)
}

func revised(t *testing.T, c *check.Check, how check.Revision) string {
	t.Helper()
	path := t.TempDir() + "/revised"
	r, err := c.Revise("known", how)
	if err == nil {
		err = r.File.Write(path)
	}
	text, readErr := os.ReadFile(path)
	if err != nil || readErr != nil {
		t.Fatal(err, readErr)
	}
	return string(text)
}

const refundEntry = "b -> a in app.Refund # retried\n"

func TestReasonsSurviveARename(t *testing.T) {
	whole := check.Revision{Reason: "new", Whole: true}
	for _, c := range []struct {
		name, before, functions, after string
		how                            check.Revision
	}{
		{"one renamed", "# Why.\na -> b in app.Pay # old\n", "app.Settle", "# Why.\na -> b in app.Settle # old\n", whole},
		{
			"one moved and one renamed", "a -> b in app.Pay # first\na -> b in app.Tip # second\n", "bill.(*S).Tip app.Settle",
			"a -> b in app.Settle # first\na -> b in bill.(*S).Tip # second\n", whole,
		},
		{"two that may be it", "a -> b in app.Pay # old\n", "app.A app.B", "a -> b in app.A # new\na -> b in app.B # new\n", whole},
		{"other classes", "a -> c in app.Pay # old\n", "app.Pay", "a -> b in app.Pay # new\n", whole},
		{"a partial run", "a -> b in app.Pay # old\n", "app.Settle", "a -> b in app.Pay # old\na -> b in app.Settle # new\n", check.Revision{Reason: "new"}},
		{"only pruning", "a -> b in app.Pay # old\n", "app.Settle", "", check.Revision{Whole: true}},
		{"an inlined closure", "a -> b in api.New.func2.Pay # old\n", "app.Pay.func", "a -> b in app.Pay # old\n", whole},
		{"two copies of it", "a -> b in api.New.Pay # old\na -> b in web.New.Pay # old\na -> b in cli.New.Pay # other\n", "app.Pay.func", "a -> b in app.Pay # old\na -> b in app.Pay # other\n", whole},
	} {
		t.Run(c.name, func(t *testing.T) {
			records := []store.Record{record("refund", "app.Refund", "b", "a")}
			for function := range strings.FieldsSeq(c.functions) {
				records = append(records, record(function, function, "a", "b"))
			}
			if diff := cmp.Diff(c.after+refundEntry, revised(t, withBaseline(t, c.before+refundEntry, records...), c.how)); diff != "" {
				t.Errorf("baseline (-want +got):\n%s", diff)
			}
		})
	}
}

func TestAMethodsEntryDoesNotAcceptAFunctionOfItsName(t *testing.T) {
	for entry, function := range map[string]string{"app.Cart.Pay": "app.Pay", "app.(*Cart).Pay": "app.Pay.func", "bill.Pay": "app.Pay.func"} {
		c := withBaseline(t, "a -> b in "+entry+" # old\n"+refundEntry, record("pay", function, "a", "b"), record("refund", "app.Refund", "b", "a"))
		if !c.All().Failed() {
			t.Errorf("%s accepts %s", entry, function)
		}
	}
}

func TestAnEntryMatchesUnderAnAlias(t *testing.T) {
	pay, refund := record("pay", "app.Pay", "a", "b"), record("refund", "app.Refund", "b", "a")
	former := []model.Class{{Kind: model.Rows, Name: "ancient"}}
	pay.Edges[0].Want.Aliases, refund.Edges[0].Held[0].Aliases = former, former
	c := withBaseline(t, "a -> ancient in app.Pay # old\nancient -> a in app.Refund # retried\n", pay, refund)
	if v := c.All(); v.Failed() || v.Report.Accepted != 1 || c.Stale() != nil {
		t.Errorf("%d findings fail, %d are accepted, and these entries are stale: %v", v.Failing, v.Report.Accepted, c.Stale())
	}
	if got := revised(t, c, check.Revision{Reason: "new", Whole: true}); got != "a -> b in app.Pay # old\n"+refundEntry {
		t.Errorf("the baseline becomes:\n%s", got)
	}
}

// Which line is a wrapper shows only when a path of the opposite order shares it.
func TestAnEntryPastASharedLineMatchesWhateverElseRuns(t *testing.T) {
	batch := func(function string, tables ...string) store.Record {
		r := record(function, function, tables...)
		e := &r.Edges[0]
		site := &model.Site{Frames: []model.Frame{{Function: "db.flush", File: "db.go", Line: 1}, e.Want.Site.Frames[0]}}
		e.Held[0].Site, e.Want.Site, e.Held[0].SQL, e.Want.SQL = site, site, function+" 1", function+" 2"
		return r
	}
	text := revised(t, withBaseline(t, "", batch("app.Pay", "a", "b"), batch("app.Refund", "b", "a")), check.Revision{Reason: "retried"})
	if text != "a -> b in app.Pay # retried\n"+refundEntry {
		t.Fatalf("the baseline is:\n%s", text)
	}
	if withBaseline(t, text, batch("app.Pay", "a", "b"), record("refund", "app.Refund", "b", "a")).All().Failed() {
		t.Error("it does not match when no other path shares the line")
	}
	if !withBaseline(t, text, batch("app.Tip", "a", "b"), batch("app.Refund", "b", "a")).All().Failed() {
		t.Error("it accepts another caller of the line")
	}
}
