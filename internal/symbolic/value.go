package symbolic

import (
	"go/ast"
	"go/constant"
	"go/token"

	"github.com/lockdep/lockdep/internal/source"
)

// A value is what an expression stands for in a run. It is nil for Go's nil, and for
// what was never assigned.
type value interface{ isValue() }

type literal struct{ constant.Value }

var (
	yes = literal{constant.MakeBool(true)}
	no  = literal{constant.MakeBool(false)}
)

func integer(n int) literal { return literal{constant.MakeInt64(int64(n))} }

// An origin says who chooses a symbol's value.
type origin uint8

const (
	// computed is a function of other values.
	computed origin = iota
	// parameter is chosen by the caller of the run's first function.
	parameter
	// input is a request, a decoded message or what a channel gives.
	input
	queried
	// state is a field of a service or a package's variable, which is the same for every call.
	state
	// fresh is a new random ID, which no other transaction has.
	fresh
	// shuffled is a condition that says which of two items a map gives first.
	shuffled
	unfollowed
)

// A symbol is a value that the source does not give.
type symbol struct {
	origin origin
	// what describes where it comes from, at a place in the source.
	what string
	at   token.Pos
	typ  goType

	// op and args say how it is computed. A lossy op may give different args one result.
	op    string
	args  []value
	lossy bool

	// row and column are set for what a query gave. column is empty for the whole row.
	row    *row
	column string
	// rows is set for all the rows of a query.
	rows *query

	// isElement is set for an item of a list, which is data and no service.
	isElement bool

	// fields and elements are made when they are first used.
	fields   map[string]*cell
	elements value
	history
}

// A history is the calls of other modules that have made or changed a value.
type history struct{ calls []call }

// A call is one of a function or method of another module.
type call struct {
	name  string
	args  []argument
	at    token.Pos
	guard *guard
	// query is set once rows have been read from its result.
	query *query
}

// An argument is a value with the expression that gave it. The rows of a statement that
// a loop has built are the arguments from one expression.
type argument struct {
	value
	at token.Pos
}

// A choice is one of two values. Only the question at the end of a run decides its condition.
type choice struct {
	when value
	// then is the newer of the two, if they were assigned in turn.
	then, otherwise value
	unless          bool
	// sortedAt is set when a sort makes the choice.
	sortedAt token.Pos
	// settled is the one list or map that stands for both.
	settled value
}

// A comparison is x < y, or x == y.
type comparison struct {
	x, y    value
	isEqual bool
}

// A list is a slice, an array or an iterator. Those that come from outside have two items.
type list struct {
	items []*cell
	typ   goType
	// indexed is set for an iterator that yields an index with each item.
	indexed bool
}

type mapping struct {
	keys  []value
	cells []*cell
	typ   goType
	// of is the symbol that it stands for, which may have any other key too.
	of *symbol
}

type record struct {
	fields map[string]*cell
	typ    goType
	guard  *guard
	history
}

type pointer struct{ to *cell }

// A function is a declared one, or a closure with the variables around it.
type function struct {
	file     *source.File
	decl     *ast.FuncDecl
	closure  *ast.FuncLit
	around   *activation
	receiver value
	// takesReceiver is set for a method expression, whose first argument is its receiver.
	takesReceiver bool
}

// An external is a function of another module.
type external struct{ importPath, name string }

type tuple []value

func (literal) isValue()     {}
func (*symbol) isValue()     {}
func (*choice) isValue()     {}
func (*comparison) isValue() {}
func (*list) isValue()       {}
func (*mapping) isValue()    {}
func (*record) isValue()     {}
func (pointer) isValue()     {}
func (*function) isValue()   {}
func (external) isValue()    {}
func (*tuple) isValue()      {}

func truthOf(v value) (holds, known bool) {
	l, isLiteral := v.(literal)
	if !isLiteral || l.Kind() != constant.Bool {
		return false, v == nil
	}
	return constant.BoolVal(l.Value), true
}

func either(when, then, otherwise value) value {
	switch holds, known := truthOf(when); {
	case known && holds, then == otherwise, otherwise == nil && !known:
		return then
	case known, then == nil:
		return otherwise
	}
	return &choice{when: when, then: then, otherwise: otherwise}
}

func not(v value) value { return either(v, no, yes) }

func boolean(holds bool) literal { return literal{constant.MakeBool(holds)} }

// order compares two literals. Those of different kinds go by their spelling.
func order(x, y literal) int {
	isNumber := func(l literal) bool { return l.Kind() == constant.Int || l.Kind() == constant.Float }
	a, b := x.Value, y.Value
	if (!isNumber(x) || !isNumber(y)) && (x.Kind() != constant.String || y.Kind() != constant.String) {
		a, b = constant.MakeString(x.ExactString()), constant.MakeString(y.ExactString())
	}
	switch {
	case constant.Compare(a, token.LSS, b):
		return -1
	case constant.Compare(a, token.GTR, b):
		return 1
	}
	return 0
}

func compare(x, y value, isEqual bool) value {
	a, aIsLiteral := x.(literal)
	b, bIsLiteral := y.(literal)
	switch {
	case x == y:
		return boolean(isEqual)
	case aIsLiteral && bIsLiteral:
		return boolean(isEqual && order(a, b) == 0 || !isEqual && order(a, b) < 0)
	}
	return &comparison{x, y, isEqual}
}

func less(x, y value) value  { return compare(x, y, false) }
func equal(x, y value) value { return compare(x, y, true) }

// threeWay is the result of cmp.Compare.
func threeWay(x, y value) value {
	return either(less(x, y), integer(-1), either(less(y, x), integer(1), integer(0)))
}

func derive(op string, args ...value) *symbol { return &symbol{op: op, args: args} }

func lost(at token.Pos, what string) *symbol { return &symbol{origin: unfollowed, at: at, what: what} }

// intOf returns an integer that is known. Of two that were assigned in turn, it takes the newer.
func intOf(v value) (n int, known bool) {
	switch v := v.(type) {
	case *choice:
		return intOf(v.then)
	case literal:
		if v.Kind() == constant.Int {
			exact, fits := constant.Int64Val(v.Value)
			return int(exact), fits
		}
	}
	return 0, v == nil
}
