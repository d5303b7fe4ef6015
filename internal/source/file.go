package source

import (
	"go/ast"
	"path"
	"strconv"
	"strings"
)

// A File is one parsed Go file.
type File struct {
	*ast.File
	Dir string
	// IsTest is set for test code, and IsTestFile only for a _test.go file.
	IsTest, IsTestFile bool

	declared  map[string][]Declaration
	functions []*ast.FuncDecl
}

// A Declaration is a package's function, method, constant, variable or type.
type Declaration struct {
	File *File
	Node ast.Node
}

// Initializer is the name of the functions that stand for the values of package-level variables.
const Initializer = "init"

func (f *File) index() {
	f.declared = map[string][]Declaration{}
	ast.Inspect(f.File, func(node ast.Node) bool {
		var names []*ast.Ident
		switch node := node.(type) {
		case *ast.File, *ast.GenDecl:
			return true
		case *ast.FuncDecl:
			if names = []*ast.Ident{node.Name}; node.Body != nil {
				f.functions = append(f.functions, node)
			}
		case *ast.TypeSpec:
			names = []*ast.Ident{node.Name}
		case *ast.ValueSpec:
			if names = node.Names; len(within[*ast.FuncLit](node)) > 0 {
				f.functions = append(f.functions, initializerOf(node))
			}
		}
		for _, name := range names {
			f.declared[name.Name] = append(f.declared[name.Name], Declaration{f, node})
		}
		return false
	})
}

func initializerOf(spec *ast.ValueSpec) *ast.FuncDecl {
	body := &ast.BlockStmt{Lbrace: spec.Pos(), Rbrace: spec.End()}
	for _, e := range spec.Values {
		body.List = append(body.List, &ast.ExprStmt{X: e})
	}
	return &ast.FuncDecl{Name: &ast.Ident{Name: Initializer, NamePos: spec.Pos()}, Type: &ast.FuncType{Func: spec.Pos(), Params: &ast.FieldList{}}, Body: body}
}

// Functions returns those with a body, and an [Initializer] for each variable that has a closure.
func (f *File) Functions() []*ast.FuncDecl { return f.functions }

// Imported returns the path of the package that an expression names, or "".
func (f *File) Imported(e ast.Expr) string {
	name, isName := e.(*ast.Ident)
	if !isName || DeclarationOf(name) != nil {
		return ""
	}
	for _, spec := range f.Imports {
		importPath, _ := strconv.Unquote(spec.Path.Value)
		local := path.Base(importPath)
		if strings.Trim(local, "0123456789") == "v" {
			local = path.Base(path.Dir(importPath))
		}
		if spec.Name != nil {
			local = spec.Name.Name
		}
		if local == name.Name {
			return importPath
		}
	}
	return ""
}
