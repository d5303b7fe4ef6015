// Flatten prints the API of the module in the current directory as the source of
// one package, in which locks.Edge is called Locks_Edge.
//
// apidiff compares a package at a time. When a type moves to another package and
// leaves an alias, it reports a change, and no longer looks at the type's fields,
// methods or constants. Within one package it follows aliases.
package main

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "flatten:", err)
		os.Exit(1)
	}
}

func run() error {
	module, packages, err := load()
	if err != nil {
		return err
	}
	source, err := flatten(module, packages)
	if err != nil {
		return err
	}
	_, err = os.Stdout.Write(source)
	return err
}

// load returns the main module's path and its public packages, sorted.
func load() (module string, public []*types.Package, err error) {
	const format = "{{.ImportPath}}\t{{.Export}}\t{{if not .DepOnly}}{{.Module.Path}}{{end}}\t{{.Name}}"
	list := exec.Command("go", "list", "-export", "-deps", "-f", format, "./...")
	list.Stderr = os.Stderr
	listed, err := list.Output()
	if err != nil {
		return "", nil, fmt.Errorf("go list: %w", err)
	}
	exportFiles := map[string]string{}
	var paths []string
	for line := range strings.Lines(string(listed)) {
		fields := strings.Split(strings.TrimSpace(line), "\t")
		path, exportFile, ownModule, name := fields[0], fields[1], fields[2], fields[3]
		exportFiles[path] = exportFile
		if ownModule != "" && name != "main" && !isInternal(path) {
			module, paths = ownModule, append(paths, path)
		}
	}
	slices.Sort(paths)

	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(exportFiles[path])
	})
	for _, path := range paths {
		pkg, err := compiled.Import(path)
		if err != nil {
			return "", nil, err
		}
		public = append(public, pkg)
	}
	return module, public, nil
}

func isInternal(path string) bool { return strings.Contains(path+"/", "/internal/") }
