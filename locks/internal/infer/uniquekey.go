package infer

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lockdep/lockdep/internal/catalog"
	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/internal/span"
	"github.com/lockdep/lockdep/internal/value"
	"github.com/lockdep/lockdep/locks/internal/request"
	"github.com/lockdep/lockdep/locks/internal/schema"
	"github.com/lockdep/lockdep/locks/model"
)

// meetsNobody reports whether some column of a key is NULL, or made up, in every row.
func (rs *rowset) meetsNobody(k *schema.Key) bool {
	return slices.ContainsFunc(append(slices.Clip(k.Positions), k.Span), func(column int) bool {
		if column < 0 {
			return false
		}
		v := rs.value(column)
		for i := range max(1, len(v.many)) {
			one := v.at(i)
			isInstant := one.Steady == value.Instant && strings.HasPrefix(rs.table.Columns[column].Type, "timestamp")
			if one.State != value.Generated && !isInstant && (one.State != value.Null || k.NullsNotDistinct) {
				return false
			}
		}
		return true
	})
}

// hasEntry says whether any of the rows has an entry in an index that another's could meet.
func (rs *rowset) hasEntry(k *schema.Key) (has certainty) {
	switch {
	case rs.meetsNobody(k):
		return no
	case !k.Partial:
		return yes
	case k.Predicate == nil:
		return perhaps
	}
	v := rs.evaluate(k.Predicate)
	for i := range max(1, len(v.many)) {
		has = max(has, certaintyOf(v.at(i)))
	}
	return has
}

// lockNewKeys takes the entries that a write makes in some of its table's indexes, and in those of its partitions.
// Each meets only the very same key.
func (w *write) lockNewKeys(isNew func(*schema.Key) bool) (keys []*schema.Key) {
	rs := w.after
	for _, k := range rs.keysInOrder() {
		if w.heir != nil && !slices.Contains(w.heir.Indexes, k.OID) || !isNew(k) {
			continue
		}
		has, naming := rs.hasEntry(k), rs.withoutSteady(k)
		switch {
		case has == no, !rs.lists(naming):
		case k.Excludes:
			spanned := rs.clone()
			spanned.pins = append(slices.Clip(rs.pins), rs.spanOf(k)...)
			spanned.bound = slices.DeleteFunc(spanned.bound, func(b binding) bool { return !slices.Contains(k.Positions, b.column) })
			spanned.lockKeys([]*schema.Key{naming}, k, request.Exact|has.doubt())
		case has == perhaps:
			rs.lockKeys([]*schema.Key{naming}, k, request.Exact|request.Uncertain)
		default:
			keys = append(keys, naming)
		}
	}
	if keys != nil {
		rs.lockKeys(keys, keys[0], request.Exact)
	}
	w.inHeirs(func(part *write) {
		if part.after.fresh {
			part.after.compute(func(int) bool { return true })
		}
		part.lockNewKeys(func(k *schema.Key) bool { return part.before == nil || part.changesEntry(k) })
	})
	return keys
}

// spanOf returns the range in which the one row excludes others, if that is known.
func (rs *rowset) spanOf(k *schema.Key) []model.Pin {
	if k.Span < 0 {
		return nil
	}
	column := rs.table.Columns[k.Span]
	elementType := "numeric"
	for prefix, name := range map[string]string{"date": "date", "tsr": "timestamp", "tstz": "timestamptz"} {
		if strings.HasPrefix(cmp.Or(column.Type, column.Name), prefix) {
			elementType = name
		}
	}
	ends, inclusive, known := rs.value(k.Span).single().Range(elementType)
	if !known {
		return nil
	}
	return []model.Pin{span.Pin(column.Name, span.End{Text: ends[0], Inclusive: inclusive[0]}, span.End{Text: ends[1], Inclusive: inclusive[1]})}
}

// changesEntry reports whether an update may give its rows another entry in an index.
func (w *write) changesEntry(k *schema.Key) bool {
	t := w.after.table
	columns := t.Positions(k.Written)
	if k.Predicate != nil {
		columns = append(columns, t.Positions(parser.Columns(k.Predicate))...)
	}
	changes, _ := w.changing(columns)
	return changes
}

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
