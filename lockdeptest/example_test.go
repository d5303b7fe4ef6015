package lockdeptest_test

import (
	"os"
	"testing"

	"go.uber.org/goleak"

	"github.com/lockdep/lockdep/lockdeptest"
)

// m stands for the argument of TestMain.
var m *testing.M

func ExampleVerify() {
	// In func TestMain(m *testing.M):
	lockdeptest.Verify(m)
}

// Packages are checked together, so they share one list of options.
func ExampleVerify_options() {
	options := []lockdeptest.Option{
		lockdeptest.Strict(),
		lockdeptest.AllowEmpty(),
		lockdeptest.Baseline("lockdep.baseline"),
		lockdeptest.Guard("advisory tenant:"),
	}
	lockdeptest.Verify(m, options...)
}

func ExampleWrap() {
	goleak.VerifyTestMain(lockdeptest.Wrap(m))
}

// Wrap comes first, so that the migrations are watched.
func ExampleDDL() {
	tests := lockdeptest.Wrap(m, lockdeptest.DDL())
	migrate()
	os.Exit(tests.Run())
}

func migrate() {}
