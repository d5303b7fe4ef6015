package infer

import (
	"slices"

	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/internal/value"
)

// copiedRows lists the first rows of a COPY, which stand for them all.
func (sc *scope) copiedRows(q *parser.Query, target *source, count int) *relation {
	names, t := q.Columns, target.rows.table
	if names == nil {
		names = target.visible()
	}
	types := make([]string, len(names))
	for i, name := range names {
		if column, _ := target.find(name); column >= 0 && t.Matters(t.Columns[column].Name) {
			types[i] = t.Columns[column].Type
		}
	}
	rows := value.CopiedRows(q.Copy.Format, sc.tx.current.Copied, types)
	if q.Copy.File != "" { // The same file has the same rows.
		rows = [][]value.Value{slices.Repeat([]value.Value{value.Of("from " + q.Copy.File).As(value.Opaque)}, len(names))}
	}
	rows = rows[:min(len(rows), maxRowsFollowed)]
	input := &relation{dim: &dimension{size: len(rows), most: count, sequence: byCaller}}
	for i := range names {
		values := make([]value.Value, len(rows))
		for j, row := range rows {
			values[j] = row[i]
		}
		if column, _ := target.find(names[i]); q.Copy.File != "" && (column < 0 || !t.IsKey(column)) {
			values = nil
		}
		input.columns = append(input.columns, listedIn(input.dim, values))
	}
	return input
}
