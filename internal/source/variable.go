package source

import (
	"go/ast"
	"go/token"
	"slices"
	"strings"
)

// name follows a variable or a constant to where it gets its value.
func (t *trail) name(s *scope, name *ast.Ident, fields []string) value {
	declaration := DeclarationOf(name)
	switch {
	case declaration == nil && slices.Contains([]string{"nil", "true", "false", "iota"}, name.Name):
		return value{}
	case declaration == nil, s.function == nil, !encloses(s.function, declaration.Pos()):
		return t.global(s, name, "", fields)
	}
	v := t.variable(s, name, fields)
	if isConstant(name) {
		return s.constantNamed(s.file.Name.Name+"."+name.Name, v)
	}
	if slices.ContainsFunc(v.parts, func(p part) bool { return p.kind == unknown && p.inputs == nil }) {
		return s.label(v, name, fields)
	}
	return v
}

// variable gathers all that a function puts into a variable before a use of it.
func (t *trail) variable(s *scope, use *ast.Ident, fields []string) (v value) {
	if field, isParameter := DeclarationOf(use).(*ast.Field); isParameter {
		v = t.parameter(s, use, field, fields)
	}
	ast.Inspect(s.function, func(node ast.Node) bool {
		if node == nil || node.Pos() >= use.Pos() {
			return false
		}
		if loop, isLoop := node.(*ast.RangeStmt); isLoop && loop.X.End() <= use.Pos() {
			if isVariable(loop.Value, use) {
				v = t.follow(s, loop.X, fields...)
			} else if isVariable(loop.Key, use) {
				v = t.rangeKey(s, loop.X, use)
			}
		}
		if node.End() > use.Pos() {
			return true
		}
		switch node := node.(type) {
		case *ast.ValueSpec:
			if i := indexOf(node.Names, use.Name); node == DeclarationOf(use) && i < len(node.Values) {
				v = t.follow(s, node.Values[i], fields...)
			}
		case *ast.AssignStmt:
			v = t.assigned(s, node, use, fields, v)
		case *ast.CallExpr:
			v = t.written(s, node, use, fields, v)
		case *ast.IncDecStmt:
			if isVariable(node.X, use) {
				v = s.end(use, fields)
			}
		}
		return true
	})
	if v.parts == nil && fields != nil {
		return s.end(use, fields)
	}
	return v
}

// rangeKey follows the keys of a map that the function fills itself.
func (t *trail) rangeKey(s *scope, collection ast.Expr, use *ast.Ident) value {
	name, isName := collection.(*ast.Ident)
	var keys []value
	for _, assignment := range within[*ast.AssignStmt](s.function) {
		element, isElement := assignment.Lhs[0].(*ast.IndexExpr)
		if isName && isElement && assignment.End() < collection.Pos() && isVariable(element.X, name) {
			keys = append(keys, t.follow(s, element.Index))
		}
	}
	if v := oneOf(keys...); v.varies() {
		return v
	}
	return s.end(use, nil)
}

// assigned returns a variable's value after an assignment, which need not be to it.
func (t *trail) assigned(s *scope, assignment *ast.AssignStmt, use *ast.Ident, fields []string, before value) value {
	for i, target := range assignment.Lhs {
		rest := fields
		if field, isField := target.(*ast.SelectorExpr); isField && len(fields) > 0 && field.Sel.Name == fields[0] {
			target, rest = field.X, fields[1:]
		}
		if !isVariable(target, use) {
			continue
		}
		if i >= len(assignment.Rhs) {
			return s.end(use, fields) // a call's second result
		}
		given := t.follow(s, assignment.Rhs[i], rest...)
		mentions := func(name *ast.Ident) bool { return isVariable(name, use) }
		switch {
		case assignment.Tok != token.ASSIGN && assignment.Tok != token.DEFINE:
			return operate(assignment.Tok, before, given)
		case slices.ContainsFunc(within[*ast.Ident](assignment.Rhs[i]), mentions):
			return given
		}
		return oneOf(before, given)
	}
	return before
}

// written returns a variable's value after a call that may write to it, as to a hash or a buffer.
func (t *trail) written(s *scope, call *ast.CallExpr, use *ast.Ident, fields []string, before value) value {
	name, args := LastName(call.Fun), call.Args
	writes := name == "copy" || slices.ContainsFunc([]string{"Write", "Fprint", "Put"}, func(verb string) bool { return strings.HasPrefix(name, verb) })
	if method, isMethod := call.Fun.(*ast.SelectorExpr); writes && isMethod && isVariable(method.X, use) {
		return joined(before, joined(t.followEach(s, args)...))
	}
	if writes && len(args) > 0 && isVariable(args[0], use) {
		return joined(before, t.printed(s, name, args[1:]))
	}
	for _, arg := range args {
		// Scan and Decode fill in what they are given the address of.
		if address, isUnary := arg.(*ast.UnaryExpr); isUnary && address.Op == token.AND && isVariable(address.X, use) && !before.varies() {
			return s.end(use, fields)
		}
	}
	return before
}

// parameter follows a parameter or a receiver into the caller. What a test passes to
// the code under test stands for anything that production may.
func (t *trail) parameter(s *scope, use *ast.Ident, field *ast.Field, fields []string) value {
	signature, closure := s.function.Type, (*ast.FuncLit)(nil)
	for _, literal := range within[*ast.FuncLit](s.function) {
		if encloses(literal.Type, field.Pos()) {
			signature, closure = literal.Type, literal
		}
	}
	if signature.Results != nil && encloses(signature.Results, field.Pos()) {
		return value{}
	}
	calls, caller := s.callsOf(closure)
	if len(calls) == 0 || caller.file.IsTest && !s.file.IsTest && s.isFrame {
		return s.end(use, fields)
	}
	position := positionOf(signature.Params, field, use.Name)
	_, isVariadic := field.Type.(*ast.Ellipsis)
	var given []value
	for _, call := range calls {
		method, isMethod := call.Fun.(*ast.SelectorExpr)
		switch {
		case position < 0 && isMethod:
			given = append(given, t.follow(caller, method.X, fields...))
		case position >= 0 && position <= len(call.Args) && isVariadic:
			given = append(given, listOf(t.followEach(caller, call.Args[position:], fields...)...))
		case position >= 0 && position < len(call.Args):
			given = append(given, t.follow(caller, call.Args[position], fields...))
		default:
			return s.end(use, fields)
		}
	}
	return s.label(oneOf(given...), use, fields)
}
