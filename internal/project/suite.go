package project

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strings"
)

const (
	tracerPackage = "github.com/lockdep/lockdep"
	verifier      = tracerPackage + "/lockdeptest"
)

// A Suite is what a whole run consists of.
type Suite struct {
	// Packages has the import path of each package that has a TestMain and links
	// lockdeptest, directly or through a helper.
	Packages []string
	// Partial is set when build constraints leave out test files.
	Partial bool
}

// listed is the part of the output of go list that is asked for.
type listed struct {
	ImportPath, Dir                           string
	Deps                                      []string
	TestGoFiles, XTestGoFiles, IgnoredGoFiles []string
	DepsErrors                                []struct{}
}

const listedFields = "-json=ImportPath,Dir,Deps,TestGoFiles,XTestGoFiles,IgnoredGoFiles,DepsErrors"

// Suite lists the project's packages under the comma-separated build tags.
func (p Project) Suite(tags string) (Suite, error) {
	packages, err := goList[listed](p, nil, "-test", "-tags="+tags, listedFields, "work")
	if err != nil {
		return Suite{}, err
	}
	linked := linking(packages, verifier)
	var suite Suite
	for _, pkg := range packages {
		if slices.ContainsFunc(pkg.IgnoredGoFiles, func(f string) bool { return strings.HasSuffix(f, "_test.go") }) {
			suite.Partial = true
		}
		if !linked[pkg.ImportPath] {
			continue
		}
		found, err := pkg.hasTestMain()
		if err != nil {
			return Suite{}, err
		}
		if found {
			suite.Packages = append(suite.Packages, pkg.ImportPath)
		}
	}
	return suite, nil
}

// A Linkage sorts out the packages whose tests make no record. It has import paths.
type Linkage struct {
	// Unverified has those whose tests link the tracer and cannot be calling Verify.
	Unverified []string
	// Untraced has those whose tests do not link the tracer.
	Untraced []string
}

// Linkage says as much as can be told from the source that is at hand, which may be none.
func (p Project) Linkage(tags string) (l Linkage) {
	packages, _ := goList[listed](p, offline, "-e", "-test", "-tags="+tags, listedFields, "work")
	traced, verifiable := linking(packages, tracerPackage), linking(packages, verifier)
	broken := map[string]bool{} // What these lack may link either.
	for _, pkg := range packages {
		if len(pkg.DepsErrors) > 0 {
			broken[strings.TrimSuffix(pkg.ImportPath, ".test")] = true
		}
	}
	for _, pkg := range packages {
		if broken[pkg.ImportPath] {
			continue
		}
		if !traced[pkg.ImportPath] {
			l.Untraced = append(l.Untraced, pkg.ImportPath)
		} else if hasMain, err := pkg.hasTestMain(); err == nil && (!hasMain || !verifiable[pkg.ImportPath]) {
			l.Unverified = append(l.Unverified, pkg.ImportPath)
		}
	}
	return l
}

// linking returns the packages whose test binaries link a dependency.
func linking(packages []listed, dependency string) map[string]bool {
	linked := map[string]bool{}
	for _, pkg := range packages {
		if tested, isBinary := strings.CutSuffix(pkg.ImportPath, ".test"); isBinary {
			linked[tested] = slices.ContainsFunc(pkg.Deps, func(dep string) bool {
				path, _, _ := strings.Cut(dep, " ") // A rebuilt package is "path [tested.test]".
				return path == dependency
			})
		}
	}
	return linked
}

func (pkg listed) hasTestMain() (bool, error) {
	for _, name := range slices.Concat(pkg.TestGoFiles, pkg.XTestGoFiles) {
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(pkg.Dir, name), nil, parser.SkipObjectResolution)
		if err != nil {
			return false, err
		}
		for _, decl := range file.Decls {
			if f, ok := decl.(*ast.FuncDecl); ok && f.Recv == nil && f.Name.Name == "TestMain" {
				return true, nil
			}
		}
	}
	return false, nil
}
