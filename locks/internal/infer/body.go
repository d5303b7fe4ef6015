package infer

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/internal/value"
	"github.com/lockdep/lockdep/locks/internal/request"
	"github.com/lockdep/lockdep/locks/model"
)

// flow says where control goes after some steps.
type flow uint8

const (
	onward flow = iota
	leaves
	returns
	raises
)

// An interpreter follows one call of a function, procedure or DO block.
type interpreter struct {
	tx     *Transaction
	frame  *frame
	caller *request.Cause
	// end is where the branches that return early meet the others.
	end request.Join
}

func (tx *Transaction) runBody(body *parser.Body, name string, f *frame) {
	if body.Err != nil {
		kind, limit := model.Unreadable, (*parser.LimitError)(nil)
		if errors.As(body.Err, &limit) {
			kind = model.Limit
		}
		tx.note(kind, fmt.Sprintf("the body of %s was not read: %v", name, body.Err), "Its locks are not checked.")
		return
	}
	f.name = name
	in := interpreter{tx: tx, frame: f, caller: tx.through, end: tx.newJoin()}
	tx.under(0, nil, func() { in.run(body.Steps) })
	tx.to.Join(in.end)
	tx.handOnCursors(f)
}

func (in *interpreter) run(steps []parser.Step) flow {
	for i := range steps {
		if !in.tx.spend() {
			return returns
		}
		if next := in.step(&steps[i]); next != onward {
			return next
		}
	}
	return onward
}

func (in *interpreter) step(step *parser.Step) flow {
	in.tx.through = in.caller.Then(model.Function, in.frame.name, step.Line)
	switch step.Kind {
	case parser.RunSQL:
		in.assign(step.Into, onlyRow(in.evaluate(step.Statement)))
	case parser.RunDynamic:
		in.assign(step.Into, onlyRow(in.execute(step)))
	case parser.Choose:
		return in.choose(step)
	case parser.Try:
		return in.try(step)
	case parser.Loop:
		return in.loop(step)
	case parser.Return:
		in.frame.result = append(in.frame.result, first(in.evaluate(step.Statement)))
		return returns
	case parser.Raise:
		return raises
	case parser.Leave:
		return leaves
	case parser.EndTransaction:
		in.tx.fireDeferred(nil)
		in.tx.deferrals = nil
		in.tx.to.Commit()
	}
	return onward
}

func (in *interpreter) evaluate(s *parser.Statement) *relation {
	if s == nil {
		return &relation{}
	}
	return in.tx.run(s, in.frame, noResult)
}

// execute runs the text of an EXECUTE, if all the names in it are known.
func (in *interpreter) execute(step *parser.Step) *relation {
	var s *parser.Statement
	sc, inner := in.tx.newScope(in.frame), *in.frame
	if t := step.Template; t != nil {
		inner.params, inner.variables, s = sc.values(t.Args), nil, t.Statement
		names := make([]string, len(t.Names))
		for i, hole := range t.Names {
			name := sc.value(hole.Expr).single()
			if names[i] = name.Text; name.State != value.Known {
				s = nil
			}
		}
		if s != nil && len(names) > 0 {
			s = t.With(names)
		}
	}
	if s == nil {
		in.tx.note(model.Unreadable, fmt.Sprintf("%s runs dynamic SQL at line %d", in.frame.name, step.Line), "Its locks are not checked.")
		return &relation{dim: unlisted(byPlan)}
	}
	return in.tx.run(s, &inner, noResult)
}

// onlyRow is a query's result as SELECT INTO takes it.
func onlyRow(r *relation) *relation {
	one := &relation{names: r.names}
	for _, v := range r.columns {
		one.columns = append(one.columns, first(&relation{columns: []vector{v}}))
	}
	return one
}

// assign fills a list of variables, or the fields of one record.
func (in *interpreter) assign(into []string, r *relation) {
	f := in.frame
	for i, name := range into {
		maps.DeleteFunc(f.variables, func(field string, _ vector) bool { return strings.HasPrefix(field, name+".") })
		put(&f.variables, name, r.column(i).plain())
	}
	for i := 0; len(into) == 1 && i < len(r.names); i++ {
		put(&f.variables, into[0]+"."+r.names[i], r.column(i).plain())
	}
	if len(into) == 1 && len(r.columns) > 1 {
		f.variables[into[0]] = vector{dim: r.dim} // a record is not its first field
	}
}

