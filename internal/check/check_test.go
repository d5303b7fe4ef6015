package check_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockdep/lockdep/internal/check"
	"github.com/lockdep/lockdep/internal/project"
	"github.com/lockdep/lockdep/internal/store"
	"github.com/lockdep/lockdep/locks/model"
)

// record is of a package whose one function locks a row of each "table" or
// "table/shape" in turn. No two packages use the same row.
func record(pkg, function string, tables ...string) store.Record {
	r := store.Record{Header: store.Header{Package: pkg}}
	var taken []model.Lock
	for line, table := range tables {
		name, shape, _ := strings.Cut(table, "/")
		lock := model.Lock{
			Class: model.Class{Kind: model.Rows, Name: name, Shape: shape}, Mode: model.ForUpdate, At: line,
			Instances: []model.Instance{{{Key: "id", Value: pkg}}},
			Site:      &model.Site{Frames: []model.Frame{{Function: function, File: function + ".go", Line: line + 1}}},
		}
		if line > 0 {
			r.Edges = append(r.Edges, model.Edge{Path: &model.Path{}, Held: taken, Want: lock})
		}
		taken = append(taken, lock)
		r.Watched.Classes = append(r.Watched.Classes, lock.Class)
	}
	return r
}

func TestEveryPackageThatRanAStepTakesPart(t *testing.T) {
	records := []store.Record{
		record("pay", "Pay", "account", "invoice"),
		record("api", "Pay", "account", "invoice"),
		record("refund", "Refund", "invoice", "account"),
		record("bystander", "Ship", "account", "parcel"),
	}
	for range records {
		got, want := check.New(project.Project{}, records).First().Failed(), records[0].Package != "bystander"
		if got != want {
			t.Errorf("%s: failed is %t, want %t", records[0].Package, got, want)
		}
		records = append(records[1:], records[0])
	}
}

func TestAGuardCoversEveryTableOfItsName(t *testing.T) {
	records := []store.Record{
		record("a", "A", "tenant/1", "account", "invoice"), record("b", "B", "tenant/1", "invoice", "account"),
		record("c", "C", "tenant/2", "parcel", "route"), record("d", "D", "tenant/2", "route", "parcel"),
	}
	if got := len(check.New(project.Project{}, records).Cycles()); got != 2 {
		t.Fatalf("got %d findings without the guard, want 2", got)
	}
	records[0].Options.Guards = []string{"tenant"}
	if got := check.New(project.Project{}, records).Cycles(); len(got) != 0 {
		t.Errorf("got %d findings under the guard, want none", len(got))
	}
}

func TestABaselineAppliesToThePackagesThatNameIt(t *testing.T) {
	p := project.Project{Root: t.TempDir()}
	records := []store.Record{
		record("pay", "Pay", `odd "name" #1`, "invoice"), record("refund", "Refund", "invoice", `odd "name" #1`),
		record("ship", "Ship", "parcel", "route"), record("plan", "Plan", "route", "parcel"),
	}
	records[0].Options.Baseline = "known"
	revised, err := check.New(p, records).Revise("known", check.Revision{Reason: "old"})
	if err == nil {
		err = revised.File.Write(filepath.Join(p.Root, "known"))
	}
	if added := len(revised.Added); err != nil || added != 2 {
		t.Fatalf("added %d entries (%v), want 2", added, err)
	}
	if v := check.New(p, records).All(); v.Report.Accepted != 1 || v.Failing != 1 || v.Errors != nil {
		t.Errorf("got %d accepted, %d failing and errors %v, want one of each and none", v.Report.Accepted, v.Failing, v.Errors)
	}
}
