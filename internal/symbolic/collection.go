package symbolic

import (
	"go/ast"
	"go/token"
	"slices"
)

// maxItems bounds the items that a loop or a sort goes through.
const maxItems = 4

// deref follows pointers.
func (r *run) deref(v value) value {
	for r.step() {
		p, isPointer := v.(pointer)
		if !isPointer {
			break
		}
		v = r.read(p.to)
	}
	return v
}

func (r *run) listOf(t goType, items ...value) *list {
	l := &list{typ: t}
	for _, item := range items {
		l.items = append(l.items, r.newCell(item))
	}
	return l
}

func (r *run) valuesOf(l *list) []value {
	values := make([]value, len(l.items))
	for i, item := range l.items {
		values[i] = r.read(item)
	}
	return values
}

// copied returns a list with new cells for the items of these lists.
func (r *run) copied(t goType, lists ...*list) *list {
	const maxLength = 64
	all := &list{typ: t}
	for _, l := range lists {
		for _, item := range l.items[:min(len(l.items), maxLength-len(all.items))] {
			all.items = append(all.items, &cell{value: r.read(item), guard: r.guard, at: item.at})
		}
	}
	return all
}

// joined puts one list after another. Two lists are in no order together, whatever order each has,
// so it no longer matters that they could not be followed. The pages that one line gathers may be.
func (r *run) joined(t goType, first, second *list, at token.Pos) *list {
	all := r.copied(t, first, second)
	isUnfollowed := func(c *cell) bool {
		s, isSymbol := c.value.(*symbol)
		return isSymbol && s.isElement && s.origin == unfollowed
	}
	older, newer := all.items[:min(len(first.items), len(all.items))], all.items[min(len(first.items), len(all.items)):]
	if !slices.ContainsFunc(newer, isUnfollowed) {
		return all
	}
	areTwo := slices.ContainsFunc(older, func(c *cell) bool { return isUnfollowed(c) && c.at != at })
	for i, c := range all.items {
		switch {
		case !isUnfollowed(c):
		case areTwo:
			c.value = &symbol{origin: input, at: at, what: "lists that are joined here", typ: typeOf(c.value), isElement: true}
		case i >= len(older):
			c.at = at
		}
	}
	return all
}

// collection returns a value as a list or a map, or else nil.
func (r *run) collection(v value) value {
	switch v := r.simplified(r.deref(v)).(type) {
	case *list, *mapping:
		return v
	case *symbol:
		if v.elements == nil {
			v.elements = r.elementsOf(v)
		}
		return v.elements
	case *choice:
		if v.settled == nil && r.step() {
			v.settled = r.settle(v, r.collection(v.then), r.collection(v.otherwise))
		}
		return v.settled
	}
	return nil
}

func (r *run) asList(v value) *list {
	if l, isList := r.collection(v).(*list); isList {
		return l
	}
	return &list{}
}

// settle takes the longer of two lists, so that an item passes any filter. Lists of one length are merged.
func (r *run) settle(c *choice, then, otherwise value) value {
	a, aIsList := then.(*list)
	b, bIsList := otherwise.(*list)
	switch {
	case then == nil, aIsList && bIsList && len(b.items) > len(a.items):
		return otherwise
	case !aIsList || !bIsList || len(a.items) > len(b.items) || a == b:
		return then
	}
	merged := &list{typ: a.typ}
	for i, item := range a.items {
		merged.items = append(merged.items, &cell{value: c.between(item.value, b.items[i].value), at: item.at})
	}
	return merged
}

// part returns a new symbol for a field or an element of another.
func (s *symbol) part(t goType) *symbol {
	return &symbol{origin: s.origin, what: s.what, at: s.at, typ: t}
}

// elementsOf gives a symbol two elements, which is enough to show an order.
func (r *run) elementsOf(s *symbol) value {
	if s.rows != nil {
		return r.rowsOf(s)
	}
	shape, whole := r.shapeOf(s.typ), r.sourceOfElements(s)
	switch t := shape.expr.(type) {
	case *ast.MapType:
		m := &mapping{typ: s.typ, of: s}
		for range 2 {
			key := whole.part(goType{t.Key, shape.file})
			r.addEntry(m, key, s.entry(key, shape.element()))
		}
		return m
	case *ast.ChanType:
		whole = &symbol{origin: input, what: "a channel", at: s.at}
	}
	first, second := whole.part(shape.element()), whole.part(shape.element())
	first.isElement, second.isElement = true, true
	return &list{typ: s.typ, items: []*cell{{value: first}, {value: second}}}
}

// entry is what a map from outside has for a key. It is taken to stand for that key, as in a map by ID.
func (s *symbol) entry(key value, t goType) *symbol {
	return &symbol{op: "entry", args: []value{s, key}, typ: t}
}

// sourceOfElements returns the symbol whose origin is that of s's elements.
func (r *run) sourceOfElements(s *symbol) *symbol {
	switch s.origin {
	case state, fresh, queried:
		whole := lost(s.at, s.what)
		r.usedState = r.usedState || s.origin == state
		return whole
	case computed:
		if s.what != "" {
			return lost(s.at, s.what)
		}
		for _, leaf := range leavesOf(s, nil) {
			if leaf.origin != state {
				return r.sourceOfElements(leaf)
			}
		}
		return lost(s.at, "a list that is made in another module")
	}
	return s
}

func (r *run) addEntry(m *mapping, key, v value) {
	if len(m.keys) == maxItems {
		return
	}
	for _, other := range m.keys {
		r.forbid((*guard)(nil).and(equal(key, other), true))
	}
	m.keys, m.cells = append(m.keys, key), append(m.cells, &cell{value: v})
}

