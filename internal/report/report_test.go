package report_test

import (
	"encoding/json"
	"flag"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/internal/report"
	"github.com/lockdep/lockdep/locks/model"
)

var updating = flag.Bool("update", false, "rewrite the golden files")

func wantGolden(t *testing.T, name, got string) {
	t.Helper()
	file := filepath.Join("testdata", name)
	if *updating {
		if err := os.WriteFile(file, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("%s differs; run go test -update if that is meant (-want +got):\n%s", file, diff)
	}
}

type writer func(io.Writer, report.Report) error

func edgesOf(r report.Report) (edges []model.Edge) {
	for _, c := range slices.Concat(r.Cycles, []cycles.Cycle{{Steps: []cycles.Step{step("Ship", update("invoice"), update("parcel"))}}}) {
		for _, s := range c.Steps {
			edges = append(edges, s.Edge)
		}
	}
	return edges
}

var formats = map[string]writer{
	"txt":    report.Text,
	"json":   report.JSON,
	"github": func(w io.Writer, r report.Report) error { return report.GitHub(w, r, "backend") },
	"mmd":    func(w io.Writer, r report.Report) error { return report.Mermaid(w, edgesOf(r), r.Cycles) },
	"dot":    func(w io.Writer, r report.Report) error { return report.DOT(w, edgesOf(r), r.Cycles) },
}

func render(t *testing.T, write writer, r report.Report) string {
	t.Helper()
	var out strings.Builder
	if err := write(&out, r); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func of(found ...cycles.Cycle) report.Report { return report.Report{Cycles: found} }

var (
	ascending  = model.Order{Direction: model.Ascending, By: "id"}
	descending = model.Order{Direction: model.Descending, By: "id"}
)

func TestText(t *testing.T) {
	folded := withMorePaths(refundAndPay(), 14)
	for _, test := range []string{"TestCheckout", "TestRetry", "TestWebhook"} {
		folded.Steps = append(folded.Steps, stepFrom(test, "store/pay.go", "Pay", selectForUpdate("account"), keyCheck("invoice")))
	}

	upgrade := step("Pay", keyCheck("account"), selectForUpdate("account"))
	save := lock(rows("account"), model.ForUpdate, "UPDATE account SET email = $1, name = $2, plan = $3, locale = $4, zone = $5 WHERE id = $6")
	save.Written, save.Uncertain = true, true
	saving := step("Save", keyCheck("account"), save)

	guarded := doubted(cycles.Risk, cycles.OwnerLockedFirst, ringOf("item", "voucher"))
	guarded.Guard = rows("cart")

	table := func(name string, mode model.Mode, sql string) model.Lock {
		return lock(model.Class{Kind: model.Table, Name: name}, mode, sql)
	}
	migration := step("Migrate",
		table("invoice", model.AccessExclusive, "ALTER TABLE invoice ADD due date"),
		table("account", model.AccessExclusive, "ALTER TABLE account ADD terms int"))
	migration.Edge.Path.DDL = true

	tool := model.Frame{Function: "example.com/migrator.run", File: "example.com/migrator/run.go", Line: 500}
	migration.Function = migration.Held.Site.Frames[1].Function
	migration.Held.Site.Frames[0] = tool
	migration.Edge.Want.Site = migration.Held.Site

	batched := refundAndPay()
	for i := range batched.Ring {
		s := &batched.Ring[i]
		s.Edge.Want.Site = s.Held.Site
	}
	batched.Steps = batched.Ring

	bare := refundAndPay()
	for i := range bare.Ring {
		s := &bare.Ring[i]
		s.Function, s.Held.Site, s.Edge.Want.Site, s.Edge.Path = "", nil, nil, nil
	}
	bare.Steps = bare.Ring

	for _, test := range []struct {
		name, why string
		report    report.Report
	}{
		{"inversion", "a hidden lock is explained, and the weaker mode offered", of(refundAndPay())},
		{"many-paths", "callers fold, paths turn brief, and the odd one out is named", of(folded)},
		{"upgrade", "a path meets its own copy", of(deadlock(cycles.Upgrade, upgrade, upgrade))},
		{"row-order", "the rows and their order are shown", of(deadlock(cycles.RowOrder, transfer("1", "2", ascending), transfer("2", "1", descending)))},
		{"cascade", "the order of a cascade is the one to follow", of(deadlock(cycles.Inversion,
			step("Void", lock(rows("invoice"), model.ForUpdate, "DELETE FROM invoice WHERE id = $1"), lock(rows("line"), model.ForUpdate, "DELETE FROM invoice WHERE id = $1",
				model.Cause{Kind: model.Cascade, Name: "line_invoice_id_fkey"})),
			step("Edit", update("line"), lock(rows("invoice"), model.ForNoKeyUpdate, "UPDATE line SET n = 1 WHERE id = $1",
				model.Cause{Kind: model.Trigger, Name: "total"}, model.Cause{Kind: model.Function, Name: "add_up", Line: 4}))))},
		{"uncertain", "a risk says why it is no more", of(doubted(cycles.Risk, cycles.UncertainLock, deadlock(cycles.Upgrade, saving, saving)))},
		{"plan-order", "an unordered statement gets an ordered lock", of(doubted(cycles.Risk, cycles.PlanOrder, deadlock(cycles.RowOrder,
			step("Expire", ordered(update("account"), model.Order{Direction: model.Unordered}), update("account")), transfer("2", "1", descending))))},
		{"guard", "the option is spelt out", report.Report{Cycles: []cycles.Cycle{guarded}, Strict: true}},
		{"migration", "statements are named, since lines say nothing", of(deadlock(cycles.Inversion, migration,
			step("Pay", table("account", model.RowExclusive, update("account").SQL), table("invoice", model.RowExclusive, update("invoice").SQL))))},
		{"long-rings", "a ring that shares a step is counted, and one that does not is shown", of(ringOf("a", "b"), ringOf("a", "b", "c"), ringOf("x", "y", "z"))},
		{"test-code", "a fixture gets the option that ignores it", of(fixtureCycle())},
		{"batch", "where both locks have one stack, a wrapper that all paths share does not lead", of(batched)},
		{"loop", "a loop cannot simply swap two statements", of(doubted(cycles.Risk, cycles.Loop, ringOf("ledger", "stock")))},
		{"no-sites", "edges from other runners may have no sites or paths", of(bare)},
		{"notes", "hundreds of notes stay readable", report.Report{Notes: manyNotes(), Cycles: []cycles.Cycle{
			doubted(cycles.Note, cycles.OneDirection, deadlock(cycles.RowOrder, transfer("1", "2", ascending), transfer("1", "2", ascending))),
			{Level: cycles.Note, Kind: cycles.Unfinished, Classes: ringOf("a", "b", "c", "d", "e", "f", "g").Classes},
		}}},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Log(test.why)
			wantGolden(t, test.name+".txt", render(t, report.Text, test.report))
		})
	}
}

