package symbolic

import (
	"go/ast"
	"go/token"
	"slices"

	"github.com/lockdep/lockdep/internal/source"
)

// A variable is one name of a declaration.
type variable struct {
	declaration ast.Node
	name        string
}

func variableOf(name *ast.Ident) variable { return variable{source.DeclarationOf(name), name.Name} }

func (r *run) define(a *activation, name *ast.Ident, v value, t goType) *cell {
	c := &cell{value: r.typed(v, t), typ: t, guard: r.guard}
	put(&a.variables, variableOf(name), c)
	return c
}

func (r *run) declare(a *activation, decl *ast.GenDecl) {
	for _, spec := range decl.Specs {
		spec, isValue := spec.(*ast.ValueSpec)
		if !isValue {
			continue
		}
		values, t := r.evalAll(a, spec.Values, len(spec.Names)), goType{spec.Type, a.file}
		for i, name := range spec.Names {
			if i < len(values) {
				r.define(a, name, values[i], t)
			} else {
				r.define(a, name, r.zero(t), t)
			}
		}
	}
}

func (r *run) assignment(a *activation, s *ast.AssignStmt) {
	if entry, isIndex := s.Lhs[0].(*ast.IndexExpr); isIndex {
		if m, isMap := r.collection(r.eval(a, entry.X)).(*mapping); isMap {
			defer func(outer *mapping) { r.filling = outer }(r.filling)
			r.filling = m
		}
	}
	values := r.evalAll(a, s.Rhs, len(s.Lhs))
	if r.exit != running {
		return
	}
	for i, target := range s.Lhs[:min(len(s.Lhs), len(values))] {
		name, isName := target.(*ast.Ident)
		switch {
		case s.Tok == token.DEFINE && isName && source.DeclarationOf(name) == ast.Node(s):
			r.define(a, name, values[i], goType{})
		case s.Tok == token.DEFINE || s.Tok == token.ASSIGN:
			r.assign(a, target, values[i])
		default:
			r.assign(a, target, operate(s.Tok-token.ADD_ASSIGN+token.ADD, r.eval(a, target), values[i]))
		}
	}
}

// bind gives a value to a variable of a range clause, if there is one.
func (r *run) bind(a *activation, how token.Token, target ast.Expr, v value) {
	if name, isName := target.(*ast.Ident); isName && how == token.DEFINE {
		r.define(a, name, v, goType{})
	} else if target != nil {
		r.assign(a, target, v)
	}
}

func (r *run) assign(a *activation, target ast.Expr, v value) {
	if c := r.cellOf(a, target); c != nil {
		r.write(c, r.typed(v, c.typ))
		c.at = target.Pos()
	}
}

// cellOf returns the place that an expression names, or nil.
func (r *run) cellOf(a *activation, e ast.Expr) *cell {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		return r.variable(a, e)
	case *ast.SelectorExpr:
		if a.file.Imported(e.X) != "" {
			return r.global(a.file, e)
		}
		return r.fieldCell(r.eval(a, e.X), e.Sel.Name)
	case *ast.StarExpr:
		if p, isPointer := r.eval(a, e.X).(pointer); isPointer {
			return p.to
		}
	case *ast.IndexExpr:
		return r.elementCell(r.eval(a, e.X), r.eval(a, e.Index))
	}
	return nil
}

func (r *run) elementCell(collection, index value) *cell {
	switch c := r.collection(collection).(type) {
	case *list:
		if i, known := intOf(index); known && 0 <= i && i < len(c.items) {
			if c.items[i].value == nil && r.shapeOf(r.shapeOf(c.typ).element()).isStruct() {
				c.items[i].value = r.zero(r.shapeOf(c.typ).element())
			}
			r.noteFiller()
			return c.items[i]
		}
	case *mapping:
		if !slices.Contains(c.keys, index) {
			r.addEntry(c, index, nil)
		}
		if i := slices.Index(c.keys, index); i >= 0 {
			return c.cells[i]
		}
	}
	return nil
}

// variable returns the cell of a local variable or a package's, or nil for another kind of name.
func (r *run) variable(a *activation, name *ast.Ident) *cell {
	id := variableOf(name)
	for around := a; around != nil; around = around.around {
		if c := around.variables[id]; c != nil {
			return c
		}
	}
	if id.declaration == nil || a.decl == nil || id.declaration.Pos() < a.decl.Pos() || id.declaration.Pos() >= a.decl.End() {
		return r.global(a.file, name)
	}
	// The run has entered a closure without the function that made it.
	var t goType
	if declared, isParameter := id.declaration.(*ast.Field); isParameter {
		t = goType{declared.Type, a.file}
	}
	return r.define(a, name, lost(name.Pos(), "the variable "+name.Name), t)
}

// global returns the cell of a package's variable or constant, or nil.
func (r *run) global(from *source.File, e ast.Expr) *cell {
	d := r.declarationOf(from, e)
	spec, isValue := d.Node.(*ast.ValueSpec)
	if !isValue {
		return nil
	}
	id := variable{spec, source.LastName(e)}
	if r.globals[id] == nil {
		t := goType{spec.Type, d.File}
		c := &cell{value: &symbol{origin: state, at: spec.Pos(), what: "the variable " + id.name, typ: t}, typ: t}
		put(&r.globals, id, c)
		if i := slices.IndexFunc(spec.Names, func(n *ast.Ident) bool { return n.Name == id.name }); i < len(spec.Values) {
			outer := r.guard
			r.guard = nil
			if v := r.eval(&activation{file: d.File}, spec.Values[i]); !r.isFilledLater(v) {
				c.value = r.typed(v, t)
			}
			r.guard = outer
		}
	}
	return r.globals[id]
}

// isFilledLater reports whether a package's variable starts as something other than what it will hold.
func (r *run) isFilledLater(v value) bool {
	switch v := v.(type) {
	case *list:
		return len(v.items) == 0
	case *symbol:
		return !isSteady(v)
	}
	return v == nil
}
