package source

import (
	"bytes"
	"go/ast"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Each search here parses only the files whose text shows that they may have a match.

// Declarations returns all that the package in a directory declares under a name, methods included.
func (t *Tree) Declarations(dir, name string) []Declaration {
	found, searched := t.declared[qualified{dir, name}]
	if searched {
		return found
	}
	if _, isListed := t.listed[dir]; !isListed {
		entries, _ := os.ReadDir(dir)
		t.listed[dir] = nil
		for _, entry := range entries {
			if file := filepath.Join(dir, entry.Name()); filepath.Ext(file) == ".go" {
				t.listed[dir] = append(t.listed[dir], file)
			}
		}
	}
	for _, file := range t.listed[dir] {
		f, isParsed := t.files[file]
		if !isParsed && mayDeclare(t.text(file), name) {
			f = t.parse(file)
		}
		if f != nil && f.declared[name] != nil && t.isBuilt(file) {
			found = append(found, f.declared[name]...)
		}
	}
	t.declared[qualified{dir, name}] = found
	return found
}

// mayDeclare looks for a name after a keyword or a receiver, or in a line that is indented at most once.
func mayDeclare(text []byte, name string) bool {
	for from := 0; ; {
		i := bytes.Index(text[from:], []byte(name))
		if i < 0 {
			return false
		}
		i += from
		from = i + len(name)
		before := text[bytes.LastIndexByte(text[:i], '\n')+1 : i]
		if from < len(text) && strings.IndexByte(" \t\r\n([,=", text[from]) < 0 || bytes.HasPrefix(before, []byte("\t\t")) || bytes.ContainsAny(before, "=:/.") {
			continue
		}
		before = bytes.TrimSpace(before)
		if len(before) == 0 || slices.ContainsFunc([]string{"func", "type", "var", "const", ")", ","}, func(end string) bool { return bytes.HasSuffix(before, []byte(end)) }) {
			return true
		}
	}
}

func (t *Tree) isBuilt(file string) bool {
	matches, _ := t.build.MatchFile(filepath.Split(file))
	return matches
}

// Methods returns those of a name in the whole tree, outside test code.
func (t *Tree) Methods(name string) []Declaration {
	found, searched := t.declared[qualified{name: name}]
	if searched {
		return found
	}
	for _, f := range t.having(") " + name + "(") {
		for _, d := range f.declared[name] {
			if method, isFunction := d.Node.(*ast.FuncDecl); isFunction && method.Recv.NumFields() > 0 {
				found = append(found, d)
			}
		}
	}
	t.declared[qualified{name: name}] = found
	return found
}

// Calling returns the files outside test code that may call a function or a method of a name.
func (t *Tree) Calling(name string) []*File { return t.having(name+"(", name+"[") }

func (t *Tree) having(texts ...string) (files []*File) {
	if t.production == nil {
		for _, dir := range slices.Sorted(maps.Values(t.modules)) {
			t.listProduction(dir)
		}
	}
	for _, file := range t.production {
		if slices.ContainsFunc(texts, func(text string) bool { return bytes.Contains(t.text(file), []byte(text)) }) && t.isBuilt(file) && t.parse(file) != nil {
			files = append(files, t.parse(file))
		}
	}
	return files
}

// listProduction leaves out the directories that the go command does.
func (t *Tree) listProduction(module string) {
	_ = filepath.WalkDir(module, func(file string, entry fs.DirEntry, err error) error { // What cannot be read has no callers.
		switch {
		case err != nil, file == module:
		case entry.IsDir():
			_, noModule := os.Stat(filepath.Join(file, "go.mod"))
			if name := entry.Name(); noModule == nil || name[0] == '.' || name[0] == '_' || slices.Contains([]string{"testdata", "vendor", "node_modules"}, name) {
				return fs.SkipDir
			}
		case filepath.Ext(file) == ".go" && !t.isTestCode(file) && !strings.Contains(strings.ToLower(file[len(module):]), "mock"):
			t.production = append(t.production, file)
		}
		return nil
	})
}
