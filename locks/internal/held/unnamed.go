package held

import (
	"fmt"
	"slices"

	"github.com/lockdep/lockdep/locks/internal/request"
	"github.com/lockdep/lockdep/locks/model"
)

// naming sums up whether the rows that one statement locks were named.
type naming struct {
	lockedRows bool
	unnamed    []unnamedRows
}

type unnamedRows struct {
	class request.Class
	*request.Naming
	// inFunction is set when a function or trigger locked them.
	inFunction bool
}

func (n *naming) add(l request.Lock, targets request.Targets, ofOwnParent bool) {
	if targets.Naming == nil {
		return
	}
	n.lockedRows = true
	i := slices.IndexFunc(n.unnamed, func(u unnamedRows) bool { return u.class.ID == l.Class.ID })
	switch named := targets.Unnamed == 0 || ofOwnParent; {
	case named && i >= 0: // A later part of the statement has named them after all.
		n.unnamed = slices.Delete(n.unnamed, i, i+1)
	case !named && i < 0 && !l.Flags.Has(request.NoGuard):
		n.unnamed = append(n.unnamed, unnamedRows{l.Class, targets.Naming, l.Through != nil})
	}
}

// EndStatement counts the statement, and notes the rows that it could not name.
func (t *Tracker) EndStatement() {
	if !t.naming.lockedRows || t.path.Muted {
		return
	}
	t.counts.Locking++
	t.counted.locking++
	if len(t.naming.unnamed) == 0 {
		t.counts.Named++
		t.counted.named++
	}
	for _, u := range t.naming.unnamed {
		if u.Unread || !t.needsNames() {
			continue
		}
		var remedy string
		if u.Key != "" && !u.inFunction {
			remedy = fmt.Sprintf("If they are meant to keep other paths out, have the statement return %s.", u.Key)
		}
		t.noteUnnamed(u.class, fmt.Sprintf("lockdep cannot tell which rows of %s this statement locks", u.class), remedy)
	}
}

// needsNames reports whether names could change a finding, which they cannot for
// a statement that stands alone and locks nothing else.
func (t *Tracker) needsNames() bool {
	return !t.path.Alone || len(t.held.session) > 0 ||
		slices.ContainsFunc(t.held.entries, func(e entry) bool { return e.Class.Kind != model.Table && e.Class.ID != t.naming.unnamed[0].class.ID })
}

// noteAssumed tells of rows that no SQL names and that were taken for rows which an
// earlier statement holds.
func (t *Tracker) noteAssumed(c *call, o overlap) {
	if !o.covered || !o.assumedFromBefore || c.Through == nil || c.Through.Kind == model.Function || c.Mode == model.UniqueKey || o.modes.covers(c.Mode) {
		return
	}
	t.noteUnnamed(c.Class, fmt.Sprintf("rows of %s that it locks through %s %s are taken for those already held, for want of names",
		c.Class, c.Through.Kind, c.Through.Name), "")
}

func (t *Tracker) noteUnnamed(class request.Class, message, remedy string) {
	t.note(model.Note{Kind: model.Unnamed, Message: message, Remedy: remedy, Class: class.Class})
}
