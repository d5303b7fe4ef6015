package hangs

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lockdep/lockdep/internal/callsite"
	"github.com/lockdep/lockdep/internal/source"
	"github.com/lockdep/lockdep/locks/model"
)

// Take returns an edge for each nesting so far in which the holder waits for the second connection.
func (t *Tracker) Take() (edges []model.Edge, notes []model.Note) {
	t.mu.Lock()
	for _, h := range t.holds {
		for _, n := range h.nestings {
			if h.assumed {
				n.end = h.by.Site
			}
			t.keep(n, h)
		}
		h.nestings = nil
	}
	all := slices.SortedFunc(maps.Values(t.ended), compareNestings)
	t.ended = nil
	t.mu.Unlock()
	if len(all) == 0 {
		return nil, nil
	}
	defer func() {
		if cause := recover(); cause != nil {
			notes = append(notes, model.Note{Kind: model.Fault, Message: fmt.Sprintf("lockdep failed on the Go source: %v", cause), Remedy: "Please report it."})
		}
	}()
	tree := source.OpenUnderTest()
	for _, n := range all {
		if f := callsite.Frames(n.first)[0]; (n.isSpawned || n.assumed) && !callsite.InOtherModule(f) && tree.FileOf(f) == nil {
			notes = append(notes, model.Note{
				Kind: model.Unreadable, Site: n.first, Remedy: "Run the tests inside their module, as go test does.",
				Message: "the Go source is missing or does not parse, so nothing shows whether this connection is held while another is awaited",
			})
		} else if hang, waits := n.hang(tree); waits {
			edges = append(edges, n.edge(hang))
		}
	}
	return edges, notes
}

func compareNestings(a, b *nesting) int {
	return cmp.Or(strings.Compare(a.first.String(), b.first.String()), strings.Compare(a.second.String(), b.second.String()),
		a.class.Compare(b.class), cmp.Compare(a.holding, b.holding))
}

// hang finds the function that holds the connection, and asks the source what the stacks do not show.
func (n *nesting) hang(tree *source.Tree) (h model.Hang, waits bool) {
	first, second, end := callsite.Frames(n.first), callsite.Frames(n.second), callsite.Frames(n.end)
	h = model.Hang{Holding: n.holding, Alone: n.isAlone || n.end == nil}
	if n.isSpawned {
		shared := callsite.SharedCalls(first, end)
		if shared == 0 || callsite.SupportsTests(first[len(first)-shared]) {
			return h, false
		}
		h.Wait, waits = tree.WaitFor(source.Goroutine{Go: n.spawn, Root: second[len(second)-1]}, first, end)
		if h.Function = callsite.StepFunction(n.first, n.end, n.first); callsite.Index(first, h.Wait.Function) >= 0 {
			h.Function = callsite.Enclosing(h.Wait.Function)
		}
		return h, waits
	}
	shared := callsite.SharedCalls(first, second)
	taken, asked := first[len(first)-shared], second[len(second)-shared]
	if n.assumed && !tree.StillHolds(n.holding, taken, asked) {
		return h, false
	}
	h.Function = callsite.StepFunction(n.first, n.second, n.first)
	outlivesHolder := n.holding == model.Acquired && callsite.SharedCalls(first, end) < shared
	h.Alone = h.Alone || outlivesHolder || callsite.InOtherModule(taken) ||
		n.holding == model.Acquired && tree.LoopsForEver(taken, second[:len(second)-shared+1])
	return h, true
}

func (n *nesting) edge(hang model.Hang) model.Edge {
	held := n.held
	if n.class == (model.Class{}) {
		held = model.Lock{Class: model.Connection, Mode: model.Exclusive, Site: n.first}
	}
	want := model.Lock{Class: model.SecondConnection, Mode: cmp.Or(n.want.Mode, model.Exclusive), Site: n.second, SQL: n.want.SQL, Through: n.want.Through, Hang: &hang}
	return model.Edge{Path: &model.Path{Site: n.first, Cut: true, During: n.during}, Held: []model.Lock{held}, Want: want}
}
