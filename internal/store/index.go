package store

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/lockdep/lockdep/internal/callsite"
	"github.com/lockdep/lockdep/internal/lockgraph"
	"github.com/lockdep/lockdep/locks/model"
)

// A record's index is a [Summary] in binary. It is worked out from the tables
// alone, so a reader that finds none, or one that it cannot trust, makes its own.
const (
	// indexMember changes when the index's layout does.
	indexMember  = "index1"
	indexOpening = `,"` + indexMember + `":"`

	checksumFormat = "%08x"
)

// checksum begins the index's string, and covers all of the file after itself.
func checksum(rest []byte) string { return fmt.Sprintf(checksumFormat, crc32.ChecksumIEEE(rest)) }

// A digest is a hash after FNV-1a, which is the same in every process.
type digest uint64

const emptyDigest digest = 14695981039346656037

func (d digest) mix(other digest) digest {
	d = (d ^ other) * 1099511628211
	return d ^ d>>32
}

func digestOf[Text string | []byte](text Text) digest {
	d := emptyDigest
	for i := range len(text) {
		d = (d ^ digest(text[i])) * 1099511628211
	}
	return d
}

// An indexer reads from each row only what the index needs.
type indexer struct {
	*decoder
	// kinds numbers the JSON of each [LockKind], for decoded and digests.
	kinds     map[string]int32
	decoded   []LockKind
	digests   []digest
	orders    lockgraph.Set[lockgraph.Order]
	functions map[[3]ref]digest
}

func newIndexer(t *tables) *indexer {
	return &indexer{decoder: newDecoder(t), kinds: map[string]int32{}, functions: map[[3]ref]digest{}}
}

type indexedLock struct {
	kind      int32
	site, sql ref
	// shape stands for all but its instances, its place in its test and its callers.
	shape digest
	names []digest
}

type indexedPath struct {
	site ref
	ddl  bool
}

// ordersOf works out only the first part of the index, which is all that most records are needed for.
func ordersOf(t *tables) ([]LockKind, []lockgraph.Order, error) {
	x := newIndexer(t)
	kinds := each(t.locks, func(r row) int32 { return x.scanLock(r, func(s *scanner, _ []byte) { s.skip() }).kind })
	for _, r := range t.edges {
		e := x.refsOf(r)
		if !x.locks.has(e.Want) {
			break
		}
		for _, held := range e.Held {
			if x.locks.has(held) {
				x.orders.Add(lockgraph.Order{Held: kinds[held-1], Want: kinds[e.Want-1]})
			}
		}
	}
	return x.decoded, x.orders.Values, x.err
}

func indexOf(t *tables) ([]byte, error) {
	x := newIndexer(t)
	locks, paths := each(t.locks, x.indexLock), each(t.paths, x.indexPath)
	if x.err != nil {
		return nil, x.err
	}
	outlines := appendNumbers(nil, len(locks))
	for _, l := range locks {
		outlines = appendNumbers(outlines, int(l.kind), len(l.names))
		for _, name := range l.names {
			outlines = binary.LittleEndian.AppendUint32(outlines, uint32(name>>32))
		}
	}
	outlines = appendNumbers(outlines, len(t.edges))
	for _, r := range t.edges {
		outlines = x.appendEdge(outlines, x.refsOf(r), locks, paths)
	}

	index := appendNumbers(nil, len(x.decoded))
	for _, kind := range x.decoded {
		index = appendFlags(appendNumbers(appendClass(index, kind.Class), int(kind.Mode), len(kind.Aliases)), kind.Written)
		for _, alias := range kind.Aliases {
			index = appendClass(index, alias)
		}
	}
	index = appendNumbers(index, len(x.orders.Values))
	for _, o := range x.orders.Values {
		index = appendNumbers(index, int(o.Held), int(o.Want))
	}
	return append(index, outlines...), x.err
}

func (x *indexer) appendEdge(b []byte, e savedEdge, locks []indexedLock, paths []indexedPath) []byte {
	var path indexedPath
	if e.Path != 0 && x.paths.has(e.Path) {
		path = paths[e.Path-1]
	}
	if !x.locks.has(e.Want) {
		return b
	}
	want := &locks[e.Want-1]
	shape := want.shape
	if path.ddl {
		// Migrations share their call sites, and are told apart by their statements.
		shape = shape.mix(digestOf(x.texts.required(want.sql)))
	}
	b = appendNumbers(b, int(e.Want-1), len(e.Held))
	site, function := ref(0), emptyDigest
	for i, at := range e.Held {
		if !x.locks.has(at) {
			return b
		}
		held := &locks[at-1]
		// A statement's locks come together.
		if i == 0 || held.site != site {
			site, function = held.site, x.function(held.site, want.site, path.site)
		}
		shape = shape.mix(held.shape).mix(function)
		x.orders.Add(lockgraph.Order{Held: held.kind, Want: want.kind})
		b = appendNumbers(b, int(at-1))
	}
	return binary.LittleEndian.AppendUint64(b, uint64(shape))
}

