package report

import (
	"fmt"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/internal/callsite"
	"github.com/lockdep/lockdep/internal/phrase"
	"github.com/lockdep/lockdep/locks/model"
)

func titleOfHang(c cycles.Cycle) string {
	name, class := pathName(c.Ring[0]), phrase.Class(c.Classes[0])
	switch c.Kind {
	case cycles.PoolWait:
		return name + " holds a connection while it waits for another of the same pool"
	case cycles.OwnLock:
		return name + " holds " + class + " while it asks for it on a second connection"
	}
	return name + " leaves " + class + " locked on a connection that goes back to its pool"
}

var holdings = map[model.Holding]string{
	model.InTransaction: "a connection, in a transaction", model.OpenRows: "a connection, for open rows", model.Acquired: "a connection that it took",
}

// hangRows returns the lines for what a step holds and wants.
func (r Report) hangRows(f finding, s cycles.Step) (held, want []string) {
	row := func(verb, what string, l model.Lock) []string {
		return []string{verb, what, position(callsite.Split(l.Site, s.Function).Lead), statement(l.SQL, r.limit(sqlWidth))}
	}
	class, second := phrase.Class(s.Held.Class), s.Edge.Want
	held = row("holds", class+" "+s.Held.Mode.String(), s.Held)
	switch {
	case f.Kind == cycles.PoolWait:
		return row("holds", holdings[second.Hang.Holding], s.Held), row("wants", "another", second)
	case f.Kind == cycles.OwnLock:
		return held, row("wants", class+" "+second.Mode.String(), second)
	case second.Hang.Unlocks:
		return held, row("frees", "on any connection", second)
	}
	return held, row("takes", "the connection", second)
}

// consequenceOf says what a hang does in production.
func consequenceOf(f finding) string {
	switch f.Kind {
	case cycles.PoolWait:
		return "Once as many callers arrive as the pool has connections, each holds one and they all wait for ever. The server logs nothing."
	case cycles.OwnLock:
		return "Once both statements are on the same " + map[bool]string{true: "key", false: "row"}[f.Classes[0].Kind == model.Advisory] + ", the second waits for ever. The server sees no deadlock."
	}
	return "The lock stays with that connection. Callers that get another one cannot have it, and those that get the same one all do."
}

func mendHang(f finding) []remedy {
	s := f.Ring[0]
	hang, second := s.Edge.Want.Hang, callsite.Split(s.Edge.Want.Site, s.Function)
	at := position(second.Lead)
	target, isCalled := callee(s.Edge.Want.Site, s.Function)
	switch {
	case f.Kind == cycles.LeftHeld:
		return []remedy{advice("Lock and unlock on one connection, from Acquire or DB.Conn, and unlock before giving it back. Or use pg_advisory_xact_lock in a transaction.")}
	case hang.Wait.Line > 0:
		return []remedy{advice("Wait for the goroutine before taking the connection at %s, or run the statement at %s on that connection, without a goroutine.", place(s, model.Lock{Site: pathSite(s)}), at)}
	case hang.Holding == model.OpenRows:
		return []remedy{advice("Collect the rows first, and close them before the call at %s.", at)}
	case hang.Holding == model.Acquired && f.Kind == cycles.PoolWait:
		return []remedy{advice("Use the acquired connection at %s too, or acquire it from a pool of its own.", at)}
	case hang.Holding == model.Acquired:
		return []remedy{advice("Use the acquired connection at %s too.", at)}
	case isCalled:
		return []remedy{advice("Pass the transaction to %s at %s, or make that call outside the transaction.", phrase.Function(target), at)}
	}
	return []remedy{advice("Run the statement at %s on the transaction, or outside it.", at)}
}

// callee returns what a function calls on its way to a statement.
func callee(site *model.Site, function string) (name string, found bool) {
	if inner := callsite.Split(site, function).Inner; len(inner) > 0 {
		return inner[len(inner)-1].Function, true
	}
	return "", false
}

func waitLine(s cycles.Step) (line string, waits bool) {
	if hang := s.Edge.Want.Hang; hang != nil && hang.Wait.Line > 0 {
		return fmt.Sprintf("    waits  for that goroutine at %s", position(hang.Wait)), true
	}
	return "", false
}
