package symbolic

import (
	"go/ast"
	"slices"
	"strings"

	"github.com/lockdep/lockdep/internal/source"
	"github.com/lockdep/lockdep/locks/model"
)

// A search works outwards from a statement, for as long as the order is up to a caller.
type search struct {
	*Reader
	question  Question
	asked     [2]Statement
	test      *model.Frame
	runs      int
	askedTest bool
}

// from answers for the first function of some routes. recorded has the stops of the stack that lead to it.
func (s *search) from(routes [2][]stop, recorded []stop) verdict {
	if s.isDeclared(routes[0][:1]) {
		return verdict{order: &model.KeyOrder{Chooser: model.Declared}, reached: true}
	}
	s.runs++
	own := s.start(s.asked, routes).verdict(s.question, routes)
	if !own.needsCaller {
		return own
	}
	var callers []verdict
	first := routes[0][0]
	if first.closure != nil {
		recorded = nil // They call the closure, and have no say in what it has captured.
	}
	if n := len(recorded); n > 0 {
		entry := withMakers(recorded, n-1)
		caller := s.from(extended(routes, recorded[entry:], false), recorded[:entry])
		if !caller.reached && own.isUnordered() { // The stack shows that it does get there, so the run has lost its way.
			caller = own.doubted(s.waypoint(recorded[n-1].decl.Pos(), "the trail ends in "+recorded[n-1].decl.Name.Name))
		}
		callers = append(callers, caller)
	}
	// Another caller may have no transaction open, unless it has to pass one.
	if n := len(recorded); own.order != nil && (n == 0 || !recorded[n-1].inside || takesTransaction(first.decl)) {
		for _, caller := range s.callersOf(first) {
			isKnown := func(other stop) bool { return other.decl == caller.decl && other.line == caller.line }
			switch {
			case slices.ContainsFunc(callers, verdict.isUnordered):
			case n > 0 && isKnown(recorded[n-1]), slices.ContainsFunc(routes[0], isKnown):
			case s.runs >= maxRuns:
				callers = append(callers, own.doubted(s.waypoint(first.decl.Pos(), "it has too many callers to follow")))
			default:
				callers = append(callers, s.from(extended(routes, []stop{caller}, true), nil))
			}
		}
	}
	if callers = slices.DeleteFunc(callers, func(v verdict) bool { return !v.reached }); len(callers) > 0 {
		return s.combined(callers)
	}
	return s.asTested(routes, own)
}

func extended(routes [2][]stop, outer []stop, guessed bool) [2][]stop {
	for i, stops := range routes {
		if stops != nil {
			routes[i] = slices.Concat(outer, stops)
			routes[i][len(outer)].guessed = guessed
		}
	}
	return routes
}

func takesTransaction(decl *ast.FuncDecl) bool {
	return slices.ContainsFunc(decl.Type.Params.List, func(p *ast.Field) bool { return strings.HasSuffix(source.LastName(p.Type), "Tx") })
}

// asTested lets the test decide for a function that production does not call. Only a sort counts there.
func (s *search) asTested(routes [2][]stop, own verdict) verdict {
	if s.test == nil || own.order == nil {
		return own
	}
	s.askedTest = true
	if test, found := s.stopAt(*s.test, nil); found {
		routes = extended(routes, []stop{test}, false)
		if tested := s.start(s.asked, routes).verdict(s.question, routes); tested.order != nil && tested.order.Chooser == model.BySort {
			return tested
		}
	}
	return own
}

// callersOf returns the calls outside tests that have the name of a stop's function.
func (r *Reader) callersOf(callee stop) (callers []stop) {
	name := callee.decl.Name.Name
	if callee.closure != nil {
		return nil
	}
	for _, file := range r.tree.Calling(name) {
		if !ast.IsExported(name) && file.Dir != callee.file.Dir {
			continue
		}
		for _, decl := range file.Functions() {
			for node := range ast.Preorder(decl) {
				c, isCall := node.(*ast.CallExpr)
				if !isCall || source.LastName(c.Fun) != name {
					continue
				}
				caller := stop{file: file, decl: decl, line: r.tree.Line(c.Lparen)}
				if around := closuresAround(decl, c); around != nil {
					caller.closure = around[len(around)-1]
				}
				callers = append(callers, caller)
			}
		}
	}
	return callers
}

// combined takes the worst of the callers' orders. Two that sort differently are as bad as none.
func (s *search) combined(callers []verdict) verdict {
	rank := func(v verdict) int {
		if v.order == nil {
			return -1
		}
		return slices.Index([]model.Chooser{model.Unshared, model.Declared, model.ByCode, model.BySort, model.Unfollowed, model.ByCaller}, v.order.Chooser)
	}
	worst := slices.MaxFunc(callers, func(a, b verdict) int { return rank(a) - rank(b) })
	for _, other := range callers {
		if worst.order != nil && other.order != nil && worst.order.Chooser == model.BySort && worst.order.Opposes(other.order) {
			both := *worst.order
			both.Chooser, both.By = model.ByCaller, nil
			both.Trail = slices.Concat(other.order.Trail[:min(1, len(other.order.Trail))], worst.order.Trail)
			worst.order = &both
		}
	}
	return worst
}
