package schema

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strings"

	"github.com/lockdep/lockdep/internal/catalog"
	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/internal/value"
	"github.com/lockdep/lockdep/locks/internal/request"
	"github.com/lockdep/lockdep/locks/model"
)

// A Table is a table or view, with what follows from its place among the others.
// It has ReferencedBy and Views only if a statement that needs them was looked up.
type Table struct {
	*catalog.Table
	// Whole is the class of the table's own lock, and Rows that of its rows.
	Whole, Rows request.Class
	UniqueKeys  []Key
	// Lineage lists an owner once for each way to reach it.
	Lineage request.Lineage
	// Partitions ties a partition's locks to it, at each level. They share their class with those of its siblings.
	Partitions []model.Pin
	// Origins has an entry for each column.
	Origins []Origin
	// Query is a view's. Its own Query is nil if it could not be read.
	Query *parser.Statement
	// Conditions has the triggers' WHEN clauses. One that could not be read is opaque.
	Conditions map[*catalog.Trigger]*parser.Expr
	// Visible counts the columns that a query sees. The others stand for the expressions of keys.
	Visible int
	// Formulas has an entry for each column.
	Formulas []Formula
	// PartitionKey has the position of each of its columns, or -1 for an expression.
	PartitionKey []int
	// Heirs is known only if a statement that needs it was looked up.
	Heirs []*Heir
	// CheckCalls has the functions of its CHECK constraints, and Unvalidated is as in the catalog.
	CheckCalls  []catalog.OID
	Unvalidated map[string]catalog.OID
	// Private is set when no other session can lock it, and Unread when only its name is known.
	Private, Unread bool

	inKey, inIndex, ties []bool
}

// An Origin names a column, in a partition by its topmost table.
type Origin struct{ Table, Column string }

// UnreadTable returns a table of which only the name is known.
func UnreadTable(name string) *Table {
	return &Table{
		Table: &catalog.Table{Name: name}, Unread: true,
		Whole: request.NewClass(model.Table, name, ""), Rows: request.NewClass(model.Rows, name, ""),
	}
}

// PrivateTable stands for any table that no other session can lock.
var PrivateTable = &Table{Table: &catalog.Table{}, Private: true}

// Positions returns the index of each of the named columns, or -1.
func (t *Table) Positions(names []string) []int {
	positions := make([]int, len(names))
	for i, name := range names {
		positions[i] = t.Column(name)
	}
	return positions
}

// IsKey reports whether a foreign key could refer to the column at this position.
func (t *Table) IsKey(position int) bool { return t.inKey[position] }

// AddColumn adds one that no query sees. The table must be a copy, with a copy of its catalog's.
func (t *Table) AddColumn(name string) {
	t.Columns, t.Formulas = append(slices.Clip(t.Columns), catalog.Column{Name: name}), append(slices.Clip(t.Formulas), Formula{})
	t.Origins = append(slices.Clip(t.Origins), Origin{t.Name, name})
	t.inKey, t.inIndex, t.ties = append(slices.Clip(t.inKey), false), append(slices.Clip(t.inIndex), false), append(slices.Clip(t.ties), false)
}

// IsState reports whether the column at this position has too few values to tell rows apart.
func (t *Table) IsState(position int) bool {
	c := t.Columns[position]
	return c.Type == "bool" || c.HasDefault && !c.Generated || value.TypeNamed(c.Type) == value.UserDefined ||
		slices.ContainsFunc([]string{"state", "status", "kind", "type"}, func(word string) bool { return strings.HasSuffix(c.Name, word) })
}

// Matters reports whether a change to a column can bear on locks: a key, a foreign key or a partition may go by it.
func (t *Table) Matters(column string) bool {
	i := t.Column(column)
	return i >= 0 && (t.inIndex[i] || slices.Contains(t.PartitionKey, i) ||
		slices.ContainsFunc(t.References, func(key *catalog.ForeignKey) bool { return slices.Contains(key.Columns, column) }))
}

// IsIndexed reports whether the column at this position decides a row's entry in any of the keys.
func (t *Table) IsIndexed(position int) bool { return t.inIndex[position] }

// Identifies reports whether a column, by its number, can help to name a row.
func (t *Table) Identifies(number int) bool {
	i := slices.IndexFunc(t.Columns, func(c catalog.Column) bool { return c.Number == number })
	return i < 0 || t.Kind == catalog.View || t.inKey[i] ||
		slices.ContainsFunc(t.References, func(key *catalog.ForeignKey) bool { return slices.Contains(key.Columns, t.Columns[i].Name) })
}

