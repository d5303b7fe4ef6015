package symbolic

import (
	"go/ast"
	"go/token"
	"path"
	"slices"
	"strings"
)

// library runs the functions that order, copy or compare: those of sort, slices, maps and
// cmp, their forerunners in x/exp, and samber/lo's. It reports whether it knows the function.
func (r *run) library(f external, args []value, at token.Pos) (result value, known bool) {
	if len(args) == 0 {
		return nil, false
	}
	x, y := args[0], args[len(args)-1]
	switch name := path.Base(f.importPath) + "." + f.name; name {
	case "cmp.Compare", "strings.Compare", "bytes.Compare":
		return threeWay(x, y), true
	case "cmp.Less":
		return less(x, y), true
	case "bytes.Equal", "strings.EqualFold":
		return equal(x, y), true
	case "cmp.Or":
		for _, earlier := range slices.Backward(args[:len(args)-1]) {
			y = either(equal(earlier, integer(0)), y, earlier)
		}
		return y, true
	case "errors.Is", "errors.As":
		return no, true
	case "strings.ToLower", "strings.ToUpper", "strings.TrimSpace", "pq.Array", "sqlx.Rebind", "lo.ToPtr", "lo.FromPtr", "pgdialect.Array", "bun.In",
		"pgtype.FlatArray", "pq.Int64Array", "pq.StringArray", "sort.IntSlice", "sort.StringSlice", "sort.Float64Slice":
		return x, true
	case "sort.Reverse":
		return derive(name, x), true
	case "sort.Sort", "sort.Stable":
		r.sortByMethods(x, at)
		return nil, true
	case "sort.Slice", "sort.SliceStable":
		r.sort(r.asList(x), at, func(i, j int) value { return r.apply(y, at, integer(i), integer(j)) })
		return nil, true
	case "maps.Keys", "lo.Keys", "maps.Values", "lo.Values":
		m, isMap := r.collection(x).(*mapping)
		if !isMap {
			return nil, false
		}
		keys, values := r.entries(m, at)
		if f.name == "Values" {
			keys = values
		}
		if f.importPath == "maps" {
			keys.typ = iterator
		}
		return keys, true
	case "maps.All", "maps.Clone", "maps.Collect":
		return x, true
	}
	if path.Base(f.importPath) == "lo" && f.name == "Chunk" {
		return r.listOf(goType{}, x), true
	}
	if family := path.Base(f.importPath); family != "slices" && family != "sort" && family != "lo" {
		return nil, false
	}
	return r.onList(f.name, args, at)
}

func (r *run) onList(name string, args []value, at token.Pos) (result value, known bool) {
	if f, isOwnIterator := args[0].(*function); isOwnIterator {
		args[0], _ = r.yielded(f, at)
	}
	l, last := r.asList(args[0]), args[len(args)-1]
	slice := l.typ
	if slice.expr == iterator.expr {
		slice = goType{}
	}
	isLess := func(l *list) func(i, j int) value {
		return func(i, j int) value {
			if strings.HasSuffix(name, "Func") {
				return less(r.apply(last, at, r.read(l.items[i]), r.read(l.items[j])), integer(0))
			}
			return less(r.read(l.items[i]), r.read(l.items[j]))
		}
	}
	switch name {
	case "Sort", "SortFunc", "SortStableFunc", "Ints", "Strings", "Float64s":
		r.sort(l, at, isLess(l))
	case "Sorted", "SortedFunc", "SortedStableFunc":
		l = r.copied(slice, l)
		r.sort(l, at, isLess(l))
	case "IsSorted", "IsSortedFunc", "IntsAreSorted", "StringsAreSorted":
		if len(l.items) < 2 {
			return yes, true
		}
		return not(isLess(l)(1, 0)), true
	case "Min", "Max", "MinFunc", "MaxFunc":
		sorted := r.copied(slice, l)
		if r.sort(sorted, at, isLess(sorted)); strings.HasPrefix(name, "Max") {
			slices.Reverse(sorted.items)
		}
		return r.item(sorted, integer(0), at), true
	case "Reverse":
		for i, v := range r.valuesOf(l) {
			r.write(l.items[len(l.items)-1-i], v)
		}
	case "Backward":
		l = r.copied(iterator, l)
		l.indexed = true
		slices.Reverse(l.items)
	case "Values", "All":
		l = &list{typ: iterator, items: l.items, indexed: name == "All"}
	case "Clone", "Collect", "Uniq", "UniqBy", "Filter", "Reject":
		l = r.copied(slice, l)
	case "Compact", "CompactFunc", "DeleteFunc", "Clip", "Grow":
	case "Concat", "AppendSeq":
		for _, more := range args[1:] {
			l = r.joined(slice, l, r.asList(more), at)
		}
	case "Chunk":
		l = r.listOf(iterator, l)
	case "Map":
		mapped := &list{}
		for i, v := range r.valuesOf(l) {
			mapped.items = append(mapped.items, r.newCell(r.apply(last, at, v, integer(i))))
		}
		l = mapped
	case "Contains", "ContainsFunc":
		return lost(at, "whether a list has an item"), true
	default:
		return nil, false
	}
	return l, true
}

// sortByMethods is sort.Sort.
func (r *run) sortByMethods(v value, at token.Pos) {
	reversed := false
	if s, isSymbol := v.(*symbol); isSymbol && s.op == "sort.Reverse" {
		v, reversed = s.args[0], true
	}
	l, isLess, swap := r.asList(v), r.method(v, "Less"), r.method(v, "Swap")
	compare := func(i, j int) value {
		if reversed {
			i, j = j, i
		}
		if isLess != nil {
			return r.apply(isLess, at, integer(i), integer(j))
		}
		return less(r.read(l.items[i]), r.read(l.items[j]))
	}
	if _, isStruct := r.shapeOf(typeOf(v)).expr.(*ast.StructType); !isStruct || swap == nil || isLess == nil {
		r.sort(l, at, compare)
		return
	}
	outer := r.guard
	r.guard = outer.and(compare(1, 0), true)
	r.apply(swap, at, integer(0), integer(1))
	r.guard = outer
}

// comparingMethod runs the methods by which times, IDs and big numbers compare.
func comparingMethod(name string, x, y value) (result value, known bool) {
	switch name {
	case "Compare", "Cmp":
		return threeWay(x, y), true
	case "Before", "Less", "LessThan":
		return less(x, y), true
	case "After", "GreaterThan":
		return less(y, x), true
	case "Equal":
		return equal(x, y), true
	}
	return nil, false
}
