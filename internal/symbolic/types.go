package symbolic

import (
	"go/ast"
	"go/constant"
	"go/types"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/lockdep/lockdep/internal/source"
)

// A goType is a type as it is written somewhere. The zero goType is unknown. Types
// are looked up by name when they are needed, which spares checking whole packages.
type goType struct {
	expr ast.Expr
	file *source.File
}

// A shape is what a type comes to, past pointers and names.
type shape struct {
	goType
	// name is that of the first declared type on the way, and dir is its package's.
	name, dir string
	// importPath is set for a type of another module.
	importPath string
}

func (r *Reader) shapeOf(t goType) (s shape) {
	const maxAliases = 10
	for range maxAliases {
		var spec source.Declaration
		switch e := ast.Unparen(t.expr).(type) {
		case *ast.StarExpr:
			t.expr = e.X
			continue
		case *ast.IndexExpr:
			t.expr = e.X
			continue
		case *ast.IndexListExpr:
			t.expr = e.X
			continue
		case *ast.Ellipsis:
			t.expr = &ast.ArrayType{Elt: e.Elt}
		case *ast.Ident, *ast.SelectorExpr:
			spec = r.declarationOf(t.file, e)
			if selector, isSelector := e.(*ast.SelectorExpr); isSelector && spec.Node == nil {
				s.importPath = t.file.Imported(selector.X)
			}
		}
		declared, isDeclared := spec.Node.(*ast.TypeSpec)
		if !isDeclared {
			break
		}
		if s.name == "" && !declared.Assign.IsValid() {
			s.name, s.dir = declared.Name.Name, spec.File.Dir
		}
		t = goType{declared.Type, spec.File}
	}
	s.goType = t
	return s
}

// declarationOf finds what a name, or another package's name, stands for. It leaves out methods.
func (r *Reader) declarationOf(file *source.File, e ast.Expr) source.Declaration {
	dir := file.Dir
	switch e := e.(type) {
	case *ast.Ident:
		if node := source.DeclarationOf(e); node != nil {
			return source.Declaration{File: file, Node: node}
		}
		if types.Universe.Lookup(e.Name) != nil && e.Name != "min" && e.Name != "max" {
			return source.Declaration{}
		}
	case *ast.SelectorExpr:
		if dir = r.tree.DirOf(file.Imported(e.X)); dir == "" {
			return source.Declaration{}
		}
	default:
		return source.Declaration{}
	}
	for _, d := range r.tree.Declarations(dir, source.LastName(e)) {
		if function, isFunction := d.Node.(*ast.FuncDecl); (!isFunction || function.Recv == nil) && (!d.File.IsTestFile || file.IsTestFile) {
			return d
		}
	}
	return source.Declaration{}
}

func typeOf(v value) goType {
	switch v := v.(type) {
	case *symbol:
		return v.typ
	case *list:
		return v.typ
	case *mapping:
		return v.typ
	case *record:
		return v.typ
	case *choice:
		return typeOf(v.then)
	case pointer:
		if t := typeOf(v.to.value); t.expr != nil {
			return t
		}
		return v.to.typ
	}
	return goType{}
}

// isOpen reports whether a type says nothing of its values: it is unknown, an interface or a type parameter.
func (s shape) isOpen() bool {
	switch e := s.expr.(type) {
	case *ast.Ident:
		return e.Name == "any" || types.Universe.Lookup(e.Name) == nil
	case *ast.InterfaceType, nil:
		return true
	}
	return false
}

func (s shape) isBasic() bool {
	name, isName := s.expr.(*ast.Ident)
	return isName && !s.isOpen() && name.Name != "error"
}

// isList leaves out bytes, which are one value.
func (s shape) isList() bool {
	array, isArray := s.expr.(*ast.ArrayType)
	return isArray && source.LastName(array.Elt) != "byte"
}

func (s shape) isStruct() bool {
	_, isStruct := s.expr.(*ast.StructType)
	return isStruct
}

func (s shape) element() goType {
	switch e := s.expr.(type) {
	case *ast.ArrayType:
		return goType{e.Elt, s.file}
	case *ast.MapType:
		return goType{e.Value, s.file}
	case *ast.ChanType:
		return goType{e.Value, s.file}
	}
	return goType{}
}

// A field is one of a struct's.
type field struct {
	name string
	typ  goType
	// column is its name in the database, as [normal] spells it.
	column   string
	embedded bool
}

func (r *Reader) fieldsOf(s shape) []field {
	structure, isStruct := s.expr.(*ast.StructType)
	fields, known := r.fields[structure]
	if !isStruct || known {
		return fields
	}
	for _, f := range structure.Fields.List {
		names := f.Names
		if names == nil {
			names = []*ast.Ident{{Name: source.LastName(f.Type)}}
		}
		for _, name := range names {
			fields = append(fields, field{name.Name, goType{f.Type, s.file}, normal(columnOf(f.Tag, name.Name)), f.Names == nil})
		}
	}
	put(&r.fields, structure, fields)
	return fields
}

