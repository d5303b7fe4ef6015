package symbolic

import (
	"go/ast"
	"go/token"
	"slices"
	"strings"

	"github.com/lockdep/lockdep/internal/source"
)

// An exit says how the run has left the statements that it is in.
type exit uint8

const (
	running exit = iota
	// jumped is for return, break and continue.
	jumped
	// failed is for a panic, or the return of an error. No later statement has to reckon with it.
	failed
)

// A block is a loop, a switch or a select that the run is in.
type block struct {
	label  string
	isLoop bool
	// broke and continued are set when some arm has done so.
	broke, continued bool
}

func (r *run) statements(a *activation, list []ast.Stmt) {
	for _, s := range list {
		if r.exit != running || !r.step() {
			return
		}
		r.statement(a, s, "")
	}
}

func (r *run) statement(a *activation, s ast.Stmt, label string) {
	switch s := s.(type) {
	case *ast.BlockStmt:
		r.statements(a, s.List)
	case *ast.LabeledStmt:
		r.statement(a, s.Stmt, s.Label.Name)
	case *ast.ExprStmt:
		r.eval(a, s.X)
	case *ast.GoStmt:
		r.eval(a, s.Call)
	case *ast.DeclStmt:
		r.declare(a, s.Decl.(*ast.GenDecl))
	case *ast.AssignStmt:
		r.assignment(a, s)
	case *ast.IncDecStmt:
		r.assign(a, s.X, operate(map[token.Token]token.Token{token.INC: token.ADD, token.DEC: token.SUB}[s.Tok], r.eval(a, s.X), integer(1)))
	case *ast.IfStmt:
		r.statement(a, s.Init, "")
		r.branch(a, r.eval(a, s.Cond), s.Body, s.Else, func() { r.statement(a, s.Body, "") }, func() { r.statement(a, s.Else, "") })
	case *ast.SwitchStmt:
		r.statement(a, s.Init, "")
		var tag value = yes
		if s.Tag != nil {
			tag = r.eval(a, s.Tag)
		}
		r.switchOver(a, s.Body, label, tag)
	case *ast.TypeSwitchStmt:
		r.statement(a, s.Init, "")
		r.statement(a, s.Assign, "")
		r.switchOver(a, s.Body, label, nil)
	case *ast.SelectStmt:
		r.switchOver(a, s.Body, label, nil)
	case *ast.ForStmt:
		r.forLoop(a, s, label)
	case *ast.RangeStmt:
		r.rangeLoop(a, s, label)
	case *ast.BranchStmt:
		r.jump(a, s)
	case *ast.ReturnStmt:
		r.leave(a, s)
	}
}

// branch runs both arms, unless the condition is known. The recorded stack outranks
// what seems known, since a run's lists have two items whatever the test had.
func (r *run) branch(a *activation, when value, thenNode, elseNode ast.Node, then, otherwise func()) {
	holds, known := truthOf(when)
	taken, passed := thenNode, elseNode
	if !holds {
		taken, passed = elseNode, thenNode
	}
	switch {
	case known && r.awaitedIn(a, passed) != nil:
		holds = !holds
	case known && endsInReturn(taken) && r.awaitedIn(a, taken) == nil && r.awaitsAfter(a, taken):
		holds = !holds
	}
	switch {
	case known && holds:
		then()
		return
	case known:
		otherwise()
		return
	}
	before := r.guard
	r.guard = before.and(when, true)
	then()
	thenGuard, thenExit := r.guard, r.exit
	r.guard, r.exit = before.and(when, false), running
	otherwise()
	switch {
	case thenExit != running && r.exit != running:
		r.guard, r.exit = before, min(thenExit, r.exit)
	case thenExit == jumped:
	case r.exit == jumped:
		r.guard, r.exit = thenGuard, running
	default:
		r.guard, r.exit = before, running
	}
}

func endsInReturn(node ast.Node) bool {
	body, isBlock := node.(*ast.BlockStmt)
	if !isBlock || len(body.List) == 0 {
		return false
	}
	_, returns := body.List[len(body.List)-1].(*ast.ReturnStmt)
	return returns
}

