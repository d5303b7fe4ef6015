package report_test

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/locks/model"
)

// These build findings by hand, so that the golden files change only when the wording does.

const app = "example.com/shop/"

func rows(table string) model.Class { return model.Class{Kind: model.Rows, Name: table} }

func lock(class model.Class, mode model.Mode, sql string, through ...model.Cause) model.Lock {
	return model.Lock{Class: class, Mode: mode, SQL: sql, Through: through}
}

func update(table string) model.Lock {
	l := lock(rows(table), model.ForNoKeyUpdate, "UPDATE "+table+" SET n = n + 1 WHERE id = $1")
	l.Written = true
	return l
}

func selectForUpdate(table string) model.Lock {
	return lock(rows(table), model.ForUpdate, "-- name: Lock :one\nSELECT *\n  FROM "+table+" WHERE id = $1 FOR UPDATE;")
}

func keyCheck(table string) model.Lock {
	return lock(rows(table), model.ForKeyShare, "INSERT INTO payment ("+table+"_id) VALUES ($1)",
		model.Cause{Kind: model.ForeignKey, Name: "payment_" + table + "_id_fkey"})
}

func withID(l model.Lock, id string) model.Lock {
	l.Instances = []model.Instance{{{Key: "id", Value: id}}}
	return l
}

func ordered(l model.Lock, order model.Order) model.Lock {
	l.Order = order
	return l
}

// step is a function of package store that a test of the same name calls.
func step(function string, held, want model.Lock) cycles.Step {
	return stepFrom("Test"+function, "store/"+strings.ToLower(function)+".go", function, held, want)
}

// stepFrom sends the locks through generated code, from a closure of the function.
func stepFrom(test, file, function string, held, want model.Lock) cycles.Step {
	function = app + "store." + function
	site := func(inner model.Frame, line int) *model.Site {
		return &model.Site{Test: test, Frames: []model.Frame{
			inner,
			{Function: function + ".func1", File: file, Line: line},
			{Function: app + "store." + test, File: "store/store_test.go", Line: len(test)},
		}}
	}
	held.Site = site(model.Frame{Function: app + "db.(*Queries).First", File: "db/query.sql.go", Line: 110}, 21)
	want.Site = site(model.Frame{Function: app + "db.(*Queries).Second", File: "db/query.sql.go", Line: 140}, 25)
	held.At, want.At = 1, 2
	if held.Class == want.Class && held.Order == (model.Order{}) {
		held.Upgraded, want.Over = true, held.Mode
	}
	path := &model.Path{Site: site(model.Frame{Function: app + "db.Begin", File: "db/tx.go", Line: 9}, 20)}
	for _, l := range []model.Lock{{SQL: "BEGIN"}, held, want} {
		args := slices.Repeat([]model.Argument{{Text: "1"}}, strings.Count(l.SQL, "$"))
		if len(l.Instances) > 0 && len(args) > 0 {
			args[0].Text = l.Instances[0][0].Value
		}
		path.Example = append(path.Example, model.Statement{SQL: l.SQL, Args: args})
	}
	return cycles.Step{Function: function, Held: held, Edge: model.Edge{Path: path, Held: []model.Lock{held}, Want: want}}
}

func deadlock(kind cycles.Kind, ring ...cycles.Step) cycles.Cycle {
	c := cycles.Cycle{Level: cycles.Deadlock, Kind: kind, Ring: ring, Steps: slices.Clone(ring)}
	for _, s := range ring {
		c.Classes = append(c.Classes, s.Held.Class)
	}
	slices.SortFunc(c.Classes, func(a, b model.Class) int { return strings.Compare(a.Name, b.Name) })
	c.Classes = slices.Compact(c.Classes)
	return c
}

func doubted(level cycles.Level, doubt cycles.Doubt, c cycles.Cycle) cycles.Cycle {
	c.Level, c.Doubt = level, doubt
	return c
}

// ringOf has one path from each table to the next.
func ringOf(tables ...string) cycles.Cycle {
	var ring []cycles.Step
	for i, table := range tables {
		next := tables[(i+1)%len(tables)]
		ring = append(ring, step("From_"+table+"_to_"+next, update(table), update(next)))
	}
	return deadlock(cycles.Inversion, ring...)
}

func refundAndPay() cycles.Cycle {
	return deadlock(cycles.Inversion,
		step("Refund", selectForUpdate("invoice"), update("account")),
		step("Pay", selectForUpdate("account"), keyCheck("invoice")))
}

func withMorePaths(c cycles.Cycle, n int) cycles.Cycle {
	for i := range n {
		c.Steps = append(c.Steps, step(fmt.Sprintf("Charge%02d", i), c.Ring[1].Held, c.Ring[1].Edge.Want))
	}
	return c
}

func transfer(from, to string, order model.Order) cycles.Step {
	return step("Transfer", ordered(withID(update("account"), from), order), withID(update("account"), to))
}

// tangle has a deadlock between every two of n tables, and a ring for every three in a row.
func tangle(n int) (found []cycles.Cycle) {
	table := func(i int) string { return fmt.Sprintf("t%02d", i%n) }
	for i := range n {
		for j := range i {
			found = append(found, withMorePaths(ringOf(table(j), table(i)), 20))
		}
		found = append(found, ringOf(table(i), table(i+1), table(i+2)))
	}
	return found
}

func manyNotes() (notes []model.Note) {
	for i := range 300 {
		notes = append(notes, model.Note{
			Kind:    model.Unnamed,
			Message: fmt.Sprintf("the rows locked in t%02d could not be named", i%20),
			Remedy:  "Return their primary key.",
			SQL:     fmt.Sprintf("UPDATE t%02d SET n = 0 WHERE c%d = $1", i%20, i%100),
			Site:    step(fmt.Sprint("Sweep", i), model.Lock{}, model.Lock{}).Held.Site,
		})
	}
	return append(notes, model.Note{Kind: model.Untraced, Message: "a connection was not traced"})
}
