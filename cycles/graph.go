package cycles

import (
	"slices"

	"github.com/lockdep/lockdep/internal/lockgraph"
	"github.com/lockdep/lockdep/locks/model"
)

// A node is something that can be held. An arc leads from it to something for
// which its holder can wait.
type node struct {
	// index is its place in its component.
	index   int
	in, out []*arc
}

type arc struct {
	from, to *node
	steps    []*step
	// sample has a few steps of each likeness, which is enough to complete a ring with.
	sample []*step
	// back is the arc that goes the other way, if there is one.
	back *arc
}

// A component is the nodes of a strongly connected component, with the arcs between them.
type component []*node

// A graph numbers its nodes by what they stand for.
type graph[ID comparable] struct {
	nodes lockgraph.Set[ID]
	arcs  lockgraph.Set[[2]int32]
	// steps has those of each arc.
	steps [][]*step
}

func (g *graph[ID]) connect(from, to int32, s *step) {
	at := int(g.arcs.Add([2]int32{from, to}))
	if at == len(g.steps) {
		g.steps = append(g.steps, nil)
	}
	g.steps[at] = append(g.steps[at], s)
}

// byClass makes a graph with a node for each class in each mode in which it is held.
func byClass(steps []*step) []component {
	var g graph[lockgraph.Lock]
	for _, s := range steps {
		g.nodes.Add(s.holds)
	}
	ofClass := map[int32][]int32{}
	for n, held := range g.nodes.Values {
		ofClass[held.Class] = append(ofClass[held.Class], int32(n))
	}
	for _, s := range steps {
		from := g.nodes.Add(s.holds)
		for _, to := range ofClass[s.edge.wants.Class] {
			if lockgraph.WaitsFor(s.edge.wants, g.nodes.Values[to]) {
				g.connect(from, to, s)
			}
		}
	}
	return g.components()
}

// byInstance makes a graph with a node for each table, and for each row and key that the tests used.
func byInstance(steps []*step) []component {
	var g graph[instanceID]
	nodesOf := func(l *model.Lock) (nodes []int32) {
		if isWhole(l.Class) {
			return []int32{g.nodes.Add(instanceID{class: l.Class})}
		}
		for _, instance := range l.Instances {
			for _, name := range instance {
				nodes = append(nodes, g.nodes.Add(instanceID{l.Class, name}))
			}
		}
		return nodes
	}
	for _, s := range steps {
		held, wanted := nodesOf(s.held), nodesOf(s.want)
		for _, from := range held {
			for _, to := range wanted {
				g.connect(from, to, s)
			}
		}
	}
	return g.components()
}

// components returns those that have a ring. Nodes and arcs keep the order in which they were added.
func (g *graph[ID]) components() (components []component) {
	successors := make([][]int32, len(g.nodes.Values))
	for _, ends := range g.arcs.Values {
		successors[ends[0]] = append(successors[ends[0]], ends[1])
	}
	componentOf := lockgraph.Components(successors)
	nodes, arcs := make([]node, len(successors)), map[[2]int32]*arc{}
	for i, ends := range g.arcs.Values {
		from, to := ends[0], ends[1]
		if componentOf[from] != componentOf[to] {
			continue
		}
		a := &arc{from: &nodes[from], to: &nodes[to], steps: g.steps[i], sample: sampleOf(g.steps[i])}
		arcs[ends] = a
		a.from.out, a.to.in = append(a.from.out, a), append(a.to.in, a)
		if back := arcs[[2]int32{to, from}]; back != nil {
			a.back, back.back = back, a
		}
	}
	var numbers lockgraph.Set[int32]
	for i := range nodes {
		if nodes[i].out == nil {
			continue
		}
		at := int(numbers.Add(componentOf[i]))
		if at == len(components) {
			components = append(components, nil)
		}
		nodes[i].index = len(components[at])
		components[at] = append(components[at], &nodes[i])
	}
	return components
}

// predecessors returns, by a node's index, those of the nodes with an arc to it.
func (c component) predecessors() [][]int {
	predecessors := make([][]int, len(c))
	for _, n := range c {
		for _, a := range n.out {
			predecessors[a.to.index] = append(predecessors[a.to.index], n.index)
		}
	}
	return predecessors
}

// distancesTo returns how many arcs lead from each node to the goal.
func distancesTo(goal int, predecessors [][]int) []int {
	distances := slices.Repeat([]int{-1}, len(predecessors))
	distances[goal] = 0
	queue := append(make([]int, 0, len(predecessors)), goal)
	for i := 0; i < len(queue) && len(queue) < len(predecessors); i++ {
		for _, from := range predecessors[queue[i]] {
			if distances[from] < 0 {
				distances[from] = distances[queue[i]] + 1
				queue = append(queue, from)
			}
		}
	}
	return distances
}
