package infer

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/lockdep/lockdep/internal/value"
	"github.com/lockdep/lockdep/locks/internal/request"
	"github.com/lockdep/lockdep/locks/internal/schema"
	"github.com/lockdep/lockdep/locks/model"
)

// keysInOrder returns the table's keys, the statement's own first.
func (rs *rowset) keysInOrder() (keys []*schema.Key) {
	for i := range rs.table.UniqueKeys {
		if k := &rs.table.UniqueKeys[i]; k.Bit == rs.named {
			keys = slices.Insert(keys, 0, k)
		} else {
			keys = append(keys, k)
		}
	}
	return keys
}

// namingKeys returns the keys that may name the rows.
func (rs *rowset) namingKeys() (keys []*schema.Key) {
	if rs.predicateKey != nil {
		return []*schema.Key{rs.predicateKey}
	}
	for _, k := range rs.keysInOrder() {
		if (k.NamesRows() || k.Bit == rs.named && !k.Excludes) && rs.lists(k) {
			keys = append(keys, rs.withoutSteady(k))
		}
	}
	return keys
}

// withoutSteady leaves out of a key the columns that are unknown but the same all through
// the transaction, as a tenant from a setting is. The others tell its rows apart.
func (rs *rowset) withoutSteady(k *schema.Key) *schema.Key {
	isSteady := func(column int) bool {
		b := rs.binding(column)
		return b != nil && b.at(0).Steady > value.Instant && !slices.ContainsFunc(b.many, func(v value.Value) bool { return v != b.many[0] })
	}
	if !slices.ContainsFunc(k.Positions, isSteady) {
		return k
	}
	var columns []string
	var positions []int
	for i, column := range k.Positions {
		if !isSteady(column) {
			columns, positions = append(columns, k.Columns[i]), append(positions, column)
		}
	}
	rest, other := *k, schema.KeyOf(columns, positions)
	rest.Columns, rest.Positions, rest.Label, rest.Bit = columns, positions, cmp.Or(other.Label, k.Label), other.Bit
	return &rest
}

// lists reports whether each of a key's columns has a value for each row.
func (rs *rowset) lists(k *schema.Key) bool {
	return rs.dim.listed() > 0 && !slices.ContainsFunc(k.Positions, func(column int) bool {
		b := rs.binding(column)
		return b == nil || b.dim != nil && b.dim != rs.dim
	})
}

// name returns the ith row, named by each key whose values are known. isNull
// says that every key has a NULL, so that there is no such row to wait for.
func (rs *rowset) name(keys []*schema.Key, i int) (r request.Row, isNull bool) {
	isNull = len(keys) > 0
	for _, k := range keys {
		name, state := model.Name{Key: k.Label}, value.Known
		for j, column := range k.Positions {
			v := rs.binding(column).at(i)
			if v.State == value.Null && k.NullsNotDistinct {
				v = value.Of("NULL")
			}
			if v.State != value.Known && state != value.Null {
				state = v.State
			}
			if j > 0 {
				name.Value += "\x00"
			}
			if state == value.Known {
				name.Value += value.Canonical(rs.table.Columns[column].Type, v.Text)
			}
		}
		if isNull = isNull && state == value.Null; len(k.Positions) == 0 {
			name.Value = "any"
		}
		if state == value.Known {
			r.Textual = r.Textual || r.Names == nil && k.Textual
			r.Names, r.Keys = append(r.Names, bounded(name)), r.Keys|k.Bit
		}
	}
	return r, isNull
}

// count returns how many rows are taken to be there.
func (d *dimension) count() int {
	if !d.several() {
		return 1
	}
	if d.counted {
		return d.most
	}
	return request.UnknownCount
}

func (rs *rowset) order() model.Order {
	return rs.completed(rs.dim.order(func(sort sortKey) string {
		for column := range rs.table.Columns {
			if rs.value(column).id == sort.id && sort.id != 0 {
				return rs.table.Columns[column].Name
			}
		}
		return sort.text
	}, func(by string) bool {
		return slices.ContainsFunc(rs.table.UniqueKeys, func(k schema.Key) bool { return k.Label == by && !k.Excludes })
	}))
}

// completed names the whole key when an order's columns are all of it that
// varies, so that it compares with the order of a loop over that key.
func (rs *rowset) completed(o model.Order) model.Order {
	for _, k := range rs.table.UniqueKeys {
		var varying []string
		for i, column := range k.Positions {
			if b := rs.binding(column); b == nil || b.dim != nil {
				varying = append(varying, k.Columns[i])
			}
		}
		if o.Sorted && k.NamesRows() && slices.Equal(varying, []string{o.By}) {
			o.By = k.Label
		}
	}
	return o
}

// bounded replaces a very long value by its beginning and a digest.
func bounded(name model.Name) model.Name {
	const maxBytes = 200
	if len(name.Value) > maxBytes {
		name.Value = fmt.Sprintf("%s...%x", strings.ToValidUTF8(name.Value[:maxBytes], ""), sha256.Sum256([]byte(name.Value)))
	}
	return name
}
