package callsite

import (
	"iter"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"unicode"
)

// importPath returns the import path of the directory that has a frame's file, or "".
func (s *sources) importPath(f runtime.Frame) string {
	dir := path.Dir(f.File)
	pkg, known := s.importPaths[dir]
	if known {
		return pkg
	}
	if pkg = importPathIn(dir); pkg == "" {
		pkg = importPathOnDisk(filepath.FromSlash(dir))
	}
	if pkg == "" {
		pkg = importPathNear(f)
	}
	if s.importPaths == nil {
		s.importPaths = map[string]string{}
	}
	s.importPaths[dir] = pkg
	return pkg
}

// importPathIn reads the import path out of a directory that ends with it: under
// -trimpath, and in the standard library, the module cache and a vendor directory.
func importPathIn(dir string) string {
	if !filepath.IsAbs(dir) {
		return withoutVersion(dir)
	}
	if pkg, isStandard := strings.CutPrefix(dir, standardRoot()); isStandard && standardRoot() != "" {
		return pkg
	}
	if _, pkg, isCached := strings.Cut(dir, "/pkg/mod/"); isCached && hasVersion(pkg) {
		return withCapitals(withoutVersion(pkg))
	}
	if _, pkg, isVendored := strings.Cut(dir, "/vendor/"); isVendored && beginsWithDomain(pkg) {
		return pkg
	}
	return ""
}

func hasVersion(file string) bool { return strings.Contains(file, "@v") }

// withoutVersion turns "example.com/app@v1.2.0/db" into "example.com/app/db".
func withoutVersion(file string) string {
	module, rest, _ := strings.Cut(file, "@")
	_, rest, _ = strings.Cut(rest, "/")
	return path.Join(module, rest)
}

// withCapitals undoes the module cache's spelling of "A" as "!a".
func withCapitals(pkg string) string {
	escaped := false
	return strings.Map(func(r rune) rune {
		wasEscaped := escaped
		escaped = r == '!'
		switch {
		case escaped:
			return -1
		case wasEscaped:
			return unicode.ToUpper(r)
		}
		return r
	}, pkg)
}

// importPathOnDisk goes by the nearest go.mod.
func importPathOnDisk(dir string) string {
	for _, root := range ancestors(dir) {
		text, err := os.ReadFile(filepath.Join(root, "go.mod"))
		if err != nil {
			continue
		}
		for line := range strings.Lines(string(text)) {
			line, _, _ = strings.Cut(line, "//")
			if words := strings.Fields(line); len(words) == 2 && words[0] == "module" {
				return path.Join(strings.Trim(words[1], "\"`"), filepath.ToSlash(dir[len(root):]))
			}
		}
		break
	}
	return ""
}

// importPathNear is for a program that runs without its source. Any declared function
// of the main module shows where that module was when the program was built.
func importPathNear(f runtime.Frame) string {
	for near := range neighbours(f) {
		pkg := packageOf(near.Function)
		if isClosure(near.Function) || !within(pkg, mainModule()) {
			continue
		}
		if root, ok := strings.CutSuffix(near.File, "/"+portableFile(pkg, near.File)); ok {
			if rest, inModule := strings.CutPrefix(path.Dir(f.File)+"/", root+"/"); inModule {
				return path.Join(mainModule(), rest)
			}
		}
	}
	return ""
}

// neighbours samples the code on both sides of a frame's function, nearest first. The
// linker keeps a package's code together, so a closure lies near the function that makes it.
func neighbours(f runtime.Frame) iter.Seq[runtime.Frame] {
	const reach, stride = 64 << 10, 4

	return func(yield func(runtime.Frame) bool) {
		for distance := uintptr(1); distance < reach; distance += stride {
			for _, pc := range [...]uintptr{f.Entry - distance, f.Entry + distance} {
				function := runtime.FuncForPC(pc)
				if function == nil {
					continue
				}
				file, _ := function.FileLine(pc)
				if !yield(runtime.Frame{Function: function.Name(), File: file}) {
					return
				}
			}
		}
	}
}
