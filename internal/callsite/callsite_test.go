package callsite

import (
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lockdep/lockdep/locks/model"
)

func TestNamesOfClosures(t *testing.T) {
	for _, test := range []struct{ function, enclosing, inBaselines string }{
		{"app.PayV2", "app.PayV2", "app.PayV2"},
		{"app.(*Store).Pay.func2.1", "app.(*Store).Pay", "app.(*Store).Pay"},
		{"app.(*Store).Pay.func", "app.(*Store).Pay", "app.(*Store).Pay"},
		{"app.Pay.gowrap1", "app.Pay", "app.Pay"},
		{"app.Pay.func1.deferwrap2", "app.Pay", "app.Pay"},
		{"app.Each-range1", "app.Each", "app.Each-range1"},
		{"app.Each.func1-range1-range2.func3", "app.Each", "app.Each.func1-range1-range2"},
	} {
		if got := Enclosing(test.function); got != test.enclosing {
			t.Errorf("Enclosing(%q) = %q, want %q", test.function, got, test.enclosing)
		}
		site := &model.Site{Frames: []model.Frame{{Function: test.function}}}
		if got := StepFunction(site, site, nil); got != test.enclosing {
			t.Errorf("the step function for %q is %q, want %q", test.function, got, test.enclosing)
		}
		if got := ReleasedFunction(site, site, nil); got != test.inBaselines {
			t.Errorf("the released function for %q is %q, want %q", test.function, got, test.inBaselines)
		}
	}
}

//go:noinline
func stackOfCaller() []uintptr {
	stack := make([]uintptr, 32)
	return stack[:runtime.Callers(2, stack)]
}

//go:noinline
func run(work func() []uintptr) []uintptr { return work() }

// pay is small enough to be inlined, which renames its closure.
func pay() []uintptr {
	return run(func() []uintptr { return stackOfCaller() }) //nolint:gocritic // The closure is the subject.
}

func TestCallerHasTheNamesOfTheSource(t *testing.T) {
	var s Symbolizer
	stack := pay()
	caller := s.Caller(stack)
	var got []string
	for _, f := range caller.Site.Frames {
		got = append(got, strings.TrimPrefix(Enclosing(f.Function), ownModule+"/internal/callsite.")+" "+f.File)
	}
	const file = " internal/callsite/callsite_test.go"
	if diff := cmp.Diff([]string{"pay" + file, "run" + file, "pay" + file, t.Name() + file}, got); diff != "" {
		t.Errorf("frames (-want +got):\n%s", diff)
	}
	if caller.Site.Test != t.Name() || !strings.HasSuffix(caller.Root, t.Name()) || caller.Cleanup {
		t.Errorf("the caller is %+v, in the test %q", caller, caller.Site.Test)
	}
	if withoutGoexit := stack[:len(stack)-1]; s.Caller(withoutGoexit).Site != caller.Site {
		t.Error("stacks that differ only in the standard library have two sites")
	}
	if s.Caller(pay()).Site == caller.Site {
		t.Error("calls from two lines have one site")
	}
	t.Cleanup(func() {
		if !s.Caller(pay()).Cleanup {
			t.Error("a clean-up is not known as one")
		}
	})
}

func BenchmarkNewStackOfKnownFrames(b *testing.B) {
	var s Symbolizer
	stack := slices.Repeat(pay(), 4)
	for b.Loop() {
		s.Caller(stack)
		clear(s.sites)
	}
}
