package repro

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/lockdep/lockdep/internal/phrase"
	"github.com/lockdep/lockdep/locks/model"
)

// A gate is an extra terminal that stops a statement between its two locks, for
// a ring in which no terminal can pause by itself.
type gate struct {
	install, shut []string
	// holderQueues is set when the gate stops the joint's holder as well. That
	// one must then be first in line, to get the lock when the gate opens.
	holderQueues bool
}

// gateAt returns a gate that stops terminal i short of the lock that it wants.
func (r ring) gateAt(i int) (g gate, ok bool) {
	waiter, holder := r[i], r.at(i+1)
	want, held := waiter.want(), holder.step.Held
	instance := r.joint(i)
	table := pgx.Identifier{want.Class.Name}.Sanitize()
	mode := gateMode(want.Mode, held.Mode)

	var lock string
	switch {
	case want.Class.Kind == model.Table:
		mode = model.AccessExclusive // A request for a table cannot pass one that waits, so the holder must be ahead.
		lock = fmt.Sprintf("LOCK TABLE %s IN %s MODE;", table, mode)
	case want.Class.Kind == model.Advisory:
		lock, ok = advisoryGate(want.Class, instance)
		if !ok {
			return gate{}, false
		}
		mode = model.AdvisoryExclusive
	case want.Mode == model.UniqueKey || held.Mode == model.UniqueKey:
		return insertGate(table, instance, waiter.held.instance(), want.Class == waiter.step.Held.Class)
	case want.Class.Kind == model.Rows && instance != nil:
		lock = fmt.Sprintf("SELECT 1 FROM %s WHERE %s %s;", table, condition("", instance), mode)
	default:
		return gate{}, false
	}
	return gate{shut: []string{"BEGIN;", lock}, holderQueues: mode.Conflicts(held.Mode)}, lock == phrase.Printable(lock)
}

// joint returns the instance on which terminal i meets the next, if either names it.
func (r ring) joint(i int) model.Instance {
	waiter, holder := r.at(i), r.at(i+1)
	if waiter.wanted.isNamed() {
		return waiter.wanted.instance()
	}
	return holder.held.instance()
}

// gateMode is the holder's own mode where that can be shared, and otherwise one
// that stops both sides.
func gateMode(want, held model.Mode) model.Mode {
	if held.Conflicts(held) {
		return max(want, held)
	}
	return held
}

// condition matches one row. The qualifier goes before each column.
func condition(qualifier string, instance model.Instance) string {
	columns := strings.Split(instance[0].Key, ",")
	var terms []string
	for i, value := range instance[0].Values() {
		terms = append(terms, qualifier+pgx.Identifier{columns[min(i, len(columns)-1)]}.Sanitize()+" = "+quote(value))
	}
	return strings.Join(terms, " AND ")
}

// insertGate stops an insert with a trigger, because those who wait for a unique
// key form no line. Only a terminal that has inserted its first key is stopped.
func insertGate(table string, wanted, first model.Instance, sameTable bool) (gate, bool) {
	if wanted == nil || first == nil || !sameTable {
		return gate{}, false
	}
	body := fmt.Sprintf("BEGIN IF %s THEN PERFORM set_config('lockdep.halfway', 'on', true); "+
		"ELSIF %s AND current_setting('lockdep.halfway', true) = 'on' THEN PERFORM pg_advisory_xact_lock_shared(hashtext('lockdep')); "+
		"END IF; RETURN NEW; END", condition("NEW.", first), condition("NEW.", wanted))
	tag := "$gate$"
	for strings.Contains(body, tag) {
		tag = "$" + strings.Trim(tag, "$") + "_$"
	}
	g := gate{
		install: []string{
			fmt.Sprintf("CREATE OR REPLACE FUNCTION pg_temp.lockdep_gate() RETURNS trigger LANGUAGE plpgsql AS %s %s %[1]s;", tag, body),
			fmt.Sprintf("CREATE OR REPLACE TRIGGER lockdep_gate BEFORE INSERT ON %s FOR EACH ROW EXECUTE FUNCTION pg_temp.lockdep_gate();", table),
		},
		shut: []string{"BEGIN;", "SELECT pg_advisory_xact_lock(hashtext('lockdep'));"},
	}
	return g, table+body == phrase.Printable(table+body)
}

// advisoryGate takes a key that is a number or two, or text under hashtext.
func advisoryGate(class model.Class, instance model.Instance) (lock string, ok bool) {
	if instance == nil {
		return "", false
	}
	values := instance[0].Values()
	switch {
	case class.Shape == "hashtext" && len(values) == 1:
		return fmt.Sprintf("SELECT pg_advisory_xact_lock(hashtext(%s));", quote(values[0])), true
	case class.Shape == "" && !slices.ContainsFunc(values, func(v string) bool { return !isDigits(strings.TrimPrefix(v, "-")) }):
		return fmt.Sprintf("SELECT pg_advisory_xact_lock(%s);", strings.Join(values, ", ")), true
	default:
		return "", false
	}
}
