package schema

import (
	"slices"
	"strings"

	"github.com/lockdep/lockdep/internal/catalog"
	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/internal/value"
)

// names is the state of a session that decides what a name means. It is followed
// here rather than asked of the server, because a batch or a SET LOCAL has often
// ended before a lookup is possible, and because most sessions repeat a few states.
type names struct {
	settings  settings
	temporary *temporaryTable
}

// settingNames is in the order in which they must be set.
var settingNames = [...]string{parser.SessionAuthorization, parser.Role, parser.SearchPath}

// settings has a value for each of settingNames.
type settings [len(settingNames)]setting

// The zero setting is the value with which the connection began.
type setting struct {
	isSet bool
	text  string
	// unknown is set when only the server knows the value. Each such setting has its own number.
	unknown int
}

// changesFrom returns what to set, when the settings are now, to have these.
func (s settings) changesFrom(now settings) (changes []catalog.Setting, possible bool) {
	for i, wanted := range s {
		switch {
		case wanted == now[i] && changes == nil:
		case wanted.unknown != 0 && wanted != now[i]:
			return nil, false
		case wanted.unknown == 0:
			changes = append(changes, catalog.Setting{Name: settingNames[i], Value: wanted.text, Reset: !wanted.isSet})
		}
	}
	return changes, true
}

// A temporaryTable heads a list that is never changed, so that scopes can share it.
type temporaryTable struct {
	name string
	next *temporaryTable
}

func (t *temporaryTable) has(name string) bool {
	return t != nil && (t.name == name || t.next.has(name))
}

func (t *temporaryTable) without(name string) *temporaryTable {
	switch {
	case !t.has(name):
		return t
	case t.name == name:
		return t.next
	}
	return &temporaryTable{t.name, t.next.without(name)}
}

func (n names) isPrivate(name parser.Name) bool {
	return parser.IsSystem(name) || name.Schema == "pg_temp" || name.Schema == "" && n.temporary.has(name.Name)
}

// definesOnlyTemporary reports whether a statement is DDL on the session's own tables alone.
func (n names) definesOnlyTemporary(statement *parser.Statement) bool {
	return len(statement.Changes) > 0 && !slices.ContainsFunc(statement.Changes, func(c parser.Change) bool {
		return c.Effect == parser.Create || c.Effect != parser.CreateTemporary && !n.isPrivate(c.Table)
	})
}

// A history follows names through transactions and savepoints. A copy goes its own way.
type history struct {
	checkpoint
	// before is what a rollback restores.
	before     names
	savepoints []checkpoint
	unknowns   int
}

// A checkpoint has the names now, and as a commit would leave them.
type checkpoint struct {
	savepoint      string
	now, committed names
}

// follow applies a statement that succeeded.
func (h *history) follow(s Statement) {
	for _, set := range s.Settings {
		h.set(s.evaluate(set.Name), s.evaluate(set.Value), s.evaluate(set.Local))
	}
	for _, change := range s.Changes {
		h.change(change)
	}
	if s.DiscardsTemporary {
		h.now.temporary, h.committed.temporary = nil, nil
	}
	last := len(h.savepoints) - 1
	for last >= 0 && h.savepoints[last].savepoint != s.Name {
		last--
	}
	switch {
	case s.Command == parser.Savepoint:
		h.savepoint = s.Name
		h.savepoints = append(slices.Clip(h.savepoints), h.checkpoint)
	case s.Command == parser.Release && last >= 0:
		h.savepoints = h.savepoints[:last]
	case s.Command == parser.RollbackTo && last >= 0:
		h.checkpoint, h.savepoints = h.savepoints[last], h.savepoints[:last+1]
	}
	// GORM never releases its savepoints, and the oldest are the least likely to be returned to.
	const maxSavepoints = 64
	h.savepoints = h.savepoints[max(0, len(h.savepoints)-maxSavepoints):]
}

func (h *history) set(name, to, local value.Value) {
	next := setting{isSet: to.State == value.Known, text: to.Text}
	isLocal, known := local.Truth()
	if name.State != value.Known || to.State == value.Unknown || !known {
		h.unknowns++
		next = setting{unknown: h.unknowns}
	}
	for i, candidate := range settingNames {
		// A new session user ends any role.
		endsRole := candidate == parser.Role && strings.EqualFold(name.Text, parser.SessionAuthorization)
		switch {
		case endsRole:
			h.now.settings[i] = setting{}
		case name.State != value.Known, strings.EqualFold(name.Text, candidate):
			h.now.settings[i] = next
		default:
			continue
		}
		if !isLocal {
			h.committed.settings[i] = h.now.settings[i]
		}
	}
}

// forgetSettings is for a function that may have changed any of them.
func (h *history) forgetSettings() { h.set(value.Value{}, value.Value{}, value.Value{}) }

func (h *history) change(change parser.Change) {
	name := change.Table.Name
	switch {
	case change.Effect == parser.CreateTemporary && !h.now.temporary.has(name):
		h.now.temporary = &temporaryTable{name, h.now.temporary}
		if !change.DropsOnCommit {
			h.committed.temporary = &temporaryTable{name, h.committed.temporary}
		}
	case change.Effect == parser.Drop && h.now.isPrivate(change.Table):
		h.now.temporary, h.committed.temporary = h.now.temporary.without(name), h.committed.temporary.without(name)
	}
}

func (h *history) endTransaction(committed bool) {
	if committed {
		h.before = h.committed
	}
	h.now, h.committed, h.savepoints = h.before, h.before, nil
}

// evaluate works out an argument of set_config, if it is made of constants and parameters.
func (s Statement) evaluate(e *parser.Expr) value.Value {
	switch {
	case e.Kind == parser.String:
		return value.Of(e.Text)
	case e.Kind == parser.Null:
		return value.Value{State: value.Null}
	case e.Kind == parser.Param:
		return s.Arguments.Argument(e.Index)
	case e.Kind == parser.Cast:
		return s.evaluate(e.Args[0])
	case e.Kind == parser.Operator && e.Text == "||":
		left, right := s.evaluate(e.Args[0]), s.evaluate(e.Args[1])
		if left.State == value.Known && right.State == value.Known {
			return value.Of(left.Text + right.Text)
		}
	}
	return value.Value{}
}
