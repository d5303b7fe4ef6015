package project

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockdep/lockdep/locks/model"
)

// A module is one of the workspace's, or the project's only one.
type module struct{ Path, Dir string }

// Locator returns a function that gives a frame's file as seen from Root, or
// nothing for a dependency's. A frame names its file from the module whose tests
// ran, which in a workspace may be any. It runs the go command.
func (p Project) Locator() func(model.Frame) string {
	modules, _ := goList[module](p, offline, "-m", "-json=Path,Dir") // Without them, Module is the best guess.
	slices.SortFunc(modules, func(a, b module) int { return cmp.Compare(len(b.Path), len(a.Path)) })
	return func(f model.Frame) string {
		var candidates []string
		for _, byImportPath := range []string{path.Join(packageOf(f), path.Base(f.File)), f.File} {
			for _, m := range modules {
				if rest, ok := strings.CutPrefix(byImportPath, m.Path+"/"); ok {
					candidates = append(candidates, filepath.Join(m.Dir, rest))
				}
			}
		}
		guess := filepath.Join(p.Module, f.File)
		for _, file := range append(candidates, guess) {
			if file, err := filepath.EvalSymlinks(file); err == nil {
				return p.fromRoot(file)
			}
		}
		if first, _, nested := strings.Cut(f.File, "/"); f.File == "" || nested && strings.Contains(first, ".") {
			return ""
		}
		return p.fromRoot(guess) // The source is not here.
	}
}

// fromRoot differs from [Project.Rel] for a module that a workspace uses from outside its directory.
func (p Project) fromRoot(file string) string {
	rel, _ := filepath.Rel(p.Root, file)
	return filepath.ToSlash(rel)
}

// packageOf returns the import path of the directory in which a frame's function is.
func packageOf(f model.Frame) string {
	parent, name := path.Split(f.Function)
	name, _, _ = strings.Cut(name, ".")
	if strings.HasSuffix(f.File, "_test.go") {
		name = strings.TrimSuffix(name, "_test")
	}
	return parent + strings.ReplaceAll(name, "%2e", ".") // The linker escapes dots in a path's last element.
}

// RootInRepository returns Root as seen from the top of its git checkout, with
// forward slashes. It is empty at the top, and outside any checkout.
func (p Project) RootInRepository() string {
	top := above(p.Root, ".git")
	if top == "" || top == p.Root {
		return ""
	}
	return Project{Root: top}.Rel(p.Root)
}
