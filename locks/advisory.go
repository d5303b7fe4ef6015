package locks

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/internal/value"
)

func isAdvisory(call *parser.Expr) bool {
	return strings.HasPrefix(call.Text, "pg_advisory_") || strings.HasPrefix(call.Text, "pg_try_advisory_")
}

// An advisoryKey is one key, sorted into its purpose.
type advisoryKey struct {
	class class
	row   row
	// constant is set for a pair whose second integer is written in the SQL.
	constant bool
}

// advisory follows a call of one of the pg_advisory functions. outcome has its
// answers, if they are known.
func (p *replayer) advisory(function string, args []vector, outcome *vector) {
	if function == "pg_advisory_unlock_all" {
		p.held.session = nil
	}
	if len(args) == 0 {
		return
	}
	mode := AdvisoryExclusive
	if strings.HasSuffix(function, "_shared") {
		mode = AdvisoryShared
	}
	var extra traits
	if strings.HasPrefix(function, "pg_try_") {
		extra = noWait
	}
	// A column's value that is known is also the very key that another path passes as an argument.
	if args[0].dim == nil && args[0].origin != nil && args[0].one.State == value.Known && !strings.Contains(args[0].one.Text, ":") {
		plain := slices.Clone(args)
		if plain[0].origin = nil; strings.Contains(function, "xact") {
			p.alternatives(func() { p.advisory(function, plain, outcome) }, func() { p.takeKeys(function, args, mode, extra, outcome) })
			return
		}
		args = plain
	}
	p.takeKeys(function, args, mode, extra, outcome)
}

func (p *replayer) takeKeys(function string, args []vector, mode Mode, extra traits, outcome *vector) {
	dim := cmp.Or(args[0].dim, args[len(args)-1].dim)
	keys := p.advisoryKeys(args, dim, outcome)
	order := dim.order(func(sort sortKey) string {
		if sort.id == args[len(args)-1].id {
			return ""
		}
		return sort.text
	}, func(by string) bool { return by == "" })

	for i, key := range keys {
		keyTraits := extra
		if key.constant {
			keyTraits |= exact
		}
		if i > 0 && key.class != keys[0].class && !dim.inSequence() {
			keyTraits |= uncertain // the plan may take these classes in another order
		}
		req := p.request(key.class, mode, keyTraits)
		switch {
		case strings.Contains(function, "unlock"):
			p.held.unlockSession(key.class, mode, key.row)
		case !strings.Contains(function, "xact"):
			p.lockForSession(req, key.row, order)
		case key.row.names == nil:
			p.acquireUnnamed(req, dim.count(), order)
		default:
			p.acquire(req, key.row, 1, order)
		}
	}
}

// standIns replaces each key that could not be worked out by a text of how it is
// computed, so that it still meets and guards against the same computation.
func (p *replayer) standIns(exprs []*parser.Expr, args []vector, sc *scope) []vector {
	for i, arg := range args {
		if arg.dim != nil || arg.one.State == value.Null || purposeOf(arg, arg.one) != "" {
			continue
		}
		p.note(Unnamed, "an advisory key could not be worked out, so it meets only keys that are computed in the same way",
			"Pass the key as an argument, or hash a text that starts with its purpose, such as 'order:' || id.")
		formula, inputs := strings.ReplaceAll(formulaOf(exprs[i]), ":", ";")+":", []value.Value{}
		for _, input := range inputsOf(exprs[i], nil) {
			inputs = append(inputs, p.value(input, sc).single(), value.Of(" "))
		}
		args[i] = vector{one: concatenate(append([]value.Value{value.Of(formula)}, inputs...)), hash: "formula"}
	}
	return args
}

// formulaOf writes an expression's operations, with ? for each input.
func formulaOf(e *parser.Expr) string {
	if e.Kind == parser.Cast {
		return formulaOf(e.Args[0])
	}
	if e.Kind != parser.Call && len(e.Args) == 0 {
		return "?"
	}
	parts := make([]string, len(e.Args))
	for i, arg := range e.Args {
		parts[i] = formulaOf(arg)
	}
	return e.Text + "(" + strings.Join(parts, ", ") + ")"
}

func inputsOf(e *parser.Expr, inputs []*parser.Expr) []*parser.Expr {
	if e.Kind != parser.Call && len(e.Args) == 0 {
		return append(inputs, e)
	}
	for _, arg := range e.Args {
		inputs = inputsOf(arg, inputs)
	}
	return inputs
}

func (p *replayer) lockForSession(req *request, r row, order Order) {
	p.ask(req, r, p.held.standing(req, r, 1), order)
	if p.x.SQLState == "" && len(p.held.session) < maxHoldings {
		p.held.lockSession(req, r, p.muted || req.traits.has(ignored))
		if !p.muted {
			p.counts.Classes = append(p.counts.Classes, req.class.Class)
		}
	}
}

// advisoryKeys lists the keys of a call in the order taken, without those that it failed to get.
func (p *replayer) advisoryKeys(args []vector, dim *dimension, outcome *vector) (keys []advisoryKey) {
	turns := max(1, dim.listed())
	for turn := range turns {
		if outcome != nil && outcome.dim.listed() == turns {
			if got, known := outcome.at(turn).Truth(); known && !got {
				continue
			}
		}
		i := turn
		if dim.listed() > 0 {
			i = dim.index(turn)
		}
		if args[0].at(i).State == value.Null || args[len(args)-1].at(i).State == value.Null {
			continue // the functions are strict
		}
		key, ok := keyOf(args, i)
		if !ok {
			p.note(Unnamed, "an advisory key could not be worked out, so its lock is not checked",
				"Pass the key as an argument, or hash a text that starts with its purpose, such as 'order:' || id.")
			continue
		}
		keys = append(keys, key)
	}
	return keys
}

func keyOf(args []vector, i int) (key advisoryKey, ok bool) {
	purpose := purposeOf(args[0], args[0].at(i))
	if purpose == "" {
		return key, false
	}
	var parts []string
	for _, arg := range args {
		if v := arg.at(i); v.State == value.Known {
			parts = append(parts, keyText(arg, v))
		}
	}
	if len(parts) == len(args) {
		key.row = row{names: Instance{bounded(Name{Value: strings.Join(parts, "\x00")})}, keys: 1}
	}
	if len(args) > 1 {
		purpose, key.constant = "("+purpose+", *)", args[1].at(i).Literal
	}
	key.class = classOf(Advisory, bounded(Name{Value: purpose}).Value, args[0].hash)
	return key, true
}

func keyText(arg vector, v value.Value) string {
	if arg.hash != "" {
		return v.Text
	}
	return value.Canonical("int8", v.Text)
}

// purposeOf names the class of a key, or returns "".
func purposeOf(arg vector, v value.Value) string {
	if prefix, _, found := strings.Cut(v.Text, ":"); found && arg.hash != "" {
		return prefix + ":"
	}
	switch {
	case arg.origin != nil && (arg.origin.table != "" || v.State != value.Known):
		return strings.TrimPrefix(arg.origin.table+"."+arg.origin.column, ".")
	case v.State != value.Known && arg.hash != "" && v.Text != "":
		return v.Text + "*"
	case v.State != value.Known:
		return ""
	}
	if _, err := strconv.ParseInt(v.Text, 10, 64); arg.hash != "" && (err == nil || v.Text == "") {
		return "'" + v.Text + "'"
	}
	return keyText(arg, v)
}
