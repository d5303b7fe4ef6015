package source

import (
	"go/ast"
	"slices"

	"github.com/lockdep/lockdep/locks/model"
)

// A scope is one run of a function, in which names have values.
type scope struct {
	file *File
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
	f := t.FileOf(frame)
	if f == nil {
		return nil
	}
	function := t.FunctionAt(f, frame)
	if function == nil {
		return nil
	}
	s := &scope{file: f, function: function, isFrame: true}
	for _, closure := range within[*ast.FuncLit](function) {
		if t.Line(closure.Pos()) < frame.Line && frame.Line < t.Line(closure.End()) {
			s.closure = closure
		}
	}
	s.calls = slices.DeleteFunc(within[*ast.CallExpr](function), func(call *ast.CallExpr) bool { return t.Line(call.Lparen) != frame.Line })
	return s
}

// name returns the function's name as reports print it, such as "billing.Store.Pay".
func (s *scope) name() string {
	switch {
	case s.function == nil:
		return ""
	case s.function.Recv != nil:
		return s.file.Name.Name + "." + LastName(s.function.Recv.List[0].Type) + "." + s.function.Name.Name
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
			return LastName(call.Fun) != s.function.Name.Name
		}
		name, isName := call.Fun.(*ast.Ident)
		return call.Fun != closure && (!isName || !isLocal(name))
	}), running.caller
}

// isLocal reports whether a name is a parameter, or is declared with ":=".
func isLocal(name *ast.Ident) bool {
	switch DeclarationOf(name).(type) {
	case *ast.Field, *ast.AssignStmt:
		return true
	}
	return false
}