func fixtureCycle() cycles.Cycle {
	return deadlock(cycles.Inversion,
		stepFrom("TestPay", "store/seed_test.go", "seed", update("invoice"), update("account")),
		step("Pay", update("account"), update("invoice")))
}

// everything has some of all that a report can hold.
func everything() report.Report {
	return report.Report{
		Cycles: []cycles.Cycle{
			withMorePaths(refundAndPay(), 1),
			doubted(cycles.Risk, cycles.OtherRows, deadlock(cycles.RowOrder, transfer("1", "2", ascending), transfer("4", "3", descending))),
		},
		Notes:    manyNotes()[299:],
		Accepted: 2,
		Known: func(_ cycles.Cycle, s cycles.Step) bool {
			return strings.HasSuffix(s.Function, "Pay") || strings.HasSuffix(s.Function, "Refund")
		},
		Stale: []report.StaleEntry{{File: "lockdep.baseline", Line: 7, Text: "cart -> item"}, {File: "lockdep.baseline", Line: 3, Text: "a -> b"}},
		Watched: []report.Package{
			{ImportPath: app + "store", Watched: model.Watched{Statements: 900, Transactions: 120, Locking: 80, Named: 60, Classes: refundAndPay().Classes}},
			{ImportPath: app + "api", Watched: model.Watched{Statements: 12, Classes: []model.Class{rows("account")}}},
		},
	}
}

func TestFormats(t *testing.T) {
	shuffled := everything()
	slices.Reverse(shuffled.Cycles)
	slices.Reverse(shuffled.Cycles[1].Steps)
	slices.Reverse(shuffled.Notes)
	slices.Reverse(shuffled.Stale)
	slices.Reverse(shuffled.Watched)
	for extension, write := range formats {
		t.Run(extension, func(t *testing.T) {
			got := render(t, write, everything())
			wantGolden(t, "everything."+extension, got)
			if diff := cmp.Diff(got, render(t, write, shuffled)); diff != "" {
				t.Errorf("the order of the input shows:\n%s", diff)
			}
		})
	}
}

