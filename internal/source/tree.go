// Package source finds and parses the Go source of the code under test, to learn what
// the wire does not show. A recorded stack gives the very chain of calls, so it reads few
// files, and needs no build.
//
// It also follows an advisory key back to what makes it. A scope is a place in one
// function, with the call that led there, and a trail works out the value of an
// expression in a scope.
package source

import (
	"bytes"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"github.com/lockdep/lockdep/internal/callsite"
	"github.com/lockdep/lockdep/internal/project"
	"github.com/lockdep/lockdep/internal/testbinary"
	"github.com/lockdep/lockdep/locks/model"
)

// startDir is read before any test can change it. The go command starts a test in its
// package's directory, which leads to the source under -trimpath too.
var startDir, _ = os.Getwd()

// OpenUnderTest returns a new tree of the module that the process started in.
func OpenUnderTest() *Tree {
	t := Open(project.At(startDir))
	_, tags := testbinary.Package()
	t.build.BuildTags = strings.Split(tags, ",")
	return t
}

// UnderTest returns the one such tree that the tracers share.
var UnderTest = sync.OnceValue(OpenUnderTest)

// A Tree is the source of a module, and of the others in its workspace. It parses a file
// once, when that is first needed. Only [Tree.KeyOf] is safe for concurrent use.
type Tree struct {
	main string
	// modules has each one's directory, by its path.
	modules map[string]string
	build   build.Context

	mu        sync.Mutex
	positions *token.FileSet
	texts     map[string][]byte
	files     map[string]*File // nil for one that cannot be read
	listed    map[string][]string
	// production has the module's files that are not for tests, once they are needed.
	production []string
	declared   map[qualified][]Declaration
}

// A qualified is a name in the package of a directory.
type qualified struct{ dir, name string }

// Open returns a project's tree.
func Open(p project.Project) *Tree {
	t := &Tree{
		main: p.Module, modules: map[string]string{}, build: build.Default, positions: token.NewFileSet(),
		texts: map[string][]byte{}, files: map[string]*File{}, listed: map[string][]string{}, declared: map[qualified][]Declaration{},
	}
	t.build.OpenFile = func(name string) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(t.text(name))), nil }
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

// DirOf returns the directory of a package, or "" if it is not in the tree.
func (t *Tree) DirOf(importPath string) string {
	for module := importPath; module != "." && module != "/"; module = path.Dir(module) {
		if dir, found := t.modules[module]; found {
			return filepath.Join(dir, importPath[len(module):])
		}
	}
	return ""
}

// FileOf returns a frame's file, or nil.
func (t *Tree) FileOf(f model.Frame) *File {
	if dir := t.DirOf(path.Dir(f.File)); dir != "" {
		if found := t.parse(filepath.Join(dir, path.Base(f.File))); found != nil {
			return found
		}
	}
	return t.parse(filepath.Join(t.main, f.File))
}

func (t *Tree) text(name string) []byte {
	text, tried := t.texts[name]
	if !tried {
		text, _ = os.ReadFile(name) // An empty text does not parse.
		t.texts[name] = text
	}
	return text
}

func (t *Tree) parse(name string) *File {
	f, tried := t.files[name]
	if tried {
		return f
	}
	if syntax, err := parser.ParseFile(t.positions, name, t.text(name), parser.ParseComments); err == nil {
		f = &File{File: syntax, Dir: filepath.Dir(name), IsTest: t.isTestCode(name), IsTestFile: strings.HasSuffix(name, "_test.go")}
		f.index()
	}
	t.files[name] = f
	return f
}

// isTestCode goes by the path within the module, whose own directory says nothing of its code.
func (t *Tree) isTestCode(name string) bool {
	return callsite.IsTestCode(model.Frame{File: project.Project{Root: t.main}.Rel(name)})
}

// Line ignores //line directives, which point into files that are not Go.
func (t *Tree) Line(at token.Pos) int { return t.positions.PositionFor(at, false).Line }

// FrameAt names a place as a stack would, but for its function.
func (t *Tree) FrameAt(at token.Pos) model.Frame {
	position := t.positions.PositionFor(at, false)
	nearest, file := "", ""
	for module, dir := range t.modules {
		rest, isInside := strings.CutPrefix(position.Filename, dir+string(filepath.Separator))
		if !isInside || len(dir) < len(nearest) {
			continue
		}
		if nearest, file = dir, filepath.ToSlash(rest); dir != t.main {
			file = path.Join(module, file)
		}
	}
	return model.Frame{File: file, Line: position.Line}
}

// FunctionAt returns the function of a frame, or nil if the file has changed since the build.
func (t *Tree) FunctionAt(f *File, frame model.Frame) *ast.FuncDecl {
	for _, function := range f.functions {
		isNamed := function.Name.Name == Initializer || strings.Contains(frame.Function, "."+function.Name.Name)
		if isNamed && t.Line(function.Pos()) <= frame.Line && frame.Line <= t.Line(function.End()) {
			return function
		}
	}
	return nil
}
