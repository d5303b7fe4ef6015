package source

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"
)

// isPure reports whether the results of a package's functions depend only on their arguments.
func isPure(importPath string) bool {
	first, _, _ := strings.Cut(importPath, "/")
	return IsHash(importPath) || importPath == "github.com/lib/pq" || importPath == "math" || importPath == "math/big" ||
		slices.Contains([]string{"bytes", "cmp", "encoding", "fmt", "maps", "path", "slices", "strconv", "strings"}, first)
}

// IsHash reports whether a package has hash functions.
func IsHash(importPath string) bool {
	return importPath != "crypto/rand" && !strings.Contains(importPath, "hashicorp") &&
		slices.ContainsFunc([]string{"hash", "crypto/", "murmur", "xxh3", "blake", "go-farm"}, func(word string) bool { return strings.Contains(importPath, word) })
}

// result follows the first result of a call.
func (t *trail) result(s *scope, call *ast.CallExpr, fields []string) value {
	function := ast.Unparen(call.Fun)
	if instance, isGeneric := function.(*ast.IndexExpr); isGeneric {
		function = instance.X
	}
	name, importPath := LastName(function), ""
	switch function := function.(type) {
	case *ast.ArrayType:
		return joined(t.followEach(s, call.Args, fields...)...)
	case *ast.Ident:
		if isLocal(function) {
			return s.end(call, fields)
		}
		if DeclarationOf(function) == nil && types.Universe.Lookup(name) != nil {
			return t.builtin(s, name, call, fields)
		}
	case *ast.SelectorExpr:
		if importPath = s.file.Imported(function.X); importPath == "" {
			return t.methodResult(s, call, function, fields)
		}
	}
	if t.DirOf(importPath) == "" && isPure(importPath) {
		v := t.printed(s, name, call.Args)
		if IsHash(importPath) {
			return hashed(v)
		}
		return v
	}
	for _, d := range t.lookUp(s, importPath, name) {
		switch node := d.Node.(type) {
		case *ast.TypeSpec:
			return joined(t.followEach(s, call.Args, fields...)...)
		case *ast.FuncDecl:
			if node.Recv == nil {
				return t.returned(&scope{file: d.File, function: node, caller: s, call: call}, fields)
			}
		}
	}
	return s.end(call, fields)
}

// builtin follows a built-in function, or a conversion to a built-in type.
func (t *trail) builtin(s *scope, name string, call *ast.CallExpr, fields []string) value {
	switch name {
	case "make", "new":
		return value{}
	case "min", "max":
		return oneOf(t.followEach(s, call.Args)...)
	case "len":
		if t.follow(s, call.Args[0]).varies() {
			return s.end(call, fields)
		}
		return value{parts: []part{{kind: constant}}}
	}
	return listOf(t.followEach(s, call.Args, fields...)...)
}

func (t *trail) methodResult(s *scope, call *ast.CallExpr, method *ast.SelectorExpr, fields []string) value {
	name := method.Sel.Name
	isSum := strings.HasPrefix(name, "Sum")
	if isSum || slices.Contains([]string{"String", "Bytes", "Int64", "Uint16", "Uint32", "Uint64", "AppendUint32", "AppendUint64"}, name) {
		v := joined(t.follow(s, method.X), joined(t.followEach(s, call.Args)...))
		if isSum {
			return hashed(v)
		}
		return v
	}
	if d, found := t.methodOf(s, method); found {
		return t.returned(&scope{file: d.File, function: d.Node.(*ast.FuncDecl), caller: s, call: call}, fields)
	}
	return s.end(call, fields)
}

// methodOf finds a method by the type of a parameter that it is called on, or else as
// the only one of its name in the package.
func (t *trail) methodOf(s *scope, method *ast.SelectorExpr) (d Declaration, found bool) {
	var typeName, importPath string
	if receiver, isName := method.X.(*ast.Ident); isName {
		if field, isParameter := DeclarationOf(receiver).(*ast.Field); isParameter {
			typeName = LastName(field.Type)
			for _, name := range within[*ast.SelectorExpr](field.Type) {
				importPath = s.file.Imported(name.X)
			}
		}
	}
	methods := slices.DeleteFunc(t.lookUp(s, importPath, method.Sel.Name), func(d Declaration) bool {
		function, isFunction := d.Node.(*ast.FuncDecl)
		return !isFunction || function.Recv == nil || typeName != "" && LastName(function.Recv.List[0].Type) != typeName
	})
	if len(methods) != 1 {
		return d, false
	}
	return methods[0], true
}

// returned follows what a function of the tree returns first.
func (t *trail) returned(callee *scope, fields []string) value {
	signature := callee.function.Type
	if callee.function.Body == nil || signature.Results.NumFields() == 0 {
		return callee.caller.end(callee.call, fields)
	}
	var results []value
	for _, statement := range returnsOf(callee.function.Body) {
		if len(statement.Results) > 0 {
			results = append(results, t.follow(callee, statement.Results[0], fields...))
		} else if names := signature.Results.List[0].Names; len(names) > 0 {
			use := *names[0]
			use.NamePos = statement.Pos()
			results = append(results, t.follow(callee, &use, fields...))
		}
	}
	v := oneOf(results...)
	if v.computed {
		v.makers = append(slices.Clip(v.makers), callee.name())
	}
	return v
}

// printed joins the arguments of a function of the standard library. It fills in the
// format of one such as Sprintf.
func (t *trail) printed(s *scope, function string, args []ast.Expr) value {
	values := t.followEach(s, args)
	switch {
	case len(values) == 0:
		return value{}
	case function == "Join" && len(args) == 2:
		return t.separated(s, args[0], values[1])
	case function == "Appendf":
		return joined(values[0], formatted(values[1], values[2:]))
	case strings.HasSuffix(function, "printf"):
		return formatted(values[0], values[1:])
	case strings.HasPrefix(function, "Trim"), strings.HasPrefix(function, "Replace"), strings.HasPrefix(function, "Split"), strings.HasPrefix(function, "Cut"):
		return values[0]
	}
	return listOf(values...)
}

// separated follows strings.Join.
func (t *trail) separated(s *scope, list ast.Expr, separator value) (v value) {
	literal, isLiteral := list.(*ast.CompositeLit)
	if !isLiteral {
		return t.follow(s, list)
	}
	for i, element := range t.followEach(s, literal.Elts) {
		if i > 0 {
			v = joined(v, separator)
		}
		v = joined(v, element)
	}
	return v
}

func formatted(format value, args []value) (v value) {
	if format.varies() {
		return joined(format, joined(args...))
	}
	rest := format.segments()[0]
	for _, arg := range args {
		before, verb, _ := strings.Cut(rest, "%")
		verb = strings.TrimLeft(verb, "+-# .0123456789[]")
		v, rest = joined(v, textValue(before), arg), verb[min(1, len(verb)):]
	}
	return joined(v, textValue(rest))
}
