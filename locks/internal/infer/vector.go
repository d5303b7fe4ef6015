package infer

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lockdep/lockdep/internal/value"
	"github.com/lockdep/lockdep/locks/internal/request"
	"github.com/lockdep/lockdep/locks/internal/schema"
	"github.com/lockdep/lockdep/locks/model"
)

// A vector is the value of an expression in each of a statement's rows.
type vector struct {
	// one is the value in every row, unless many is set. An unknown text may
	// still have a known beginning, in one.Text.
	one  value.Value
	many []value.Value
	// dim is the rows over which it varies, or nil.
	dim *dimension
	// id is shared by vectors known to be equal, or is 0.
	id int
	// origin is the column that it was read from, if any.
	origin *schema.Origin
	// hash is the function that made it, when its values are the text that was hashed.
	hash string
	// former is set for the value that an update has just replaced.
	former bool
	// of is the one row from whose column it was read, if its value is unknown.
	of *rowset
	// stems says which columns of a trigger's row it is made from.
	stems stems
}

func scalar(v value.Value) vector { return vector{one: v} }

func (v vector) at(i int) value.Value {
	if v.many == nil {
		return v.one
	}
	if i >= v.dim.size {
		return value.Value{}
	}
	return v.many[i].As(v.one.Type)
}

// first returns the value in the first row, with the argument that gave it even if a result set has shown it since.
func (v vector) first() value.Value {
	first := v.at(0)
	first.Argument = cmp.Or(first.Argument, v.one.Argument)
	return first
}

// as gives the vector the type that pg_type calls typeName. That of one is the type of many too.
func (v vector) as(typeName string) vector {
	v.one = v.one.As(value.TypeNamed(typeName))
	return v
}

// single returns the vector's value, if it has but one.
func (v vector) single() value.Value {
	if v.many != nil {
		return value.Value{}
	}
	return v.one
}

// row narrows the vector to the ith row of dim.
func (v vector) row(dim *dimension, i int) vector {
	if v.dim == dim {
		v.one, v.many, v.dim = v.at(i), nil, nil
	}
	return v
}

// plain drops the mark of a literal, for a value that travels on to another statement.
func (v vector) plain() vector {
	v.one.Literal = false
	return v
}

// sequence says what decides the order of a dimension's rows.
type sequence uint8

const (
	byPlan   sequence = iota
	byCaller          // a VALUES list or an array
	bySort
)

// A dimension is a series of rows. Vectors that share one are matched row by row.
type dimension struct {
	// size is the number of rows whose values are listed, or 0.
	size int
	// most bounds the rows really there, or is unknownCount.
	most int
	// counted is set when the server said that there are that many.
	counted  bool
	sequence sequence
	sorts    []sortKey
	// sorted has the rows' indexes in the order of sorts, if that is known.
	sorted []int
	// owner is the query that may still filter and sort these rows. To any other
	// they are the iterations of a loop around it.
	owner *scope
}

type sortKey struct {
	id         int
	text       string
	descending bool
}

// looping owns a dimension whose rows stand for the iterations of a loop, which no query inside may reorder.
var looping = &scope{}

func unlisted(s sequence) *dimension { return &dimension{most: request.UnknownCount, sequence: s} }

// listed makes a vector of values in the caller's order.
func listed(values []value.Value) vector {
	if len(values) == 1 {
		return scalar(values[0])
	}
	return listedIn(&dimension{size: len(values), most: len(values), sequence: byCaller}, values)
}

func listedIn(dim *dimension, values []value.Value) vector {
	if dim == nil {
		return scalar(values[0])
	}
	if len(values) == 0 {
		return vector{dim: dim}
	}
	return vector{many: values, dim: dim}
}

func (d *dimension) several() bool { return d != nil && (d.most == request.UnknownCount || d.most > 1) }

func (d *dimension) listed() int {
	if d == nil {
		return 1
	}
	return d.size
}

// inSequence reports whether index gives the order in which the server takes the rows.
func (d *dimension) inSequence() bool {
	return d == nil || d.sequence == byCaller || d.sequence == bySort && d.sorted != nil
}

func (d *dimension) index(nth int) int {
	if d == nil || d.sorted == nil {
		return nth
	}
	return d.sorted[nth]
}

