// Package symbolic reads from the Go source who decides the order in which a path
// takes the keys of one class. The wire shows one order, and only the source shows
// whether the code sorted them or a test happened to.
//
// It runs the functions on a statement's recorded stack, with symbols for what it cannot
// know and two items in every list that comes from outside. Sorts and swaps become
// choices. It then tries every way for the symbols to compare: the keys are in order if
// they come out the same way each time. If that depends on a function's parameters, it
// runs each of its callers too.
package symbolic

import (
	"go/ast"
	"go/token"
	"slices"
	"strings"

	"github.com/lockdep/lockdep/internal/source"
	"github.com/lockdep/lockdep/locks/model"
)

// The limits count steps and read no clock, so that the answer is the same everywhere.
const (
	stepsPerRun   = 200_000
	stepsOffRoute = 60_000
	stepsPerCall  = 10_000
	maxDepth      = 6
	maxRuns       = 40
)

// A Reader answers questions about one tree. It is not safe for concurrent use.
type Reader struct {
	tree   *source.Tree
	texts  map[string]*sqlText
	fields map[*ast.StructType][]field
}

// NewReader returns a reader that takes a tree for its own.
func NewReader(tree *source.Tree) *Reader { return &Reader{tree: tree} }

// A Statement is one that locks rows or advisory keys by its arguments.
type Statement struct {
	Site *model.Site
	SQL  string
	Key  []Column
	// TakesList is set if the statement may be given several keys, and takes them in the order given.
	TakesList bool
	// RowWidth counts the parameters in one row of its VALUES list, if it has one.
	RowWidth int
}

// A Column is a part of a key.
type Column struct {
	Name string
	// Argument is 1 for $1, 0 for a constant, and negative if the driver wrote the value into the SQL.
	Argument int
	InArray  bool
}

// A Question asks in what order a path takes two keys.
type Question struct {
	// Held is nil to ask about Want and its own repetitions.
	Held *Statement
	Want Statement
	// Begin is where the transaction began. It is nil for a statement that stands alone.
	Begin *model.Site
	Table string
	// Repeated is set if the tests saw Want take two keys.
	Repeated bool
}

// An Answer is empty if the path takes no two keys there, or is all test code.
type Answer struct {
	Order *model.KeyOrder
	// Varying has the indexes of the columns in which the keys differ.
	Varying []int
	// InOneStatement is set if one run of the statement takes both keys.
	InOneStatement bool
	// AsTested is set if another test could give another answer.
	AsTested bool
	// Unread is set instead if the source of a frame is missing or does not parse.
	Unread *model.Frame
}

// A run is one pass through the source along the routes to one or two statements.
type run struct {
	*Reader
	asked [2]Statement
	sent  [2][]sending
	turns int

	guard *guard
	exit  exit
	// forbidden has the guards that cannot hold.
	forbidden []*guard
	globals   map[variable]*cell

	steps, limit int
	// offRoute has the bodies of the running functions that are on no route.
	offRoute []*ast.BlockStmt
	// loops has the running ones. firstLoop is the first that repeats a statement in its
	// transaction, and filler the last before the statement that filled a list or a batch.
	loops             []token.Pos
	firstLoop, filler token.Pos
	// filling is the map whose entry is being assigned.
	filling *mapping
	// inTestData is positive in a literal or an argument.
	inTestData int
	// usedState is set once a list has come from a field of the receiver.
	usedState bool
	// lastLock is the transaction's latest call that locks rows or keys. unseenLock is such a
	// call in a caller that no test ran, so that no edge holds its lock.
	lastLock, unseenLock token.Pos
}

func (r *run) step() bool {
	r.steps++
	return r.steps < r.limit
}

func (r *run) noteFiller() {
	if len(r.loops) > 0 && len(r.offRoute) == 0 && r.turns == 0 {
		r.filler = r.loops[len(r.loops)-1]
	}
}

// start runs the first function of some routes.
func (r *Reader) start(asked [2]Statement, routes [2][]stop) *run {
	var all awaited
	for i, stops := range routes {
		if stops != nil {
			all[i].stops = r.withSpawners(stops)
		}
	}
	one, f := &run{Reader: r, asked: asked, limit: stepsPerRun}, all.function()
	if f.decl.Recv.NumFields() > 0 {
		receiver := &symbol{origin: state, at: f.decl.Pos(), what: "a field of " + receiverOf(f.decl), typ: goType{f.decl.Recv.List[0].Type, f.file}}
		if f.receiver = receiver; r.isPlainData(receiver.typ) {
			receiver.origin = parameter
		}
	}
	one.enter(f, one.unknownArguments(f, parameter), f.decl.Pos(), all)
	return one
}

