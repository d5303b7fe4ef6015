// Package lockgraph tells which lock orders can lie on a ring at all, from their
// classes and modes alone. That is cheap, and rules out most edges of most suites.
package lockgraph

import "github.com/lockdep/lockdep/locks/model"

// A Lock is a class in a mode. The caller numbers the classes.
type Lock struct {
	Class int32
	Mode  model.Mode
	// Written is [model.Lock.Written].
	Written bool
}

// WaitsFor reports whether a request for want can wait for held.
func WaitsFor(want, held Lock) bool {
	return want.Class == held.Class && (want.Mode.Conflicts(held.Mode) || want.Mode == model.UniqueKey && held.Written)
}

// An Order says that some path asks for one lock while it holds another. Both
// are indexes into a list of locks.
type Order struct{ Held, Want int32 }

// Rings returns a number for each order. Orders that can be on one ring have
// the same number, and one that is on no ring has 0.
func Rings(locks []Lock, orders []Order) []int32 {
	// Each lock has two nodes: node i holds it, and node waiting+i waits for it.
	waiting := int32(len(locks))
	successors := make([][]int32, 2*len(locks))
	for _, o := range orders {
		successors[o.Held] = append(successors[o.Held], waiting+o.Want)
	}
	byClass := map[int32][]int32{}
	for i, l := range locks {
		byClass[l.Class] = append(byClass[l.Class], int32(i))
	}
	for i, want := range locks {
		from := waiting + int32(i)
		for _, held := range byClass[want.Class] {
			if WaitsFor(want, locks[held]) {
				successors[from] = append(successors[from], held)
			}
		}
	}
	component := Components(successors)
	rings := make([]int32, len(orders))
	for i, o := range orders {
		if component[o.Held] == component[waiting+o.Want] {
			rings[i] = component[o.Held]
		}
	}
	return rings
}

// Components returns the strongly connected component of each node of a graph,
// as a number from 1. It is Tarjan's algorithm.
func Components(successors [][]int32) []int32 {
	component := make([]int32, len(successors))
	// earliest is the first visit that a node leads back to, among the nodes on the stack.
	earliest := make([]int32, len(successors))
	var stack []int32
	var visits, components int32
	var visit func(n int32)
	visit = func(n int32) {
		visits++
		own, bottom := visits, len(stack)
		earliest[n] = own
		stack = append(stack, n)
		for _, next := range successors[n] {
			if earliest[next] == 0 {
				visit(next)
			}
			if component[next] == 0 {
				earliest[n] = min(earliest[n], earliest[next])
			}
		}
		if earliest[n] == own {
			components++
			for _, member := range stack[bottom:] {
				component[member] = components
			}
			stack = stack[:bottom]
		}
	}
	for n := range successors {
		if earliest[n] == 0 {
			visit(int32(n))
		}
	}
	return component
}

// A Set numbers distinct values from 0, in the order they were first added. The
// zero Set is empty.
type Set[T comparable] struct {
	// Values has each value at its number.
	Values  []T
	numbers map[T]int32
}

// Add returns the value's number.
func (s *Set[T]) Add(value T) int32 {
	n, known := s.numbers[value]
	if known {
		return n
	}
	if s.numbers == nil {
		s.numbers = map[T]int32{}
	}
	n = int32(len(s.Values))
	s.numbers[value] = n
	s.Values = append(s.Values, value)
	return n
}
