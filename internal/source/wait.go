package source

import (
	"go/ast"
	"go/token"
	"slices"

	"github.com/lockdep/lockdep/internal/callsite"
	"github.com/lockdep/lockdep/locks/model"
)

// A Goroutine is one that was started by code that held a connection.
type Goroutine struct {
	// Go is its go statement, or zero if a library has that. Root is its outermost frame.
	Go, Root model.Frame
}

// A spawn is the statement or call that starts a goroutine, in its function.
type spawn struct {
	file     *File
	function *ast.FuncDecl
	frame    model.Frame
	node     ast.Node
}

// WaitFor finds where a goroutine is waited for, between the stacks that take a connection and give it back.
func (t *Tree) WaitFor(g Goroutine, taken, given []model.Frame) (wait model.Frame, found bool) {
	for _, s := range t.spawnsOf(g, taken) {
		for _, at := range t.waitsFor(s) {
			if t.isWhileHeld(s, at, taken, given) {
				wait = t.FrameAt(at.Pos())
				wait.Function = s.frame.Function
				return wait, true
			}
		}
	}
	return wait, false
}

func (t *Tree) functionOf(f model.Frame) (*File, *ast.FuncDecl) {
	if file := t.FileOf(f); file != nil {
		return file, t.FunctionAt(file, f)
	}
	return nil, nil
}

func (t *Tree) spans(node ast.Node, line int) bool {
	return t.Line(node.Pos()) <= line && line <= t.Line(node.End())
}

// spawnsOf returns what starts a goroutine, and then the holders' calls of the function that has it.
func (t *Tree) spawnsOf(g Goroutine, holders []model.Frame) (spawns []spawn) {
	from := g.Go
	if from.Line == 0 {
		from = g.Root
	}
	file, function := t.functionOf(from)
	if function == nil {
		return nil
	}
	var own ast.Node
	for node := range ast.Preorder(function) {
		switch node := node.(type) {
		case *ast.GoStmt:
			if g.Go.Line != 0 && t.spans(node, from.Line) {
				own = node
			}
		case *ast.CallExpr:
			hasRoot := slices.ContainsFunc(node.Args, func(arg ast.Expr) bool { return len(within[*ast.FuncLit](arg)) > 0 && t.spans(arg, from.Line) })
			if g.Go.Line == 0 && hasRoot && (own == nil || startsGoroutine(node) || !startsGoroutine(own)) {
				own = node
			}
		}
	}
	if own != nil {
		spawns = append(spawns, spawn{file, function, from, own})
	}
	for _, holder := range holders {
		if file, caller := t.functionOf(holder); caller != nil && !file.IsTest && caller != function {
			for _, statement := range within[ast.Stmt](caller.Body) {
				if namesOutsideClosures(statement, function.Name.Name) {
					spawns = append(spawns, spawn{file, caller, holder, statement})
				}
			}
		}
	}
	return spawns
}

func startsGoroutine(node ast.Node) bool {
	c, isCall := node.(*ast.CallExpr)
	return isCall && slices.Contains([]string{"Go", "TryGo"}, LastName(c.Fun))
}

// namesOutsideClosures reports whether a statement has a name outside its blocks.
func namesOutsideClosures(s ast.Stmt, name string) (found bool) {
	ast.Inspect(s, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.BlockStmt, *ast.CaseClause, *ast.CommClause:
			return false
		case *ast.Ident:
			found = found || node.Name == name
		}
		return true
	})
	return found
}

