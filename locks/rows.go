package locks

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/internal/value"
)

// lockRows takes the row locks that a statement itself asks for.
func (p *replayer) lockRows(rs *rowset, mode Mode, extra traits) {
	if rs.table.private {
		return
	}
	named := p.takeRows(rs, p.rowRequest(rs, mode, extra), rs.namingKeys())
	p.lockedRows = true
	i := slices.Index(p.unnamed, rs.table)
	switch {
	case named && i >= 0: // a later part of the statement has named them after all
		p.unnamed = slices.Delete(p.unnamed, i, i+1)
	case !named && i < 0 && !rs.traits.has(noGuard):
		p.unnamed, p.unnamedInside = append(p.unnamed, rs.table), p.through != nil
	}
}

func (p *replayer) rowRequest(rs *rowset, mode Mode, extra traits) *request {
	if slices.ContainsFunc(rs.bound, func(b binding) bool { return b.former }) {
		extra |= distinct
	}
	req := p.request(rs.table.rows, mode, extra|rs.traits)
	req.owners, req.pins = rs.table.owners, slices.Clip(rs.pins)
	for _, b := range rs.bound {
		if b.many == nil && b.one.Literal && (!rs.fresh || rs.table.inKey[b.column]) {
			if column := rs.table.Columns[b.column]; !parser.MentionsSecret(column.Name) {
				req.pins = append(req.pins, Pin{Column: column.Name, Value: bounded(Name{Value: value.Canonical(column.Type, b.one.Text)}).Value})
			}
		}
	}
	return req
}

// namingKeys returns the keys that may name the rows, the statement's own first.
func (rs *rowset) namingKeys() (keys []*key) {
	for i := range rs.table.keys {
		k := &rs.table.keys[i]
		switch {
		case !k.NamesRows() && k.bit != rs.named || !rs.lists(k):
		case k.bit == rs.named:
			keys = slices.Insert(keys, 0, k)
		default:
			keys = append(keys, k)
		}
	}
	return keys
}

// lists reports whether each of a key's columns has a value for each row.
func (rs *rowset) lists(k *key) bool {
	return rs.dim.listed() > 0 && !slices.ContainsFunc(k.columns, func(column int) bool {
		b := rs.binding(column)
		return b == nil || b.dim != nil && b.dim != rs.dim
	})
}

// name names the ith row by those of the keys whose values are known. isNull
// says that every key has a NULL, so that there is no such row to wait for.
func (rs *rowset) name(keys []*key, i int) (r row, isNull bool) {
	isNull = len(keys) > 0
	for _, k := range keys {
		name, state := Name{Key: k.label}, value.Known
		for j, column := range k.columns {
			v := rs.binding(column).at(i)
			if v.State != value.Known && state != value.Null {
				state = v.State
			}
			if j > 0 {
				name.Value += "\x00"
			}
			name.Value += value.Canonical(rs.table.Columns[column].Type, v.Text)
		}
		if isNull = isNull && state == value.Null; state == value.Known {
			r.textual = r.textual || r.names == nil && k.textual
			r.names, r.keys = append(r.names, bounded(name)), r.keys|k.bit
		}
	}
	return r, isNull
}

// takeRows makes a request for each of the rows, and reports whether all were named.
func (p *replayer) takeRows(rs *rowset, req *request, keys []*key) (named bool) {
	if p.belongToOwnRow(rs, req, keys) {
		return true
	}
	if rs.dim == nil {
		r, isNull := rs.name(keys, 0)
		if !isNull && (r.names != nil || !req.traits.has(exact)) {
			p.acquire(req, r, 1, Order{})
		}
		return r.names != nil || isNull
	}
	var rows []row
	named = len(keys) > 0
	for turn := 0; len(keys) > 0 && turn < rs.dim.size; turn++ {
		if r, isNull := rs.name(keys, rs.dim.index(turn)); r.names != nil {
			rows = append(rows, r)
		} else {
			named = named && isNull
		}
	}
	order := rs.order()
	if order.Sorted && len(rows) > 0 && rows[0].textual && order.By == rows[0].names[0].Key {
		// The ORDER BY was worked out without the column's type.
		slices.SortStableFunc(rows, func(a, b row) int { return a.compare(a.names[0], b.names[0]) })
		if order.Direction == Descending {
			slices.Reverse(rows)
		}
	}
	p.acquireAll(req, rows, order, rs.dim.inSequence(), rs.dim.several())
	if !named && !req.traits.has(exact) {
		p.acquireUnnamed(req, rs.dim.count(), order)
	}
	return named
}