func columnOf(quoted *ast.BasicLit, name string) string {
	if quoted == nil {
		return name
	}
	text, _ := strconv.Unquote(quoted.Value)
	tag := reflect.StructTag(text)
	_, ofGORM, _ := strings.Cut(tag.Get("gorm"), "column:")
	for _, options := range []string{tag.Get("db"), tag.Get("bun"), ofGORM} {
		if column := options[:strings.IndexAny(options+",", ",;")]; column != "" {
			return column
		}
	}
	return name
}

// normal spells a column and its Go field alike.
func normal(name string) string {
	return strings.ToLower(strings.ReplaceAll(strings.ReplaceAll(name, "_", ""), `"`, ""))
}

// pathTo returns the fields that lead to one that passes a test, through embedded structs.
func (r *Reader) pathTo(t goType, isWanted func(field) bool, depth int) []field {
	const maxDepth = 4
	fields := r.fieldsOf(r.shapeOf(t))
	if i := slices.IndexFunc(fields, isWanted); i >= 0 {
		return fields[i : i+1]
	}
	for _, f := range fields {
		if f.embedded && depth < maxDepth {
			if rest := r.pathTo(f.typ, isWanted, depth+1); rest != nil {
				return append([]field{f}, rest...)
			}
		}
	}
	return nil
}

func (r *Reader) ownMethod(t goType, name string) (d source.Declaration) {
	if s := r.shapeOf(t); s.name != "" {
		for _, d := range r.tree.Declarations(s.dir, name) {
			if receiverOf(d.Node) == s.name {
				return d
			}
		}
	}
	return d
}

func receiverOf(node ast.Node) string {
	if method, isFunction := node.(*ast.FuncDecl); isFunction && method.Recv.NumFields() > 0 {
		return source.LastName(method.Recv.List[0].Type)
	}
	return ""
}

// implements reports whether a method's receiver has all the methods that an interface lists.
func (r *Reader) implements(method source.Declaration, of *ast.InterfaceType) bool {
	receiver := goType{method.Node.(*ast.FuncDecl).Recv.List[0].Type, method.File}
	hasEmbedded := slices.ContainsFunc(r.fieldsOf(r.shapeOf(receiver)), func(f field) bool { return f.embedded })
	return !slices.ContainsFunc(of.Methods.List, func(f *ast.Field) bool {
		signature, isMethod := f.Type.(*ast.FuncType)
		if !isMethod {
			return false
		}
		own, found := r.ownMethod(receiver, f.Names[0].Name).Node.(*ast.FuncDecl)
		return !found && !hasEmbedded || found && own.Type.Params.NumFields() != signature.Params.NumFields()
	})
}

// isPlainData tells a request or a model, which its caller fills in, from a service.
func (r *Reader) isPlainData(t goType) bool {
	return !slices.ContainsFunc(r.fieldsOf(r.shapeOf(t)), func(f field) bool {
		s := r.shapeOf(f.typ)
		_, isPointer := f.typ.expr.(*ast.StarExpr)
		_, isFunction := s.expr.(*ast.FuncType)
		_, isChannel := s.expr.(*ast.ChanType)
		isValue := s.isBasic() || s.importPath == "time" || strings.Contains(s.importPath, "uuid")
		return s.isOpen() || isFunction || isChannel || !isValue && (isPointer || s.importPath == "sync" || strings.Contains(s.importPath, "pgx"))
	})
}

// zero returns the zero value of a type.
func (r *run) zero(t goType) value {
	s := r.shapeOf(t)
	if _, isPointer := t.expr.(*ast.StarExpr); isPointer {
		return nil
	}
	switch e := s.expr.(type) {
	case *ast.ArrayType:
		if e.Len == nil && s.isList() {
			return &list{typ: t}
		}
	case *ast.StructType, *ast.SelectorExpr:
		return &record{typ: t, guard: r.guard}
	case *ast.Ident:
		switch {
		case e.Name == "bool":
			return no
		case e.Name == "string":
			return literal{constant.MakeString("")}
		case s.isBasic():
			return integer(0)
		}
	}
	return nil
}

// typed tells a value of the type that it is declared with, if it knew no better.
func (r *Reader) typed(v value, t goType) value {
	if s, isSymbol := v.(*symbol); isSymbol && t.expr != nil && (s.typ.expr == nil || r.shapeOf(s.typ).isOpen() && !r.shapeOf(t).isOpen()) {
		s.typ = t
	}
	return v
}
