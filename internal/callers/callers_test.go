package callers

import (
	"iter"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"sync"
	"testing"
)

// check compares the two ways of taking its caller's stack.
func check(t *testing.T) {
	got, want := Above(0), make([]uintptr, MaxDepth)
	if want = want[:runtime.Callers(2, want)]; !slices.Equal(got, want) {
		t.Errorf("the stack is %x, and runtime.Callers gives %x", got, want)
	}
}

type relay struct{ f func() }

func (r relay) call() { r.f() }

func generic[T comparable](_ T, f func()) { f() }

// ways are the kinds of frame that can stand between a test and a statement.
var ways = []func(f func()){
	func(f func()) { f() },
	func(f func()) { defer f() },
	func(f func()) { generic("", f) },
	func(f func()) { interface{ call() }(&relay{f}).call() },
	func(f func()) { method := relay{f}.call; generic(0, method) },
	func(f func()) { reflect.ValueOf(f).Call(nil) },
	func(f func()) {
		reflect.MakeFunc(reflect.TypeOf(f), func([]reflect.Value) []reflect.Value { f(); return nil }).Interface().(func())()
	},
	func(f func()) {
		defer func() { _ = recover(); f() }()
		panic("unwinding")
	},
	func(f func()) {
		for range slices.Values([]int{0}) {
			f()
		}
	},
	func(f func()) {
		next, stop := iter.Pull(func(func(int) bool) { f() })
		defer stop()
		next()
	},
}

func descend(path []int, f func()) {
	if len(path) == 0 {
		f()
		return
	}
	ways[path[0]](func() { descend(path[1:], f) })
}

// There are more stacks here than slots, and each is met twice.
func TestAboveAgreesWithTheRuntime(t *testing.T) {
	var group sync.WaitGroup
	for seed := range uint64(4) {
		group.Go(func() {
			random := rand.New(rand.NewPCG(seed, 0))
			for range len(slots) / 2 {
				path := make([]int, random.IntN(8))
				for i := range path {
					path[i] = random.IntN(len(ways))
				}
				for range 2 {
					descend(path, func() { check(t) })
				}
			}
		})
	}
	group.Wait()
}

func TestDeepStacksAreCut(t *testing.T) {
	for depth := range MaxDepth {
		for outer := range 2 {
			descend(append([]int{outer}, make([]int, depth)...), func() { check(t) })
		}
	}
}