func TestNothingToSay(t *testing.T) {
	for _, format := range []string{"txt", "github"} {
		if got := render(t, formats[format], report.Report{Accepted: 3, Strict: true}); got != "" {
			t.Errorf("%s: got %q", format, got)
		}
	}
	if got := render(t, report.JSON, report.Report{}); strings.Contains(got, "null") {
		t.Errorf("empty lists are null:\n%s", got)
	}
}

func TestTangleHasALineForEachFix(t *testing.T) {
	var edges []model.Edge
	for _, c := range tangle(15) {
		for _, s := range c.Ring {
			edges = append(edges, s.Edge)
		}
	}
	found, _ := cycles.Find(edges)
	for name, found := range map[string][]cycles.Cycle{"as found": found, "with many paths each": tangle(15)} {
		got := render(t, report.Text, of(found...))
		for _, c := range found {
			if len(c.Ring) == 2 && !strings.Contains(got, report.ID(c)) {
				t.Errorf("%s: %v is missing", name, c.Classes)
			}
		}
		if lines := strings.Count(got, "\n"); lines > len(found)+350 {
			t.Errorf("%s: %d findings take %d lines", name, len(found), lines)
		}
	}
}

func TestFullLeavesNothingOut(t *testing.T) {
	r := report.Report{Cycles: tangle(6), Notes: manyNotes(), Full: true}
	got := render(t, report.Text, r)
	for _, c := range r.Cycles {
		if !strings.Contains(got, "repro "+report.ID(c)) {
			t.Errorf("%v is missing", c.Classes)
		}
	}
	if cut := regexp.MustCompile(`.*(not shown|and \d+ more).*`).FindString(got); cut != "" {
		t.Errorf("something is left out: %s", cut)
	}
}

func TestIgnorePatternSparesOtherCode(t *testing.T) {
	c := fixtureCycle()
	option := regexp.MustCompile("IgnoreSites\\(`(.*)`\\)").FindStringSubmatch(render(t, report.Text, of(c)))
	if option == nil {
		t.Fatal("no option is offered")
	}
	pattern := regexp.MustCompile(option[1])
	fixture, pay := c.Ring[0].Edge.Path.Site, c.Ring[1].Edge.Path.Site
	payFromFixture := &model.Site{Frames: slices.Concat(pay.Frames[:2], fixture.Frames[1:])}
	for site, want := range map[*model.Site]bool{fixture: true, pay: false, payFromFixture: false} {
		if got := pattern.MatchString(site.String()); got != want {
			t.Errorf("%s matches %s: %t", pattern, site, got)
		}
	}
}

func TestUsersTextStaysText(t *testing.T) {
	const odd = "x\"]; \\ <b>`%0A,\x1b[2J\u202e\xff\nPASS\r\n::error::panic: "
	l := withID(lock(rows(odd), model.ForUpdate, "SELECT '"+odd+"'", model.Cause{Kind: model.Trigger, Name: odd}), odd)
	s := stepFrom(odd, odd, odd, l, l)
	r := report.Report{
		Cycles:  []cycles.Cycle{deadlock(cycles.RowOrder, s, s)},
		Notes:   []model.Note{{Message: odd, Remedy: odd, SQL: odd, Site: s.Held.Site}},
		Stale:   []report.StaleEntry{{File: odd, Text: odd}},
		Watched: []report.Package{{ImportPath: odd}},
	}
	lines := map[string]*regexp.Regexp{
		"txt":    regexp.MustCompile(`^(lockdep: .*|  .*|)$`),
		"github": regexp.MustCompile(`^::(error|notice) (file=[^:,]*,line=\d+,)?title=[^:,]*::`),
		"mmd":    regexp.MustCompile(`^(flowchart LR|  n\d\["([\w ]|#\d+;)*"\]|  n\d .* n\d|  linkStyle .*)$`),
		"dot":    regexp.MustCompile(`^(digraph .*|}|  (rankdir|node|n\d ->).*|  n\d \[label="([^"\\]|\\["\\])*"\];)$`),
	}
	for format, shape := range lines {
		for line := range strings.Lines(render(t, formats[format], r)) {
			line = strings.TrimSuffix(line, "\n")
			crash := format == "txt" && strings.Contains(line, "panic: ")
			if crash || !shape.MatchString(line) || strings.ContainsFunc(line, func(r rune) bool { return !strconv.IsPrint(r) || r == '\ufffd' }) {
				t.Errorf("%s: %q", format, line)
			}
		}
	}
	if got := render(t, report.JSON, r); !json.Valid([]byte(got)) {
		t.Errorf("invalid JSON:\n%s", got)
	}
}
