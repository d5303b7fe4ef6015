package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/lockdep/lockdep/locks/model"
)

// decode reads a record's saved form.
func decode(data []byte) (Record, error) {
	header, t, err := split(data)
	if err != nil {
		return Record{}, err
	}
	d := newDecoder(t)
	r := Record{Header: header, Edges: each(t.edges, d.edge), Notes: each(t.notes, d.note)}
	if d.err != nil {
		return Record{}, damaged(d.err)
	}
	return r, nil
}

// split decodes a record's header, and cuts its tables into rows.
func split(data []byte) (Header, *tables, error) {
	s, t := &scanner{data: data}, &tables{}
	named := t.named()
	headJSON := []byte(`{"":0`) // so that every member follows a comma
	s.object(func(name []byte) {
		i := slices.IndexFunc(named, func(table namedTable) bool { return table.name == string(name) })
		switch {
		case i >= 0 && s.peek() == '[':
			s.array(func() { *named[i].rows = append(*named[i].rows, s.skip()) })
		case i >= 0 && !s.null():
			s.fail()
		case i >= 0:
		case string(name) == indexMember:
			s.skip()
		default:
			headJSON = fmt.Appendf(headJSON, `,"%s":%s`, name, s.skip())
		}
	})
	s.end()
	if s.err != nil {
		// A later version may have another layout.
		var h head
		_ = json.Unmarshal(data, &h)
		return Header{}, nil, h.check(s.err)
	}
	header, err := decodeHead(append(headJSON, '}'))
	return header, t, err
}

func decodeHead(data []byte) (Header, error) {
	var h head
	err := json.Unmarshal(data, &h)
	return h.Header, h.check(err)
}

// check returns why a record cannot be used, given the error from reading it.
func (h *head) check(err error) error {
	switch {
	case h.Version > version:
		return fmt.Errorf("its format is version %d, and this lockdep reads up to %d; upgrade lockdep", h.Version, version)
	case err != nil:
		return damaged(err)
	case h.Version < 1 || h.Package == "":
		return damaged(errors.New("no version or no package"))
	}
	return nil
}

func damaged(cause error) error {
	return fmt.Errorf("it is damaged or half-written (%w); run its package's tests again, or delete it", cause)
}

// A decoder decodes rows as refs ask for them, and keeps the first error that it met.
type decoder struct {
	texts  lazyTable[string]
	frames lazyTable[model.Frame]
	sites  lazyTable[*model.Site]
	paths  lazyTable[*model.Path]
	locks  lazyTable[model.Lock]
	err    error
}

func newDecoder(t *tables) *decoder {
	d := &decoder{}
	d.texts = newLazyTable(d, "texts", t.texts, func(r row) string { return unmarshal[string](d, r) })
	d.frames = newLazyTable(d, "frames", t.frames, d.frame)
	d.sites = newLazyTable(d, "sites", t.sites, d.site)
	d.paths = newLazyTable(d, "paths", t.paths, d.path)
	d.locks = newLazyTable(d, "locks", t.locks, d.lock)
	return d
}

func (d *decoder) fail(err error) {
	if d.err == nil {
		d.err = err
	}
}

func unmarshal[Saved any](d *decoder, r row) (saved Saved) {
	d.fail(json.Unmarshal(r, &saved))
	return saved
}

// A lazyTable converts each row at most once.
type lazyTable[T any] struct {
	d       *decoder
	name    string
	rows    []row
	convert func(row) T
	values  []*T
}

func newLazyTable[T any](d *decoder, name string, rows []row, convert func(row) T) lazyTable[T] {
	return lazyTable[T]{d: d, name: name, rows: rows, convert: convert, values: make([]*T, len(rows))}
}

func (t *lazyTable[T]) has(at ref) bool {
	if at < 1 || uint64(at) > uint64(len(t.rows)) {
		t.d.fail(fmt.Errorf("%s has no row %d", t.name, at))
		return false
	}
	return true
}

func (t *lazyTable[T]) required(at ref) (none T) {
	if !t.has(at) {
		return none
	}
	if t.values[at-1] == nil {
		value := t.convert(t.rows[at-1])
		t.values[at-1] = &value
	}
	return *t.values[at-1]
}

func (t *lazyTable[T]) optional(at ref) (none T) {
	if at == 0 {
		return none
	}
	return t.required(at)
}

// An index needs every frame and site, and each test has its own. So these two are
// scanned, and left to encoding/json only when they have more than plain fields.

func (d *decoder) frame(r row) (f model.Frame) {
	s := scanner{data: r}
	s.object(func(name []byte) {
		switch string(name) {
		case "function":
			f.Function = s.plainText()
		case "file":
			f.File = s.plainText()
		case "line":
			f.Line = int(s.ref())
		default:
			s.fail()
		}
	})
	if s.err != nil {
		return unmarshal[model.Frame](d, r)
	}
	return f
}

func (d *decoder) site(r row) *model.Site {
	s, saved := scanner{data: r}, savedSite{Frames: make([]ref, 0, 16)}
	s.object(func(name []byte) {
		switch string(name) {
		case "test":
			saved.Test = s.plainText()
		case "frames":
			s.array(func() { saved.Frames = append(saved.Frames, s.ref()) })
		case "compiled":
			s.array(func() { saved.Compiled = append(saved.Compiled, s.ref()) })
		default:
			s.fail()
		}
	})
	if s.err != nil {
		saved = unmarshal[savedSite](d, r)
	}
	site := saved.Site
	site.Frames = each(saved.Frames, d.frames.required)
	if len(saved.Compiled) > 0 {
		site.Compiled = each(saved.Compiled, d.frames.required)
	}
	return &site
}

func (d *decoder) statement(s savedStatement) model.Statement {
	s.Statement.SQL = d.texts.required(s.SQL)
	return s.Statement
}

func (d *decoder) path(r row) *model.Path {
	p := unmarshal[savedPath](d, r)
	p.Path.Site = d.sites.optional(p.Site)
	p.Path.Example = each(p.Example, d.statement)
	return &p.Path
}

var errBareLock = errors.New("a lock lacks its class or its mode")

func (d *decoder) lock(r row) model.Lock {
	l := unmarshal[savedLock](d, r)
	if l.Mode == 0 || l.Class.Kind == "" {
		d.fail(errBareLock)
	}
	l.Lock.Site = d.sites.optional(l.Site)
	l.Lock.SQL = d.texts.required(l.SQL)
	return l.Lock
}

// refsOf reads an edge's row.
func (d *decoder) refsOf(r row) savedEdge {
	s, e := scanner{data: r}, savedEdge{Held: make([]ref, 0, bytes.Count(r, []byte{','}))}
	s.object(func(name []byte) {
		switch string(name) {
		case "path":
			e.Path = s.ref()
		case "held":
			s.array(func() { e.Held = append(e.Held, s.ref()) })
		case "want":
			e.Want = s.ref()
		default:
			s.skip()
		}
	})
	d.fail(s.err)
	return e
}

func (d *decoder) edge(r row) model.Edge {
	e := d.refsOf(r)
	return model.Edge{Path: d.paths.optional(e.Path), Held: each(e.Held, d.locks.required), Want: d.locks.required(e.Want)}
}

func (d *decoder) note(r row) model.Note {
	n := unmarshal[savedNote](d, r)
	n.Note.Site = d.sites.optional(n.Site)
	return n.Note
}
