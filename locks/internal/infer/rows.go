package infer

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/lockdep/lockdep/internal/value"
	"github.com/lockdep/lockdep/locks/internal/request"
	"github.com/lockdep/lockdep/locks/internal/schema"
	"github.com/lockdep/lockdep/locks/model"
)

// namingKeys returns the keys that may name the rows, the statement's own first.
func (rs *rowset) namingKeys() (keys []*schema.Key) {
	for i := range rs.table.UniqueKeys {
		k := &rs.table.UniqueKeys[i]
		switch {
		case !k.NamesRows() && k.Bit != rs.named || !rs.lists(k):
		case k.Bit == rs.named:
			keys = slices.Insert(keys, 0, k)
		default:
			keys = append(keys, k)
		}
	}
	return keys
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
		isNull = isNull && state == value.Null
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
		return slices.ContainsFunc(rs.table.UniqueKeys, func(k schema.Key) bool { return k.Label == by })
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
