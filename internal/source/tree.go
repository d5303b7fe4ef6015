// Package source reads the Go source of the code under test, to learn what the wire
// does not show. A recorded stack gives the very chain of calls, so it follows one
// value backwards through a few known frames, and needs no build.
//
// A [Tree] finds and parses files. A scope is a place in one function, with the call
// that led there, and a trail works out the [value] of an expression in a scope.
// [Tree.KeyOf] asks that of an advisory key.
package source

import (
	"bytes"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/lockdep/lockdep/internal/callsite"
	"github.com/lockdep/lockdep/internal/project"
	"github.com/lockdep/lockdep/locks/model"
)

// startDir is read before any test can change it. The go command starts a test in its
// package's directory, which leads to the source under -trimpath too.
var startDir, _ = os.Getwd()

// UnderTest returns the tree of the module that the process started in.
var UnderTest = sync.OnceValue(func() *Tree { return Open(project.At(startDir)) })

// A Tree is the source of a module, and of the others in its workspace. It parses a
// file once, when that is first needed. It is safe for concurrent use.
type Tree struct {
	main string
	// modules has each one's directory, by its path.
	modules map[string]string

	mu        sync.Mutex
	positions *token.FileSet
	files     map[string]*file // nil for one that cannot be read
	declared  map[qualified][]declaration
}

// A file is one parsed Go file.
type file struct {
	*ast.File
	dir    string
	isTest bool
}

// A qualified is a name in the package of a directory.
type qualified struct{ dir, name string }

// A declaration is a package's function, method, constant, variable or type.
type declaration struct {
	file *file
	node ast.Node
}

// Open returns a project's tree.
func Open(p project.Project) *Tree {
	t := &Tree{
		main: p.Module, modules: map[string]string{},
		positions: token.NewFileSet(), files: map[string]*file{}, declared: map[qualified][]declaration{},
	}
	dirs := []string{p.Module}
	for _, dir := range directives(filepath.Join(p.Root, "go.work"), "use") {
		dirs = append(dirs, project.Resolve(p.Root, dir))
	}
	for _, dir := range dirs {
		for _, module := range directives(filepath.Join(dir, "go.mod"), "module") {
			t.modules[module] = dir
		}
	}
	return t
}

// directives returns the operands of a verb in a go.mod or go.work, if there is such a file.
func directives(name, verb string) (operands []string) {
	text, _ := os.ReadFile(name)
	inBlock := false
	for line := range strings.Lines(string(text)) {
		line, _, _ = strings.Cut(line, "//")
		operand, hasVerb := strings.CutPrefix(strings.TrimSpace(line), verb)
		switch operand = strings.Trim(operand, " \t\"`"); {
		case operand == "(" || operand == ")":
			inBlock = hasVerb
		case operand != "" && (hasVerb || inBlock):
			operands = append(operands, operand)
		}
	}
	return operands
}

// dirOf returns the directory of a package, or "" if it is not in the tree.
func (t *Tree) dirOf(importPath string) string {
	for module := importPath; module != "." && module != "/"; module = path.Dir(module) {
		if dir, found := t.modules[module]; found {
			return filepath.Join(dir, importPath[len(module):])
		}
	}
	return ""
}

// fileOf returns a frame's file, or nil.
func (t *Tree) fileOf(f model.Frame) *file {
	if dir := t.dirOf(path.Dir(f.File)); dir != "" {
		if found := t.parse(filepath.Join(dir, path.Base(f.File))); found != nil {
			return found
		}
	}
	return t.parse(filepath.Join(t.main, f.File))
}

func (t *Tree) parse(name string) *file {
	f, tried := t.files[name]
	if tried {
		return f
	}
	if syntax, err := parser.ParseFile(t.positions, name, nil, 0); err == nil {
		// The name of the module's own directory says nothing of its code.
		inModule := model.Frame{File: project.Project{Root: t.main}.Rel(name)}
		f = &file{File: syntax, dir: filepath.Dir(name), isTest: callsite.IsTestCode(inModule)}
	}
	t.files[name] = f
	return f
}

// line ignores //line directives, which point into files that are not Go.
func (t *Tree) line(at token.Pos) int { return t.positions.PositionFor(at, false).Line }

// declarations returns all that a package declares under a name, methods included.
// It parses only the files that have the name in them.
func (t *Tree) declarations(name qualified) []declaration {
	found, searched := t.declared[name]
	if searched {
		return found
	}
	entries, _ := os.ReadDir(name.dir)
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".go" {
			continue
		}
		fileName := filepath.Join(name.dir, entry.Name())
		if _, parsed := t.files[fileName]; !parsed {
			if text, _ := os.ReadFile(fileName); !bytes.Contains(text, []byte(name.name)) {
				continue
			}
		}
		if f := t.parse(fileName); f != nil {
			found = append(found, f.declarations(name.name)...)
		}
	}
	t.declared[name] = found
	return found
}

func (f *file) declarations(name string) (found []declaration) {
	ast.Inspect(f.File, func(node ast.Node) bool {
		var names []*ast.Ident
		switch node := node.(type) {
		case *ast.File, *ast.GenDecl:
			return true
		case *ast.FuncDecl:
			names = []*ast.Ident{node.Name}
		case *ast.TypeSpec:
			names = []*ast.Ident{node.Name}
		case *ast.ValueSpec:
			names = node.Names
		}
		if indexOf(names, name) >= 0 {
			found = append(found, declaration{f, node})
		}
		return false
	})
	return found
}

// imported returns the path of the package that an expression names, or "".
func (f *file) imported(e ast.Expr) string {
	name, isName := e.(*ast.Ident)
	if !isName || declarationOf(name) != nil {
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
