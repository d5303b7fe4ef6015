package infer

import (
	"cmp"

	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/locks/internal/request"
	"github.com/lockdep/lockdep/locks/internal/schema"
	"github.com/lockdep/lockdep/locks/model"
)

// This file has the functions that policies and CHECK constraints call.

// checkPolicies runs the USING clauses on rows that are there.
func (rs *rowset) checkPolicies(access parser.Access) {
	rs.runPolicies(access, func(p schema.Policy) *schema.Expression { return p.Using })
}

// checkRow runs what a new row must pass.
func (w *write) checkRow() {
	rs := w.after
	if !w.cascaded {
		rs.runPolicies(w.access(), func(p schema.Policy) *schema.Expression { return cmp.Or(p.Check, p.Using) })
	}
	for _, oid := range rs.table.CheckCalls {
		if function, _ := w.tx.names.FunctionByOID(oid); function != nil {
			w.tx.runFunction(function, &frame{})
		}
	}
}

func (rs *rowset) runPolicies(access parser.Access, clause func(schema.Policy) *schema.Expression) {
	tx := rs.tx
	var doubt request.Flags
	if len(tx.running) > 0 { // A function may run as its owner.
		doubt = request.Uncertain
	}
	for _, p := range tx.names.Policies(rs.table.OID) {
		if e := clause(p); e != nil && e.Uses.Locks && (p.ForAll || p.Access == access) {
			tx.enter(rs.table.OID, func() {
				tx.under(doubt, tx.through.Then(model.Policy, p.Name, 0), func() {
					tx.lockTables(e.Uses.Tables, "", 0)
					rs.evaluate(e.Expr)
				})
			})
			doubt = request.Uncertain // The first that lets the row through may end the matter.
		}
	}
}
