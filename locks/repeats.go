package locks

import (
	"slices"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/locks/internal/request"
)

// Most of a suite's transactions repeat earlier ones on other rows, and only a few
// samples of an edge are kept. Once those are full, such a transaction is only counted.

// maxOutlined bounds the values of a transaction that is compared with earlier ones.
const maxOutlined = 64

var keyTypes = []uint32{pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.UUIDOID, pgtype.TextOID, pgtype.VarcharOID, pgtype.TimestamptzOID, pgtype.TimestampOID}

// outlineOf is the same for transactions that differ only in the values that they store
// or find rows by, if the same ones are equal. It is 0 for one that is too large.
func (p *path) outlineOf(t *transaction, statements []*executed) request.Digest {
	outline := request.DigestOf([...]bool{t.explicit, t.rolledBack, p.migration})
	var seen []string
	add := func(d Datum, isInterchangeable bool) {
		text := d.value().Text
		if !isInterchangeable || d.Data == nil || !slices.Contains(keyTypes, d.Type) {
			outline = outline.Mix(request.DigestOf(text)).Mix(request.DigestOf(d.Data == nil))
		}
		first := slices.Index(seen, text)
		outline, seen = outline.Mix(request.Digest(first)), append(seen, text)
	}
	for _, x := range statements {
		if x.size() > maxExampleBytes || x.omitted != nil || x.Copied != nil || x.Templates != nil || x.SQLState != "" || x.Caller.ignored() {
			return 0
		}
		outline = outline.Mix(p.codeOf(x.Caller.Site)).Mix(x.names.Digest()).Mix(request.DigestOf([...]string{x.sql(), x.Tag}))
		for i, arg := range x.Args {
			add(arg, x.Plan.isOnlyStoredOrMatched(i+1))
		}
		for _, column := range x.Answer {
			for _, d := range column.Values[:min(len(column.Values), maxOutlined)] {
				add(d, true)
			}
		}
		if len(seen) >= maxOutlined {
			return 0
		}
	}
	return outline
}

// isOnlyStoredOrMatched reports whether each use of a parameter gives it to a column, or compares a column with it.
func (p *Plan) isOnlyStoredOrMatched(param int) bool {
	p.scan.Do(func() {
		lexemes, err := parser.Lexemes(p.sql)
		var plain, other uint64
		for _, l := range lexemes {
			if l.Column != "" && err == nil {
				plain |= 1 << l.Param
			} else {
				other |= 1 << l.Param
			}
		}
		p.plainParams = plain &^ other
	})
	return p.plainParams&(1<<param) != 0
}
