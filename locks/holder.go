package locks

import (
	"slices"

	"github.com/lockdep/lockdep/internal/callsite"
)

// A holder is the code that keeps a transaction open: the innermost function that is
// running both at its BEGIN and at all its statements.
type holder struct {
	isTest bool
	// callsTest is set when it hands the transaction to a callback in test code.
	callsTest bool
}

func holderOf(begin *Site, statements []*executed) (h holder) {
	opening := callsite.Frames(begin)
	if !slices.ContainsFunc(opening, callsite.IsTestCode) {
		return h
	}
	depth := len(opening)
	for _, x := range statements {
		frames := callsite.Frames(x.Caller.Site)
		switch shared := callsite.SharedCalls(opening, frames); {
		case shared > 0:
			depth = min(depth, shared)
		case len(frames) > 0 && callsite.IsTestCode(frames[len(frames)-1]): // a subtest, or a test's goroutine
			return holder{isTest: true}
		}
	}
	h.isTest = callsite.IsTestCode(opening[len(opening)-depth])
	h.callsTest = slices.ContainsFunc(statements, func(x *executed) bool {
		frames := callsite.Frames(x.Caller.Site)
		return x.Caller.Site != begin && len(frames) > depth && slices.ContainsFunc(frames[:len(frames)-depth], callsite.IsTestCode)
	})
	return h
}
