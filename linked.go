package lockdep

import (
	"os"

	"github.com/lockdep/lockdep/internal/project"
	"github.com/lockdep/lockdep/internal/store"
	"github.com/lockdep/lockdep/internal/testbinary"
)

// Under go test, leave a mark for lockdeptest.Verify to take away. One that stays
// tells the lockdep command of tests that link the tracer and were not checked.
// No other code of lockdep's is sure to run in those.
func init() {
	if !testbinary.StartedByGoTest() || testbinary.OnlyListsOrFuzzes() {
		return
	}
	p, err := project.Here()
	if err != nil {
		return
	}
	if dir, err := store.DirOf(p); err == nil {
		dir.Leave(store.NewMark(p, store.RunOf(os.Args[0])))
	}
}