func (in *interpreter) choose(step *parser.Step) flow {
	var open []parser.Branch
	exhaustive := false
	for _, branch := range step.Branches {
		holds, known := true, true
		if branch.Condition != nil {
			holds, known = in.evaluate(branch.Condition).column(0).single().Truth()
		}
		if holds || !known {
			open = append(open, branch)
		}
		exhaustive = holds
		if exhaustive {
			break
		}
	}
	if !exhaustive {
		open = append(open, parser.Branch{})
	}
	// A branch that only raises is a check of the input, and casts no doubt on the other.
	if viable := slices.DeleteFunc(slices.Clone(open), onlyRaises); len(viable) > 0 {
		open = viable
	}
	if len(open) == 1 {
		return in.run(open[0].Steps)
	}
	return in.branch(open, true)
}

func onlyRaises(branch parser.Branch) bool {
	return len(branch.Steps) == 1 && branch.Steps[0].Kind == parser.Raise
}

// branch follows arms of which one runs. Their locks are uncertain, except those of
// the first arm when firstInDoubt is false, and of a handler that makes an upsert of it.
func (in *interpreter) branch(arms []parser.Branch, firstInDoubt bool) flow {
	before, after := in.frame.variables, in.tx.newJoin()
	var outcomes []map[string]vector
	result, mayHaveLeft := raises, false
	for i, arm := range arms {
		doubt := request.Uncertain
		if !firstInDoubt && (i == 0 || arm.OnConflict && inserts(arms[0].Steps)) {
			doubt = 0
		}
		in.frame.variables = maps.Clone(before)
		var next flow
		in.tx.to.BeginBranch()
		in.tx.under(doubt, nil, func() { next = in.run(arm.Steps) })
		result = min(result, next)
		switch next {
		case onward, leaves:
			in.tx.to.EndBranch(after)
			outcomes = append(outcomes, in.frame.variables)
		case returns:
			in.tx.to.EndBranch(in.end)
		case raises:
			in.tx.to.EndBranch(request.Never)
		}
		mayHaveLeft = mayHaveLeft || firstInDoubt && next == returns && !testsFound(arms[0].Condition)
	}
	in.tx.to.Join(after)
	in.frame.variables = agreed(outcomes)
	if mayHaveLeft {
		in.tx.flags |= request.Uncertain // until the function ends
	}
	return result
}

func inserts(steps []parser.Step) bool {
	return slices.ContainsFunc(steps, func(s parser.Step) bool {
		return s.Statement != nil && s.Statement.Query != nil && s.Statement.Query.Verb == parser.Insert
	})
}

// testsFound reports whether a condition is "NOT FOUND". Rows are taken to be
// there, so what follows such a test is reached.
func testsFound(condition *parser.Statement) bool {
	if condition == nil || condition.Query == nil || len(condition.Query.Outputs) != 1 {
		return false
	}
	e := condition.Query.Outputs[0].Expr
	return e.Text == parser.Not && len(e.Args) == 1 && e.Args[0].Text == "found"
}

// agreed keeps the variables on whose values all outcomes agree, and makes the rest unknown.
func agreed(outcomes []map[string]vector) (variables map[string]vector) {
	for _, outcome := range outcomes {
		for name, v := range outcome {
			if slices.ContainsFunc(outcomes, func(other map[string]vector) bool {
				w := other[name]
				return w.one != v.one || w.id != v.id || w.dim != v.dim
			}) {
				v = vector{}
			}
			put(&variables, name, v)
		}
	}
	return variables
}

// try follows a block with handlers. A handler starts after the block's locks are let go.
func (in *interpreter) try(step *parser.Step) flow {
	return in.branch(append([]parser.Branch{{Steps: step.Steps}}, step.Branches...), false)
}

func (in *interpreter) loop(step *parser.Step) (result flow) {
	rows := &relation{}
	if step.Statement != nil {
		rows = in.evaluate(step.Statement)
	} else if step.Template != nil {
		rows = in.execute(step)
	}
	if rows.dim != nil && rows.dim.most == 0 {
		return onward
	}
	eachRow(rows.dim, func(i int) {
		if result != onward {
			return
		}
		iteration := &relation{names: rows.names, columns: slices.Clone(rows.columns), dim: rows.dim}
		for j := 0; i >= 0 && j < len(iteration.columns); j++ {
			iteration.columns[j], iteration.dim = iteration.columns[j].row(rows.dim, i), nil
		}
		in.assign(step.Into, iteration)
		if next := in.run(step.Steps); next != leaves {
			result = next
		}
		if i < 0 { // one iteration stood for them all, so what it assigned is not the final value
			in.forget(step.Steps)
			in.assign(step.Into, &relation{})
		}
	})
	return result
}

func (in *interpreter) forget(steps []parser.Step) {
	for _, step := range steps {
		in.assign(step.Into, &relation{})
		in.forget(step.Steps)
		for _, branch := range step.Branches {
			in.forget(branch.Steps)
		}
	}
}