// Order answers a question.
func (r *Reader) Order(q Question) Answer {
	want := r.stackOf(q.Want.Site, q.Begin)
	stacks, asked := [2]stack{want}, [2]Statement{q.Want}
	// The run begins at the innermost stop that has both keys, or whose loop gives them.
	entry := len(want.stops) - 1
	if i := slices.IndexFunc(want.stops, r.repeats); i >= 0 {
		entry = i
	} else if q.Held == nil && want.unread == nil && !q.Repeated && !q.Want.TakesList && !r.sendsBatch(want.stops) {
		return Answer{}
	}
	if q.Held != nil {
		stacks[1], asked[1] = r.stackOf(q.Held.Site, q.Begin), *q.Held
		entry = min(entry, r.fork(want.stops, stacks[1].stops))
	}
	for _, s := range stacks {
		if s.unread != nil {
			return Answer{Unread: s.unread}
		}
	}
	if entry < 0 {
		return Answer{}
	}
	if r.isDeclared(want.stops) || r.isDeclared(stacks[1].stops) {
		return Answer{Order: &model.KeyOrder{Chooser: model.Declared}}
	}
	entry = withMakers(want.stops, min(entry, withMakers(stacks[1].stops, entry)))
	routes := [2][]stop{want.stops[entry:]}
	if q.Held != nil {
		routes[1] = stacks[1].stops[entry:]
	}
	s := search{Reader: r, question: q, asked: asked, test: want.test}
	v := s.from(routes, want.stops[:entry])
	if v.varying == nil {
		v.varying = []int{len(q.Want.Key) - 1}
	}
	return Answer{Order: v.order, Varying: v.varying, InOneStatement: v.inOneStatement, AsTested: s.askedTest}
}

func (r *Reader) sendsBatch(stops []stop) bool {
	return slices.ContainsFunc(stops, func(s stop) bool {
		return slices.ContainsFunc(r.callsAt(s), func(c *ast.CallExpr) bool { return source.LastName(c.Fun) == "SendBatch" })
	})
}

// fork returns the index of the last stop that two routes make in one function, or -1.
func (r *Reader) fork(a, b []stop) int {
	i := 0
	for ; i < min(len(a), len(b)) && a[i].decl == b[i].decl && a[i].closure == b[i].closure; i++ {
		if a[i].line != b[i].line {
			return i
		}
	}
	return i - 1
}

// withMakers moves the start of a route outwards, until it has the functions that make its closures.
func withMakers(stops []stop, entry int) int {
	for i := len(stops) - 1; i >= entry; i-- {
		for j := i - 1; j >= 0 && stops[i].closure != nil; j-- {
			if stops[j].decl == stops[i].decl && stops[j].closure == nil {
				entry = min(entry, j)
				break
			}
		}
	}
	return entry
}

// Varies reports whether a statement's key differs from call to call, as far as its stack shows.
func (r *Reader) Varies(s Statement) bool {
	stack := r.stackOf(s.Site, nil)
	if stack.unread != nil || stack.stops == nil {
		return false
	}
	return slices.ContainsFunc(r.start([2]Statement{s}, [2][]stop{stack.stops}).sent[0], func(sent sending) bool {
		return slices.ContainsFunc(leavesOf(derive("key", sent.key...), nil), func(leaf *symbol) bool { return leaf.origin != state && leaf.origin != unfollowed })
	})
}

const directive = "//lockdep:ordered"

// isDeclared looks for the directive, with a reason, at a call of a route or at a loop around one.
func (r *Reader) isDeclared(stops []stop) bool {
	for _, s := range stops {
		for _, group := range s.file.Comments {
			if !slices.ContainsFunc(group.List, func(c *ast.Comment) bool {
				return strings.HasPrefix(c.Text, directive+" ") && len(strings.Fields(c.Text)) > 1
			}) {
				continue
			}
			lines := []int{s.line, r.tree.Line(s.decl.Pos())}
			for _, loop := range r.loopsAround(s) {
				lines = append(lines, r.tree.Line(loop.Pos()))
			}
			for _, c := range r.callsAt(s) {
				lines = append(lines, r.tree.Line(c.Pos()))
			}
			if last := r.tree.Line(group.End()); slices.Contains(lines, last) || slices.Contains(lines, last+1) {
				return true
			}
		}
	}
	return false
}
