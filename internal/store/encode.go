package store

import (
	"bufio"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/lockdep/lockdep/locks/model"
)

// encode writes a record's saved form: its header, a checksum of the rest, its
// index and its tables.
func encode(to io.Writer, r Record) error {
	headJSON, err := json.Marshal(head{Version: version, Header: r.Header})
	if err != nil {
		return err
	}
	t := tablesOf(r)
	index, err := indexOf(t)
	if err != nil {
		return err
	}
	index = append(base64.StdEncoding.AppendEncode(nil, index), '"')
	if len(headJSON)+len(index)+t.size() >= maxSize {
		return errTooLarge
	}
	sum := crc32.NewIEEE()
	_ = t.write(sum, index) // A hash takes every write.
	if _, err := fmt.Fprintf(to, "%s%s"+checksumFormat, headJSON[:len(headJSON)-1], indexOpening, sum.Sum32()); err != nil {
		return err
	}
	return t.write(to, index)
}

var errTooLarge = fmt.Errorf("larger than the limit of %d MiB; leave out bulk work with lockdep.Ignore, or split the package", maxSize>>20)

// size is a little more than the tables take when they are written.
func (t *tables) size() int {
	const names = 200
	size := names
	for _, table := range t.named() {
		for _, r := range *table.rows {
			size += len(r) + len("\n,")
		}
	}
	return size
}

// write gives each row a line of its own, for [tablesByLine].
func (t *tables) write(to io.Writer, index []byte) error {
	w := bufio.NewWriterSize(to, 64<<10) // It keeps its first error for Flush.
	_, _ = w.Write(index)
	for _, table := range t.named() {
		if len(*table.rows) == 0 {
			continue
		}
		separator := "\n" + table.opening() + "\n"
		for _, r := range *table.rows {
			_, _ = w.WriteString(separator)
			_, _ = w.Write(r)
			separator = ",\n"
		}
		_, _ = w.WriteString("\n]")
	}
	_, _ = w.WriteString("}\n")
	return w.Flush()
}

func tablesOf(r Record) *tables {
	e := encoder{siteRefs: map[*model.Site]ref{nil: 0}, pathRefs: map[*model.Path]ref{nil: 0}}
	edges := each(r.Edges, e.edge)
	notes := each(r.Notes, func(n model.Note) row { return marshal(savedNote{Note: n, Site: e.site(n.Site)}) })
	return &tables{e.texts.rows, e.frames.rows, e.sites.rows, e.paths.rows, e.locks.rows, edges, notes}
}

func marshal(saved any) row {
	r, _ := json.Marshal(saved) // Rows have only strings, integers and flags, which cannot fail.
	return r
}

type encoder struct {
	texts               table[string]
	sites, paths, locks table[rowKey]
	frames              table[model.Frame]
	// Most sites and paths are shared by pointer, which saves marshalling them again.
	siteRefs map[*model.Site]ref
	pathRefs map[*model.Path]ref
}

func (e *encoder) edge(edge model.Edge) row {
	return marshal(savedEdge{Path: e.path(edge.Path), Held: each(edge.Held, e.lock), Want: e.lock(edge.Want)})
}

func (e *encoder) text(s string) ref { return e.texts.add(s, func() row { return marshal(s) }) }

func (e *encoder) frame(f model.Frame) ref { return e.frames.add(f, func() row { return marshal(f) }) }

func (e *encoder) site(s *model.Site) ref {
	at, seen := e.siteRefs[s]
	if !seen {
		at = addByContent(&e.sites, marshal(savedSite{Site: *s, Frames: each(s.Frames, e.frame), Compiled: each(s.Compiled, e.frame)}))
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
		at = addByContent(&e.paths, marshal(savedPath{Path: *p, Site: e.site(p.Site), Example: each(p.Example, e.statement)}))
		e.pathRefs[p] = at
	}
	return at
}

// lock marshals only new locks, since each edge repeats all that its path holds.
func (e *encoder) lock(l model.Lock) ref {
	site, sql := e.site(l.Site), e.text(l.SQL)
	return e.locks.add(keyOf(appendLock(make([]byte, 0, 512), &l, site, sql)), func() row { return marshal(savedLock{Lock: l, Site: site, SQL: sql}) })
}

// appendLock writes every field of a lock, so that only equal locks give equal bytes.
func appendLock(b []byte, l *model.Lock, site, sql ref) []byte {
	b = appendNumbers(b, int(site), int(sql), l.At, int(l.Mode), int(l.Over),
		len(l.Instances), len(l.Through), len(l.Pins), len(l.Owners), len(l.Aliases), len(l.References), len(l.Values))
	b = appendFlags(b, l.Uncertain, l.NoGuard, l.Ignored, l.Written, l.Exact, l.Upgraded, l.Assumed, l.Order.Sorted)
	b = appendStrings(appendClass(b, l.Class), string(l.Order.Direction), l.Order.By)
	for _, instance := range l.Instances {
		b = appendNumbers(b, len(instance))
		for _, name := range instance {
			b = appendStrings(b, name.Key, name.Value)
		}
	}
	for _, cause := range l.Through {
		b = appendNumbers(appendStrings(b, string(cause.Kind), cause.Name), cause.Line)
	}
	for _, pin := range l.Pins {
		b = appendStrings(b, pin.Column, pin.Value)
	}
	for _, v := range l.Values {
		b = appendStrings(b, v.Column, v.Value)
	}
	for _, r := range l.References {
		b = appendStrings(b, r.Name, r.Column, r.Table, r.To)
	}
	for _, alias := range l.Aliases {
		b = appendClass(b, alias)
	}
	if b = appendFlags(b, l.Varies, l.Source != nil); l.Source != nil {
		b = append(b, marshal(l.Source)...)
	}
	if b = appendFlags(b, l.Hang != nil); l.Hang != nil {
		b = append(b, marshal(l.Hang)...)
	}
	return appendStrings(b, l.Owners...)
}

func appendNumbers(b []byte, numbers ...int) []byte {
	for _, n := range numbers {
		b = binary.AppendUvarint(b, uint64(n))
	}
	return b
}

// appendFlags takes up to eight.
func appendFlags(b []byte, flags ...bool) []byte {
	var bits byte
	for i, flag := range flags {
		if flag {
			bits |= 1 << i
		}
	}
	return append(b, bits)
}

func appendStrings(b []byte, texts ...string) []byte {
	for _, text := range texts {
		b = append(appendNumbers(b, len(text)), text...)
	}
	return b
}

func appendClass(b []byte, c model.Class) []byte {
	return appendStrings(b, string(c.Kind), c.Name, c.Shape)
}

// A table has one row for each key, in the order they were first added.
type table[Key comparable] struct {
	rows []row
	refs map[Key]ref
}

func (t *table[Key]) add(key Key, newRow func() row) ref {
	if at, seen := t.refs[key]; seen {
		return at
	}
	if t.refs == nil {
		t.refs = map[Key]ref{}
	}
	t.rows = append(t.rows, newRow())
	t.refs[key] = ref(len(t.rows))
	return t.refs[key]
}

// A rowKey is a hash that stands for a row, in much less memory.
type rowKey [16]byte

func keyOf(content []byte) rowKey {
	sum := sha256.Sum256(content)
	return rowKey(sum[:len(rowKey{})])
}

func addByContent(t *table[rowKey], r row) ref { return t.add(keyOf(r), func() row { return r }) }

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
