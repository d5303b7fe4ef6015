package schema

import (
	"strings"

	"github.com/lockdep/lockdep/internal/catalog"
	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/locks/internal/request"
)

// A Key is a unique index or an exclusion constraint. Its Columns are those that must be equal for two rows to conflict.
type Key struct {
	catalog.Key
	OID catalog.OID
	// Positions has each column's index in the table's, or -1 for an expression that was not read.
	Positions []int
	// Written has all the columns of the index.
	Written []string
	// Label is the key as a [model.Name] has it.
	Label string
	// Predicate is that of a partial index, if it was read.
	Predicate *parser.Expr
	// Excludes is set for an exclusion constraint. Span is the column that must overlap, or -1.
	Excludes bool
	Span     int
	// Textual is set when all its columns are texts.
	Textual, NullsNotDistinct bool
	// CanBeReferred is set if a foreign key could refer to it.
	CanBeReferred bool
	// Deferrable and Deferred are as for a [catalog.Trigger].
	Deferrable, Deferred bool
	Bit                  request.KeySet
}

// NamesRows reports whether the key's columns identify any row of the table.
func (k *Key) NamesRows() bool { return !k.Excludes && k.Key.NamesRows() }

// The first bits of a [request.KeySet] are for a table's own keys, and the rest for other columns that name rows.
const ownKeyBits, otherKeyBits = 32, 32

func keyBit(i int) request.KeySet { return 1 << min(i, ownKeyBits-1) }

// KeyOf returns a key of some columns that have no index of their own.
func KeyOf(columns []string, positions []int) *Key {
	k := &Key{Key: catalog.Key{Columns: columns}, Positions: positions, Label: strings.Join(columns, ","), Span: -1}
	var sum uint
	for _, c := range []byte(k.Label) {
		sum = sum*31 + uint(c)
	}
	k.Bit = 1 << (ownKeyBits + sum%otherKeyBits)
	return k
}
