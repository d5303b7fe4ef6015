package infer

import (
	"slices"

	"github.com/lockdep/lockdep/internal/catalog"
	"github.com/lockdep/lockdep/locks/internal/request"
	"github.com/lockdep/lockdep/locks/internal/schema"
	"github.com/lockdep/lockdep/locks/model"
)

// lockKeys takes the index entries of new rows. index is the key that the report names.
func (rs *rowset) lockKeys(keys []*schema.Key, index *schema.Key, extra request.Flags) {
	if rs.table.Private || rs.table.Kind == catalog.View {
		return
	}
	isDeferred := func(k *schema.Key) bool { return k.Deferrable && rs.tx.isDeferred(k.Name, k.Deferred) }
	if !isDeferred(index) && !slices.ContainsFunc(keys, isDeferred) {
		rs.lockEntries(keys, index, extra)
		return
	}
	if immediate := slices.DeleteFunc(slices.Clone(keys), isDeferred); len(immediate) > 0 {
		rs.lockEntries(immediate, immediate[0], extra)
	}
	for _, k := range keys {
		if isDeferred(k) {
			rs.deferKey(k, extra)
		}
	}
}

// deferKey writes the entries of a deferred key beside any that others have written.
// Only its check waits for those.
func (rs *rowset) deferKey(k *schema.Key, extra request.Flags) {
	keys := []*schema.Key{k}
	extra |= request.NoGuard
	rs.lockEntries(keys, k, extra|request.NoWait)
	rs.tx.putOff(k.Name, &checkedRows{rs, k.Positions}, func() { rs.lockEntries(keys, k, extra|request.KeyRecheck) })
}

func (rs *rowset) lockEntries(keys []*schema.Key, index *schema.Key, extra request.Flags) {
	rs.tx.under(0, rs.tx.through.Then(model.UniqueIndex, index.Name, 0), func() {
		rs.request(rs.lock(model.UniqueKey, extra), keys, nil)
	})
}
