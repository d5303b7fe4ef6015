package symbolic

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/lockdep/lockdep/internal/source"
)

// An activation is one call of a function or a closure.
type activation struct {
	file      *source.File
	decl      *ast.FuncDecl
	around    *activation
	variables map[variable]*cell
	// guard is the one under which it was called.
	guard        *guard
	results      []*cell
	returnsError bool
	blocks       []*block
	awaited      awaited
}

func (f *function) signature() (*ast.FuncType, *ast.BlockStmt) {
	if f.closure != nil {
		return f.closure.Type, f.closure.Body
	}
	return f.decl.Type, f.decl.Body
}

func (r *run) closure(a *activation, e *ast.FuncLit) value {
	f := &function{file: a.file, decl: a.decl, closure: e, around: a}
	// No frame shows who called the closure that a goroutine or a handler begins with.
	if next := a.awaited.after(func(s stop) bool { return s.spawns == e }); next.isAny() {
		r.enter(f, r.unknownArguments(f, parameter), e.Pos(), next)
	}
	return f
}

// unknownArguments makes a symbol for each parameter.
func (r *run) unknownArguments(f *function, from origin) (args []argument) {
	signature, _ := f.signature()
	for _, p := range signature.Params.List {
		for i := range max(1, len(p.Names)) {
			s := &symbol{origin: from, at: p.Pos(), typ: goType{p.Type, f.file}}
			if i < len(p.Names) {
				s.what, s.at = "the parameter "+p.Names[i].Name, p.Names[i].Pos()
			}
			_, isVariadic := p.Type.(*ast.Ellipsis)
			if isVariadic {
				args = append(args, argument{value: spread{s}})
			} else {
				args = append(args, argument{value: s})
			}
		}
	}
	return args
}

// A spread is a slice that is passed for a variadic parameter.
type spread struct{ value }

// enter runs a function. One that is on no route gets few steps, and none if the run is deep in such functions.
func (r *run) enter(f *function, args []argument, at token.Pos, next awaited) value {
	signature, body := f.signature()
	offRoute := !next.isAny()
	if body == nil || offRoute && (len(r.offRoute) >= maxDepth || slices.Contains(r.offRoute, body)) {
		return r.resultOfUnfollowed(f, at)
	}
	if offRoute {
		outerLimit := r.limit
		r.offRoute, r.limit = append(r.offRoute, body), min(r.limit, r.steps+stepsPerCall, stepsOffRoute)
		defer func() { r.offRoute, r.limit = r.offRoute[:len(r.offRoute)-1], outerLimit }()
	}
	if !offRoute && next.isGuessed() && r.turns == 0 {
		r.unseenLock = r.lastLock
	}
	a := &activation{file: f.file, decl: f.decl, around: f.around, guard: r.guard, awaited: next}
	receiver := f.receiver
	if f.takesReceiver && len(args) > 0 {
		receiver, args = args[0].value, args[1:]
	}
	if f.closure == nil && f.decl.Recv.NumFields() > 0 && f.decl.Recv.List[0].Names != nil {
		r.define(a, f.decl.Recv.List[0].Names[0], receiver, goType{f.decl.Recv.List[0].Type, f.file})
	}
	r.bindParameters(a, signature.Params, args)
	r.declareResults(a, signature.Results)
	r.statements(a, body.List)
	if r.guard, r.exit = a.guard, running; r.steps >= r.limit {
		return r.resultOfUnfollowed(f, at)
	}
	results := make(tuple, len(a.results))
	for i, c := range a.results {
		results[i] = r.read(c)
	}
	if len(results) == 1 {
		return results[0]
	}
	return &results
}

func (r *run) resultOfUnfollowed(f *function, at token.Pos) value {
	result := lost(at, "a call that is too deep to follow")
	if signature, _ := f.signature(); signature.Results.NumFields() > 0 {
		result.typ = goType{signature.Results.List[0].Type, f.file}
	}
	return result
}

func (r *run) bindParameters(a *activation, parameters *ast.FieldList, args []argument) {
	for _, p := range parameters.List {
		t := goType{p.Type, a.file}
		for i := range max(1, len(p.Names)) {
			var v value
			if _, isVariadic := p.Type.(*ast.Ellipsis); isVariadic {
				v = r.rest(args, t)
			} else if len(args) > 0 {
				v, args = args[0].value, args[1:]
			}
			if i < len(p.Names) {
				r.define(a, p.Names[i], v, t)
			}
		}
	}
}

func (r *run) rest(args []argument, t goType) value {
	l := &list{typ: t}
	for _, arg := range args {
		if whole, isSpread := arg.value.(spread); isSpread {
			return whole.value
		}
		l.items = append(l.items, &cell{value: arg.value, guard: r.guard, at: arg.at})
	}
	return l
}