func shapeOf(t *catalog.Table) string {
	names := make([]string, len(t.Columns))
	for i, column := range t.Columns {
		names[i] = column.Name
	}
	slices.Sort(names)
	hash := fnv.New32a()
	hash.Write([]byte(strings.Join(names, "\x00")))
	return fmt.Sprintf("%08x", hash.Sum32())
}

// describe returns nil for nil.
func (s *snapshot) describe(d *definition) *Table {
	if d == nil {
		return nil
	}
	if known := s.described[d.OID]; known != nil {
		return known
	}
	root := s.rootOf(d)
	t := &Table{
		Table: s.withCurrentKeys(d), Query: d.query, Conditions: d.conditions, Lineage: request.Lineage{Owners: root.Owners},
		Whole: request.NewClass(model.Table, root.Name, root.shape), Rows: request.NewClass(model.Rows, root.Name, root.shape),
		Private:    d.Temporary || d.Kind == catalog.Sequence,
		UniqueKeys: d.keys, Visible: len(d.Columns), Formulas: d.formulas, Heirs: s.heirs[d.OID], CheckCalls: d.CheckCalls, Unvalidated: d.Unvalidated,
		Origins: make([]Origin, len(d.columns)), inKey: make([]bool, len(d.columns)), inIndex: make([]bool, len(d.columns)),
	}
	t.Columns = d.columns
	for i, column := range t.Columns {
		t.Origins[i] = Origin{root.Name, column.Name}
	}
	t.markKeys()
	t.Partitions, t.PartitionKey = partitionPins(d), t.Positions(d.PartitionKey)
	t.addReferences(d.Numbers)
	s.cache.Aliases.saw(tableID{objectID{s.server, root.OID}, s.database}, t.Whole.Class)
	s.described[d.OID] = t
	return t
}

func (t *Table) markKeys() {
	for _, k := range t.UniqueKeys {
		deciding := t.Positions(k.Written)
		for _, position := range deciding {
			if k.CanBeReferred {
				t.inKey[position] = true
			}
			if position >= 0 {
				deciding = append(deciding, t.Formulas[position].Inputs...)
			}
		}
		if k.Predicate != nil {
			deciding = append(deciding, t.Positions(parser.Columns(k.Predicate))...)
		}
		for _, position := range deciding {
			if position >= 0 {
				t.inIndex[position] = true
			}
		}
	}
}

func (t *Table) addReferences(numbers catalog.KeyNumbers) {
	t.ties = slices.Clone(t.inKey)
	for i, column := range t.Columns {
		isID := strings.HasSuffix(column.Name, "_id") || strings.HasSuffix(column.Name, "Id") || column.Type == "uuid"
		t.ties[i] = (t.ties[i] || isID) && !parser.MentionsSecret(column.Name)
	}
	for _, key := range t.References {
		for i, position := range t.Positions(key.Columns) {
			if position < 0 {
				continue
			}
			t.ties[position] = !parser.MentionsSecret(key.Columns[i])
			t.Lineage.References = append(t.Lineage.References,
				model.Reference{Name: key.Name, Column: key.Columns[i], Table: numbers[key.OID].ParentName, To: key.ParentColumns[i]})
		}
	}
}

// Ties reports whether the column at this position may say to which other rows a row belongs.
func (t *Table) Ties(position int) bool { return t.ties[position] }

func (s *snapshot) rootOf(d *definition) *definition {
	if root := s.table(d.Root); root != nil {
		return root
	}
	return d
}

// withCurrentKeys returns a table with its dependents, if they are known, and with
// the columns of its foreign keys under the names that they have now.
func (s *snapshot) withCurrentKeys(d *definition) *catalog.Table {
	current := func(keys []*catalog.ForeignKey, numbers catalog.KeyNumbers) []*catalog.ForeignKey {
		keys = slices.Clone(keys)
		for i, key := range keys {
			if child, parent := s.tables[key.Child], s.tables[key.Parent]; child != nil && parent != nil {
				keys[i] = numbers.Current(key, &child.Table, &parent.Table)
			}
		}
		return keys
	}
	t := d.Table
	t.References = current(t.References, d.Numbers)
	dependents := s.dependents[d.OID]
	if dependents == nil {
		return &t
	}
	whole := dependents.With(t)
	whole.ReferencedBy = current(whole.ReferencedBy, dependents.Numbers)
	return whole
}
