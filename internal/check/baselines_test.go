package check

import (
	"testing"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/internal/baseline"
	"github.com/lockdep/lockdep/internal/store"
	"github.com/lockdep/lockdep/locks/model"
)

func TestWhichStepsNeedAnEntry(t *testing.T) {
	a, b := model.Class{Kind: model.Rows, Name: "a"}, model.Class{Kind: model.Rows, Name: "b"}
	step := func(function string, held, wanted model.Class) cycles.Step {
		return cycles.Step{Function: function, Held: model.Lock{Class: held}, Edge: model.Edge{Want: model.Lock{Class: wanted}}}
	}
	pay, refund := step("app.Pay", a, b), step("app.Refund", b, a)
	known := baselines{"": {steps: map[baseline.Step]bool{baseline.StepOf(pay): true, baseline.StepOf(refund): true}}}
	for _, c := range []struct {
		name     string
		cycle    cycles.Cycle
		accepted bool
	}{
		{"a detour within a class", cycles.Cycle{Classes: []model.Class{a, b}, Steps: []cycles.Step{pay, refund, step("app.Sweep", b, b)}}, true},
		{"a new step between classes", cycles.Cycle{Classes: []model.Class{a, b}, Steps: []cycles.Step{pay, refund, step("app.Void", b, a)}}, false},
		{"a ring of one class", cycles.Cycle{Classes: []model.Class{b}, Steps: []cycles.Step{step("app.Sweep", b, b)}}, false},
	} {
		if got := known.acceptAll(Finding{Cycle: c.cycle, records: []*store.Record{{}}}); got != c.accepted {
			t.Errorf("%s: accepted is %t", c.name, got)
		}
	}
}
