package callsite

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"strings"
)

// sources has what has been learnt about the program's files. The zero value is ready.
type sources struct {
	files       map[string]sourceFile // by the compiler's path
	importPaths map[string]string     // by directory
}

// A sourceFile is the outline of a Go file. It is empty if the file cannot be read.
type sourceFile struct {
	pkg          string
	declarations []declaration
}

// A declaration is a function, named as the runtime would, or a package-level variable.
type declaration struct {
	name                string
	firstLine, lastLine int
}

func (f sourceFile) declarationAt(line int) string {
	for _, d := range f.declarations {
		if d.firstLine <= line && line <= d.lastLine {
			return d.name
		}
	}
	return ""
}

func (s *sources) file(path string) sourceFile {
	file, known := s.files[path]
	if !known {
		if s.files == nil {
			s.files = map[string]sourceFile{}
		}
		file = readOutline(onDisk(path))
		s.files[path] = file
	}
	return file
}

func readOutline(path string) (outline sourceFile) {
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, path, nil, parser.SkipObjectResolution)
	if err != nil {
		return outline
	}
	outline.pkg = file.Name.Name
	add := func(name string, node ast.Node) {
		if name != "_" {
			outline.declarations = append(outline.declarations, declaration{name, positions.Position(node.Pos()).Line, positions.Position(node.End()).Line})
		}
	}
	for _, d := range file.Decls {
		switch d := d.(type) {
		case *ast.FuncDecl:
			add(functionName(d), d)
		case *ast.GenDecl:
			for _, spec := range d.Specs {
				if variables, ok := spec.(*ast.ValueSpec); ok {
					for i, value := range variables.Values[:min(len(variables.Values), len(variables.Names))] {
						add(variables.Names[i].Name, value)
					}
				}
			}
		}
	}
	return outline
}

func functionName(d *ast.FuncDecl) string {
	name := d.Name.Name
	if d.Type.TypeParams != nil {
		name += typeArguments
	}
	if d.Recv == nil || len(d.Recv.List) == 0 {
		return name
	}
	return receiverName(d.Recv.List[0].Type) + "." + name
}

func receiverName(receiver ast.Expr) string {
	switch r := ast.Unparen(receiver).(type) {
	case *ast.StarExpr:
		return "(*" + receiverName(r.X) + ")"
	case *ast.IndexExpr:
		return receiverName(r.X) + typeArguments
	case *ast.IndexListExpr:
		return receiverName(r.X) + typeArguments
	case *ast.Ident:
		return r.Name
	}
	return ""
}

// startDir is where the process began, which for a test is its package's directory.
var startDir, _ = os.Getwd()

// onDisk finds a file that -trimpath has named by its import path, in the modules
// around the test. It returns "" if the file is in none of them.
func onDisk(file string) string {
	if filepath.IsAbs(file) {
		return file
	}
	file = withoutVersion(file)
	for _, dir := range ancestors(startDir) {
		for rest, more := file, true; more; _, rest, more = strings.Cut(rest, "/") {
			candidate := filepath.Join(dir, rest)
			if _, err := os.Stat(candidate); err == nil && importPathOnDisk(filepath.Dir(candidate))+"/"+filepath.Base(file) == file {
				return candidate
			}
		}
	}
	return ""
}

// ancestors returns a directory and all above it, nearest first.
func ancestors(dir string) []string {
	if parent := filepath.Dir(dir); parent != dir {
		return append([]string{dir}, ancestors(parent)...)
	}
	return []string{dir}
}
