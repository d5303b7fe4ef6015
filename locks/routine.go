package locks

import (
	"cmp"
	"slices"

	"github.com/lockdep/lockdep/fkeys"
	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/internal/value"
)

// A frame has the parameters and variables of the user's statement, or of one
// call of a function.
type frame struct {
	// execution is set for the user's statement.
	execution *Execution
	params    []vector
	// variables has a record's fields as "record.field".
	variables map[string]vector
	name      string
	path      searchPath
	result    []vector // what each RETURN that may be reached gives

	trigger      *fkeys.Trigger
	write        *write
	triggerDepth int
}

func (f *frame) param(number int) vector {
	switch i := number - 1; {
	case i >= 0 && i < len(f.params):
		return f.params[i]
	case i >= 0 && f.execution != nil && i < len(f.execution.Args):
		return scalar(f.execution.Args[i].value())
	}
	return vector{}
}

func (f *frame) variable(qualifier, name string) (v vector, found bool) {
	if qualifier == "" || qualifier == f.name {
		v, found = f.variables[name]
		return v, found
	}
	if v, found = f.variables[qualifier+"."+name]; found {
		return v, true
	}
	if v, found = f.version(qualifier, name); found {
		return v, true
	}
	record, found := f.variables[qualifier]
	return vector{dim: record.dim}, found
}

// callRoutine follows a call of a function that may be the user's.
func (p *replayer) callRoutine(call *parser.Expr, args []vector, sc *scope) vector {
	name := functionOf(call)
	overloads := p.x.schema.overloads(name, sc.frame.path)
	if _, read := p.x.schema.Functions(fkeys.Name(name)); sc.frame.path == nil && (!read || p.x.schema.Failure(fkeys.Name(name)) != nil) {
		p.noteUnread(name, "function")
	}
	var arms []func()
	var results []vector
	for _, function := range p.candidates(overloads, call, args) {
		arms = append(arms, func() { results = append(results, p.callEachRow(function, call, args, sc)) })
	}
	switch len(arms) {
	case 0:
		return apply(unknown, args)
	case 1:
		arms[0]()
		return results[0]
	}
	p.under(uncertain, nil, func() { p.alternatives(arms...) }) // only types tell them apart
	return combine(args, unknown)
}

// candidates returns the overloads that a call's arguments fit.
func (p *replayer) candidates(overloads []*fkeys.Function, call *parser.Expr, args []vector) (fit []*fkeys.Function) {
	for _, function := range overloads {
		_, fits := bindArguments(function, call, args)
		if fits && !slices.ContainsFunc(fit, func(other *fkeys.Function) bool { return other.Source == function.Source }) {
			fit = append(fit, function)
		}
	}
	// The server prefers a plain function to a variadic one, and one overload
	// that calls its own name usually means another.
	for _, unlikely := range []func(*fkeys.Function) bool{
		func(f *fkeys.Function) bool { return slices.Contains(p.running, f.OID) },
		func(f *fkeys.Function) bool { return isVariadic(f) && call.Index == 0 },
	} {
		if likely := slices.DeleteFunc(slices.Clone(fit), unlikely); len(likely) > 0 {
			fit = likely
		}
	}
	return fit
}

func isVariadic(function *fkeys.Function) bool {
	return slices.ContainsFunc(function.Params, func(param fkeys.Param) bool { return param.Mode == fkeys.Variadic })
}

// bindArguments makes the frame of a call, if its arguments fit the function.
func bindArguments(function *fkeys.Function, call *parser.Expr, args []vector) (f *frame, fits bool) {
	inputs := slices.DeleteFunc(slices.Clone(function.Params), func(param fkeys.Param) bool {
		return !function.Procedure && param.Mode != fkeys.In && param.Mode != fkeys.InOut && param.Mode != fkeys.Variadic
	})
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
			if i = slices.IndexFunc(inputs, func(param fkeys.Param) bool { return param.Name == name }); i < 0 {
				return nil, false
			}
		}
		f.params[i] = arg.plain()
	}
	for i, param := range inputs {
		f.variables[param.Name] = f.params[i]
	}
	return f, true
}

// callEachRow calls a function once for each of the rows that its arguments vary over.
func (p *replayer) callEachRow(function *fkeys.Function, call *parser.Expr, args []vector, sc *scope) (result vector) {
	var dim *dimension
	for _, arg := range args {
		dim = cmp.Or(dim, arg.dim)
	}
	eachTurn(dim, func(i int) {
		turn := slices.Clone(args)
		for j := range turn {
			if i >= 0 {
				turn[j] = turn[j].row(dim, i)
			}
		}
		f, _ := bindArguments(function, call, turn)
		f.path, f.triggerDepth = sc.frame.path, sc.frame.triggerDepth
		if !function.Strict || !slices.ContainsFunc(turn, isAllNull) {
			p.runFunction(function, f)
		}
		if result = (vector{dim: dim}); i < 0 && len(f.result) == 1 {
			result = f.result[0]
		}
	})
	if function.ReturnsSet {
		return sc.alongside(vector{dim: unlisted(byCaller)})
	}
	return result
}

func (p *replayer) runFunction(function *fkeys.Function, f *frame) {
	f.path = f.path.within(function)
	p.enter(function.OID, func() { p.runBody(p.x.schema.body(function), function.Name, f) })
}
