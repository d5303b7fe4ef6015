package infer

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/internal/value"
)

// An operation is an operator or a built-in function, applied to one row's values.
type operation = func(args []value.Value) value.Value

var null = value.Value{State: value.Null}

func unknown([]value.Value) value.Value { return value.Value{} }

func operationOf(e *parser.Expr) operation {
	var op operation
	switch e.Kind {
	case parser.In:
		op = member
	case parser.Element:
		op = element
	case parser.Operator, parser.Call:
		op = operations[e.Text]
	}
	if e.Kind == parser.Call && parser.IsGenerator(e.Text) {
		return func([]value.Value) value.Value { return generatedValue }
	}
	if op == nil || len(e.Args) == 0 && e.Kind != parser.Call {
		return unknown
	}
	return op
}

// operations has those that keys and the conditions of functions are usually built from.
var operations = map[string]operation{
	"=":  equality(true),
	"<>": equality(false),
	"<":  comparison(func(c int) bool { return c < 0 }),
	"<=": comparison(func(c int) bool { return c <= 0 }),
	">":  comparison(func(c int) bool { return c > 0 }),
	">=": comparison(func(c int) bool { return c >= 0 }),
	"+":  arithmetic(func(a, b int) int { return a + b }),
	"-":  arithmetic(func(a, b int) int { return a - b }),
	"%":  strict(2, remainder),
	"*":  arithmetic(func(a, b int) int { return a * b }),

	parser.And:        connective(false),
	parser.Or:         connective(true),
	parser.Not:        strict(1, func(args []value.Value) value.Value { holds, _ := args[0].Truth(); return value.Bool(!holds) }),
	parser.IsNull:     isNull,
	parser.IsDistinct: isDistinct,
	parser.NullIf:     nullIf,
	parser.Least:      extreme(-1),
	parser.Greatest:   extreme(1),

	"||":     concatenate,
	"concat": concatenate,
	"format": format,
	"lower":  strict(1, func(args []value.Value) value.Value { return textValue(strings.ToLower(args[0].Text)) }),
	"upper":  strict(1, func(args []value.Value) value.Value { return textValue(strings.ToUpper(args[0].Text)) }),

	"array_length": length,
	"array_upper":  length,
	"cardinality":  length,
	"array_lower":  func([]value.Value) value.Value { return value.Int(1) },

	"->>": strict(2, jsonField),

	"int4range": makeRange, "int8range": makeRange, "numrange": makeRange, "daterange": makeRange, "tsrange": makeRange, "tstzrange": makeRange,

	"now": steady(value.Instant), "transaction_timestamp": steady(value.Instant), "current_date": steady(value.Clock),
	"current_setting": steady(value.Setting), "current_user": steady(value.Setting),
}

// strict wraps an operation that needs known arguments, and gives NULL for NULL.
func strict(arity int, op operation) operation {
	return func(args []value.Value) value.Value {
		switch {
		case slices.ContainsFunc(args, func(v value.Value) bool { return v.State == value.Null }):
			return null
		case len(args) != arity, slices.ContainsFunc(args, func(v value.Value) bool { return v.State != value.Known }):
			return value.Value{}
		}
		return op(args)
	}
}

func equality(want bool) operation {
	return strict(2, func(args []value.Value) value.Value {
		equal, sure := value.Equal(args[0], args[1])
		return boolIf(sure, equal == want)
	})
}

func comparison(holds func(int) bool) operation {
	return strict(2, func(args []value.Value) value.Value {
		order, sure := value.Order(args[0], args[1])
		return boolIf(sure, holds(order))
	})
}

func boolIf(sure, holds bool) value.Value {
	if !sure {
		return value.Value{}
	}
	return value.Bool(holds)
}

func textValue(s string) value.Value { return value.Of(s).As(value.Text) }

func arithmetic(op func(a, b int) int) operation {
	return strict(2, func(args []value.Value) value.Value {
		a, okA := args[0].Int()
		if b, okB := args[1].Int(); okA && okB {
			return value.Int(op(a, b))
		}
		return value.Value{}
	})
}

func remainder(args []value.Value) value.Value {
	if divisor, _ := args[1].Int(); divisor == 0 {
		return value.Value{}
	}
	return arithmetic(func(a, b int) int { return a % b })(args)
}

// connective makes AND or OR, which one argument of the deciding value settles.
func connective(deciding bool) operation {
	return func(args []value.Value) value.Value {
		result := value.Bool(!deciding)
		for _, arg := range args {
			switch holds, _ := arg.Truth(); {
			case arg.State == value.Known && holds == deciding:
				return value.Bool(deciding)
			case arg.State == value.Null && result.State == value.Known:
				result = null
			case arg.State != value.Known && arg.State != value.Null:
				result = value.Value{}
			}
		}
		return result
	}
}

