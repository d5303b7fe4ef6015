package symbolic

import (
	"go/ast"
	"go/constant"
	"go/token"
	"strings"

	"github.com/lockdep/lockdep/internal/source"
)

// evalAll evaluates the right side of an assignment to so many places.
func (r *run) evalAll(a *activation, exprs []ast.Expr, places int) []value {
	if len(exprs) == 1 && places > 1 {
		return r.evalSeveral(a, exprs[0], places)
	}
	values := make([]value, len(exprs))
	for i, e := range exprs {
		values[i] = r.eval(a, e)
	}
	return values
}

func (r *run) evalSeveral(a *activation, e ast.Expr, places int) (values []value) {
	if entry, isIndex := ast.Unparen(e).(*ast.IndexExpr); isIndex {
		if m, isMap := r.collection(r.eval(a, entry.X)).(*mapping); isMap {
			v, found := r.lookUp(m, r.eval(a, entry.Index))
			return []value{v, found}
		}
	}
	v := r.eval(a, e)
	if several, isTuple := v.(*tuple); isTuple {
		values = *several
	} else {
		values = []value{v}
	}
	for len(values) < places {
		// The other results of an unknown function go with its first.
		values = append(values, &symbol{op: "result " + string(rune('0'+len(values))), args: []value{v}, at: e.Pos(), history: historyOf(v)})
	}
	return values
}

func historyOf(v value) history {
	if s, isSymbol := v.(*symbol); isSymbol {
		return s.history
	}
	return history{}
}

func (r *run) eval(a *activation, e ast.Expr) value {
	if !r.step() {
		return lost(e.Pos(), "code that is too long to follow")
	}
	switch e := ast.Unparen(e).(type) {
	case *ast.BasicLit:
		return r.literal(a, e)
	case *ast.Ident:
		return r.name(a, e)
	case *ast.SelectorExpr:
		return r.selector(a, e)
	case *ast.CallExpr:
		return r.call(a, e)
	case *ast.BinaryExpr:
		return r.binary(a, e)
	case *ast.UnaryExpr:
		return r.unary(a, e)
	case *ast.StarExpr:
		return r.deref(r.eval(a, e.X))
	case *ast.IndexExpr:
		return r.index(a, e)
	case *ast.IndexListExpr:
		return r.eval(a, e.X)
	case *ast.SliceExpr:
		return r.slice(a, e)
	case *ast.TypeAssertExpr:
		return r.typed(r.eval(a, e.X), goType{e.Type, a.file})
	case *ast.CompositeLit:
		return r.composite(a, e, goType{e.Type, a.file})
	case *ast.FuncLit:
		return r.closure(a, e)
	}
	return lost(e.Pos(), "an expression that is not followed")
}

// literal takes what a test writes for any value that production may pass.
func (r *run) literal(a *activation, e *ast.BasicLit) value {
	if a.file.IsTest && r.inTestData > 0 {
		return &symbol{origin: parameter, at: e.Pos(), what: "a test's value"}
	}
	return literal{constant.MakeFromLiteral(e.Value, e.Kind, 0)}
}

func (r *run) name(a *activation, e *ast.Ident) value {
	if source.DeclarationOf(e) == nil {
		switch e.Name {
		case "nil", "_":
			return nil
		case "true", "false":
			return boolean(e.Name == "true")
		case "iota":
			return &symbol{origin: state, at: e.Pos(), what: "a constant"}
		}
	}
	if c := r.variable(a, e); c != nil {
		return r.read(c)
	}
	return r.declared(a, e, "")
}

// declared returns the function that a name stands for.
func (r *run) declared(a *activation, e ast.Expr, importPath string) value {
	d := r.declarationOf(a.file, e)
	if decl, isFunction := d.Node.(*ast.FuncDecl); isFunction {
		return &function{file: d.File, decl: decl}
	}
	return external{importPath, source.LastName(e)}
}

