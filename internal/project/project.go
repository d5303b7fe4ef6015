// Package project finds the module and workspace that tests run in, and asks
// the go command which of their packages lockdep should hear from.
package project

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
)

// A Project is the surroundings of a working directory. Its paths are absolute.
type Project struct {
	// Dir is the working directory.
	Dir string
	// Module is the nearest directory with a go.mod, or else Root.
	Module string
	// Root is the workspace's directory, or else the module's, or else Dir.
	Root string
}

// Here returns the project of the working directory.
func Here() (Project, error) {
	dir, err := filepath.Abs(".")
	if err == nil {
		// The go command and the user's shell may reach one place by different links.
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return Project{}, fmt.Errorf("cannot find the working directory: %w", err)
	}
	return At(dir), nil
}

// At returns the project of a directory, whose path is absolute.
func At(dir string) Project {
	p := Project{Dir: dir, Module: above(dir, "go.mod")}
	p.Root = cmp.Or(workspace(dir), p.Module, dir)
	p.Module = cmp.Or(p.Module, p.Root)
	return p
}

// Rel returns an absolute path as seen from Root, with forward slashes, so that
// it holds in another checkout. A path outside Root stays absolute.
func (p Project) Rel(path string) string {
	if rel, err := filepath.Rel(p.Root, path); err == nil && filepath.IsLocal(rel) {
		path = rel
	}
	return filepath.ToSlash(path)
}

// Abs undoes [Project.Rel].
func (p Project) Abs(path string) string { return Resolve(p.Root, path) }

// Resolve returns path if it is absolute, and else takes it to start at dir.
func Resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

func workspace(dir string) string {
	switch file := os.Getenv("GOWORK"); file {
	case "off":
		return ""
	case "", "auto":
		return above(dir, "go.work")
	default:
		return filepath.Dir(file)
	}
}

// above returns the nearest directory, from dir upwards, that contains name.
func above(dir, name string) string {
	for {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return dir
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return ""
		}
		dir = parent
	}
}
