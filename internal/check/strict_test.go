package check_test

import (
	"testing"

	"github.com/lockdep/lockdep/internal/check"
	"github.com/lockdep/lockdep/internal/project"
	"github.com/lockdep/lockdep/internal/store"
	"github.com/lockdep/lockdep/locks/model"
)

func TestAFaultFailsOnlyAStrictRun(t *testing.T) {
	for _, strict := range []bool{false, true} {
		r := record("pay", "Pay", "account")
		r.Options.Strict, r.Notes = strict, []model.Note{{Kind: model.Fault, Message: "index out of range"}}
		v := check.New(project.Project{}, []store.Record{r}).First()
		if v.Failed() != strict || v.Report.Strict != strict {
			t.Errorf("strict is %t: failed is %t, and the report's strict is %t", strict, v.Failed(), v.Report.Strict)
		}
	}
}
