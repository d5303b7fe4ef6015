package cycles

import (
	"slices"

	"github.com/lockdep/lockdep/locks/model"
)

// A node is something that can be held. An arc leads from it to something for
// which its holder can wait.
type node struct {
	out    []*arc
	tangle *tangle

	// These belong to the algorithms that walk the graph.
	index, lowest int
	stacked       bool
	// targets has the index of the node to which each arc of out leads.
	targets []int32
}

type arc struct {
	from, to *node
	steps    []*step
	// rank is that of its first step.
	rank int
	// varied has a few of each sort of step, which is enough to complete a ring with.
	varied []*step
}

type graph struct {
	nodes []*node
	arcs  map[[2]*node]*arc
}

// A tangle is a strongly connected part of a graph. Every ring lies within one.
type tangle struct {
	graph *graph
	nodes []*node
	steps []*step
	ruler ruler
}

func nodeFor[ID comparable](g *graph, nodes map[ID]*node, id ID) (n *node, isNew bool) {
	if n = nodes[id]; n != nil {
		return n, false
	}
	n = &node{}
	nodes[id], g.nodes = n, append(g.nodes, n)
	return n, true
}

func (g *graph) connect(from, to *node, s *step) {
	a := g.arcs[[2]*node{from, to}]
	if a == nil {
		a = &arc{from: from, to: to}
		g.arcs[[2]*node{from, to}] = a
		from.out = append(from.out, a)
	}
	a.steps = append(a.steps, s)
}

// classGraph has a node for each class in each mode in which it is held.
func classGraph(steps []*step) *graph {
	type holding struct {
		class   classID
		mode    model.Mode
		written bool
	}
	type heldNode struct {
		holding
		*node
	}
	g, nodes, byClass := &graph{arcs: map[[2]*node]*arc{}}, map[holding]*node{}, map[classID][]heldNode{}
	from := make([]*node, len(steps))
	for i, s := range steps {
		id := holding{s.heldClass, s.heldMode, s.written}
		var isNew bool
		if from[i], isNew = nodeFor(g, nodes, id); isNew {
			byClass[id.class] = append(byClass[id.class], heldNode{id, from[i]})
		}
	}
	for i, s := range steps {
		for _, to := range byClass[s.wantClass] {
			if waitsFor(s.wantMode, to.mode, to.written) {
				g.connect(from[i], to.node, s)
			}
		}
	}
	return g
}

// instanceGraph has a node for each table, and for each row and key that the tests used.
func instanceGraph(steps []*step) *graph {
	g, nodes := &graph{arcs: map[[2]*node]*arc{}}, map[instanceID]*node{}
	nodesOf := func(l *model.Lock) (found []*node) {
		names := slices.Concat(l.Instances...)
		if isWhole(l.Class) {
			names = []model.Name{{}}
		}
		for _, name := range names {
			n, _ := nodeFor(g, nodes, instanceID{l.Class, name})
			found = append(found, n)
		}
		return found
	}
	for _, s := range steps {
		wanted := nodesOf(s.want)
		for _, from := range nodesOf(s.held) {
			for _, to := range wanted {
				g.connect(from, to, s)
			}
		}
	}
	return g
}

// isWhole reports whether a class is its own only instance.
func isWhole(c model.Class) bool { return c.Kind == model.Table || c.Kind == model.Snapshots }

// tangles finds the components that hold a ring, by Tarjan's algorithm, and drops all other arcs.
func (g *graph) tangles() (tangles []*tangle) {
	var stack []*node
	visited := 0
	var visit func(n *node)
	visit = func(n *node) {
		visited++
		n.index, n.lowest, n.stacked = visited, visited, true
		bottom := len(stack)
		stack = append(stack, n)
		for _, a := range n.out {
			if a.to.index == 0 {
				visit(a.to)
			}
			if a.to.stacked {
				n.lowest = min(n.lowest, a.to.lowest)
			}
		}
		if n.lowest == n.index {
			t := &tangle{graph: g, nodes: slices.Clone(stack[bottom:])}
			for _, member := range t.nodes {
				member.stacked, member.tangle = false, t
			}
			stack, tangles = stack[:bottom], append(tangles, t)
		}
	}
	for _, n := range g.nodes {
		if n.index == 0 {
			visit(n)
		}
	}
	return slices.DeleteFunc(tangles, func(t *tangle) bool { return !t.prune() })
}

func (t *tangle) prune() (hasRing bool) {
	leaves := func(a *arc) bool { return a.from.tangle != a.to.tangle }
	for _, n := range t.nodes {
		n.out = slices.DeleteFunc(n.out, leaves)
		seen := map[*step]bool{}
		for _, a := range n.out {
			for _, s := range a.steps {
				if !seen[s] {
					seen[s], t.steps = true, append(t.steps, s)
				}
			}
		}
	}
	return len(t.steps) > 0
}
