package source

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"
)

// An Argument picks one of the values that were sent with a statement.
type Argument struct {
	// SQL is the statement as it went to the server.
	SQL string
	// Number is 1 for $1.
	Number int
	// Of is set when the values were written into the SQL. Number is then a guess,
	// which holds if the call passes exactly so many.
	Of int
}

// sent follows an argument from the innermost frame that passes it beside the SQL.
// The frames below that one only hand both on to the driver.
func (t *Tree) sent(scopes []*scope, arg Argument) (v value, sender *scope) {
	for _, s := range scopes {
		if s == nil {
			continue
		}
		var found []value
		for _, call := range s.sendingCalls() {
			if e := t.argumentOf(s, call, arg); e != nil {
				found = append(found, (&trail{Tree: t}).follow(s, e))
			}
		}
		if found != nil {
			return oneOf(found...), s
		}
	}
	return v, nil
}

// sendingCalls returns the calls that may have the SQL: those of the frame's line with
// the calls inside them, as in db.Raw(sql, key).Scan(&ok), or those that fill a batch.
func (s *scope) sendingCalls() (calls []*ast.CallExpr) {
	for _, call := range s.calls {
		if LastName(call.Fun) == "SendBatch" {
			return slices.DeleteFunc(within[*ast.CallExpr](s.function), func(c *ast.CallExpr) bool { return LastName(c.Fun) != "Queue" })
		}
		ast.Inspect(call, func(node ast.Node) bool {
			if inner, isCall := node.(*ast.CallExpr); isCall && !slices.Contains(calls, inner) {
				calls = append(calls, inner)
			}
			_, isClosure := node.(*ast.FuncLit)
			return !isClosure
		})
	}
	return calls
}

// argumentOf returns the expression that a call passes for an argument, or nil.
func (t *Tree) argumentOf(s *scope, call *ast.CallExpr, arg Argument) ast.Expr {
	if call.Ellipsis.IsValid() || len(call.Args) < 2 || slices.ContainsFunc(call.Args, isListOfArguments) {
		return nil
	}
	at := slices.IndexFunc(call.Args[:len(call.Args)-1], func(e ast.Expr) bool {
		return !strings.EqualFold(LastName(e), "ctx") && begins(arg.SQL, (&trail{Tree: t}).follow(s, e))
	})
	if at < 0 {
		return nil
	}
	values := slices.DeleteFunc(slices.Clone(call.Args[at+1:]), func(e ast.Expr) bool { return strings.HasPrefix(LastName(e), "QueryExecMode") })
	if arg.Number > len(values) || arg.Of != 0 && arg.Of != len(values) {
		return nil
	}
	return values[arg.Number-1]
}

// isListOfArguments reports whether an expression is a parameter of type ...any or []any.
func isListOfArguments(e ast.Expr) bool {
	name, isName := e.(*ast.Ident)
	if !isName {
		return false
	}
	field, isParameter := DeclarationOf(name).(*ast.Field)
	return isParameter && slices.Contains([]string{"...any", "[]any", "...interface{}", "[]interface{}"}, types.ExprString(field.Type))
}

// begins reports whether a value is the text of a statement, as far as its first placeholder.
func begins(sql string, v value) bool {
	start := v.segments()[0]
	if end := strings.IndexAny(start, "$?@%"); end >= 0 {
		start = start[:end]
	}
	start = strings.TrimSpace(start)
	return len(start) > len("SELECT") && strings.HasPrefix(strings.TrimSpace(sql), start)
}