// switchOver runs the clauses as a chain of ifs. Without a tag, any of them may be taken.
func (r *run) switchOver(a *activation, body *ast.BlockStmt, label string, tag value) {
	clauses := slices.Clone(body.List)
	if i := slices.IndexFunc(clauses, func(s ast.Stmt) bool { c, is := s.(*ast.CaseClause); return is && c.List == nil }); i >= 0 {
		clauses = append(slices.Delete(clauses, i, i+1), body.List[i])
	}
	before, b := r.guard, &block{label: label}
	a.blocks = append(a.blocks, b)
	r.clauses(a, clauses, tag)
	a.blocks = a.blocks[:len(a.blocks)-1]
	if b.broke {
		r.guard, r.exit = before, running
	}
}

func (r *run) clauses(a *activation, clauses []ast.Stmt, tag value) {
	if len(clauses) == 0 {
		return
	}
	var when value = lost(clauses[0].Pos(), "a case")
	var body []ast.Stmt
	switch clause := clauses[0].(type) {
	case *ast.CommClause:
		body = append([]ast.Stmt{clause.Comm}, clause.Body...)
	case *ast.CaseClause:
		if body = clause.Body; tag != nil || clause.List == nil {
			when = boolean(clause.List == nil)
		}
		for i := 0; tag != nil && i < len(clause.List); i++ {
			matches := r.eval(a, clause.List[i])
			if tag != value(yes) {
				matches = equal(tag, matches)
			}
			when = either(when, yes, matches)
		}
	}
	var rest ast.Node
	if i := slices.IndexFunc(clauses[1:], func(s ast.Stmt) bool { return r.awaitedIn(a, s) != nil }); i >= 0 {
		rest = clauses[1+i]
	}
	r.branch(a, when, clauses[0], rest, func() { r.statements(a, body) }, func() { r.clauses(a, clauses[1:], tag) })
}

func (r *run) jump(a *activation, s *ast.BranchStmt) {
	for _, b := range slices.Backward(a.blocks) {
		switch isTarget := s.Label == nil || s.Label.Name == b.label; {
		case s.Tok == token.BREAK && isTarget:
			b.broke, r.exit = true, jumped
			return
		case s.Tok == token.CONTINUE && isTarget && b.isLoop:
			b.continued, r.exit = true, jumped
			return
		}
	}
}

// loop runs a body for as long as next has a condition for it that may hold.
func (r *run) loop(a *activation, s ast.Stmt, body *ast.BlockStmt, label string, next func(round int) bool) {
	rounds := maxItems
	if at := r.awaitedIn(a, body); at != nil && !r.repeatsInTransaction(*at, s) {
		rounds = 1
	} else if at != nil && !r.firstLoop.IsValid() {
		r.firstLoop = s.Pos()
	}
	before, b := r.guard, &block{label: label, isLoop: true}
	a.blocks, r.loops = append(a.blocks, b), append(r.loops, s.Pos())
	for round := 0; round < rounds && r.exit == running && r.step() && next(round); round++ {
		start := r.guard
		r.statements(a, body.List)
		if b.continued {
			r.guard, r.exit, b.continued = start, running, false
		}
	}
	a.blocks, r.loops = a.blocks[:len(a.blocks)-1], r.loops[:len(r.loops)-1]
	// What follows the loop is reached somehow, if only after other rounds than these.
	if b.broke || r.exit == running || r.awaitsAfter(a, s) {
		r.guard, r.exit = before, running
	}
}

func (r *run) forLoop(a *activation, s *ast.ForStmt, label string) {
	r.statement(a, s.Init, "")
	r.loop(a, s, s.Body, label, func(round int) bool {
		if round > 0 {
			r.statement(a, s.Post, "")
		}
		if s.Cond != nil {
			if holds, known := truthOf(r.eval(a, s.Cond)); known {
				return holds
			}
		}
		return round < 2
	})
}

