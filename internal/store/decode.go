package store

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/lockdep/lockdep/locks/model"
)

// decode reads a record's saved form.
func decode(data []byte) (Record, error) {
	var f file
	err := json.Unmarshal(data, &f)
	switch {
	case f.Version > version:
		return Record{}, fmt.Errorf("its format is version %d, and this lockdep reads up to %d; upgrade lockdep", f.Version, version)
	case err != nil:
		return Record{}, damaged(err)
	case f.Version < 1 || f.Package == "":
		return Record{}, damaged(errors.New("no version or no package"))
	}
	d := decoder{texts: f.Texts, frames: f.Frames}
	d.sites = each(f.Sites, d.site)
	d.paths = each(f.Paths, d.path)
	d.locks = each(f.Locks, d.lock)
	r := Record{Header: f.Header, Edges: each(f.Edges, d.edge), Notes: each(f.Notes, d.note)}
	if d.err != nil {
		return Record{}, damaged(d.err)
	}
	return r, nil
}

func damaged(cause error) error {
	return fmt.Errorf("it is damaged or half-written (%w); run its package's tests again, or delete it", cause)
}

// A decoder resolves refs, and keeps the last error that it met.
type decoder struct {
	texts  []string
	frames []model.Frame
	sites  []*model.Site
	paths  []*model.Path
	locks  []model.Lock
	err    error
}

func required[Row any](d *decoder, table string, rows []Row, at ref) (row Row) {
	if at < 1 || uint64(at) > uint64(len(rows)) {
		d.err = fmt.Errorf("%s has no row %d", table, at)
		return row
	}
	return rows[at-1]
}

func optional[Row any](d *decoder, table string, rows []*Row, at ref) *Row {
	if at == 0 {
		return nil
	}
	return required(d, table, rows, at)
}

func (d *decoder) site(s savedSite) *model.Site {
	s.Site.Frames = each(s.Frames, func(at ref) model.Frame { return required(d, "frames", d.frames, at) })
	return &s.Site
}

func (d *decoder) statement(s savedStatement) model.Statement {
	s.Statement.SQL = required(d, "texts", d.texts, s.SQL)
	return s.Statement
}

func (d *decoder) path(p savedPath) *model.Path {
	p.Path.Site = optional(d, "sites", d.sites, p.Site)
	p.Path.Example = each(p.Example, d.statement)
	return &p.Path
}

func (d *decoder) lock(l savedLock) model.Lock {
	if l.Mode == 0 || l.Class.Kind == "" {
		d.err = errors.New("a lock lacks its class or its mode")
	}
	l.Lock.Site = optional(d, "sites", d.sites, l.Site)
	l.Lock.SQL = required(d, "texts", d.texts, l.SQL)
	return l.Lock
}

func (d *decoder) edge(e savedEdge) model.Edge {
	lock := func(at ref) model.Lock { return required(d, "locks", d.locks, at) }
	return model.Edge{Path: optional(d, "paths", d.paths, e.Path), Held: each(e.Held, lock), Want: lock(e.Want)}
}

func (d *decoder) note(n savedNote) model.Note {
	n.Note.Site = optional(d, "sites", d.sites, n.Site)
	return n.Note
}
