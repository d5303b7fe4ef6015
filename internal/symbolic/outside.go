package symbolic

import (
	"go/ast"
	"slices"
	"strings"

	"github.com/lockdep/lockdep/internal/source"
)

// An outCall is a call of a function whose source the run does not have.
type outCall struct {
	call
	// expr and from are nil if a library makes the call.
	expr             *ast.CallExpr
	from             *activation
	callee, receiver value
	isMethod         bool
	next             awaited
}

const hashOp = "hash"

func hasPrefix(name string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

func contains(name string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(name, word) })
}

func isDriverMethod(name string) bool {
	return hasPrefix(name, "Exec", "Query", "Prepare", "SendBatch", "Begin", "Commit", "Rollback", "Scan")
}

// historyFor returns where to note the calls that change a value, or nil.
func (r *run) historyFor(v value) *history {
	switch v := r.simplified(r.deref(v)).(type) {
	case *symbol:
		return &v.history
	case *record:
		return &v.history
	case *choice:
		return r.historyFor(v.then)
	}
	return nil
}

func (r *run) callOut(c outCall) value {
	args := valuesIn(c.args)
	f, isExternal := c.callee.(external)
	if isExternal {
		if result, known := r.library(f, args, c.at); known {
			return result
		}
	}
	if yield, isSymbol := c.callee.(*symbol); isSymbol && yield.op == "yield" {
		yield.calls = append(yield.calls, c.call)
		return yes
	}
	chain := []call{c.call}
	if h := r.historyFor(c.receiver); h != nil {
		const maxChain = 32
		chain = append(slices.Clip(h.calls[max(0, len(h.calls)-maxChain):]), c.call)
	}
	r.noteSent(c, chain)
	r.noteLock(c)
	if result, isRead := r.readRows(c, chain); isRead {
		return result
	}
	r.callBack(c)
	r.change(c, args)
	if isExternal {
		return r.resultOfFunction(f, c, args)
	}
	return r.resultOfMethod(c, chain, args)
}

// callBack runs the functions that a library is given, as a transaction's runner does.
func (r *run) callBack(c outCall) {
	for _, arg := range c.args {
		f, isOwn := arg.value.(*function)
		switch {
		case !isOwn:
		case strings.Contains(c.name, "ForEach") && c.isLibraryOfLists():
			r.loops = append(r.loops, c.at)
			for i, item := range r.valuesOf(r.asList(c.args[0].value)) {
				r.enter(f, []argument{{value: item}, {value: integer(i)}}, c.at, c.next.within(f))
			}
			r.loops = r.loops[:len(r.loops)-1]
		case c.name == "Shuffle":
			outer := r.guard
			r.guard = outer.and(&symbol{origin: shuffled, at: c.at, what: "a shuffle"}, true)
			r.apply(f, c.at, integer(0), integer(1))
			r.guard = outer
		case f.closure != nil || c.next.within(f).isAny():
			r.enter(f, r.unknownArguments(f, unfollowed), c.at, c.next.within(f))
		}
	}
}

func (c outCall) isLibraryOfLists() bool {
	f, isExternal := c.callee.(external)
	return isExternal && strings.HasSuffix(f.importPath, "/lo")
}

// change does what a call seems by its name to do to its receiver and its arguments.
func (r *run) change(c outCall, args []value) {
	switch h := r.historyFor(c.receiver); {
	case h != nil && hasPrefix(c.name, "Write", "Queue"):
		h.calls = append(slices.Clip(h.calls), c.call)
		if c.name == "Queue" {
			r.noteFiller()
		}
	case len(args) > 1 && (hasPrefix(c.name, "Fprint", "WriteString") || c.name == "Write"):
		if h := r.historyFor(args[0]); h != nil {
			h.calls = append(slices.Clip(h.calls), call{name: "Write", args: c.args[1:]})
		}
	case len(args) == 2 && hasPrefix(c.name, "Put") && c.expr != nil:
		buffer := c.expr.Args[0]
		if part, isSlice := buffer.(*ast.SliceExpr); isSlice {
			buffer = part.X
		}
		r.assign(c.from, buffer, derive(hashOp, r.eval(c.from, buffer), args[1]))
	case contains(c.name, "Decode", "Unmarshal", "Bind", "BodyParser", "ReadJSON"):
		for _, arg := range args {
			r.fill(arg, func(t goType) value { return &symbol{origin: input, at: c.at, what: "a decoded message", typ: t} })
		}
	case contains(strings.ToLower(c.name), "sort") && len(args) > 0 && !r.isScalar(args[0]):
		for _, item := range r.asList(args[0]).items {
			r.write(item, r.typed(lost(c.at, "a call of "+c.name), typeOf(r.read(item))))
		}
	}
}