func (r *run) selector(a *activation, e *ast.SelectorExpr) value {
	if importPath := a.file.Imported(e.X); importPath != "" {
		if c := r.global(a.file, e); c != nil {
			return r.read(c)
		}
		return r.declared(a, e, importPath)
	}
	if t := (goType{e.X, a.file}); r.isType(t) {
		if d := r.ownMethod(t, e.Sel.Name); d.Node != nil {
			return &function{file: d.File, decl: d.Node.(*ast.FuncDecl), takesReceiver: true}
		}
	}
	x := r.eval(a, e.X)
	if s := r.shapeOf(typeOf(x)); s.name != "" && r.pathTo(typeOf(x), func(f field) bool { return f.name == e.Sel.Name }, 0) == nil {
		if method := r.method(x, e.Sel.Name); method != nil {
			return method
		}
	}
	return r.field(x, e.Sel.Name)
}

// isError goes by the name, and takes every error to be nil: a transaction that has met one goes no further.
func isError(e ast.Expr) bool {
	if c, isCall := e.(*ast.CallExpr); isCall {
		e = c.Fun
	}
	name := strings.ToLower(source.LastName(e))
	return strings.HasPrefix(name, "err") || strings.HasSuffix(name, "err")
}

func (r *run) binary(a *activation, e *ast.BinaryExpr) value {
	x := r.eval(a, e.X)
	if holds, known := truthOf(x); known && (e.Op == token.LAND && !holds || e.Op == token.LOR && holds) && r.awaitedIn(a, e.Y) == nil {
		return boolean(holds)
	}
	y := r.eval(a, e.Y)
	switch e.Op {
	case token.LAND:
		return either(x, orNo(y), no)
	case token.LOR:
		return either(x, yes, orNo(y))
	case token.LSS:
		return less(x, y)
	case token.GTR:
		return less(y, x)
	case token.LEQ:
		return not(less(y, x))
	case token.GEQ:
		return not(less(x, y))
	case token.EQL, token.NEQ:
		same := equal(x, y)
		if source.LastName(e.Y) == "nil" {
			same = r.isNil(x, e.X)
		}
		if e.Op == token.NEQ {
			return not(same)
		}
		return same
	}
	return operate(e.Op, x, y)
}

func orNo(v value) value {
	if v == nil {
		return no
	}
	return v
}

func (r *run) isNil(v value, e ast.Expr) value {
	switch v := v.(type) {
	case *symbol, *choice:
		if !isError(e) && !r.shapeOf(typeOf(v)).isList() {
			return lost(e.Pos(), "whether a value is nil")
		}
		return boolean(isError(e))
	case *list:
		return boolean(len(v.items) == 0)
	}
	return boolean(v == nil || isError(e))
}

func operate(op token.Token, x, y value) value {
	if x == nil {
		x = integer(0)
	}
	a, aIsLiteral := x.(literal)
	b, bIsLiteral := y.(literal)
	switch {
	case !aIsLiteral || !bIsLiteral || a.Kind() != b.Kind():
	case op == token.ADD && a.Kind() != constant.Bool, (op == token.SUB || op == token.MUL) && a.Kind() == constant.Int:
		return literal{constant.BinaryOp(a.Value, op, b.Value)}
	case op == token.QUO && a.Kind() == constant.Int && constant.Sign(b.Value) != 0:
		return literal{constant.BinaryOp(a.Value, token.QUO_ASSIGN, b.Value)}
	case op == token.REM && a.Kind() == constant.Int && constant.Sign(b.Value) != 0:
		return literal{constant.BinaryOp(a.Value, op, b.Value)}
	}
	// A counter that an arm may have raised stays a number, so that it can be an index.
	if c, isChoice := x.(*choice); isChoice && bIsLiteral && isLiteral(c.then) {
		return c.between(operate(op, c.then, y), operate(op, c.otherwise, y))
	}
	// A mask or a shift by one only clears a hash's sign.
	n, _ := intOf(y)
	const small = 1 << 24
	lossy := op == token.QUO || op == token.SHR && n > 1 || (op == token.REM || op == token.AND) && (!bIsLiteral || 0 < n && n < small) && !isSignMask(y)
	return &symbol{op: op.String(), args: []value{x, y}, lossy: lossy}
}

func isSignMask(v value) bool {
	name, isExternal := v.(external)
	return isExternal && name.importPath == "math"
}

