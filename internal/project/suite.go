package project

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

const verifier = "github.com/lockdep/lockdep/lockdeptest"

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
}

// Suite lists the project's packages under the comma-separated build tags.
func (p Project) Suite(tags string) (Suite, error) {
	packages, err := p.list(tags)
	if err != nil {
		return Suite{}, err
	}
	linked := map[string]bool{}
	for _, pkg := range packages {
		if tested, isBinary := strings.CutSuffix(pkg.ImportPath, ".test"); isBinary {
			linked[tested] = slices.ContainsFunc(pkg.Deps, func(dep string) bool {
				path, _, _ := strings.Cut(dep, " ") // A rebuilt package is "path [tested.test]".
				return path == verifier
			})
		}
	}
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

func (p Project) list(tags string) ([]listed, error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(context.Background(), "go", "list", "-test", "-tags="+tags,
		"-json=ImportPath,Dir,Deps,TestGoFiles,XTestGoFiles,IgnoredGoFiles", "work")
	cmd.Dir, cmd.Stderr = p.Root, &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("go list: %w: %s", err, strings.TrimSpace(stderr.String()))
	}
	var packages []listed
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		var pkg listed
		if err := decoder.Decode(&pkg); err != nil {
			return nil, fmt.Errorf("go list: %w", err)
		}
		packages = append(packages, pkg)
	}
	return packages, nil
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