// function stands for the names by which a baseline would accept the step.
func (x *indexer) function(held, want, begin ref) digest {
	d, known := x.functions[[3]ref{held, want, begin}]
	if !known {
		h, w, b := x.sites.optional(held), x.sites.optional(want), x.sites.optional(begin)
		d = digestOf(callsite.StepFunction(h, w, b) + " " + callsite.ReleasedFunction(h, w, b))
		x.functions[[3]ref{held, want, begin}] = d
	}
	return d
}

func (x *indexer) indexPath(r row) (p indexedPath) {
	s := scanner{data: r}
	s.object(func(name []byte) {
		switch string(name) {
		case "site":
			p.site = s.ref()
		case "ddl":
			p.ddl = string(s.skip()) == "true"
		default:
			s.skip()
		}
	})
	x.fail(s.err)
	return p
}

// scanLock reads a lock's kind and refs, and leaves its other members to rest.
func (x *indexer) scanLock(r row, rest func(s *scanner, name []byte)) (l indexedLock) {
	s := &scanner{data: r}
	kind := append(make([]byte, 0, 256), `{"":0`...) // so that every member follows a comma
	s.object(func(name []byte) {
		switch string(name) {
		case "site":
			l.site = s.ref()
		case "sql":
			l.sql = s.ref()
		case "class", "mode", "written", "aliases":
			kind = append(append(append(append(kind, `,"`...), name...), `":`...), s.skip()...)
		default:
			rest(s, name)
		}
	})
	x.fail(s.err)
	x.texts.has(l.sql)
	l.kind = x.kindOf(append(kind, '}'))
	return l
}

func (x *indexer) indexLock(r row) indexedLock {
	var names []digest
	var pins []pair
	shape := emptyDigest
	l := x.scanLock(r, func(s *scanner, name []byte) {
		switch string(name) {
		case "at", "owners": // The class decides the owners.
			s.skip()
		case "instances":
			s.array(func() { s.array(func() { names = append(names, scanPair(s).digest()) }) })
		case "pins":
			s.array(func() { pins = append(pins, scanPair(s)) })
		default:
			shape = shape.mix(digestOf(name)).mix(digestOf(s.skip()))
		}
	})
	l.names, l.shape = names, shape.mix(x.digests[l.kind]).mix(digest(min(1, len(names))))
	for _, pin := range pins {
		// A key that is written into the SQL is a test's row like any other.
		if slices.Contains(l.names, pin.digest()) {
			pin.value = emptyDigest
		}
		l.shape = l.shape.mix(pin.digest())
	}
	if site := x.sites.optional(l.site); site != nil && len(site.Frames) > 0 {
		l.shape = l.shape.mix(digestOf(site.Frames[0].Function)).mix(digest(site.Frames[0].Line))
	}

	class := x.decoded[l.kind].Class
	if class.Kind == model.Table || class.Kind == model.Snapshots {
		l.names = []digest{emptyDigest} // It is its own only instance.
	}
	for i := range l.names {
		l.names[i] = l.names[i].mix(digestOf(class.Name))
	}
	return l
}

// A pair is a [model.Name] or a [model.Pin].
type pair struct{ column, value digest }

func (p pair) digest() digest { return p.column.mix(p.value) }

func scanPair(s *scanner) (p pair) {
	s.object(func(name []byte) {
		text := s.skip()
		switch string(name) {
		case "key", "column":
			p.column = digestOf(text)
		case "value":
			p.value = digestOf(text)
		}
	})
	return p
}

func (x *indexer) kindOf(r row) int32 {
	if number, known := x.kinds[string(r)]; known {
		return number
	}
	kind := unmarshal[LockKind](x.decoder, bytes.Clone(r))
	if kind.Mode == 0 || kind.Class.Kind == "" {
		x.fail(errBareLock)
	}
	number := int32(len(x.decoded))
	x.kinds[string(r)] = number
	x.decoded, x.digests = append(x.decoded, kind), append(x.digests, digestOf(r))
	return number
}