// fill writes to what a pointer points to.
func (r *run) fill(destination value, with func(goType) value) {
	if p, isPointer := r.simplified(destination).(pointer); isPointer {
		t := p.to.typ
		if t.expr == nil {
			t = typeOf(p)
		}
		if inner, isPointer := r.read(p.to).(pointer); isPointer {
			p = inner
		}
		p.to.value = with(t)
	}
}

func (r *run) resultOfFunction(f external, c outCall, args []value) value {
	first, _, _ := strings.Cut(f.importPath, "/")
	isStandard := !strings.Contains(first, ".") && f.importPath != ""
	result := &symbol{op: f.importPath + "." + f.name, args: args, at: c.at, history: history{[]call{c.call}}}
	switch {
	case contains(f.importPath, "uuid", "ulid", "xid", "ksuid", "nanoid", "typeid") && hasPrefix(f.name, "New", "Make") && !contains(f.name, "SHA", "MD5", "Hash", "V5", "V3"),
		f.importPath == "crypto/rand":
		return &symbol{origin: fresh, at: c.at, what: "a new ID"}
	case f.importPath == "time" && f.name == "Now":
		return &symbol{origin: state, at: c.at, what: "the time"}
	case source.IsHash(f.importPath):
		result.op, result.calls = hashOp, nil
	case contains(f.importPath, "rand"):
		return &symbol{origin: input, at: c.at, what: "a random number"}
	case contains(f.importPath, "chi", "mux", "httprouter") && contains(f.name, "Param", "Vars"):
		return &symbol{origin: input, at: c.at, what: "a request"}
	case !isStandard && !contains(f.importPath, "uuid", "ulid", "pgtype") && !slices.ContainsFunc(args, r.isScalar):
		result.origin, result.what, result.op = unfollowed, "a call of "+f.name, ""
	}
	return result
}

func (r *run) resultOfMethod(c outCall, chain []call, args []value) value {
	if len(args) == 1 && c.isMethod {
		if result, known := comparingMethod(c.name, c.receiver, args[0]); known {
			return result
		}
	}
	written := []value{c.receiver}
	for _, earlier := range chain {
		if hasPrefix(earlier.name, "Write") {
			written = append(written, valuesIn(earlier.args)...)
		}
	}
	switch {
	case hasPrefix(c.name, "Sum"):
		return derive(hashOp, written[1:]...)
	case len(written) > 1 && (c.name == "String" || c.name == "Bytes"):
		return derive("+", written[1:]...)
	case len(args) == 0 && slices.Contains([]string{"String", "Bytes", "UTC", "Unix", "UnixNano", "UnixMilli", "Int64", "Uint64"}, c.name):
		return c.receiver
	case len(args) == 1 && (hasPrefix(c.name, "Uint") || c.name == "Rebind"):
		return args[0]
	case c.name == "Truncate" || c.name == "Format":
		return &symbol{op: c.name, args: append([]value{c.receiver}, args...), lossy: true}
	case r.isRequest(c.receiver):
		return &symbol{origin: input, at: c.at, what: "a request"}
	case len(args) == 1 && !c.isMethod && r.isArgument(args[0]): // A wrapper converts each for its driver.
		return &symbol{op: c.name, args: args, at: c.at, what: "a call of " + c.name}
	case len(args) == 0 && r.isItem(c.receiver):
		return &symbol{op: "." + c.name + "()", args: []value{c.receiver}}
	}
	result := lost(c.at, "a call of "+c.name)
	result.calls = chain
	return result
}

// isArgument reports whether a value may be one of a statement's: it is plain, or of any type.
func (r *run) isArgument(v value) bool {
	return r.isScalar(v) || source.LastName(r.shapeOf(typeOf(v)).expr) == "any"
}

// isItem reports whether a value is of one of the module's own types, and differs from call to call.
// Its methods without arguments are then taken to say what it is, as its fields do.
func (r *run) isItem(v value) bool {
	s, isSymbol := r.deref(v).(*symbol)
	return isSymbol && r.shapeOf(s.typ).name != "" && (s.origin == parameter || s.origin == input || s.origin == unfollowed && s.calls == nil)
}

// isRequest reports whether a value is what a client sent, or a part of it.
func (r *run) isRequest(v value) bool {
	s, isSymbol := r.deref(v).(*symbol)
	if !isSymbol {
		return false
	}
	if s.origin == computed {
		return hasPrefix(s.op, "encoding/", "bufio.") || slices.ContainsFunc(s.args, r.isRequest)
	}
	importPath := r.shapeOf(s.typ).importPath
	isPart := s.origin == parameter && s.typ.expr == nil
	return s.origin == input || isPart || contains(importPath, "net/http", "net/url", "context", "/gin", "/echo", "/fiber", "connect", "proto")
}
