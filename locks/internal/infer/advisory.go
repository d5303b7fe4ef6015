package infer

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/internal/value"
	"github.com/lockdep/lockdep/locks/internal/keys"
	"github.com/lockdep/lockdep/locks/internal/request"
	"github.com/lockdep/lockdep/locks/model"
)

func isAdvisory(call *parser.Expr) bool {
	return strings.HasPrefix(call.Text, "pg_advisory_") || strings.HasPrefix(call.Text, "pg_try_advisory_")
}

// A KeySorter knows the code that sent the present statement.
type KeySorter interface {
	// ClassOf returns the class of a key that the SQL shows only as a number.
	ClassOf(keys.Number) request.Class
}

// An advisoryKey is one key, sorted into its purpose.
type advisoryKey struct {
	class request.Class
	row   request.Row
	// constant is set for a pair whose second integer is written in the SQL.
	constant bool
}

// advisory follows a call of one of the pg_advisory functions. outcome has its
// results, if they are known.
func (tx *Transaction) advisory(function string, args []vector, outcome *vector) {
	if function == "pg_advisory_unlock_all" {
		tx.to.UnlockAll()
	}
	if len(args) == 0 {
		return
	}
	mode := model.AdvisoryExclusive
	if strings.HasSuffix(function, "_shared") {
		mode = model.AdvisoryShared
	}
	var extra request.Flags
	if strings.HasPrefix(function, "pg_try_") {
		extra = request.NoWait
	}
	// A column's value that is known is also the very key that another path passes as an argument.
	if args[0].dim == nil && args[0].origin != nil && args[0].one.State == value.Known && !strings.Contains(args[0].one.Text, ":") {
		plain := slices.Clone(args)
		plain[0].origin, plain[0].one = nil, value.Of(args[0].one.Text)
		if strings.Contains(function, "xact") {
			tx.alternatives(func() { tx.advisory(function, plain, outcome) }, func() { tx.takeKeys(function, args, mode, extra, outcome) })
			return
		}
		args = plain
	}
	tx.takeKeys(function, args, mode, extra, outcome)
}

func (tx *Transaction) takeKeys(function string, args []vector, mode model.Mode, extra request.Flags, outcome *vector) {
	dim := cmp.Or(args[0].dim, args[len(args)-1].dim)
	taken := tx.advisoryKeys(args, dim, outcome, !strings.Contains(function, "xact"))
	order := dim.order(func(sort sortKey) string {
		if sort.id == args[len(args)-1].id {
			return ""
		}
		return sort.text
	}, func(by string) bool { return by == "" })

	for i, key := range taken {
		flags := extra
		if key.constant {
			flags |= request.Exact
		}
		if i > 0 && key.class != taken[0].class && !dim.inSequence() {
			flags |= request.Uncertain // the plan may take these classes in another order
		}
		lock := tx.lock(key.class, mode, flags)
		if mode == model.AdvisoryExclusive && key.row.Names != nil {
			lock.Feed = request.FeedOf(dim != nil, len(args), func(i int) value.Value { return args[i].first() })
		}
		switch {
		case strings.Contains(function, "unlock"):
			tx.to.Unlock(lock, key.row)
		case !strings.Contains(function, "xact"):
			tx.to.LockForSession(lock, key.row, order)
		case key.row.Names == nil:
			tx.to.Lock(lock, request.Targets{Unnamed: dim.count(), Order: order})
		default:
			tx.to.Lock(lock, request.Targets{Named: []request.Row{key.row}, Order: order})
		}
	}
}

// standIns replaces each key that could not be worked out by a text of how it is
// computed, so that it still meets and guards against the same computation.
func (sc *scope) standIns(exprs []*parser.Expr, args []vector) []vector {
	for i, arg := range args {
		if arg.dim != nil || arg.one.State == value.Null || purposeOf(arg, arg.one) != "" {
			continue
		}
		sc.tx.note(model.Unnamed, "an advisory key could not be worked out, so it meets only keys that are computed in the same way",
			"Pass the key as an argument, or hash a text that starts with its purpose, such as 'order:' || id.")
		formula, inputs := strings.ReplaceAll(formulaOf(exprs[i]), ":", ";")+":", []value.Value{}
		for _, input := range inputsOf(exprs[i], nil) {
			inputs = append(inputs, sc.value(input).single(), value.Of(" "))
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

// advisoryKeys lists the keys of a call in the order taken, without those that it failed to get.
func (tx *Transaction) advisoryKeys(args []vector, dim *dimension, outcome *vector, forSession bool) (taken []advisoryKey) {
	count := max(1, dim.listed())
	for nth := range count {
		if outcome != nil && outcome.dim.listed() == count {
			if got, known := outcome.at(nth).Truth(); known && !got {
				continue
			}
		}
		i := nth
		if dim.listed() > 0 {
			i = dim.index(nth)
		}
		if args[0].at(i).State == value.Null || args[len(args)-1].at(i).State == value.Null {
			continue // the functions are strict
		}
		key, ok := keyOf(args, i)
		if !ok {
			tx.note(model.Unnamed, "an advisory key could not be worked out, so its lock is not checked",
				"Pass the key as an argument, or hash a text that starts with its purpose, such as 'order:' || id.")
			continue
		}
		// A hashed text with no colon shows its purpose no better than a number does.
		isBareText := len(args) == 1 && args[0].hash != "" && args[0].at(i).Argument > 0 && !strings.Contains(args[0].at(i).Text, ":")
		if key.row.Names != nil && (args[0].hash == "" || isBareText) && args[0].origin == nil {
			number := keys.Number{Class: key.class, Name: key.row.Names[0], ForSession: forSession}
			for _, arg := range args {
				part := keys.Part{Value: arg.at(i), FromSQL: arg.hash != "" && !isBareText || arg.origin != nil}
				number.Parts = append(number.Parts, part)
			}
			key.class = tx.keys.ClassOf(number)
		}
		taken = append(taken, key)
	}
	return taken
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
		key.row = request.Row{Names: model.Instance{bounded(model.Name{Value: strings.Join(parts, "\x00")})}, Keys: 1}
	}
	if len(args) > 1 {
		purpose, key.constant = "("+purpose+", *)", args[1].at(i).Literal
	}
	key.class = request.NewClass(model.Advisory, bounded(model.Name{Value: purpose}).Value, args[0].hash)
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
	case arg.origin != nil && (arg.origin.Table != "" || v.State != value.Known):
		return strings.TrimPrefix(arg.origin.Table+"."+arg.origin.Column, ".")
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