func (d *dimension) limit(most int) {
	if d != nil && (d.most == request.UnknownCount || most < d.most) {
		d.most = most
	}
}

// sortBy records an ORDER BY, and works out its effect if the keys are known.
func (d *dimension) sortBy(sorts []sortKey, keys []vector) {
	d.sequence, d.sorts, d.sorted = bySort, sorts, nil
	if d.size == 0 || slices.ContainsFunc(keys, func(v vector) bool { return v.dim != nil && (v.dim != d || v.many == nil) }) {
		return
	}
	d.sorted = upTo(d.size)
	slices.SortStableFunc(d.sorted, func(a, b int) int {
		for i, key := range keys {
			if c, _ := value.Order(key.at(a), key.at(b)); c != 0 && sorts[i].descending {
				return -c
			} else if c != 0 {
				return c
			}
		}
		return 0
	})
}

func upTo(n int) []int {
	indexes := make([]int, n)
	for i := range indexes {
		indexes[i] = i
	}
	return indexes
}

// order describes the dimension's order when the statement fixes or hides it.
// name gives the locked thing's own name for a sort key, and says when the names
// so far are enough to make the order total.
func (d *dimension) order(name func(sortKey) string, isTotal func(by string) bool) model.Order {
	switch {
	case d == nil || d.sequence == byCaller:
		return model.Order{}
	case d.sequence == byPlan:
		return model.Order{Direction: model.Unordered}
	}
	order := model.Order{Direction: model.Ascending, Sorted: true}
	if d.sorts[0].descending {
		order.Direction = model.Descending
	}
	var by []string
	for _, key := range d.sorts {
		by = append(by, name(key))
		if key.descending != d.sorts[0].descending {
			by[len(by)-1] += " reversed"
		}
		order.By = strings.Join(by, ",")
		if isTotal(order.By) {
			break
		}
	}
	return order
}

// combine applies an operation row by row.
func combine(args []vector, operation func([]value.Value) value.Value) vector {
	result := combineValues(args, operation)
	for _, arg := range args {
		result.stems |= arg.stems
	}
	return result
}

func combineValues(args []vector, operation func([]value.Value) value.Value) vector {
	var dim *dimension
	enumerable := false
	for _, arg := range args {
		if dim == nil {
			dim = arg.dim
		}
		if arg.dim != nil && arg.dim != dim {
			return vector{dim: dim}
		}
		enumerable = enumerable || arg.many != nil
	}
	values := make([]value.Value, len(args))
	at := func(i int) value.Value {
		for j, arg := range args {
			values[j] = arg.at(i)
		}
		return withArgument(operation(values), values)
	}
	if !enumerable || dim.size == 0 {
		return vector{one: at(0), dim: dim}
	}
	many := make([]value.Value, dim.size)
	for i := range many {
		many[i] = at(i)
	}
	return vector{many: many, dim: dim}
}

// withArgument marks a result as coming from an argument if that is all that varies in its inputs.
func withArgument(result value.Value, inputs []value.Value) value.Value {
	result.Argument = 0
	for _, input := range inputs {
		if input.Argument == 0 && !input.Literal || input.Argument != 0 && result.Argument != 0 && input.Argument != result.Argument {
			result.Argument = 0
			break
		}
		result.Argument = cmp.Or(result.Argument, input.Argument)
	}
	return result
}

// A relation is the result of a query, or the rows of a function in FROM.
type relation struct {
	names   []string
	columns []vector
	dim     *dimension
	empty   bool
}

// reread gives one reader rows of its own, to filter and sort without touching another's.
func (r *relation) reread() *relation {
	if r.dim == nil || r.dim.owner != nil {
		return r
	}
	dim := *r.dim
	own := &relation{names: r.names, columns: slices.Clone(r.columns), dim: &dim, empty: r.empty}
	for i, v := range own.columns {
		if v.dim == r.dim {
			own.columns[i].dim = own.dim
		} else if v.dim != nil && v.dim.owner == nil {
			own.columns[i] = vector{dim: own.dim, id: v.id, origin: v.origin}
		}
	}
	return own
}

func (r *relation) column(i int) vector {
	if i < 0 || i >= len(r.columns) {
		return vector{dim: r.dim}
	}
	return r.columns[i]
}
