package callsite

import (
	"path"
	"runtime"
	"slices"
	"strings"
)

// closureSuffix ends the name of every closure and range-over-func body. The
// compiler's own numbers depend on what it inlined.
const closureSuffix = ".func"

// typeArguments is what the runtime prints for all from a name's first "[" to its last "]".
const typeArguments = "[...]"

// A closureName is the compiler's name for a closure, taken apart. When it inlines a
// function, the compiler copies the function's closures and names them for the caller,
// even one in another package: "api.New.func2.AddItem.1" for "orders.AddItem.func1".
type closureName struct {
	pkg string
	// parts is the name up to the closure's own suffix, split at its dots.
	parts []string
}

func parseClosure(function string) (name closureName, isClosure bool) {
	outer := Enclosing(function)
	name.pkg = packageOf(function)
	if outer == function || len(outer) <= len(name.pkg) {
		return name, false
	}
	local := strings.ReplaceAll(outer[len(name.pkg)+1:], typeArguments, "[]")
	for part := range strings.SplitSeq(local, ".") {
		name.parts = append(name.parts, strings.ReplaceAll(part, "[]", typeArguments))
	}
	return name, true
}

// declarations returns the readings of the name's last function, the likelier first.
// There are two for "A.B": B inlined into A, and the method B of a type A.
func (n closureName) declarations() []string {
	last := len(n.parts) - 1
	function := n.parts[last]
	if last == 0 {
		return []string{function}
	}
	before := n.parts[last-1]
	method := before + "." + function
	switch {
	case isPointerReceiver(before):
		return []string{method}
	case Enclosing("."+before) != "."+before, last > 1 && isPointerReceiver(n.parts[last-2]):
		return []string{function}
	}
	return []string{function, method}
}

func isPointerReceiver(part string) bool { return strings.HasPrefix(part, "(*") }

// hidesFunctions reports whether the name may lack its last function: it may lie within
// type arguments, and the closures of package-level variables are all named for init.
func (n closureName) hidesFunctions() bool {
	return n.parts[len(n.parts)-1] == "init" || slices.ContainsFunc(n.parts, func(part string) bool { return strings.Contains(part, typeArguments) })
}

// sourceName returns the name of a frame's function that holds whatever was inlined.
// It reads the source only where the compiler's name and the file's path leave a doubt.
func (s *sources) sourceName(f runtime.Frame) string {
	name, isClosure := parseClosure(f.Function)
	if !isClosure {
		return f.Function
	}
	readings := name.declarations()
	certain := len(readings) == 1 && !name.hidesFunctions()
	pkg, declared := name.pkg, readings[0]
	if !certain || declared != strings.Join(name.parts, ".") {
		pkg = s.packageAt(f)
	}
	if !certain && !isLibrary(pkg, f.File) {
		declared = s.declarationAt(f, name, pkg)
	}
	return pkg + "." + declared + closureSuffix
}

func (s *sources) declarationAt(f runtime.Frame, name closureName, pkg string) string {
	readings := name.declarations()
	// A file that disagrees with the name has been edited since the build.
	if declared := s.file(f.File).declarationAt(f.Line); declared != "" && (name.hidesFunctions() || slices.Contains(readings, declared)) {
		return declared
	}
	if len(readings) > 1 {
		for near := range neighbours(f) {
			if near.Function == pkg+"."+readings[1] && near.File == f.File {
				return readings[1]
			}
		}
	}
	return readings[0]
}

// packageAt returns the package of a frame's file, as the linker spells it.
func (s *sources) packageAt(f runtime.Frame) string {
	named := packageOf(f.Function)
	// Nothing imports a test or a command, and their packages are not named for their directories.
	if isTestFile(f.File) {
		if clause := s.file(f.File).pkg; clause != "" && !strings.HasSuffix(clause, "_test") {
			return strings.TrimSuffix(named, "_test")
		}
		return named
	}
	if (named == "main" || named == "command-line-arguments") && s.file(f.File).pkg == "main" {
		return named
	}
	pkg := s.importPath(f)
	if pkg == "" {
		return strings.TrimSuffix(named, "_test")
	}
	parent, last := path.Split(pkg)
	return parent + strings.ReplaceAll(last, ".", "%2e")
}