// waitsFor returns the operations that wait on a variable which a spawn shares with its function.
func (t *Tree) waitsFor(s spawn) (waits []ast.Node) {
	if c, isCall := s.node.(*ast.CallExpr); isCall && t.runsAndWaits(s.file, c) {
		return []ast.Node{c}
	}
	isShared := func(e ast.Expr) bool {
		name, isName := ast.Unparen(e).(*ast.Ident)
		return isName && slices.ContainsFunc(within[*ast.Ident](s.node), func(used *ast.Ident) bool { return DeclarationOf(used) != nil && isVariable(used, name) })
	}
	visit := func(node ast.Node) bool {
		isLater := node != nil && node.Pos() >= s.node.End()
		switch node := node.(type) {
		case *ast.GoStmt:
			return encloses(node, s.node.Pos()) && node != s.node
		case *ast.FuncLit:
			return encloses(node, s.node.Pos())
		case *ast.SelectStmt:
			return !givesUp(node)
		case *ast.DeferStmt:
			if method, isMethod := node.Call.Fun.(*ast.SelectorExpr); isMethod && method.Sel.Name == "Wait" && isShared(method.X) && DeclarationOf(method.X.(*ast.Ident)).Pos() < node.Pos() {
				waits = append(waits, node)
			}
			return false
		case *ast.CallExpr:
			if method, isMethod := node.Fun.(*ast.SelectorExpr); isLater && isMethod && slices.Contains([]string{"Wait", "Await"}, method.Sel.Name) && isShared(method.X) {
				waits = append(waits, node)
			}
		case *ast.UnaryExpr:
			if isLater && node.Op == token.ARROW && isShared(node.X) {
				waits = append(waits, node)
			}
		case *ast.RangeStmt:
			if isLater && isShared(node.X) && isChannel(node.X) {
				waits = append(waits, node.X)
			}
		}
		return true
	}
	ast.Inspect(s.function, visit)
	return waits
}

// runsAndWaits reports whether a call is of a helper of the tree that starts what it is given, and waits.
func (t *Tree) runsAndWaits(file *File, c *ast.CallExpr) bool {
	dir := file.Dir
	if qualified, isSelector := c.Fun.(*ast.SelectorExpr); isSelector && file.Imported(qualified.X) != "" {
		dir = t.DirOf(file.Imported(qualified.X))
	}
	return dir != "" && !startsGoroutine(c) && slices.ContainsFunc(t.Declarations(dir, LastName(c.Fun)), func(d Declaration) bool {
		calls := within[*ast.CallExpr](d.Node)
		return slices.ContainsFunc(calls, func(c *ast.CallExpr) bool { return startsGoroutine(c) }) &&
			slices.ContainsFunc(calls, func(c *ast.CallExpr) bool { return LastName(c.Fun) == "Wait" })
	})
}

// givesUp reports whether a select has a default or a timer.
func givesUp(s *ast.SelectStmt) bool {
	return slices.ContainsFunc(s.Body.List, func(clause ast.Stmt) bool {
		operation := clause.(*ast.CommClause).Comm
		return operation == nil || slices.ContainsFunc(within[*ast.SelectorExpr](operation), func(e *ast.SelectorExpr) bool { return e.Sel.Name == "After" || e.Sel.Name == "C" })
	})
}

func isChannel(e ast.Expr) bool {
	name, isName := ast.Unparen(e).(*ast.Ident)
	return isName && DeclarationOf(name) != nil && len(within[*ast.ChanType](DeclarationOf(name))) > 0
}

// isWhileHeld reports whether a spawn and its wait both come between the taking of a connection and its return.
func (t *Tree) isWhileHeld(s spawn, wait ast.Node, taken, given []model.Frame) bool {
	from, to := callsite.Index(taken, s.frame.Function), callsite.Index(given, s.frame.Function)
	_, isDeferred := wait.(*ast.DeferStmt)
	switch {
	case from < 0 || to < 0: // The whole function ran under the hold.
		return from < 0 && to < 0
	case taken[from].Line != given[to].Line:
		return !isDeferred && taken[from].Line < t.Line(s.node.Pos()) && t.Line(wait.Pos()) <= given[to].Line
	}
	// One call holds the connection, and runs a closure.
	return slices.ContainsFunc(within[*ast.CallExpr](s.function), func(c *ast.CallExpr) bool {
		return t.Line(c.Lparen) == taken[from].Line && encloses(c, s.node.Pos()) && encloses(c, wait.Pos())
	})
}
