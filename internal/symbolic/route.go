package symbolic

import (
	"go/ast"
	"path"
	"slices"
	"strings"

	"github.com/lockdep/lockdep/internal/callsite"
	"github.com/lockdep/lockdep/internal/source"
	"github.com/lockdep/lockdep/locks/model"
)

// A stop is a frame of a stack, in the source.
type stop struct {
	file    *source.File
	decl    *ast.FuncDecl
	closure *ast.FuncLit
	line    int
	// spawns is set for a stop that only makes a closure, which is run there and then.
	spawns *ast.FuncLit
	// inside is set if the transaction was open when the function was called, or is begun by it at beginLine.
	inside    bool
	beginLine int
	// guessed is set if no stack shows that the stop before calls this one.
	guessed bool
}

// A route is the stops that lead to a statement, outermost first.
type route struct {
	stops []stop
	// arrived is set when the last stop has just been passed.
	arrived bool
}

// awaited has what is left of the routes to a run's statements.
type awaited [2]route

func (a awaited) isAny() bool { return len(a[0].stops)+len(a[1].stops) > 0 }

func (a awaited) ends() bool { return a[0].arrived || a[1].arrived }

func (a awaited) after(isHere func(stop) bool) (next awaited) {
	for i, r := range a {
		if len(r.stops) > 0 && isHere(r.stops[0]) {
			next[i] = route{r.stops[1:], len(r.stops) == 1}
		}
	}
	return next
}

func (a awaited) within(f *function) (next awaited) {
	for i, r := range a {
		if len(r.stops) > 0 && r.stops[0].decl == f.decl && r.stops[0].closure == f.closure {
			next[i] = r
		}
	}
	return next
}

func (a awaited) first() *stop {
	for _, r := range a {
		if len(r.stops) > 0 {
			return &r.stops[0]
		}
	}
	return nil
}

func (a awaited) function() *function {
	if s := a.first(); s != nil {
		return &function{file: s.file, decl: s.decl, closure: s.closure}
	}
	return nil
}

func (a awaited) isGuessed() bool { return a.first().guessed }

func (r *Reader) spans(node ast.Node, line int) bool {
	return r.tree.Line(node.Pos()) <= line && line <= r.tree.Line(node.End())
}

// awaitedIn returns a stop of an activation's that lies in a node, or nil.
func (r *run) awaitedIn(a *activation, node ast.Node) *stop {
	for _, route := range a.awaited {
		if node != nil && len(route.stops) > 0 && r.spans(node, route.stops[0].line) {
			// The line that opens a block belongs to the statement around it.
			isOneLine := r.tree.Line(node.End()) == route.stops[0].line && slices.ContainsFunc(r.callsAt(route.stops[0]), func(c *ast.CallExpr) bool {
				return node.Pos() <= c.Pos() && c.End() <= node.End()
			})
			if _, isBlock := node.(*ast.BlockStmt); !isBlock || route.stops[0].line > r.tree.Line(node.Pos()) || isOneLine {
				return &route.stops[0]
			}
		}
	}
	return nil
}

func (r *run) awaitsAfter(a *activation, node ast.Node) bool {
	return slices.ContainsFunc(a.awaited[:], func(route route) bool {
		return len(route.stops) > 0 && route.stops[0].line > r.tree.Line(node.End())
	})
}

func (r *Reader) repeatsInTransaction(s stop, loop ast.Stmt) bool {
	return s.inside && !r.spans(loop, s.beginLine)
}

// loopsAround returns the loops of a stop's own function or closure whose bodies have its line.
func (r *Reader) loopsAround(s stop) (loops []ast.Stmt) {
	_, body := (&function{decl: s.decl, closure: s.closure}).signature()
	ast.Inspect(body, func(node ast.Node) bool {
		if node == nil || !r.spans(node, s.line) {
			return false
		}
		switch loop := node.(type) {
		case *ast.ForStmt, *ast.RangeStmt:
			if r.tree.Line(loop.Pos()) < s.line || r.tree.Line(loop.End()) == s.line {
				loops = append(loops, loop.(ast.Stmt))
			}
		case *ast.FuncLit:
			return false
		}
		return true
	})
	return loops
}

// repeats reports whether a stop may be passed twice in one transaction.
func (r *Reader) repeats(s stop) bool {
	return slices.ContainsFunc(r.loopsAround(s), func(loop ast.Stmt) bool { return r.repeatsInTransaction(s, loop) }) ||
		s.inside && slices.ContainsFunc(r.callsAt(s), func(c *ast.CallExpr) bool { return strings.Contains(source.LastName(c.Fun), "ForEach") })
}

func (r *Reader) callsAt(s stop) (calls []*ast.CallExpr) {
	ast.Inspect(s.decl, func(node ast.Node) bool {
		if c, isCall := node.(*ast.CallExpr); isCall && r.tree.Line(c.Lparen) == s.line {
			calls = append(calls, c)
		}
		return node != nil && r.spans(node, s.line)
	})
	return calls
}

