package infer

import (
	"slices"
	"strings"

	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/internal/value"
	"github.com/lockdep/lockdep/locks/internal/request"
	"github.com/lockdep/lockdep/locks/model"
)

func (sc *scope) values(exprs []*parser.Expr) []vector {
	vectors := make([]vector, 0, len(exprs))
	for _, e := range exprs {
		vectors = append(vectors, sc.value(e))
	}
	return vectors
}

// value evaluates an expression as far as it can be, and takes the locks of its
// calls and subqueries.
func (sc *scope) value(e *parser.Expr) vector {
	switch e.Kind {
	case parser.Number, parser.String:
		return scalar(sc.constant(e))
	case parser.Null:
		return scalar(value.Value{State: value.Null})
	case parser.Default:
		return scalar(value.Value{State: value.Default})
	case parser.Param:
		return sc.frame.param(e.Index)
	case parser.Column:
		return sc.column(e)
	case parser.Call:
		if sc.results[e] == nil {
			result := sc.tx.identified(sc.call(e))
			put(&sc.results, e, &result)
		}
		return *sc.results[e]
	case parser.Subquery:
		return first(sc.subquery(e.Query))
	case parser.Gather:
		return gather(sc.subquery(e.Query).column(0))
	case parser.Cast:
		return cast(sc.value(e.Args[0]), e.Text, e.Index)
	case parser.Case:
		return sc.choose(e.Args)
	case parser.Operator:
		if differ, ok := sc.frame.comparesVersions(e); ok {
			return scalar(differ)
		}
		if e.Text == parser.Coalesce {
			return sc.coalesce(e.Args)
		}
	}
	args := sc.values(e.Args)
	if e.Kind == parser.Operator && len(args) == 2 && args[0].id != 0 && args[0].id == args[1].id {
		if v, decided := onEqualSides[e.Text]; decided {
			return scalar(v)
		}
	}
	if e.Kind == parser.Array {
		v := combine(args, func(elements []value.Value) value.Value { return value.Array(slices.Clone(elements)) })
		if len(args) > 0 {
			v.hash = args[0].hash
		}
		return v
	}
	return operate(e, args)
}

func (sc *scope) constant(e *parser.Expr) value.Value {
	v := value.Value{State: value.Known, Text: e.Text, Literal: true}
	if e.Kind == parser.Number {
		v.Type = value.Numeric
	} else if e.IsBoolean() {
		v.Type = value.Boolean
	}
	if s := sc.frame.statement; s != nil && !s.Sent.IsLiteral(e) {
		v.Literal, v.Argument = false, value.Inlined
	}
	return v
}

// operate applies an operator or a built-in function. An unknown result may still be steady, or made up, as its arguments are.
func operate(e *parser.Expr, args []vector) vector {
	op := operationOf(e)
	return apply(func(args []value.Value) value.Value {
		result := op(args)
		if result.State != value.Unknown || result.Steady != 0 {
			return result
		}
		for _, arg := range args {
			switch {
			case arg.State == value.Generated && keepsApart[e.Text]:
				return generatedValue
			case arg.State != value.Known && arg.Steady == 0:
				return value.Value{Text: result.Text}
			}
			result.Steady = max(result.Steady, arg.Steady)
		}
		if result.Steady == value.Instant && e.Text != "+" && e.Text != "-" && e.Text != "timezone" {
			result.Steady = value.Clock
		}
		return result
	}, args)
}

// keepsApart has the operations that give different results for different arguments, or nearly so.
var keepsApart = map[string]bool{"||": true, "+": true, "concat": true, "encode": true, "format": true, "lpad": true, "replace": true, "upper": true}

// apply runs an operation. Arithmetic on a hash, as in abs(hashtext(x)) % 64, is
// skipped, so that the result still stands for the text that was hashed.
func apply(op operation, args []vector) vector {
	if i := slices.IndexFunc(args, func(v vector) bool { return v.hash != "" }); i >= 0 {
		for j, other := range args {
			if j != i && (other.hash != "" || other.single().State != value.Known) {
				return combine(args, unknown)
			}
		}
		return args[i]
	}
	return combine(args, op)
}

func (sc *scope) subquery(q *parser.Query) *relation {
	if sc.relations[q] == nil {
		put(&sc.relations, q, sc.query(q, noResult))
	}
	return sc.relations[q]
}

// first returns a relation's one value.
func first(r *relation) vector {
	v := r.column(0)
	if v.dim != nil && v.dim.owner == nil {
		return vector{one: v.single(), origin: v.origin, hash: v.hash}
	}
	return v
}

// gather makes an array of a column, if its values and their order are known.
func gather(v vector) vector {
	if !v.dim.inSequence() || v.dim.listed() == 0 || v.dim == nil {
		return vector{}
	}
	elements := make([]value.Value, v.dim.size)
	for nth := range elements {
		elements[nth] = v.at(v.dim.index(nth))
	}
	return vector{one: value.Array(elements), hash: v.hash}
}