func (r *run) unary(a *activation, e *ast.UnaryExpr) value {
	if e.Op == token.AND {
		if _, isComposite := e.X.(*ast.CompositeLit); !isComposite {
			if c := r.cellOf(a, e.X); c != nil {
				return pointer{c}
			}
		}
		return pointer{r.newCell(r.eval(a, e.X))}
	}
	switch x := r.eval(a, e.X); e.Op {
	case token.NOT:
		return not(x)
	case token.SUB:
		return r.through(x, func(x value) value { return operate(token.SUB, integer(0), x) })
	case token.ARROW:
		return &symbol{origin: input, at: e.Pos(), what: "a channel", typ: r.shapeOf(typeOf(x)).element()}
	default:
		return x
	}
}

func (r *run) index(a *activation, e *ast.IndexExpr) value {
	x := r.eval(a, e.X)
	switch x.(type) {
	case *function, external:
		return x
	}
	index := r.eval(a, e.Index)
	if r.isScalar(x) {
		return &symbol{op: "byte", args: []value{x, index}, lossy: true}
	}
	if s, isSymbol := x.(*symbol); isSymbol && s.typ.expr == nil && !isLiteral(index) {
		return s.entry(index, goType{})
	}
	if m, isMap := r.collection(x).(*mapping); isMap {
		v, _ := r.lookUp(m, index)
		return v
	}
	return r.item(r.asList(x), index, e.Pos())
}

// isScalar reports whether a value that is indexed or sliced is a text or an ID, and no list.
func (r *run) isScalar(v value) bool {
	switch v := r.simplified(r.deref(v)).(type) {
	case *choice:
		return r.isScalar(v.then)
	case *symbol:
		shape := r.shapeOf(v.typ)
		_, isArray := shape.expr.(*ast.ArrayType)
		return shape.isBasic() || isArray && !shape.isList() || strings.Contains(shape.importPath, "id") || v.op == hashOp
	}
	return isLiteral(v)
}

func (r *run) slice(a *activation, e *ast.SliceExpr) value {
	x := r.eval(a, e.X)
	if x == nil || e.Low == nil && e.High == nil || r.isScalar(x) {
		return x
	}
	l := r.asList(x)
	bound := func(e ast.Expr, otherwise int) int {
		if e != nil {
			if n, known := intOf(r.eval(a, e)); known {
				return min(max(n, 0), len(l.items))
			}
		}
		return otherwise
	}
	low := bound(e.Low, 0)
	return &list{typ: l.typ, items: l.items[low:max(low, bound(e.High, len(l.items)))]}
}

func (r *run) composite(a *activation, e *ast.CompositeLit, t goType) value {
	r.inTestData++
	defer func() { r.inTestData-- }()
	shape := r.shapeOf(t)
	element := func(e ast.Expr, t goType) value {
		if inner, isComposite := e.(*ast.CompositeLit); isComposite && inner.Type == nil {
			return r.composite(a, inner, t)
		}
		return r.typed(r.eval(a, e), t)
	}
	_, isMap := shape.expr.(*ast.MapType)
	_, isArray := shape.expr.(*ast.ArrayType)
	l, m, fields := &list{typ: t}, &mapping{typ: t}, r.fieldsOf(shape)
	s := &record{typ: t, guard: r.guard}
	for i, item := range e.Elts {
		pair, isPair := item.(*ast.KeyValueExpr)
		if isPair {
			item = pair.Value
		}
		switch {
		case isArray, !isPair && !shape.isStruct():
			l.items = append(l.items, &cell{value: element(item, shape.element()), guard: r.guard, at: item.Pos()})
		case isPair && (isMap || source.LastName(pair.Key) == ""):
			m.keys, m.cells = append(m.keys, r.eval(a, pair.Key)), append(m.cells, r.newCell(element(item, shape.element())))
		case isPair:
			c := r.fieldCell(s, source.LastName(pair.Key))
			c.value = element(item, c.typ)
		case i < len(fields):
			r.ownField(s, fields[i]).value = element(item, fields[i].typ)
		}
	}
	switch {
	case isArray && !shape.isList():
		return derive("bytes", r.valuesOf(l)...)
	case isArray, l.items != nil:
		return l
	case isMap, m.keys != nil:
		return m
	}
	return s
}
