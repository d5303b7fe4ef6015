package check

import (
	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/internal/proof"
	"github.com/lockdep/lockdep/internal/report"
	"github.com/lockdep/lockdep/internal/store"
)

// Adopt takes the results of trying findings on the server, but for those whose paths have
// changed since. A proved risk becomes a deadlock.
func (c *Check) Adopt(proofs []store.Proof) {
	byID := map[string][]proof.Result{}
	for _, p := range proofs {
		byID[p.Finding] = append(byID[p.Finding], p.Result)
	}
	c.proofs = map[string]proof.Result{}
	for i := range c.findings {
		f := &c.findings[i]
		id := report.ID(f.Cycle)
		for _, result := range byID[id] {
			if result.Outranks(c.proofs[id]) && result.HoldsFor(f.Cycle) {
				c.proofs[id] = result
			}
		}
		if c.proofs[id].Outcome == proof.Proved {
			f.Level, f.Doubt = cycles.Deadlock, ""
		}
	}
}

// Proof returns the zero result for a finding that has not been tried as it is now.
func (c *Check) Proof(cycle cycles.Cycle) proof.Result { return c.proofs[report.ID(cycle)] }

// RecordOf returns the record from which a step has its example, or nil.
func (c *Check) RecordOf(s cycles.Step) *store.Record {
	for i, r := range c.records {
		for _, e := range r.Edges {
			if e.Path == s.Edge.Path {
				return &c.records[i]
			}
		}
	}
	return nil
}

// FailOnlyProved lets no other finding fail the run.
func (v *Verdict) FailOnlyProved() {
	proofs := v.Report.Proofs
	v.Report.Fails = func(c cycles.Cycle) bool { return proofs[report.ID(c)].Outcome == proof.Proved }
	v.Report.Strict, v.Report.OnlyProved, v.Failing = false, true, 0
	for _, c := range v.Report.Cycles {
		if v.Report.Fails(c) {
			v.Failing++
		}
	}
}
