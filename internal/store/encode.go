package store

import (
	"encoding/json"
	"fmt"

	"github.com/lockdep/lockdep/locks/model"
)

// encode returns a record's saved form.
func encode(r Record) ([]byte, error) {
	e := encoder{siteRefs: map[*model.Site]ref{nil: 0}, pathRefs: map[*model.Path]ref{nil: 0}}
	f := file{Version: version, Header: r.Header}
	for _, edge := range r.Edges {
		f.Edges = append(f.Edges, savedEdge{Path: e.path(edge.Path), Held: each(edge.Held, e.lock), Want: e.lock(edge.Want)})
	}
	for _, note := range r.Notes {
		f.Notes = append(f.Notes, savedNote{Note: note, Site: e.site(note.Site)})
	}
	f.Texts, f.Frames, f.Sites, f.Paths, f.Locks = e.texts.rows, e.frames.rows, e.sites.rows, e.paths.rows, e.locks.rows
	data, err := json.Marshal(f)
	if len(data) >= maxSize {
		return nil, errTooLarge
	}
	return append(data, '\n'), err
}

var errTooLarge = fmt.Errorf("larger than the limit of %d MiB; leave out bulk work with lockdep.Ignore, or split the package", maxSize>>20)

type encoder struct {
	texts  table[string, string]
	frames table[model.Frame, model.Frame]
	sites  table[string, savedSite]
	paths  table[string, savedPath]
	locks  table[string, savedLock]
	// Most sites and paths are shared by pointer, which saves marshalling them again.
	siteRefs map[*model.Site]ref
	pathRefs map[*model.Path]ref
}

func (e *encoder) text(s string) ref { return e.texts.add(s, s) }

func (e *encoder) frame(f model.Frame) ref { return e.frames.add(f, f) }

func (e *encoder) site(s *model.Site) ref {
	at, seen := e.siteRefs[s]
	if !seen {
		at = addByContent(&e.sites, savedSite{Site: *s, Frames: each(s.Frames, e.frame)})
		e.siteRefs[s] = at
	}
	return at
}

func (e *encoder) statement(s model.Statement) savedStatement {
	return savedStatement{Statement: s, SQL: e.text(s.SQL)}
}

func (e *encoder) path(p *model.Path) ref {
	at, seen := e.pathRefs[p]
	if !seen {
		at = addByContent(&e.paths, savedPath{Path: *p, Site: e.site(p.Site), Example: each(p.Example, e.statement)})
		e.pathRefs[p] = at
	}
	return at
}

func (e *encoder) lock(l model.Lock) ref {
	return addByContent(&e.locks, savedLock{Lock: l, Site: e.site(l.Site), SQL: e.text(l.SQL)})
}

// A table has one row for each key, in the order they were first added.
type table[Key comparable, Row any] struct {
	rows []Row
	refs map[Key]ref
}

func (t *table[Key, Row]) add(key Key, row Row) ref {
	if at, seen := t.refs[key]; seen {
		return at
	}
	if t.refs == nil {
		t.refs = map[Key]ref{}
	}
	t.rows = append(t.rows, row)
	t.refs[key] = ref(len(t.rows))
	return t.refs[key]
}

func addByContent[Row savedSite | savedPath | savedLock](t *table[string, Row], row Row) ref {
	key, _ := json.Marshal(row) // The same error would come back from marshalling the file.
	return t.add(string(key), row)
}

// each converts the elements of a slice. It returns nil for an empty one.
func each[From, To any](from []From, convert func(From) To) []To {
	if len(from) == 0 {
		return nil
	}
	to := make([]To, len(from))
	for i, element := range from {
		to[i] = convert(element)
	}
	return to
}