func (r *run) declareResults(a *activation, results *ast.FieldList) {
	if results == nil {
		return
	}
	for _, result := range results.List {
		t := goType{result.Type, a.file}
		a.returnsError = source.LastName(result.Type) == "error"
		if result.Names == nil {
			a.results = append(a.results, &cell{typ: t, guard: r.guard})
		}
		for _, name := range result.Names {
			a.results = append(a.results, r.define(a, name, r.zero(t), t))
		}
	}
}

func (r *run) arguments(a *activation, e *ast.CallExpr) (args []argument) {
	r.inTestData++
	defer func() { r.inTestData-- }()
	for _, arg := range e.Args {
		v := r.eval(a, arg)
		if several, isTuple := v.(*tuple); isTuple {
			for _, one := range *several {
				args = append(args, argument{one, arg.Pos()})
			}
		} else {
			args = append(args, argument{v, arg.Pos()})
		}
	}
	if e.Ellipsis.IsValid() && args != nil {
		args[len(args)-1].value = spread{args[len(args)-1].value}
	}
	return args
}

func (r *run) call(a *activation, e *ast.CallExpr) value {
	if t := (goType{e.Fun, a.file}); r.isType(t) && len(e.Args) == 1 {
		return r.convert(r.eval(a, e.Args[0]), t)
	}
	var callee, receiver value
	name := source.LastName(e.Fun)
	selector, isMethod := ast.Unparen(e.Fun).(*ast.SelectorExpr)
	if isMethod = isMethod && a.file.Imported(selector.X) == ""; isMethod {
		receiver = r.eval(a, selector.X)
	} else {
		callee = r.eval(a, e.Fun)
	}
	if builtin, isExternal := callee.(external); isExternal && builtin.importPath == "" && types.Universe.Lookup(name) != nil {
		return r.builtin(a, e, name)
	}
	args := r.arguments(a, e)
	line := r.tree.Line(e.Lparen)
	next := a.awaited.after(func(s stop) bool { return s.line == line && s.spawns == nil })
	if isMethod {
		callee = r.methodOnRoute(receiver, name, next)
	}
	if c, isChoice := callee.(*choice); isChoice {
		callee = c.then
	}
	switch callee := callee.(type) {
	case *function:
		return r.enter(callee, args, e.Pos(), next.within(callee))
	case *symbol:
		if f := next.function(); f != nil && takes(f, len(args)) {
			return r.enter(f, args, e.Pos(), next.within(f))
		}
	}
	c := call{name: name, args: args, at: e.Lparen, guard: r.guard}
	return r.callOut(outCall{call: c, expr: e, from: a, callee: callee, receiver: receiver, isMethod: isMethod, next: next})
}

func takes(f *function, count int) bool {
	signature, _ := f.signature()
	return signature.Params.NumFields() == count
}

func (r *run) isType(t goType) bool {
	switch e := ast.Unparen(t.expr).(type) {
	case *ast.ArrayType, *ast.MapType, *ast.InterfaceType, *ast.ChanType, *ast.FuncType:
		return true
	case *ast.StarExpr:
		return r.isType(goType{e.X, t.file})
	case *ast.IndexExpr:
		return r.isType(goType{e.X, t.file})
	case *ast.Ident:
		if _, isType := types.Universe.Lookup(e.Name).(*types.TypeName); isType && source.DeclarationOf(e) == nil {
			return true
		}
	}
	_, isDeclared := r.declarationOf(t.file, ast.Unparen(t.expr)).Node.(*ast.TypeSpec)
	return isDeclared
}

func (r *run) convert(v value, t goType) value {
	if r.shapeOf(t).isList() {
		return &list{typ: t, items: r.asList(v).items}
	}
	return v
}

// methodOnRoute asks the stack which method is called, and else the receiver's type.
func (r *run) methodOnRoute(receiver value, name string, next awaited) value {
	own := r.method(receiver, name)
	if own != nil && next.within(own).isAny() {
		return own
	}
	if f := next.function(); f != nil && f.closure == nil && f.decl.Name.Name == name && f.decl.Recv != nil {
		if !next.isGuessed() || own == nil && r.mayBe(receiver, source.Declaration{File: f.file, Node: f.decl}) {
			f.receiver = receiver
			return f
		}
	}
	if own != nil {
		return own
	}
	if r.pathTo(typeOf(receiver), func(f field) bool { return f.name == name }, 0) != nil {
		return r.field(receiver, name)
	}
	// The statement itself goes through an interface to the driver.
	if f := r.soleImplementation(receiver, name); f != nil && !next.ends() {
		return f
	}
	return nil
}

// method returns a method of a value's own type, or of one that it embeds.
func (r *run) method(receiver value, name string) *function {
	t := typeOf(receiver)
	d := r.ownMethod(t, name)
	if d.Node == nil {
		for _, f := range r.pathTo(t, func(f field) bool { return f.embedded && r.ownMethod(f.typ, name).Node != nil }, 0) {
			d, receiver = r.ownMethod(f.typ, name), r.field(receiver, f.name)
		}
	}
	if d.Node == nil {
		return nil
	}
	return &function{file: d.File, decl: d.Node.(*ast.FuncDecl), receiver: receiver}
}

