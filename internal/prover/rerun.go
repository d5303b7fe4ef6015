package prover

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/internal/phrase"
	"github.com/lockdep/lockdep/internal/proof"
	"github.com/lockdep/lockdep/internal/repro"
	"github.com/lockdep/lockdep/locks/model"
)

// A rerun is a finding in which the steps that the test has just taken have this run's values.
type rerun struct {
	finding  cycles.Cycle
	fresh    []*model.Path
	recorded []cycles.Step
}

func newRerun(c cycles.Cycle, edges []model.Edge) (r rerun) {
	r.recorded, c.Ring, c.Steps = slices.Concat(c.Ring, c.Steps), slices.Clone(c.Ring), slices.Clone(c.Steps)
	for _, steps := range [][]cycles.Step{c.Ring, c.Steps} {
		for i, recorded := range steps {
			if step, found := rerunOf(recorded, edges); found {
				steps[i], r.fresh = step, append(r.fresh, step.Edge.Path)
			}
		}
	}
	r.finding = c
	return r
}

// asRecorded returns the steps of the records that a ring's stand for.
func (r rerun) asRecorded(ring []cycles.Step) (recorded []cycles.Step) {
	now := slices.Concat(r.finding.Ring, r.finding.Steps)
	for _, s := range ring {
		recorded = append(recorded, r.recorded[slices.IndexFunc(now, func(other cycles.Step) bool {
			return other.Edge.Path == s.Edge.Path && isLike(other.Held, s.Held) && isLike(other.Edge.Want, s.Edge.Want)
		})])
	}
	return recorded
}

var errNotSent = errors.New("nothing shows that the program can send the values that a play would need")

func (r rerun) plans() ([]repro.Plan, error) {
	plans, err := repro.Plans(r.finding, r.fresh...)
	plans = slices.DeleteFunc(plans, func(plan repro.Plan) bool {
		isVerdict := r.finding.Level == cycles.Deadlock && &plan.Steps[0] == &r.finding.Ring[0]
		return !isVerdict && !proof.CanBeSent(r.asRecorded(plan.Steps))
	})
	if len(plans) == 0 {
		return nil, cmp.Or(err, errNotSent)
	}
	return plans, nil
}

// withExamples changes the statements of the paths that come from the records.
func (r rerun) withExamples(change func(model.Statement) model.Statement) rerun {
	r.finding.Ring, r.finding.Steps = slices.Clone(r.finding.Ring), slices.Clone(r.finding.Steps)
	for _, steps := range [][]cycles.Step{r.finding.Ring, r.finding.Steps} {
		for i := range steps {
			e := &steps[i].Edge
			if e.Path == nil || slices.Contains(r.fresh, e.Path) {
				continue
			}
			changed := *e.Path
			changed.Example = slices.Clone(changed.Example)
			for at, example := range changed.Example {
				changed.Example[at] = change(example)
			}
			e.Path = &changed
		}
	}
	return r
}

// withStandIns puts a UUID where a record has masked an argument, since text, bytea and uuid all accept one.
func (r rerun) withStandIns() rerun {
	return r.withExamples(func(s model.Statement) model.Statement {
		s.Args = slices.Clone(s.Args)
		for i, arg := range s.Args {
			if strings.HasPrefix(arg.Text, repro.Mask) {
				s.Args[i].Text = fmt.Sprintf("00000000-0000-4000-8000-%012x", rand.Uint64()>>16)
			}
		}
		return s
	})
}

// script is that of the plan which gave a result. It is empty if masking the secrets has left no such plan.
func (r rerun) script(index int, result proof.Result, parents []string) string {
	plans, _ := r.plans()
	if index >= len(plans) || !slices.Equal(proof.Result{}.Of(r.asRecorded(plans[index].Steps)).Paths, result.Paths) {
		return ""
	}
	r.finding.Doubt = ""
	script := plans[index].Script(r.finding)
	if parents != nil {
		script = "-- The server makes the keys of " + phrase.Printable(phrase.List(parents)) + ". Put those that you get into the rows that refer to them.\n" + script
	}
	return script
}
