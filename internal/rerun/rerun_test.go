package rerun

import (
	"fmt"
	"testing"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/locks/model"
)

func TestManyTestsOfOneStepCrowdOutNoOther(t *testing.T) {
	step := func(line int, test string, uncertain bool) cycles.Step {
		site := &model.Site{Test: test, Frames: []model.Frame{{Function: "app.Pay", File: "pay.go", Line: line}, {Function: "app." + test, File: "pay_test.go"}}}
		return cycles.Step{Held: model.Lock{Site: site, Uncertain: uncertain, Instances: []model.Instance{{}}}, Edge: model.Edge{Want: model.Lock{Site: site}}}
	}
	var steps []cycles.Step
	for i := range 100 {
		steps = append(steps, step(1, fmt.Sprint("Test", i), i != 50))
	}
	got := distinctSteps(append(steps, step(2, "TestLast", false)))
	if len(got) != 2 || got[0].Held.Site.Test != "Test50" || got[1].Held.Site.Test != "TestLast" {
		t.Errorf("want the surest step of each line, got %+v", got)
	}
}