func (r *run) rangeLoop(a *activation, s *ast.RangeStmt, label string) {
	over := r.eval(a, s.X)
	r.through(over, func(v value) value {
		if unknown, isSymbol := v.(*symbol); isSymbol && unknown.elements == nil && (r.shapeOf(unknown.typ).importPath != "" || unknown.typ.expr == nil) && hasFieldsOfKey(s) {
			unknown.typ = goType{expr: &ast.MapType{}}
		}
		return v
	})
	keys, values := r.rounds(over, s.Pos())
	r.loop(a, s, s.Body, label, func(round int) bool {
		if round == len(keys.items) {
			return false
		}
		r.bind(a, s.Tok, s.Key, r.read(keys.items[round]))
		if round < len(values.items) {
			r.bind(a, s.Tok, s.Value, r.read(values.items[round]))
		}
		return true
	})
}

// hasFieldsOfKey reports whether a loop's first variable is no index, which shows a map where its type is another module's.
func hasFieldsOfKey(s *ast.RangeStmt) bool {
	for node := range ast.Preorder(s.Body) {
		if e, isSelector := node.(*ast.SelectorExpr); isSelector && s.Key != nil {
			if name, isName := e.X.(*ast.Ident); isName && name.Name == source.LastName(s.Key) {
				return true
			}
		}
	}
	return false
}

// rounds returns what a range clause gives its first variable, and its second.
func (r *run) rounds(over value, at token.Pos) (keys, values *list) {
	count := func(n int) *list {
		l := &list{}
		for i := range min(n, maxItems) {
			l.items = append(l.items, r.newCell(integer(i)))
		}
		return l
	}
	shape := r.shapeOf(typeOf(over))
	if n, known := intOf(over); known {
		return count(n), &list{}
	}
	if f, isFunction := over.(*function); isFunction {
		return r.yielded(f, at)
	}
	if m, isMap := r.collection(over).(*mapping); isMap {
		return r.entries(m, at)
	}
	l := r.asList(over)
	_, isChannel := shape.expr.(*ast.ChanType)
	if isChannel || l.typ.expr == iterator.expr && !l.indexed || shape.importPath == "iter" && source.LastName(shape.expr) == "Seq" {
		return l, &list{}
	}
	return count(len(l.items)), l
}

// iterator is the type of the lists that stand for iterators.
var iterator = goType{expr: &ast.FuncType{}}

// yielded runs an iterator of the module's own, and returns what it yields.
func (r *run) yielded(f *function, at token.Pos) (first, second *list) {
	yield := &symbol{origin: unfollowed, at: at, op: "yield"}
	r.enter(f, []argument{{value: yield}}, at, awaited{})
	first, second = &list{typ: iterator}, &list{typ: iterator}
	for _, c := range yield.calls {
		for i, l := range []*list{first, second}[:min(2, len(c.args))] {
			l.items = append(l.items, r.newCell(c.args[i].value))
		}
	}
	return first, second
}

func (r *run) leave(a *activation, s *ast.ReturnStmt) {
	if n := len(s.Results); n > 0 && a.returnsError && r.guard != a.guard && isFailure(s.Results[n-1]) && r.awaitedIn(a, s) == nil {
		r.fail()
		return
	}
	results := r.evalAll(a, s.Results, len(a.results))
	for i, c := range a.results {
		if i < len(results) {
			r.write(c, r.typed(results[i], c.typ))
		}
	}
	r.exit = jumped
}

// fail ends an arm that no transaction goes on from, and so rules out its conditions.
func (r *run) fail() {
	r.forbid(r.guard)
	r.exit = failed
}

func (r *run) forbid(g *guard) { r.forbidden = append(r.forbidden, g) }

// isFailure reports whether an expression is plainly an error, and not one that may be nil.
func isFailure(e ast.Expr) bool {
	switch e := e.(type) {
	case *ast.UnaryExpr, *ast.CompositeLit:
		return true
	case *ast.CallExpr:
		name := source.LastName(e.Fun)
		return name == "New" || strings.Contains(name, "Error") || strings.HasPrefix(name, "Wrap")
	}
	name := source.LastName(e)
	return len(name) > len("err") && strings.EqualFold(name[:len("err")], "err")
}