// mayBe reports whether a call on a receiver that has no such method of its own may reach this one.
func (r *run) mayBe(receiver value, method source.Declaration) bool {
	shape := r.shapeOf(typeOf(receiver))
	if of, isInterface := shape.expr.(*ast.InterfaceType); isInterface {
		return r.implements(method, of)
	}
	return shape.expr == nil && historyOf(receiver).calls == nil && len(r.tree.Methods(method.Node.(*ast.FuncDecl).Name.Name)) == 1
}

func (r *run) soleImplementation(receiver value, name string) *function {
	of, isInterface := r.shapeOf(typeOf(receiver)).expr.(*ast.InterfaceType)
	if !isInterface || isDriverMethod(name) {
		return nil
	}
	methods := slices.DeleteFunc(slices.Clone(r.tree.Methods(name)), func(d source.Declaration) bool { return !r.implements(d, of) })
	if len(methods) != 1 {
		return nil
	}
	decl := methods[0].Node.(*ast.FuncDecl)
	concrete := &symbol{origin: state, at: decl.Pos(), what: "a field of " + receiverOf(decl), typ: goType{decl.Recv.List[0].Type, methods[0].File}}
	if s, isSymbol := r.deref(receiver).(*symbol); isChoice(receiver) || isSymbol && s.isElement || r.isPlainData(concrete.typ) && !isSteady(receiver) {
		concrete = &symbol{op: "as " + receiverOf(decl), args: []value{receiver}, typ: concrete.typ}
	}
	return &function{file: methods[0].File, decl: decl, receiver: concrete}
}

// apply calls a function that a library has been given.
func (r *run) apply(f value, at token.Pos, values ...value) value {
	args := make([]argument, len(values))
	for i, v := range values {
		args[i] = argument{v, at}
	}
	if own, isOwn := f.(*function); isOwn {
		return r.enter(own, args, at, awaited{})
	}
	name, _ := f.(external)
	return r.callOut(outCall{call: call{name: name.name, args: args, at: at}, callee: f})
}

func (r *run) builtin(a *activation, e *ast.CallExpr, name string) value {
	if len(e.Args) == 0 {
		return nil
	}
	switch t := (goType{e.Args[0], a.file}); name {
	case "new":
		return pointer{&cell{value: r.zero(t), typ: t, guard: r.guard}}
	case "make":
		return r.made(a, e, t)
	}
	args := r.arguments(a, e)
	if len(args) == 0 {
		return nil
	}
	result := args[0].value
	switch name {
	case "len", "cap":
		return r.length(result)
	case "append":
		if r.isScalar(result) {
			return derive("+", valuesIn(args)...)
		}
		r.noteFiller()
		return r.joined(typeOf(result), r.asList(result), r.asList(r.rest(args[1:], goType{})), e.Pos())
	case "copy":
		from, to := r.valuesOf(r.asList(args[1].value)), r.asList(result).items
		for i := range min(len(from), len(to)) {
			r.write(to[i], from[i])
		}
	case "min":
		for _, arg := range args[1:] {
			result = either(less(arg.value, result), arg.value, result)
		}
	case "max":
		for _, arg := range args[1:] {
			result = either(less(result, arg.value), arg.value, result)
		}
	case "panic":
		r.fail()
	}
	return result
}

func (r *run) length(v value) value {
	if r.isScalar(v) {
		return &symbol{op: "len", args: []value{v}, lossy: true}
	}
	if m, isMap := r.collection(v).(*mapping); isMap {
		return integer(len(m.keys))
	}
	return integer(len(r.asList(v).items))
}

func (r *run) made(a *activation, e *ast.CallExpr, t goType) value {
	shape := r.shapeOf(t)
	if _, isMap := shape.expr.(*ast.MapType); isMap {
		return &mapping{typ: t}
	}
	if _, isChannel := shape.expr.(*ast.ChanType); isChannel || len(e.Args) < 2 {
		return &symbol{origin: input, at: e.Pos(), what: "a channel", typ: t}
	}
	if !shape.isList() && !shape.isOpen() {
		return &symbol{op: "bytes", typ: t}
	}
	n, known := intOf(r.eval(a, e.Args[1]))
	if !known {
		n = 2
	}
	const maxLength = 64
	return r.listOf(t, make([]value, min(max(n, 0), maxLength))...)
}

func valuesIn(args []argument) []value {
	values := make([]value, len(args))
	for i, arg := range args {
		if values[i] = arg.value; isSpread(arg.value) {
			values[i] = arg.value.(spread).value
		}
	}
	return values
}

func isSpread(v value) bool {
	_, is := v.(spread)
	return is
}
