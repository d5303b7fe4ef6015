package callsite

import (
	"path"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"github.com/lockdep/lockdep/locks/model"
)

const ownModule = "github.com/lockdep/lockdep"

// libraries stand between the user's code and the server, or run the user's tests.
var libraries = []string{
	pgx, "github.com/jackc/puddle", "gorm.io", "github.com/jmoiron/sqlx",
	"github.com/lib/pq", "github.com/jackc/pgx/v4", "github.com/jackc/pgconn", "github.com/jackc/pgproto3", "github.com/jackc/chunkreader",
	"github.com/georgysavva/scany", "github.com/stretchr/testify", "github.com/onsi/ginkgo", "go.uber.org/goleak",
	"golang.org/x/sync", ownModule + "/tracer", ownModule + "/internal/wire", ownModule + "/internal/recorder", ownModule + "/internal/hangs",
	ownModule + "/internal/dialer", ownModule + "/lockdeptest",
}

var mainModule = sync.OnceValue(func() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Path
	}
	return ""
})

// within reports whether a package is in a module, or under a path.
func within(pkg, module string) bool {
	rest, ok := strings.CutPrefix(pkg, module)
	return ok && module != "" && (rest == "" || rest[0] == '/')
}

// isLibrary reports whether a frame is left out of call sites.
func isLibrary(pkg, file string) bool {
	if isTestFile(file) {
		return false
	}
	if slices.ContainsFunc(libraries, func(library string) bool { return within(pkg, library) }) {
		return true
	}
	if pkg == "main" {
		return path.Base(file) == "_testmain.go"
	}
	// Only the standard library, and a module named like "app", has no dot in its first element.
	first, _, _ := strings.Cut(pkg, "/")
	return !strings.Contains(first, ".") && !within(pkg, mainModule()) && strings.HasPrefix(file, standardRoot()+pkg+"/")
}

// standardRoot is the directory of the standard library's source, which is empty under -trimpath.
var standardRoot = sync.OnceValue(func() string {
	var pc [1]uintptr
	runtime.Callers(0, pc[:])
	frame, _ := runtime.CallersFrames(pc[:]).Next()
	return strings.TrimSuffix(path.Dir(frame.File), "runtime")
})

// portableFile names a file from its package, so that it is the same on every machine
// and under -trimpath and vendoring.
func portableFile(pkg, file string) string {
	if isTestFile(file) {
		pkg = strings.TrimSuffix(pkg, "_test")
	}
	pkg = strings.ReplaceAll(pkg, "%2e", ".") // the linker escapes dots in a path's last element
	if within(pkg, mainModule()) {
		pkg = strings.TrimPrefix(pkg[len(mainModule()):], "/")
	}
	return path.Join(pkg, path.Base(file))
}

// InOtherModule goes by the domain with which [portableFile] begins such a file.
func InOtherModule(f model.Frame) bool { return beginsWithDomain(f.File) }

func beginsWithDomain(file string) bool {
	first, _, nested := strings.Cut(file, "/")
	return nested && strings.Contains(first, ".")
}

func isTestFile(file string) bool { return strings.HasSuffix(file, "_test.go") }

// testSupport matches the usual names of packages that only tests import.
var testSupport = regexp.MustCompile(`^(test(util|helper|factory|support|db|ing)s?|fixtures?|(db|pg|sql|store|internal|shared)test)$`)

// IsTestCode reports whether a frame is in a test file, or in a package whose name
// says that it is for tests.
func IsTestCode(f model.Frame) bool {
	return isTestFile(f.File) || testSupport.MatchString(path.Base(path.Dir(f.File)))
}

// SupportsTests is like [IsTestCode], and also takes in all that lies under a directory of tests.
func SupportsTests(f model.Frame) bool {
	return IsTestCode(f) || !InOtherModule(f) && slices.ContainsFunc(strings.Split(path.Dir(f.File), "/"), func(dir string) bool {
		return dir == "test" || dir == "tests" || dir == "e2e" || testSupport.MatchString(dir)
	})
}

// isGenerated goes by the names that sqlc and other generators give their files.
func isGenerated(f model.Frame) bool {
	return strings.HasSuffix(f.File, ".sql.go") || strings.HasSuffix(f.File, ".gen.go")
}

var (
	driverMethods     = []string{"exec", "execcontext", "query", "querycontext", "queryrow", "queryrowcontext", "sendbatch", "copyfrom"}
	transactionRunner = regexp.MustCompile(`(?i)\.((Run|Exec|Execute|Do)?(With|Within|In|As)?(Tx|Txn|Transaction)|Transact)(\[\.\.\.\])?$`)
)

// runsTransactions reports whether a frame is named like WithTx, which all transactions share.
func runsTransactions(f model.Frame) bool {
	return transactionRunner.MatchString(Enclosing(f.Function))
}

// wrapsDriver reports whether a frame is a method that is named like one of a driver's.
func wrapsDriver(f model.Frame) bool {
	name := strings.ToLower(withoutClosure(f.Function))
	dot := strings.LastIndexByte(name, '.')
	isMethod := dot > 0 && strings.Contains(path.Base(name[:dot]), ".")
	return isMethod && slices.Contains(driverMethods, name[dot+1:])
}

// SharedTestFrames counts the outermost frames that say only which test ran a path.
// They are test code, the same at all its sites, and they call one function that is
// no wrapper. So no report or baseline names them, except to list the tests.
func SharedTestFrames(sites []*model.Site) (count int) {
	first := Frames(sites[0])
	for n := 1; n < len(first) && IsTestCode(first[len(first)-n]); n++ {
		frame, callee := first[len(first)-n], first[len(first)-n-1]
		for _, site := range sites {
			frames := Frames(site)
			if len(frames) <= n || frames[len(frames)-n] != frame || frames[len(frames)-n-1].Function != callee.Function {
				return count
			}
		}
		if !wrapsDriver(callee) && !isGenerated(callee) && Enclosing(callee.Function) != Enclosing(frame.Function) {
			count = n
		}
	}
	return count
}
