package callsite

import (
	"path"
	"strings"
)

const digits = "0123456789"

// Enclosing returns the full name of the declared function that holds a closure or
// the body of a range-over-func loop. It returns any other name as it is.
func Enclosing(function string) string {
	for {
		function = withoutClosure(function)
		stem := strings.TrimRight(function, digits)
		outer, isLoopBody := strings.CutSuffix(stem, "-range")
		if !isLoopBody || stem == function {
			return function
		}
		function = outer
	}
}

func isClosure(function string) bool { return Enclosing(function) != function }

// withoutClosure drops suffixes such as ".func" and ".func1.2", which change when closures are
// added. It leaves "-range1", because baselines have names with that suffix.
func withoutClosure(function string) string {
	for {
		dot := strings.LastIndexByte(function, '.')
		last := function[dot+1:]
		stem := strings.TrimRight(last, digits)
		if dot < 0 || stem == last && last != "func" || stem != "" && stem != "func" && stem != "gowrap" && stem != "deferwrap" {
			return function
		}
		function = function[:dot]
	}
}

var receiverMarks = strings.NewReplacer("(*", "", ")", "", "[...]", "")

// ShortName turns "example.com/app/billing.(*Store).Pay.func1" into "billing.Store.Pay".
func ShortName(function string) string {
	return receiverMarks.Replace(path.Base(Enclosing(function)))
}

// packageOf returns the import path with which a function's full name begins.
func packageOf(function string) string {
	function, _, _ = strings.Cut(function, "[") // type arguments hold slashes and dots
	slash := strings.LastIndexByte(function, '/') + 1
	name, _, _ := strings.Cut(function[slash:], ".")
	return function[:slash+len(name)]
}

// testOf finds the test in a name without its package, such as ".TestPay.func1"
// or ".(*Suite).TestPay".
func testOf(function string) string {
	for part := range strings.SplitSeq(function, ".") {
		for _, prefix := range [...]string{"Test", "Benchmark", "Fuzz", "Example"} {
			if strings.HasPrefix(part, prefix) && part != "TestMain" {
				return part
			}
		}
	}
	return ""
}
