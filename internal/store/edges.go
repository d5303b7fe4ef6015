package store

import (
	"bytes"
	"slices"

	"github.com/lockdep/lockdep/locks/model"
)

// Edges decodes some edges of each record, by their indexes, and opens none of
// which it needs no edge. There is an error for each one that cannot be read.
func Edges(records []Summary, wanted [][]int) ([][]model.Edge, []error) {
	edges, errs := make([][]model.Edge, len(records)), make([]error, len(records))
	inParallel(len(records), func(i int) {
		if len(wanted[i]) > 0 {
			edges[i], errs[i] = readFile(records[i].path, func(data []byte) ([]model.Edge, error) { return decodeEdges(data, wanted[i]) })
		}
	})
	return edges, withoutNil(errs)
}

func decodeEdges(data []byte, wanted []int) ([]model.Edge, error) {
	t, err := tablesByLine(data)
	if err != nil {
		return nil, err
	}
	if slices.Max(wanted) >= len(t.edges) {
		return nil, damaged(errBadIndex)
	}
	d := newDecoder(t)
	edges := each(wanted, func(i int) model.Edge { return d.edge(t.edges[i]) })
	if d.err != nil {
		return nil, damaged(d.err)
	}
	return edges, nil
}

// tablesByLine cuts the tables into rows without scanning them, if the checksum
// shows that they are as [tables.write] wrote them.
func tablesByLine(data []byte) (*tables, error) {
	_, _, rest, ok := cutAtIndex(data)
	if !ok {
		_, t, err := split(data)
		return t, err
	}
	t := &tables{}
	for _, table := range t.named() {
		var rows []byte
		rows, ok = bytes.CutPrefix(rest, []byte("\n"+table.opening()+"\n"))
		if !ok {
			continue
		}
		rows, rest, _ = bytes.Cut(rows, []byte("\n]"))
		*table.rows = bytes.Split(rows, []byte("\n"))
		for i, r := range *table.rows {
			(*table.rows)[i] = bytes.TrimSuffix(r, []byte(","))
		}
	}
	return t, nil
}
