package report_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/internal/report"
	"github.com/lockdep/lockdep/locks/model"
)

// separateInversions finds n deadlocks of two paths each, which share no table.
func separateInversions(n int) []cycles.Cycle {
	var edges []model.Edge
	for i := range n {
		for from, to := range map[string]string{"a": "b", "b": "a"} {
			function := fmt.Sprint(from, "First", i)
			row := func(table string, at int) model.Lock {
				return model.Lock{
					Class: model.Class{Kind: model.Rows, Name: fmt.Sprint(table, i), Shape: "s"}, Mode: model.ForUpdate, At: at,
					Instances: []model.Instance{{{Key: "id", Value: "1"}}},
					Site:      &model.Site{Frames: []model.Frame{{Function: "app." + function, File: function + ".go", Line: at + 1}}},
				}
			}
			edges = append(edges, model.Edge{Path: &model.Path{}, Held: []model.Lock{row(from, 0)}, Want: row(to, 1)})
		}
	}
	found, _ := cycles.Find(edges)
	return found
}

func TestAnnotationsKeepToGitHubsLimit(t *testing.T) {
	for findings, want := range map[int]struct {
		annotated int
		cut       string
	}{
		5:  {5, ""},
		8:  {8, "6 more lines"},
		12: {10, "10 more lines"},
	} {
		r := report.Report{Cycles: separateInversions(findings)}
		var out strings.Builder
		if err := report.GitHub(&out, r, ""); err != nil || len(r.Cycles) != findings {
			t.Fatalf("%d findings of %d, error %v", len(r.Cycles), findings, err)
		}
		shown, notice, _ := strings.Cut(out.String(), "::notice ")
		annotated := 0
		for _, c := range r.Cycles {
			if strings.Contains(shown, " "+c.Classes[0].Name+" ") {
				annotated++
			} else if !strings.Contains(notice, report.ID(c)) {
				t.Errorf("of %d findings, that on %v is neither annotated nor listed in %q", findings, c.Classes, notice)
			}
		}
		if errors := strings.Count(shown, "::error "); errors != 10 || annotated != want.annotated {
			t.Errorf("of %d findings, %d have %d errors; want %d with 10", findings, annotated, errors, want.annotated)
		}
		if !strings.Contains(notice, want.cut) || (notice == "") != (want.cut == "") {
			t.Errorf("of %d findings, the notice is %q; want %q in it", findings, notice, want.cut)
		}
	}
}
