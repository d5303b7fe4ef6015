package witness

import (
	"cmp"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"

	"github.com/lockdep/lockdep/locks/model"
)

// A Path is an edge with its rows and keys as variables. Preparing one takes some
// work, and it can serve in any number of witnesses.
type Path struct {
	// locks has the held locks in the order taken, and then the wanted one.
	locks     []lock
	rows      []row
	variables []variable
	// rowsOf has the rows in which each variable stands.
	rowsOf [][]int
	// byClass has the indexes of the locks on rows and keys, sorted so that two paths' are quick to match up.
	byClass []int
}

type lock struct {
	*model.Lock
	// class is a hash of the class.
	class uint64
	// rows has its named rows or else one that stands for any of them, unless it locks a table.
	rows []int
	// under is set for a cascade, which takes every row that has these values.
	under []cell
}

// A row is a row or an advisory key.
type row struct {
	class model.Class
	// locks has the indexes of those on it.
	locks []int
	names model.Instance
	// keys has the columns of each name.
	keys  [][]string
	cells []cell
}

type cell struct {
	column   string
	variable int
}

// A variable is one value of a test. It stands wherever that value does in one domain.
type variable struct {
	domain domain
	text   string
	// known is unset for the key of a row that has no name.
	known bool
}

// A domain is a column, and all those that refer to it. The zero domain has the
// values that are too long to be equal by chance, in whatever column.
type domain struct{ table, column string }

// distinctiveLength lets in UUIDs and timestamps, and keeps out counters and words.
const distinctiveLength = 16

// NewPath prepares an edge, which must not change afterwards.
func NewPath(edge *model.Edge) *Path {
	p := &Path{locks: make([]lock, len(edge.Held)+1)}
	b := builder{Path: p, numbers: map[variable]int{}, named: map[rowName]int{}, refersTo: map[domain]domain{}}
	for i := range p.locks {
		l := &edge.Want
		if i < len(edge.Held) {
			l = &edge.Held[i]
		}
		p.locks[i] = lock{Lock: l, class: hashOf(l.Class)}
		if !isWhole(l.Class) {
			p.byClass = append(p.byClass, i)
		}
		for _, r := range l.References {
			from := domain{l.Class.Name, r.Column}
			if _, seen := b.refersTo[from]; !seen {
				b.refersTo[from] = domain{r.Table, r.To}
			}
		}
	}
	for i := range p.locks {
		b.addRows(i)
	}
	p.rowsOf = make([][]int, len(p.variables))
	for i, r := range p.rows {
		for _, c := range r.cells {
			p.rowsOf[c.variable] = append(p.rowsOf[c.variable], i)
		}
	}
	slices.SortStableFunc(p.byClass, func(i, j int) int { return cmp.Compare(p.locks[i].class, p.locks[j].class) })
	return p
}

// hashOf has no seed, so that locks are matched up in the same order in every run.
func hashOf(c model.Class) uint64 {
	h := fnv.New64a()
	h.Write([]byte(string(c.Kind) + "\x00" + c.Name + "\x00" + c.Shape))
	return h.Sum64()
}

func (p *Path) want() *lock { return &p.locks[len(p.locks)-1] }

func (r *row) variable(column string) (variable int, found bool) {
	for _, c := range r.cells {
		if c.column == column {
			return c.variable, true
		}
	}
	return 0, false
}

// columnsOf returns the columns of a name. The integers of an advisory key are numbered.
func columnsOf(name model.Name) []string {
	if name.Key != "" {
		return strings.Split(name.Key, ",")
	}
	columns := make([]string, 1+strings.Count(name.Value, "\x00"))
	for i := range columns {
		columns[i] = strconv.Itoa(i)
	}
	return columns
}

func isWhole(c model.Class) bool { return c.Kind != model.Rows && c.Kind != model.Advisory }

// cascadeOf returns the foreign key whose action takes a lock on rows, if one does.
func cascadeOf(l *model.Lock) string {
	if n := len(l.Through); n > 0 && l.Through[n-1].Kind == model.Cascade && l.Class.Kind == model.Rows {
		return l.Through[n-1].Name
	}
	return ""
}

type builder struct {
	*Path
	numbers  map[variable]int
	named    map[rowName]int
	refersTo map[domain]domain
}

