package store

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lockdep/lockdep/internal/project"
	"github.com/lockdep/lockdep/internal/testbinary"
)

// A Mark stands for a test process that has begun, and has saved no record. A
// process that dies can say nothing, so it is the mark left behind that tells.
type Mark struct {
	Origin
	Started time.Time `json:"started"`
	// Parent is the ID of the process that started this one.
	Parent int `json:"parent"`
	// InVerify is set once the process has called Verify. Until then it only links the tracer.
	InVerify bool `json:"inVerify,omitempty"`
}

// NewMark describes the running test binary.
func NewMark(p project.Project, run Run) Mark {
	importPath, tags := testbinary.Package()
	return Mark{
		Origin: Origin{
			Package: importPath, Root: p.Root, Dir: p.Rel(p.Dir), Tags: tags,
			Run: run.ID, Filter: testbinary.Filter(importPath),
		},
		Started: time.Now().UTC(), Parent: os.Getppid(),
	}
}

// An Origin says which tests a process runs. Its fields are those of a [Header].
type Origin struct {
	Package string `json:"package"`
	Root    string `json:"root"`
	Dir     string `json:"dir"`
	Tags    string `json:"tags,omitempty"`
	Run     string `json:"run"`
	Filter  string `json:"filter,omitempty"`
}

// Header returns the header of a record that has this origin.
func (o Origin) Header() Header {
	return Header{Package: o.Package, Root: o.Root, Dir: o.Dir, Tags: o.Tags, Run: o.Run, Filter: o.Filter}
}

// IsOf reports whether a record is of the same package, under the same build tags.
func (o Origin) IsOf(h Header) bool {
	if o.Package == testbinary.LooseFiles {
		return o.Dir == h.Dir && o.Tags == h.Tags
	}
	return o.Package == h.Package && o.Tags == h.Tags
}

// isMadeUpFor reports whether a later run has finished all the tests that the mark's was to run.
func (m Mark) isMadeUpFor(by Header) bool {
	return m.IsOf(by) && m.Run != by.Run && by.Finished.After(m.Started) && (by.Filter == "" || by.Filter == m.Filter)
}

// isOfChild finds the marks of a binary that its own tests ran again. Those
// often end in os.Exit, or are killed, on purpose.
func (m Mark) isOfChild(parent Mark) bool {
	return m.IsOf(parent.Header()) && !m.Started.Before(parent.Started) && (m.Run == parent.Run || m.Parent == os.Getpid())
}

// Leave saves a mark, whole or not at all. It gives no error, since a directory
// that cannot be written is reported when the record is due.
func (d Dir) Leave(m Mark) {
	stem, path := filepath.Join(d.Path, nameOf(m.Header()).stem()), d.linkedPath(m)
	if m.InVerify {
		defer os.Remove(path)
		path = stem + markSuffix
	}
	data, err := json.Marshal(m)
	if err != nil || os.MkdirAll(d.Path, 0o777) != nil {
		return
	}
	draft := stem + ".part"
	if os.WriteFile(draft, data, 0o666) != nil || os.Rename(draft, path) != nil {
		_ = os.Remove(draft)
	}
}

// linkedPath names no run, so that the marks of a package that never calls Verify do not pile up.
func (d Dir) linkedPath(m Mark) string {
	n := nameOf(m.Header())
	if n.filter != unfiltered {
		n.filter = "some"
	}
	return filepath.Join(d.Path, n.subject+"."+n.filter+markSuffix)
}

// Settle deletes the marks that a process's record answers: its own, its children's
// and those of the runs that it makes up for.
func (d Dir) Settle(own Mark, published Header) {
	subject := nameOf(published).subject + "."
	d.remove(func(file os.DirEntry) bool {
		if !isMark(file.Name()) {
			return false
		}
		m, err := readMark(filepath.Join(d.Path, file.Name()))
		if err != nil {
			return strings.HasPrefix(file.Name(), subject) && published.Filter == ""
		}
		return m.isOfChild(own) || m.isMadeUpFor(published)
	})
}

// Marks returns the marks that none of the directory's records makes up for.
// There is an error for each one that cannot be read.
func (d Dir) Marks(records []Record) ([]Mark, []error) {
	marks, errs := readAll(d, readMark, isMark)
	marks = slices.DeleteFunc(marks, func(m Mark) bool {
		return slices.ContainsFunc(records, func(r Record) bool { return m.isMadeUpFor(r.Header) })
	})
	return marks, errs
}

func readMark(path string) (Mark, error) {
	return readFile(path, func(data []byte) (m Mark, err error) {
		if err := json.Unmarshal(data, &m); err != nil {
			return m, damaged(err)
		}
		return m, nil
	})
}