// lookUp takes keys to differ unless a sort or a map has picked one from among the others.
func (r *run) lookUp(m *mapping, key value) (v, found value) {
	if i := slices.Index(m.keys, key); i >= 0 {
		return r.read(m.cells[i]), yes
	}
	element := r.shapeOf(m.typ).element()
	if m.of != nil {
		return m.of.entry(key, element), lost(m.of.at, "whether a map has a key")
	}
	v, found = r.zero(element), no
	for i, other := range m.keys {
		if m != r.filling && !isLiteral(key) && (isChoice(key) || isChoice(other) || isLiteral(other) || isLoaded(other)) {
			same := equal(key, other)
			if found == no && !r.shapeOf(element).isBasic() {
				v = nil // A zero record would be one more row.
			}
			v, found = either(same, r.read(m.cells[i]), v), either(same, yes, found)
		}
	}
	return v, found
}

func isChoice(v value) bool {
	_, is := v.(*choice)
	return is
}

func isLiteral(v value) bool {
	_, is := v.(literal)
	return is
}

func isLoaded(v value) bool {
	s, isSymbol := v.(*symbol)
	return isSymbol && s.origin == queried
}

// entries returns a map's keys and values in the order of one range over it, which is random.
func (r *run) entries(m *mapping, at token.Pos) (keys, values *list) {
	keys, values = r.listOf(goType{}, m.keys...), r.copied(goType{}, &list{items: m.cells})
	r.shuffle(at, "a map", keys, values)
	return keys, values
}

func (r *run) shuffle(at token.Pos, what string, lists ...*list) {
	swapped := &symbol{origin: shuffled, at: at, what: what}
	for _, l := range lists {
		if len(l.items) >= 2 {
			r.swap(l.items[0], l.items[1], &choice{when: swapped})
		}
	}
}

func (r *run) swap(a, b *cell, how *choice) {
	x, y := r.read(a), r.read(b)
	switch holds, known := truthOf(how.when); {
	case !known:
		x, y = how.between(y, x), how.between(x, y)
	case holds:
		x, y = y, x
	}
	r.write(a, x)
	r.write(b, y)
}

// sort is an insertion sort, whose swaps are choices.
func (r *run) sort(l *list, at token.Pos, isLess func(i, j int) value) {
	// Nested loops have made more items than it takes to show an order, and each multiplies the worlds.
	if n := len(l.items); n > 2 && l.items[0].at.IsValid() && !slices.ContainsFunc(l.items, func(c *cell) bool { return c.at != l.items[0].at }) {
		l.items = []*cell{l.items[0], l.items[n-1]}
	}
	for i := 1; i < min(len(l.items), maxItems); i++ {
		for j := i; j > 0; j-- {
			r.swap(l.items[j-1], l.items[j], &choice{when: isLess(j, j-1), sortedAt: at})
		}
	}
}

// item returns the item of a list at an index.
func (r *run) item(l *list, index value, at token.Pos) value {
	return r.through(index, func(index value) value {
		switch i, known := intOf(index); {
		case !known:
			return &symbol{op: "index", args: []value{index, lost(at, "an index that is not known")}, lossy: true, typ: r.shapeOf(l.typ).element()}
		case 0 <= i && i < len(l.items):
			return r.read(l.items[i])
		}
		return nil
	})
}

// wrappers are the fields in which the nullable types of database/sql and pgtype keep their value.
var wrappers = []string{"Int16", "Int32", "Int64", "String", "Bytes", "UUID", "Time", "V"}

// field returns a field of a value.
func (r *run) field(v value, name string) value {
	return r.through(v, func(v value) value {
		v = r.deref(v)
		if _, isSymbol := v.(*symbol); isSymbol && slices.Contains(wrappers, name) && !r.shapeOf(typeOf(v)).isStruct() {
			return v
		}
		if isChoice(v) && r.step() {
			return r.field(v, name)
		}
		if path := r.pathTo(typeOf(v), func(f field) bool { return f.name == name }, 0); len(path) > 1 {
			return r.field(r.field(v, path[0].name), name)
		}
		if c := r.fieldCell(v, name); c != nil {
			return r.read(c)
		}
		return nil
	})
}

func (r *run) fieldCell(v value, name string) *cell {
	path := r.pathTo(typeOf(v), func(f field) bool { return f.name == name }, 0)
	if path == nil {
		path = []field{{name: name, column: normal(name)}}
	}
	var c *cell
	for _, f := range path {
		if c != nil {
			v = r.read(c)
		}
		if c = r.ownField(r.deref(v), f); c == nil {
			break
		}
	}
	return c
}

func (r *run) ownField(v value, f field) *cell {
	switch v := v.(type) {
	case *choice:
		return r.ownField(r.deref(v.then), f)
	case *record:
		if v.fields[f.name] == nil {
			c := &cell{typ: f.typ, guard: v.guard}
			if shape := r.shapeOf(f.typ); !shape.isBasic() && shape.importPath == "" {
				c.value = r.zero(f.typ)
			}
			put(&v.fields, f.name, c)
		}
		return v.fields[f.name]
	case *symbol:
		if v.fields[f.name] == nil {
			put(&v.fields, f.name, &cell{value: r.newField(v, f), typ: f.typ})
		}
		return v.fields[f.name]
	}
	return nil
}

func (r *run) newField(s *symbol, f field) value {
	switch {
	case s.origin == computed:
		return &symbol{op: "." + f.name, args: []value{s}, typ: f.typ}
	case s.row != nil && s.column == "" && f.embedded:
		whole := s.part(f.typ)
		whole.row = s.row
		return whole
	case s.row != nil && s.column == "":
		return r.typed(s.row.value(f.column), f.typ)
	}
	return s.part(f.typ)
}

func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}
