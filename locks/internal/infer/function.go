package infer

import (
	"cmp"
	"slices"

	"github.com/lockdep/lockdep/internal/catalog"
	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/internal/value"
	"github.com/lockdep/lockdep/locks/internal/request"
	"github.com/lockdep/lockdep/locks/internal/schema"
)

// A frame has the parameters and variables of the user's statement, or of one
// call of a function.
type frame struct {
	// statement is set for the user's statement.
	statement *Statement
	params    []vector
	// variables has a record's fields as "record.field".
	variables map[string]vector
	name      string
	path      schema.FunctionPath
	result    []vector // what each RETURN that may be reached gives
	// opened has the cursors that the call has opened.
	opened []*cursor

	trigger      *catalog.Trigger
	write        *write
	triggerDepth int
	// readsRow is set once a trigger's function has looked at the rows that fired it.
	readsRow bool
}

func (f *frame) param(number int) vector {
	switch i := number - 1; {
	case i >= 0 && i < len(f.params):
		return f.params[i]
	case f.statement != nil:
		return scalar(f.statement.Sent.Argument(number))
	}
	return vector{}
}

func (f *frame) variable(qualifier, name string) (v vector, found bool) {
	if qualifier == "" || qualifier == f.name {
		if v, found := f.variables[name]; found {
			return v, true
		}
		return f.triggerVariable(name)
	}
	if v, found := f.variables[qualifier+"."+name]; found {
		return v, true
	}
	if v, found := f.version(qualifier, name); found {
		return v, true
	}
	record, found := f.variables[qualifier]
	return vector{dim: record.dim}, found
}

// callFunction follows a call of a function that may be the user's.
func (sc *scope) callFunction(call *parser.Expr, args []vector) vector {
	name := functionOf(call)
	overloads, known := sc.tx.names.Functions(name, sc.frame.path)
	if !known {
		sc.tx.noteUnread(name, "function")
	}
	var arms []func()
	var results []vector
	for _, function := range sc.tx.candidates(overloads, call, args) {
		arms = append(arms, func() { results = append(results, sc.callEachRow(function, call, args)) })
	}
	switch len(arms) {
	case 0:
		return operate(call, args)
	case 1:
		arms[0]()
		return results[0]
	}
	sc.tx.under(request.Uncertain, nil, func() { sc.tx.alternatives(arms...) }) // only types tell them apart
	return combine(args, unknown)
}

// candidates returns the overloads that a call's arguments fit.
func (tx *Transaction) candidates(overloads []*schema.Function, call *parser.Expr, args []vector) (fit []*schema.Function) {
	for _, function := range overloads {
		_, fits := bindArguments(function, call, args)
		if fits && !slices.ContainsFunc(fit, func(other *schema.Function) bool { return other.Source == function.Source }) {
			fit = append(fit, function)
		}
	}
	// The server prefers a plain function to a variadic one, and one overload
	// that calls its own name usually means another.
	for _, unlikely := range []func(*schema.Function) bool{
		func(f *schema.Function) bool { return slices.Contains(tx.running, f.OID) },
		func(f *schema.Function) bool { return isVariadic(f) && call.Index == 0 },
	} {
		if likely := slices.DeleteFunc(slices.Clone(fit), unlikely); len(likely) > 0 {
			fit = likely
		}
	}
	return fit
}

func isVariadic(function *schema.Function) bool {
	return slices.ContainsFunc(function.Params, func(param catalog.Param) bool { return param.Mode == catalog.Variadic })
}

// bindArguments makes the frame of a call, if its arguments fit the function.
func bindArguments(function *schema.Function, call *parser.Expr, args []vector) (f *frame, fits bool) {
	var inputs []catalog.Param
	var types []string
	for i, param := range function.Params {
		if function.Procedure || param.Mode == catalog.In || param.Mode == catalog.InOut || param.Mode == catalog.Variadic {
			inputs, types = append(inputs, param), append(types, function.ParamTypes[i])
		}
	}
	if last := len(inputs) - 1; isVariadic(function) && call.Index == 0 && len(args) > last {
		rest := combine(args[last:], func(values []value.Value) value.Value { return value.Array(slices.Clone(values)) })
		args = append(args[:last:last], rest)
	}
	if len(args) > len(inputs) || len(args) < len(inputs)-function.Defaults {
		return nil, false
	}
	f = &frame{params: make([]vector, len(inputs)), variables: map[string]vector{}}
	for i, arg := range args {
		if call.ArgNames != nil && call.ArgNames[i] != "" {
			name := call.ArgNames[i]
			i = slices.IndexFunc(inputs, func(param catalog.Param) bool { return param.Name == name })
			if i < 0 {
				return nil, false
			}
		}
		f.params[i] = arg.plain().as(types[i])
	}
	for i, param := range inputs {
		f.variables[param.Name] = f.params[i]
	}
	return f, true
}

// callEachRow calls a function once for each of the rows that its arguments vary over.
func (sc *scope) callEachRow(function *schema.Function, call *parser.Expr, args []vector) (result vector) {
	var dim *dimension
	for _, arg := range args {
		dim = cmp.Or(dim, arg.dim)
	}
	eachRow(dim, func(i int) {
		iteration := slices.Clone(args)
		for j := range iteration {
			if i >= 0 {
				iteration[j] = iteration[j].row(dim, i)
			}
		}
		f, _ := bindArguments(function, call, iteration)
		f.path, f.triggerDepth, sc.tx.readsValues = sc.frame.path, sc.frame.triggerDepth, true
		if !function.Strict || !slices.ContainsFunc(iteration, isAllNull) {
			sc.tx.runFunction(function, f)
		}
		result = vector{dim: dim}
		if i < 0 && len(f.result) == 1 {
			result = f.result[0]
		}
		if len(args) == 0 && result.one == (value.Value{}) && result.many == nil && sc.tx.draws(function, 0) {
			result.one = generatedValue
		}
		for _, arg := range args {
			result.stems |= arg.stems
		}
	})
	if function.ReturnsSet {
		return sc.alongside(vector{dim: unlisted(byCaller)})
	}
	return result
}

func (tx *Transaction) runFunction(function *schema.Function, f *frame) {
	f.path = f.path.Within(function)
	tx.enter(function.OID, func() { tx.runBody(function.Body, function.Name, f) })
}
