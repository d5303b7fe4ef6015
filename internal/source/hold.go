package source

import (
	"go/ast"
	"slices"

	"github.com/lockdep/lockdep/locks/model"
)

// StillHolds reports whether a function that has used a connection at one frame still has
// it at a later one. It is for the holds of which database/sql shows only the beginning.
func (t *Tree) StillHolds(holding model.Holding, used, later model.Frame) bool {
	_, function := t.functionOf(used)
	if function == nil || later.Line < used.Line {
		return false
	}
	if later.Line == used.Line { // GORM's Connection, or the like, runs a closure.
		return holding == model.Acquired && slices.ContainsFunc(within[*ast.CallExpr](function), func(c *ast.CallExpr) bool {
			return t.Line(c.Lparen) == used.Line && LastName(c.Fun) == "Connection"
		})
	}
	for _, assignment := range within[*ast.AssignStmt](function) {
		c, isCall := assignment.Rhs[0].(*ast.CallExpr)
		variable, isVariable := assignment.Lhs[0].(*ast.Ident)
		switch {
		case !isCall || !isVariable:
		case holding == model.OpenRows && t.spans(assignment, used.Line):
			return slices.ContainsFunc(within[*ast.ForStmt](function), func(loop *ast.ForStmt) bool {
				return loop.Cond != nil && callsMethod(loop.Cond, variable, "Next") && t.spans(loop.Body, later.Line) && !t.isClosedBy(function, variable, later.Line)
			})
		case holding == model.Acquired && t.Line(assignment.Pos()) <= used.Line && slices.Contains([]string{"Conn", "Connx"}, LastName(c.Fun)):
			return !t.isClosedBy(function, variable, later.Line)
		}
	}
	return false
}

func callsMethod(node ast.Node, receiver *ast.Ident, method string) bool {
	return slices.ContainsFunc(within[*ast.SelectorExpr](node), func(e *ast.SelectorExpr) bool { return e.Sel.Name == method && isVariable(e.X, receiver) })
}

// isClosedBy reports whether a variable is closed on the way to a line, or is out of scope there.
func (t *Tree) isClosedBy(function *ast.FuncDecl, variable *ast.Ident, line int) bool {
	for _, block := range within[*ast.BlockStmt](function) {
		if !t.spans(block, line) {
			if encloses(block, variable.Pos()) {
				return true
			}
			continue
		}
		for _, s := range block.List {
			var operation ast.Node = s
			switch s := s.(type) {
			case *ast.IfStmt:
				operation = s.Init
			case *ast.ExprStmt, *ast.AssignStmt:
			default:
				continue
			}
			if operation != nil && s.Pos() > variable.Pos() && t.Line(s.Pos()) < line && callsMethod(operation, variable, "Close") {
				return true
			}
		}
	}
	return false
}

// LoopsForEver reports whether one of some frames is in a loop that only a context or a
// channel ends. A loop around the frame that took the connection does not count.
func (t *Tree) LoopsForEver(taken model.Frame, frames []model.Frame) bool {
	return slices.ContainsFunc(frames, func(f model.Frame) bool {
		_, function := t.functionOf(f)
		return function != nil && slices.ContainsFunc(within[ast.Stmt](function), func(s ast.Stmt) bool {
			return t.spans(s, f.Line) && (f.File != taken.File || !t.spans(s, taken.Line)) && isEndless(s)
		})
	})
}

func isEndless(s ast.Stmt) bool {
	switch loop := s.(type) {
	case *ast.ForStmt:
		waits := len(within[*ast.SelectStmt](loop)) > 0 || slices.ContainsFunc(within[*ast.CallExpr](loop), func(c *ast.CallExpr) bool {
			return slices.Contains([]string{"Sleep", "WaitForNotification", "Done"}, LastName(c.Fun))
		})
		return loop.Cond == nil && waits || loop.Cond != nil && slices.ContainsFunc(within[*ast.CallExpr](loop.Cond), func(c *ast.CallExpr) bool { return LastName(c.Fun) == "Err" })
	case *ast.RangeStmt:
		tick, isCall := loop.X.(*ast.CallExpr)
		return LastName(loop.X) == "C" || isCall && LastName(tick.Fun) == "Tick"
	}
	return false
}