type rowName struct {
	class model.Class
	name  model.Name
}

func (b *builder) addRows(i int) {
	l := &b.locks[i]
	if isWhole(l.Class) {
		return
	}
	for _, instance := range l.Instances {
		l.rows = append(l.rows, b.namedRow(l.Class, instance))
	}
	if l.rows == nil {
		l.rows = []int{b.newRow(l.Class)}
	}
	for _, r := range l.rows {
		b.rows[r].locks = append(b.rows[r].locks, i)
		for _, v := range l.Values {
			b.set(r, v.Column, v.Value)
		}
	}
	if key := cascadeOf(l.Lock); key != "" {
		b.tieToParent(i, key)
	}
}

func (b *builder) newRow(class model.Class) int {
	b.rows = append(b.rows, row{class: class})
	return len(b.rows) - 1
}

func (b *builder) namedRow(class model.Class, instance model.Instance) int {
	r := -1
	for _, name := range instance {
		if earlier, seen := b.named[rowName{class, name}]; seen {
			r = earlier
		}
	}
	if r < 0 {
		r = b.newRow(class)
	}
	for _, name := range instance {
		b.named[rowName{class, name}] = r
		if slices.Contains(b.rows[r].names, name) {
			continue
		}
		columns, values := columnsOf(name), name.Values()
		b.rows[r].names, b.rows[r].keys = append(b.rows[r].names, name), append(b.rows[r].keys, columns)
		for i := range min(len(columns), len(values)) {
			b.set(r, columns[i], values[i])
		}
	}
	return r
}

// set gives a row's column a value, unless it has one.
func (b *builder) set(r int, column, text string) {
	class := b.rows[r].class
	if _, has := b.rows[r].variable(column); has {
		return
	}
	if class.Kind == model.Advisory {
		text = strings.TrimPrefix(text, class.Name) // "order:42" is made from 42
	}
	v := variable{text: text, known: true}
	if len(text) < distinctiveLength {
		v.domain = b.root(domain{class.String(), column})
	}
	number, seen := b.numbers[v]
	if !seen {
		number = b.newVariable(v)
		b.numbers[v] = number
	}
	b.rows[r].cells = append(b.rows[r].cells, cell{column, number})
}

func (b *builder) newVariable(v variable) int {
	b.variables = append(b.variables, v)
	return len(b.variables) - 1
}

// root follows foreign keys as far as the path's locks show them. Of columns that
// refer to each other, the least stands for all.
func (b *builder) root(d domain) domain {
	var seen []domain
	for !slices.Contains(seen, d) {
		next, refers := b.refersTo[d]
		if !refers {
			return d
		}
		seen, d = append(seen, d), next
	}
	return slices.MinFunc(seen[slices.Index(seen, d):], func(a, b domain) int { return strings.Compare(a.table+"."+a.column, b.table+"."+b.column) })
}

// tieToParent says that a cascade's rows belong to a row that its statement holds,
// whether or not either has a name.
func (b *builder) tieToParent(i int, key string) {
	l := &b.locks[i]
	child := l.rows[0]
	for _, reference := range l.References {
		if reference.Name != key {
			continue
		}
		v, known := b.rows[child].variable(reference.Column)
		if !known {
			parent, found := b.parentOf(i, reference.Table)
			if !found {
				l.under = nil
				return
			}
			if v, known = b.rows[parent].variable(reference.To); !known {
				v = b.newVariable(variable{})
				b.rows[parent].cells = append(b.rows[parent].cells, cell{reference.To, v})
			}
			b.rows[child].cells = append(b.rows[child].cells, cell{reference.Column, v})
		}
		l.under = append(l.under, cell{reference.Column, v})
	}
}

// parentOf returns the row whose change set off a cascade. Where it may be any of several, that is the last.
func (b *builder) parentOf(i int, table string) (r int, found bool) {
	l := b.locks[i]
	for _, parent := range slices.Backward(b.locks[:i]) {
		if parent.Class.Kind == model.Rows && parent.Class.Name == table && parent.Mode == model.ForUpdate &&
			(parent.At == l.At && slices.Equal(parent.Through, l.Through[:len(l.Through)-1]) || !parent.Written) {
			return parent.rows[len(parent.rows)-1], true
		}
	}
	return 0, false
}
