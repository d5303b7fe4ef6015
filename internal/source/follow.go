package source

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strconv"
	"strings"
)

// maxSteps bounds the expressions on one trail, and so ends any recursion.
const maxSteps = 2000

// A trail follows one value backwards. It reads no control flow: a variable may have
// any value that is given to it above its use.
type trail struct {
	*Tree
	steps int
}

// follow returns the value of an expression, or of a field of it, such as ".Order.ID".
func (t *trail) follow(s *scope, e ast.Expr, fields ...string) value {
	if t.steps++; t.steps > maxSteps {
		return s.end(e, fields)
	}
	switch e := ast.Unparen(e).(type) {
	case *ast.BasicLit:
		if content, err := strconv.Unquote(e.Value); err == nil {
			return textValue(content)
		}
		return value{parts: []part{{kind: constant, isLiteral: true}}}
	case *ast.Ident:
		return t.name(s, e, fields)
	case *ast.SelectorExpr:
		if importPath := s.file.Imported(e.X); importPath != "" {
			return t.global(s, e, importPath, fields)
		}
		return t.follow(s, e.X, append([]string{e.Sel.Name}, fields...)...)
	case *ast.CallExpr:
		return t.result(s, e, fields)
	case *ast.BinaryExpr:
		return operate(e.Op, t.follow(s, e.X), t.follow(s, e.Y))
	case *ast.CompositeLit:
		return t.literal(s, e, fields)
	case *ast.UnaryExpr:
		if e.Op != token.ARROW {
			return t.follow(s, e.X, fields...)
		}
	case *ast.StarExpr:
		return t.follow(s, e.X, fields...)
	case *ast.IndexExpr:
		return t.follow(s, e.X, fields...)
	case *ast.SliceExpr:
		return t.follow(s, e.X, fields...)
	case *ast.TypeAssertExpr:
		return t.follow(s, e.X, fields...)
	}
	return s.end(e, fields)
}

func (t *trail) followEach(s *scope, exprs []ast.Expr, fields ...string) []value {
	values := make([]value, len(exprs))
	for i, e := range exprs {
		values[i] = t.follow(s, e, fields...)
	}
	return values
}

// end returns the value of an expression that cannot be followed.
func (s *scope) end(e ast.Expr, fields []string) value {
	return s.label(value{parts: []part{{kind: unknown}}}, e, fields)
}

// label notes that a value passes through a variable of a function on the stack.
func (s *scope) label(v value, e ast.Expr, fields []string) value {
	variable, isVariable := e.(*ast.Ident)
	if !s.isFrame || !isVariable {
		return v
	}
	name := input{function: s.name(), expression: strings.Join(append([]string{variable.Name}, fields...), ".")}
	if field, isParameter := DeclarationOf(variable).(*ast.Field); isParameter && len(fields) > 0 && LastName(field.Type) != "" {
		typeName := strings.TrimPrefix(types.ExprString(field.Type), "*")
		if !strings.Contains(typeName, ".") {
			typeName = s.file.Name.Name + "." + typeName
		}
		name.field = typeName + "." + strings.Join(fields, ".")
	}
	return v.knownAs(name)
}

func operate(op token.Token, x, y value) value {
	switch op {
	case token.REM, token.AND, token.SHL, token.SHR, token.REM_ASSIGN, token.AND_ASSIGN, token.SHL_ASSIGN, token.SHR_ASSIGN:
		if !y.varies() {
			y = value{} // A modulus, a mask or a shift says nothing of what the value is for.
		}
	}
	v := joined(x, y)
	v.computed = v.computed || !slices.ContainsFunc(v.parts, func(p part) bool { return p.kind == text })
	return v
}

func (t *trail) literal(s *scope, literal *ast.CompositeLit, fields []string) value {
	_, isMap := literal.Type.(*ast.MapType)
	var elements []value
	for _, element := range literal.Elts {
		pair, isPair := element.(*ast.KeyValueExpr)
		switch {
		case !isPair:
			elements = append(elements, t.follow(s, element, fields...))
		case isMap || len(fields) == 0:
			elements = append(elements, t.follow(s, pair.Value, fields...))
		case LastName(pair.Key) == fields[0]:
			return t.follow(s, pair.Value, fields[1:]...)
		}
	}
	return listOf(elements...)
}

// global follows a constant or a variable of a package. The path is empty for the scope's own.
func (t *trail) global(s *scope, e ast.Expr, importPath string, fields []string) value {
	if isPure(importPath) {
		return value{} // such as binary.BigEndian or math.MaxInt64
	}
	name := LastName(e)
	for _, d := range t.lookUp(s, importPath, name) {
		spec, isValue := d.Node.(*ast.ValueSpec)
		if !isValue {
			continue
		}
		var v value
		i := indexOf(spec.Names, name)
		if i < len(spec.Values) {
			v = t.follow(&scope{file: d.File}, spec.Values[i], fields...)
		}
		if isConstant(spec.Names[i]) || v.isBareNumber() {
			return s.constantNamed(d.File.Name.Name+"."+name, v)
		}
		if v.parts != nil {
			return v
		}
	}
	return s.end(e, fields)
}

// constantNamed returns a text as it is, and a number by its name.
func (s *scope) constantNamed(name string, v value) value {
	if len(v.segments()[0]) > 0 {
		return v
	}
	return value{parts: []part{{kind: constant, text: name, usedIn: s.name()}}}
}

// lookUp returns what a scope can mean by a name of its own package, or of one that it imports.
func (t *trail) lookUp(s *scope, importPath, name string) []Declaration {
	dir := s.file.Dir
	if importPath != "" {
		dir = t.DirOf(importPath)
	}
	if dir == "" {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(t.Declarations(dir, name)), func(d Declaration) bool { return d.File.IsTest && !s.file.IsTest })
}
