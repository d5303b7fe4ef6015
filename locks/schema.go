package locks

import (
	"errors"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"

	"github.com/lockdep/lockdep/fkeys"
	"github.com/lockdep/lockdep/internal/parser"
)

// A schema is one reading of a connection's catalog, with what the rules derive from it.
type schema struct {
	fkeys.Catalog
	session   *Session
	tables    map[*fkeys.Table]*table
	bodies    map[*fkeys.Function]*parser.Body
	whens     map[*fkeys.Trigger]*parser.Expr
	followed  map[need]bool
	following []need
	sawAbsent bool
	routine   map[string]bool // by SQL
}

// A searchPath is a function's own list of schemas. Without one the connection's applies.
type searchPath []string

func (p searchPath) within(function *fkeys.Function) searchPath {
	if function.SearchPath == "" {
		return p
	}
	var own searchPath
	for name := range strings.SplitSeq(function.SearchPath, ",") {
		own = append(own, strings.Trim(name, ` "`))
	}
	return own
}

func (s *schema) find(name parser.Name, path searchPath) *fkeys.Table {
	if s.session.isPrivate(name) {
		return nil
	}
	if name.Schema != "" || path == nil {
		t, read := s.Table(fkeys.Name(name))
		s.sawAbsent = s.sawAbsent || read && t == nil
		return t
	}
	for _, schemaName := range path {
		if t, _ := s.Table(fkeys.Name{Schema: schemaName, Name: name.Name}); t != nil {
			return t
		}
	}
	return nil
}

func (s *schema) overloads(name parser.Name, path searchPath) (functions []*fkeys.Function) {
	if name.Schema != "" || path == nil {
		functions, _ = s.Functions(fkeys.Name(name))
		return functions
	}
	for _, schemaName := range path {
		found, _ := s.Functions(fkeys.Name{Schema: schemaName, Name: name.Name})
		functions = append(functions, found...)
	}
	return functions
}

var errLocked = errors.New("another session held its tables when it was looked up")

func (s *schema) body(function *fkeys.Function) *parser.Body {
	if body := s.bodies[function]; body != nil {
		return body
	}
	routine := parser.Routine{Language: function.Language, Source: function.Source, Standard: function.Standard}
	for _, p := range function.Params {
		routine.Params = append(routine.Params, parser.Parameter{Name: p.Name, Out: p.Mode != fkeys.In && p.Mode != fkeys.Variadic})
	}
	switch {
	case function.ReturnsSet:
		routine.Returns = parser.ReturnsSet
	case function.Result == "trigger":
		routine.Returns = parser.ReturnsTrigger
	case function.Result == "void":
		routine.Returns = parser.ReturnsVoid
	}
	body := &parser.Body{Err: errLocked}
	if !function.Standard || function.Source != "" {
		bodies, key := &s.session.ledger.bodies, fmt.Sprint(routine)
		if body = bodies.get(key); body == nil {
			body = parser.ParseBody(routine)
			bodies.put(key, body, len(routine.Source)/8)
		}
	}
	put(&s.bodies, function, body)
	return body
}

// definition returns a view's query, which has no Query if it could not be read.
func (s *schema) definition(view *fkeys.Table) *parser.Statement {
	return s.session.ledger.Plan(view.Definition).statement(0)
}

// when returns a trigger's condition, which is opaque if it could not be read.
func (s *schema) when(trigger *fkeys.Trigger) *parser.Expr {
	if s.whens[trigger] == nil {
		condition, err := parser.TriggerCondition(trigger.Definition)
		if err != nil {
			condition = &parser.Expr{}
		}
		put(&s.whens, trigger, condition)
	}
	return s.whens[trigger]
}

// A table is a catalog's table with its classes and its keys' columns by index.
type table struct {
	*fkeys.Table
	whole, rows class
	keys        []key
	owners      []string
	origins     []origin // one for each column
	// inKey marks the columns that a foreign key could refer to.
	inKey []bool
	// private is set when no other session can lock it, and unread when only its name is known.
	private, unread bool
}