// A stack is a site's frames, as far as they are the application's.
type stack struct {
	stops []stop
	// test is the frame that called the first stop, if that is test code.
	test *model.Frame
	// unread is a frame of the module whose source is missing.
	unread *model.Frame
}

// stackOf finds a site's frames in the source. begin is where its transaction began, or nil if it has none.
func (r *Reader) stackOf(site, begin *model.Site) (s stack) {
	frames, began := slices.Clone(callsite.Frames(site)), slices.Clone(callsite.Frames(begin))
	slices.Reverse(frames)
	slices.Reverse(began)
	shared := 0
	for shared < min(len(frames), len(began)) && frames[shared] == began[shared] {
		shared++
	}
	end := len(frames)
	for end > 0 && (callsite.IsTestCode(frames[end-1]) || !r.isOwn(frames[end-1])) {
		end--
	}
	for i, f := range frames[:end] {
		if callsite.IsTestCode(f) {
			s = stack{test: &frames[i]}
			continue
		}
		if !r.isOwn(f) {
			continue
		}
		here, found := r.stopAt(f, s.stops)
		if !found {
			s.unread = &frames[i]
			continue
		}
		// A library that is given a closure and begins the transaction leaves no frame of its own.
		here.inside = begin != nil && (i >= shared || i == len(began)-1 && i == len(frames)-1)
		if i == shared && i < len(began) && callsite.Enclosing(began[i].Function) == callsite.Enclosing(f.Function) {
			here.beginLine = began[i].Line
		} else if i < shared {
			here.beginLine = f.Line
		}
		s.stops = r.withoutIterator(s.stops, here)
	}
	return s
}

// isOwn tells the files of the module and its workspace from those of its dependencies.
func (r *Reader) isOwn(f model.Frame) bool {
	first, _, hasDir := strings.Cut(f.File, "/")
	return !hasDir || !strings.Contains(first, ".") || r.tree.DirOf(path.Dir(f.File)) != ""
}

func (r *Reader) stopAt(f model.Frame, outer []stop) (s stop, found bool) {
	s = stop{file: r.tree.FileOf(f), line: f.Line}
	if s.file == nil {
		return s, false
	}
	if s.decl = r.tree.FunctionAt(s.file, f); s.decl == nil {
		return s, false
	}
	if callsite.Enclosing(f.Function) == f.Function && s.decl.Name.Name != source.Initializer {
		return s, true
	}
	// Of closures on one line, each frame is in the next one.
	closures := r.closuresCalling(s)
	if n := len(outer); n > 0 && outer[n-1].decl == s.decl && outer[n-1].line == s.line {
		closures = closures[slices.Index(closures, outer[n-1].closure)+1:]
	}
	if len(closures) > 0 {
		s.closure = closures[0]
	}
	return s, true
}

// closuresCalling returns the closures that themselves make a call on a stop's line, outermost first.
func (r *Reader) closuresCalling(s stop) (closures []*ast.FuncLit) {
	for _, c := range r.callsAt(s) {
		if around := closuresAround(s.decl, c); len(around) > 0 && !slices.Contains(closures, around[len(around)-1]) {
			closures = append(closures, around[len(around)-1])
		}
	}
	return closures
}

// closuresAround returns those that have a node inside them, outermost first.
func closuresAround(decl *ast.FuncDecl, inner ast.Node) (closures []*ast.FuncLit) {
	ast.Inspect(decl, func(node ast.Node) bool {
		if node == nil || node == inner || inner.Pos() < node.Pos() || node.End() < inner.End() {
			return false
		}
		if closure, isClosure := node.(*ast.FuncLit); isClosure {
			closures = append(closures, closure)
		}
		return true
	})
	return closures
}

// withoutIterator adds a stop. The body of a loop over a function has a frame of its own,
// below the iterator's, and takes the place of the loop's.
func (r *Reader) withoutIterator(stops []stop, body stop) []stop {
	for i, outer := range stops {
		if outer.decl == body.decl && outer.closure == body.closure && outer.line < body.line &&
			slices.ContainsFunc(r.loopsAround(body), func(loop ast.Stmt) bool { return r.tree.Line(loop.Pos()) == outer.line }) {
			if !outer.inside {
				body.beginLine = max(body.beginLine, outer.line)
			} else if outer.beginLine != 0 {
				body.beginLine = outer.beginLine
			}
			return append(stops[:i], body)
		}
	}
	return append(stops, body)
}

// withSpawners puts before a route that begins in a closure the stops that make that closure.
func (r *Reader) withSpawners(stops []stop) []stop {
	first := stops[0]
	if first.closure == nil {
		return stops
	}
	closures := append(closuresAround(first.decl, first.closure), first.closure)
	var spawners []stop
	var around *ast.FuncLit
	for _, closure := range closures {
		spawners = append(spawners, stop{file: first.file, decl: first.decl, closure: around, line: r.tree.Line(closure.Pos()), spawns: closure})
		around = closure
	}
	return append(spawners, stops...)
}
