package infer

import (
	"slices"

	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/internal/value"
	"github.com/lockdep/lockdep/locks/internal/request"
	"github.com/lockdep/lockdep/locks/internal/schema"
	"github.com/lockdep/lockdep/locks/model"
)

// lockRows takes the row locks that the SQL itself asks for.
func (rs *rowset) lockRows(lock request.Lock) {
	if rs.table.Private {
		return
	}
	naming := &request.Naming{Unread: rs.table.Unread}
	if i := slices.IndexFunc(rs.table.UniqueKeys, func(k schema.Key) bool { return k.NamesRows() }); i >= 0 {
		naming.Key = rs.table.UniqueKeys[i].Label
	}
	rs.request(lock, rs.namingKeys(), naming)
}

// take takes row locks that the server adds by itself.
func (rs *rowset) take(mode model.Mode, flags request.Flags) {
	rs.request(rs.lock(mode, flags), rs.namingKeys(), nil)
}

// lock describes a lock on these rows, with the constants to which the statement ties their columns.
func (rs *rowset) lock(mode model.Mode, flags request.Flags) request.Lock {
	if slices.ContainsFunc(rs.bound, func(b binding) bool { return b.former }) {
		flags |= request.Distinct
	}
	lock := rs.tx.lock(rs.table.Rows, mode, flags|rs.flags)
	lock.Lineage, lock.Pins = &rs.table.Lineage, slices.Concat(rs.table.Partitions, rs.pins)
	for _, b := range rs.bound {
		if b.many != nil || !b.one.Literal || rs.fresh && !rs.table.IsKey(b.column) {
			continue
		}
		if column := rs.table.Columns[b.column]; !parser.MentionsSecret(column.Name) {
			constant := bounded(model.Name{Value: value.Canonical(column.Type, b.one.Text)})
			lock.Pins = append(lock.Pins, model.Pin{Column: column.Name, Value: constant.Value})
		}
	}
	return lock
}

// request asks for a lock on each of the rows, named by these keys.
func (rs *rowset) request(lock request.Lock, keys []*schema.Key, naming *request.Naming) {
	targets := request.Targets{
		Order: rs.order(), AnyOrder: !rs.dim.inSequence(), AtMostOne: !rs.dim.several(),
		Parents: rs.parents(lock.Mode, keys), Naming: naming,
	}
	allNamed := len(keys) > 0
	for i := 0; len(keys) > 0 && i < rs.dim.listed(); i++ {
		if r, isNull := rs.name(keys, rs.dim.index(i)); r.Names != nil {
			targets.Named = append(targets.Named, r)
		} else {
			allNamed = allNamed && isNull
		}
	}
	if !allNamed && !lock.Flags.Has(request.Exact) {
		targets.Unnamed = rs.dim.count()
	}
	if rows := targets.Named; targets.Order.Sorted && len(rows) > 0 && rows[0].Textual && targets.Order.By == rows[0].Names[0].Key {
		// The ORDER BY was worked out without the column's type.
		slices.SortStableFunc(rows, func(a, b request.Row) int { return a.Compare(a.Names[0], b.Names[0]) })
		if targets.Order.Direction == model.Descending {
			slices.Reverse(rows)
		}
	}
	if targets.Named != nil && lock.Mode.Conflicts(lock.Mode) && targets.Named[0].Names[0].Key == keys[0].Label && !keys[0].Excludes {
		lock.Feed = request.FeedOf(rs.dim != nil, len(keys[0].Positions), func(i int) value.Value { return rs.binding(keys[0].Positions[i]).first() })
	}
	if targets.Unnamed != 0 && lock.Mode != model.UniqueKey {
		lock.Predicate = rs.predicate()
	}
	lock.Values = rs.sharedValues(lock.Mode, keys, targets.Unnamed == 0)
	rs.tx.to.Lock(lock, targets)
}

// sharedValues returns what ties all these rows to others, beyond the names that they have.
// A new row has only its key in common with the row that it waits for.
func (rs *rowset) sharedValues(mode model.Mode, keys []*schema.Key, areNamed bool) (values []model.Pin) {
	for _, b := range rs.bound {
		if b.many != nil || b.one.State != value.Known || !rs.table.Ties(b.column) {
			continue
		}
		inKey := slices.ContainsFunc(keys, func(k *schema.Key) bool { return slices.Contains(k.Positions, b.column) })
		if inKey && areNamed || !inKey && mode == model.UniqueKey {
			continue
		}
		column := rs.table.Columns[b.column]
		values = append(values, model.Pin{Column: column.Name, Value: bounded(model.Name{Value: value.Canonical(column.Type, b.one.Text)}).Value})
	}
	return values
}

// parents returns the named rows to which all these refer. For a lock on unique keys
// it leaves out a parent that is no part of them, as rows of other parents then collide.
func (rs *rowset) parents(mode model.Mode, keys []*schema.Key) (parents []request.Parent) {
	for _, reference := range rs.table.References {
		isBound := func(name string) bool { return rs.binding(rs.table.Column(name)) != nil }
		lacksParent := func(k *schema.Key) bool { return !schema.Overlaps(k.Columns, reference.Columns) }
		if !slices.ContainsFunc(reference.Columns, isBound) || mode == model.UniqueKey && (keys == nil || slices.ContainsFunc(keys, lacksParent)) {
			continue
		}
		table := rs.tx.names.TableByOID(reference.Parent)
		if table == nil {
			continue
		}
		parent := rs.tx.matching(table, reference.ParentColumns, rs, reference.Columns)
		if r, _ := parent.name(parent.namingKeys(), 0); parent.dim == nil && r.Names != nil {
			parents = append(parents, request.Parent{Class: table.Rows, Row: r})
		}
	}
	return parents
}

// own says that the transaction made these rows, or gave them these keys.
func (rs *rowset) own(keys []*schema.Key) {
	var flags request.Flags
	if q := rs.tx.current.Query; rs.tx.through != nil || q == nil || q.Target == nil || len(q.Outputs) > 0 {
		flags = request.KeyMayBeKnown // A function or an outer query may pass the keys on.
	}
	var targets request.Targets
	if len(keys) == 0 {
		targets.Unnamed = rs.dim.count()
	}
	for i := 0; len(keys) > 0 && i < rs.dim.listed(); i++ {
		r, _ := rs.name(keys, i)
		targets.Named = append(targets.Named, r)
	}
	rs.tx.to.Insert(rs.tx.lock(rs.table.Rows, 0, flags), targets)
}