// belongToOwnRow reports whether the rows refer to a parent that the transaction
// inserted, so that nobody else can have made or locked them.
func (p *replayer) belongToOwnRow(rs *rowset, req *request, keys []*key) bool {
	for _, reference := range rs.table.References {
		found := p.x.schema.byOID(reference.Parent)
		if found == nil {
			continue
		}
		parent := p.x.schema.describe(found)
		owns := slices.ContainsFunc(p.held.list, func(held holding) bool { return held.mode == owned && held.class.id == parent.rows.id })
		// A new row can still collide on a key that leaves the parent out.
		collides := req.mode == UniqueKey && (keys == nil || slices.ContainsFunc(keys, func(k *key) bool { return !overlaps(k.Columns, reference.Columns) }))
		if !owns || collides {
			continue
		}
		parents := p.matching(parent, reference.ParentColumns, rs, reference.Columns)
		if r, _ := parents.name(parents.namingKeys(), 0); parents.dim == nil && p.held.state(parent.rows, r).sure&setOf(owned) != 0 {
			return true
		}
	}
	return false
}

// count returns how many rows are taken to be there.
func (d *dimension) count() int {
	if !d.several() {
		return 1
	}
	if d.counted {
		return d.most
	}
	return unknownCount
}

func (rs *rowset) order() Order {
	return rs.completed(rs.dim.order(func(sort sortKey) string {
		for column := range rs.table.Columns {
			if rs.value(column).id == sort.id && sort.id != 0 {
				return rs.table.Columns[column].Name
			}
		}
		return sort.text
	}, func(by string) bool {
		return slices.ContainsFunc(rs.table.keys, func(k key) bool { return k.label == by })
	}))
}

// completed names the whole key when an order's columns are all of it that
// varies, so that it compares with the order of a loop over that key.
func (rs *rowset) completed(o Order) Order {
	for _, k := range rs.table.keys {
		var varying []string
		for i, column := range k.columns {
			if b := rs.binding(column); b == nil || b.dim != nil {
				varying = append(varying, k.Columns[i])
			}
		}
		if o.Sorted && k.NamesRows() && slices.Equal(varying, []string{o.By}) {
			o.By = k.label
		}
	}
	return o
}

// own marks rows as the transaction's own.
func (p *replayer) own(rs *rowset, keys []*key) {
	var extra traits
	if p.through != nil || p.x.statement.Query == nil || p.x.statement.Query.Target == nil || len(p.x.statement.Query.Outputs) > 0 {
		extra = learnable // a function or an outer query may pass the keys on
	}
	req := p.request(rs.table.rows, owned, extra)
	if len(p.held.list) >= maxHoldings {
		return
	}
	if len(keys) == 0 {
		p.held.hold(req, row{}, rs.dim.count())
		return
	}
	for i := range rs.dim.listed() {
		r, _ := rs.name(keys, i)
		p.held.hold(req, r, 1)
	}
}

// bounded replaces a very long value by its beginning and a digest.
func bounded(name Name) Name {
	const maxBytes = 200
	if len(name.Value) > maxBytes {
		name.Value = fmt.Sprintf("%s...%x", strings.ToValidUTF8(name.Value[:maxBytes], ""), sha256.Sum256([]byte(name.Value)))
	}
	return name
}
