package source

import (
	"go/ast"
	"go/token"
	"slices"
)

// DeclarationOf returns what declares a name within its own file, or nil. The parser's
// resolution is wrong only for the keys of composite literals, which are never asked about.
func DeclarationOf(name *ast.Ident) ast.Node {
	if name.Obj == nil {
		return nil
	}
	node, _ := name.Obj.Decl.(ast.Node)
	return node
}

// isVariable reports whether an expression is a variable, its address or a part of it.
func isVariable(e ast.Expr, variable *ast.Ident) bool {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		return e.Name == variable.Name && DeclarationOf(e) == DeclarationOf(variable)
	case *ast.UnaryExpr:
		return isVariable(e.X, variable)
	case *ast.StarExpr:
		return isVariable(e.X, variable)
	case *ast.IndexExpr:
		return isVariable(e.X, variable)
	case *ast.SliceExpr:
		return isVariable(e.X, variable)
	}
	return false
}

func indexOf(names []*ast.Ident, name string) int {
	return slices.IndexFunc(names, func(n *ast.Ident) bool { return n.Name == name })
}

// LastName returns the name with which a function or a type is written, without its
// package, receiver or type arguments.
func LastName(e ast.Expr) string {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		return e.Name
	case *ast.SelectorExpr:
		return e.Sel.Name
	case *ast.StarExpr:
		return LastName(e.X)
	case *ast.IndexExpr:
		return LastName(e.X)
	case *ast.IndexListExpr:
		return LastName(e.X)
	}
	return ""
}

// within returns the nodes of one type under a root, outermost first.
func within[Node ast.Node](root ast.Node) (found []Node) {
	for node := range ast.Preorder(root) {
		if match, ok := node.(Node); ok {
			found = append(found, match)
		}
	}
	return found
}

func encloses(node ast.Node, at token.Pos) bool { return node.Pos() <= at && at < node.End() }

// returnsOf returns a function's own return statements, and not those of its closures.
func returnsOf(body *ast.BlockStmt) (found []*ast.ReturnStmt) {
	ast.Inspect(body, func(node ast.Node) bool {
		if statement, ok := node.(*ast.ReturnStmt); ok {
			found = append(found, statement)
		}
		_, isClosure := node.(*ast.FuncLit)
		return !isClosure
	})
	return found
}

// positionOf returns the index of a parameter, or -1.
func positionOf(list *ast.FieldList, field *ast.Field, name string) int {
	position := 0
	for _, other := range list.List {
		if other == field {
			return position + indexOf(field.Names, name)
		}
		position += max(1, len(other.Names))
	}
	return -1
}

func isConstant(name *ast.Ident) bool { return name.Obj != nil && name.Obj.Kind == ast.Con }
