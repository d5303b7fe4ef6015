package source

import (
	"go/ast"
	"slices"
	"strings"

	"github.com/lockdep/lockdep/locks/model"
)

// A scope is one run of a function, in which names have values.
type scope struct {
	file *file
	// function is nil for a package's own constants and variables.
	function *ast.FuncDecl
	// caller is the scope that called it, if that is known.
	caller *scope

	// A frame of the stack is stopped at some line, which has these calls.
	isFrame bool
	calls   []*ast.CallExpr
	// closure is the innermost function literal around that line, if any.
	closure *ast.FuncLit

	// call is set in place of those for a function that has returned.
	call *ast.CallExpr
}

// scopesOf returns a scope for each frame, or nil for one whose source is not found.
func (t *Tree) scopesOf(frames []model.Frame) []*scope {
	scopes := make([]*scope, len(frames))
	for i, f := range frames {
		scopes[i] = t.scopeOf(f)
		if i > 0 && scopes[i-1] != nil {
			scopes[i-1].caller = scopes[i]
		}
	}
	return scopes
}

func (t *Tree) scopeOf(frame model.Frame) *scope {
	f := t.fileOf(frame)
	if f == nil {
		return nil
	}
	spans := func(node ast.Node) bool { return t.line(node.Pos()) <= frame.Line && frame.Line <= t.line(node.End()) }
	for _, decl := range f.Decls {
		function, isFunction := decl.(*ast.FuncDecl)
		// Another name means that the file has changed since the build.
		if !isFunction || !spans(function) || !strings.Contains(frame.Function, "."+function.Name.Name) {
			continue
		}
		s := &scope{file: f, function: function, isFrame: true}
		for _, closure := range within[*ast.FuncLit](function) {
			if t.line(closure.Pos()) < frame.Line && frame.Line < t.line(closure.End()) {
				s.closure = closure
			}
		}
		s.calls = slices.DeleteFunc(within[*ast.CallExpr](function), func(call *ast.CallExpr) bool { return t.line(call.Lparen) != frame.Line })
		return s
	}
	return nil
}

// name returns the function's name as reports print it, such as "billing.Store.Pay".
func (s *scope) name() string {
	switch {
	case s.function == nil:
		return ""
	case s.function.Recv != nil:
		return s.file.Name.Name + "." + lastName(s.function.Recv.List[0].Type) + "." + s.function.Name.Name
	}
	return s.file.Name.Name + "." + s.function.Name.Name
}

// callsOf returns the calls that may have started the scope's function, or a closure
// in it, and the scope that they are in.
func (s *scope) callsOf(closure *ast.FuncLit) ([]*ast.CallExpr, *scope) {
	if !s.isFrame && closure == nil && s.call != nil {
		return []*ast.CallExpr{s.call}, s.caller
	}
	// A closure runs some frames below the function whose parameters it uses.
	running := s
	for running != nil && (running.function != s.function || running.closure != closure) {
		running = running.caller
	}
	if running == nil || !running.isFrame || running.caller == nil {
		return nil, nil
	}
	if closure == nil && running.caller.function == s.function && running.caller.closure == nil {
		running = running.caller // The closure is on one line, or the function calls itself.
	}
	if running.caller == nil {
		return nil, nil
	}
	return slices.DeleteFunc(slices.Clone(running.caller.calls), func(call *ast.CallExpr) bool {
		if closure == nil {
			return lastName(call.Fun) != s.function.Name.Name
		}
		name, isName := call.Fun.(*ast.Ident)
		return call.Fun != closure && (!isName || !isLocal(name))
	}), running.caller
}

// isLocal reports whether a name is a parameter, or is declared with ":=".
func isLocal(name *ast.Ident) bool {
	switch declarationOf(name).(type) {
	case *ast.Field, *ast.AssignStmt:
		return true
	}
	return false
}