func isNull(args []value.Value) value.Value {
	if _, isArray := args[0].Elements(); args[0].State == value.Unknown && !isArray && args[0].Steady != value.Instant && args[0].Steady != value.Clock {
		return value.Value{}
	}
	return value.Bool(args[0].State == value.Null)
}

func isDistinct(args []value.Value) value.Value {
	a, b := args[0], args[1]
	switch {
	case a.State == value.Unknown || b.State == value.Unknown:
		return value.Value{}
	case a.State == value.Known && b.State == value.Known:
		return equality(false)(args)
	}
	return value.Bool(a.State != value.Null || b.State != value.Null)
}

func coalesce(args []value.Value) value.Value {
	if i := slices.IndexFunc(args, func(v value.Value) bool { return v.State != value.Null }); i >= 0 {
		v := args[i]
		v.Literal = false
		return v
	}
	return null
}

func nullIf(args []value.Value) value.Value {
	const emptyBytes = `\x`
	a, b := args[0], args[1]
	switch equal, sure := value.Equal(a, b); {
	case a.State != value.Known || b.State != value.Known || !sure:
		return strict(len(args), unknown)(args[:1])
	case equal || a.Text == emptyBytes && b.Text == "":
		return null
	default:
		return value.Of(a.Text).As(a.Type)
	}
}

func extreme(sign int) operation {
	return func(args []value.Value) value.Value {
		if args = slices.DeleteFunc(slices.Clone(args), func(v value.Value) bool { return v.State == value.Null }); len(args) == 0 {
			return null
		}
		return strict(len(args), func(args []value.Value) value.Value {
			// Any fixed order shows that the caller takes its pairs one way round.
			v := slices.MaxFunc(args, func(a, b value.Value) int { order, _ := value.Order(a, b); return sign * order })
			return value.Of(v.Text).As(v.Type)
		})(args)
	}
}

// concatenate keeps the known beginning of a text whose end is unknown.
func concatenate(args []value.Value) value.Value {
	var text strings.Builder
	for _, arg := range args {
		text.WriteString(arg.Text)
		if arg.State != value.Known || strings.HasPrefix(arg.Text, "{") {
			return value.Value{Text: text.String()}
		}
	}
	return textValue(text.String())
}

// format understands %s alone.
func format(args []value.Value) value.Value {
	if len(args) == 0 || args[0].State != value.Known {
		return value.Value{}
	}
	var pieces []value.Value
	for i, piece := range strings.Split(args[0].Text, "%s") {
		if i > 0 && i < len(args) {
			pieces = append(pieces, args[i])
		}
		plain, _, other := strings.Cut(piece, "%")
		pieces = append(pieces, value.Of(plain))
		if other {
			pieces = append(pieces, value.Value{})
		}
	}
	return concatenate(pieces)
}

func length(args []value.Value) value.Value {
	if len(args) > 0 {
		if elements, ok := args[0].Elements(); ok && len(elements) > 0 {
			return value.Int(len(elements))
		}
	}
	return value.Value{}
}

func element(args []value.Value) value.Value {
	elements, _ := args[0].Elements()
	if i, ok := args[1].Int(); ok && i >= 1 && i <= len(elements) {
		return elements[i-1]
	}
	return value.Value{}
}

func member(args []value.Value) value.Value {
	elements, ok := args[1].Elements()
	if !ok {
		return value.Value{}
	}
	equal := equality(true)
	matches := make([]value.Value, len(elements))
	for i, e := range elements {
		matches[i] = equal([]value.Value{args[0], e})
	}
	return connective(true)(matches)
}

func steady(kind value.Steadiness) operation {
	return func([]value.Value) value.Value { return value.Value{Steady: kind} }
}

// jsonField gives only a field that is a string.
func jsonField(args []value.Value) value.Value {
	var fields map[string]json.RawMessage
	var text *string
	if json.Unmarshal([]byte(args[0].Text), &fields) != nil || json.Unmarshal(fields[args[1].Text], &text) != nil || text == nil {
		return value.Value{}
	}
	return textValue(*text)
}

func makeRange(args []value.Value) value.Value {
	brackets := "[)"
	if len(args) == 3 {
		brackets = args[2].Text
	}
	if len(args) < 2 || len(brackets) != 2 || slices.ContainsFunc(args, func(v value.Value) bool { return v.State != value.Known && v.State != value.Null }) {
		return value.Value{}
	}
	return value.Of(brackets[:1] + args[0].Text + "," + args[1].Text + brackets[1:]).As(value.Opaque)
}