func cast(v vector, typeName string, length int) vector {
	if v.one.Steady == value.Instant && !strings.HasPrefix(typeName, "timestamp") {
		v.one.Steady = value.Clock
	}
	if v.hash == "" && v.many == nil && v.one.State == value.Known {
		v.one = v.one.Cast(typeName, length)
	}
	return v.as(typeName)
}

// onEqualSides has what operators give for two sides that are unknown but the same.
var onEqualSides = map[string]value.Value{
	"=": value.Bool(true), "<>": value.Bool(false), parser.IsDistinct: value.Bool(false),
	"<": value.Bool(false), ">": value.Bool(false), "-": value.Int(0),
}

// coalesce stops at the first value, as the server does.
func (sc *scope) coalesce(args []*parser.Expr) vector {
	first := sc.value(args[0])
	switch state := first.single().State; {
	case len(args) == 1, state == value.Known:
		return first.plain()
	case state == value.Null:
		return sc.coalesce(args[1:])
	}
	var rest vector
	sc.tx.under(request.Uncertain, nil, func() { rest = sc.coalesce(args[1:]) })
	return combine([]vector{first, rest}, coalesce)
}

// choose evaluates a CASE. An arm that may not run takes its locks uncertainly.
func (sc *scope) choose(args []*parser.Expr) vector {
	if len(args) == 1 {
		return sc.value(args[0])
	}
	condition := sc.value(args[0])
	holds, known := condition.single().Truth()
	switch {
	case known && holds:
		return sc.value(args[1])
	case known:
		return sc.choose(args[2:])
	}
	arms := []vector{condition, {}, {}}
	sc.tx.under(request.Uncertain, nil, func() {
		sc.tx.alternatives(func() { arms[1] = sc.value(args[1]) }, func() { arms[2] = sc.choose(args[2:]) })
	})
	return combine(arms, unknown)
}

// takesLocks reports whether an expression calls, outside any subquery, a function that may lock.
func takesLocks(e *parser.Expr) bool {
	if !e.Active {
		return false
	}
	return e.Kind == parser.Call && (isAdvisory(e) || !parser.IsBuiltin(functionOf(e))) || slices.ContainsFunc(e.Args, takesLocks)
}

func functionOf(call *parser.Expr) parser.Name {
	return parser.Name{Schema: call.Qualifier, Name: call.Text}
}

func (sc *scope) call(e *parser.Expr) vector {
	outcome := sc.outcome
	sc.outcome = nil
	args := sc.values(e.Args)
	switch {
	case e.Text == "nextval" && len(args) == 1, e.Text == "setval" && len(args) > 0:
		if name := args[0].single(); name.State == value.Known {
			sc.tx.lockSequence(name.Text, model.RowExclusive)
		}
	case !parser.IsBuiltin(functionOf(e)):
		return sc.callFunction(e, args)
	case isAdvisory(e):
		sc.tx.advisory(e.Text, sc.standIns(e.Args, args), outcome)
		return vector{}
	case strings.HasPrefix(e.Text, "hashtext"), e.Text == "md5":
		if len(args) > 0 && args[0].one.State == value.Generated {
			return args[0]
		} else if len(args) > 0 {
			return vector{one: args[0].one, many: args[0].many, dim: args[0].dim, origin: args[0].origin, hash: e.Text, stems: args[0].stems}
		}
	case e.Text == "unnest" && len(args) == 1:
		return sc.alongside(sc.spreadArray(args[0]))
	case e.Text == "generate_series":
		return sc.alongside(series(args))
	case e.Text == "array_agg" && len(args) == 1:
		return vector{}
	case e.Text == "pg_trigger_depth":
		return scalar(value.Int(sc.frame.triggerDepth))
	}
	return operate(e, args)
}

// alongside pairs a set-returning function's rows with those of the others in its select list.
func (sc *scope) alongside(v vector) vector {
	switch {
	case v.dim == nil:
	case sc.spread == nil:
		sc.spread = sc.claim(v.dim)
	case len(v.many) == sc.spread.size:
		v.dim = sc.spread
	default:
		v = vector{dim: sc.spread}
	}
	return v
}

func series(args []vector) vector {
	const maxListed = 1000
	bounds := [3]int{2: 1}
	for i, arg := range args[:min(len(args), len(bounds))] {
		n, ok := arg.single().Int()
		bounds[i] = n
		if !ok {
			return vector{dim: unlisted(byCaller)}
		}
	}
	from, to, step := bounds[0], bounds[1], bounds[2]
	var values []value.Value
	for n := from; step > 0 && n <= to || step < 0 && n >= to; n += step {
		values = append(values, value.Int(n))
		if len(values) > maxListed {
			return vector{dim: unlisted(byCaller)}
		}
	}
	return listed(values)
}
