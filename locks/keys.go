package locks

import (
	"github.com/lockdep/lockdep/locks/internal/keys"
	"github.com/lockdep/lockdep/locks/internal/request"
)

// ClassOf implements [infer.KeySorter].
func (a *analyser) ClassOf(key keys.Number) request.Class {
	x := a.path.last
	return a.keys.ClassOf(key, keys.Sender{Site: x.Caller.Site, SQL: x.Plan.sql}, &a.ledger.keys)
}