type key struct {
	fkeys.Key
	columns []int // -1 for an expression
	label   string
	textual bool
	bit     keySet
}

// A keySet has a bit for each of a table's keys.
type keySet uint64

// A class is a Class with its digest, by which transactions compare it.
type class struct {
	Class
	id digest
}

func classOf(kind Kind, name, shape string) class {
	c := Class{Kind: kind, Name: name, Shape: shape}
	return class{c, digestOf(c)}
}

func unreadTable(name string) *table {
	return &table{Table: &fkeys.Table{Name: name}, whole: classOf(Table, name, ""), rows: classOf(Rows, name, ""), unread: true}
}

var privateTable = &table{Table: &fkeys.Table{}, private: true}

func (s *schema) describe(t *fkeys.Table) *table {
	if known := s.tables[t]; known != nil {
		return known
	}
	root := t
	if parent := s.byOID(t.Root); parent != nil {
		root = parent
	}
	shape := shapeOf(root)
	d := &table{
		Table: t, whole: classOf(Table, root.Name, shape), rows: classOf(Rows, root.Name, shape),
		inKey: make([]bool, len(t.Columns)), owners: s.ownersOf(root, nil, 0),
		private: t.Temporary || t.Kind == fkeys.Sequence,
	}
	for _, column := range t.Columns {
		d.origins = append(d.origins, origin{root.Name, column.Name})
	}
	for i, k := range t.Keys {
		described := key{Key: k, columns: d.indexes(k.Columns), label: strings.Join(k.Columns, ","), bit: 1 << min(i, 63)}
		described.textual = !slices.ContainsFunc(described.columns, func(i int) bool {
			return i < 0 || t.Columns[i].Type != "text" && t.Columns[i].Type != "varchar"
		})
		d.keys = append(d.keys, described)
		for _, column := range described.columns {
			if k.NamesRows() {
				d.inKey[column] = true
			}
		}
	}
	s.session.ledger.identify(tableID{s.session.database, root.OID}, d.whole.Class)
	put(&s.tables, t, d)
	return d
}

func (s *schema) byOID(oid fkeys.OID) *fkeys.Table {
	if oid == 0 {
		return nil
	}
	t, _ := s.TableByOID(oid)
	return t
}

func shapeOf(t *fkeys.Table) string {
	names := make([]string, len(t.Columns))
	for i, column := range t.Columns {
		names[i] = column.Name
	}
	slices.Sort(names)
	hash := fnv.New32a()
	hash.Write([]byte(strings.Join(names, "\x00")))
	return fmt.Sprintf("%08x", hash.Sum32())
}

// ownersOf lists a table's ancestors by foreign key, once for each way to reach them.
func (s *schema) ownersOf(t *fkeys.Table, owners []string, depth int) []string {
	const maxDepth, maxOwners = 4, 64
	for _, key := range t.References {
		parent := s.byOID(key.Parent)
		if parent == nil || len(owners) >= maxOwners || parent == t && depth > 0 {
			continue
		}
		if owners = append(owners, parent.Name); parent != t && depth < maxDepth {
			owners = s.ownersOf(parent, owners, depth+1)
		}
	}
	return owners
}

func (t *table) indexes(names []string) []int {
	columns := make([]int, len(names))
	for i, name := range names {
		columns[i] = t.Column(name)
	}
	return columns
}

// identifies reports whether a column, by its number, can help to name a row.
func (t *table) identifies(number int) bool {
	i := slices.IndexFunc(t.Columns, func(c fkeys.Column) bool { return c.Number == number })
	return i < 0 || t.Kind == fkeys.View || t.inKey[i] ||
		slices.ContainsFunc(t.References, func(key *fkeys.ForeignKey) bool { return slices.Contains(key.Columns, t.Columns[i].Name) })
}
