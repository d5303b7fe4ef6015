package schema

import (
	"errors"
	"slices"
	"strings"

	"github.com/lockdep/lockdep/internal/catalog"
	"github.com/lockdep/lockdep/internal/parser"
)

// A Function is a function or procedure, with its body parsed.
type Function struct {
	*catalog.VersionedFunction
	Body *parser.Body
	// PassesRow is set for a trigger's function that can take no lock and cancels no
	// row, such as one that sets a timestamp.
	PassesRow bool
}

var errLocked = errors.New("another session held its tables when it was looked up")

func (c *Cache) newFunction(f *catalog.VersionedFunction) *Function {
	if f.Incomplete() {
		return &Function{VersionedFunction: f, Body: &parser.Body{Err: errLocked}}
	}
	routine := parser.Routine{Language: f.Language, Source: f.Source, Standard: f.Standard}
	for _, p := range f.Params {
		routine.Params = append(routine.Params, parser.Parameter{Name: p.Name, Out: p.Mode != catalog.In && p.Mode != catalog.Variadic})
	}
	switch {
	case f.ReturnsSet:
		routine.Returns = parser.ReturnsSet
	case f.Result == "trigger":
		routine.Returns = parser.ReturnsTrigger
	case f.Result == "void":
		routine.Returns = parser.ReturnsVoid
	}
	body := c.body(routine)
	return &Function{VersionedFunction: f, Body: body, PassesRow: body.Err == nil && !body.Dynamic && !slices.ContainsFunc(body.Statements, mayLockOrCancel)}
}

// mayLockOrCancel takes any bare NULL for the one in RETURN NULL.
func mayLockOrCancel(s *parser.Statement) bool {
	return s.Command != parser.Run || s.Locks || len(s.Tables) > 0 ||
		slices.ContainsFunc(s.Query.Outputs, func(out parser.Output) bool { return out.Expr.Kind == parser.Null })
}

// A FunctionPath is the search path that a running function has set for itself. If
// it is empty, the connection's applies.
type FunctionPath string

// Within returns the path that applies inside a function that is called under p.
func (p FunctionPath) Within(f *Function) FunctionPath {
	if f.SearchPath == "" {
		return p
	}
	return FunctionPath(f.SearchPath)
}

func (p FunctionPath) schemas() (schemas []string) {
	for name := range strings.SplitSeq(string(p), ",") {
		if name := strings.Trim(name, ` "`); name != "" && name != "pg_catalog" {
			schemas = append(schemas, name)
		}
	}
	return schemas
}
