package witness_test

import (
	"testing"

	"github.com/lockdep/lockdep/internal/witness"
	"github.com/lockdep/lockdep/locks/model"
)

func row(table, id string, mode model.Mode) model.Lock {
	return model.Lock{Class: model.Class{Kind: model.Rows, Name: table}, Mode: mode, Instances: []model.Instance{{{Key: "id", Value: id}}}}
}

func update(table, id string) model.Lock { return row(table, id, model.ForNoKeyUpdate) }

// child is a row that refers to an owner, which the test knew unless owner is empty.
func child(table, id, owner string) model.Lock {
	l := update(table, id)
	l.Owners, l.References = []string{"owner"}, []model.Reference{{Name: "fkey", Column: "owner_id", Table: "owner", To: "id"}}
	if owner != "" {
		l.Values = []model.Pin{{Column: "owner_id", Value: owner}}
	}
	return l
}

// path takes the locks in order, a statement each, and is waited for on the one at joint.
func path(joint int, locks ...model.Lock) witness.Step {
	for i := range locks {
		locks[i].At = i
	}
	last := len(locks) - 1
	return witness.Step{Path: witness.NewPath(&model.Edge{Held: locks[:last], Want: locks[last]}), Held: joint}
}

func TestOf(t *testing.T) {
	for _, c := range []struct {
		name   string
		ring   []witness.Step
		closes bool
		tie    witness.Tie
	}{
		{"other rows are renamed", []witness.Step{
			path(0, update("a", "1"), update("b", "2")), path(0, update("b", "3"), update("a", "4")),
		}, true, 0},
		{"two rows of one path stay two", []witness.Step{
			path(0, child("a", "1", "7"), update("owner", "7")), path(0, update("owner", "8"), child("a", "2", "9")),
		}, false, 0},
		{"a foreign key brings the owners together", []witness.Step{
			path(1, update("owner", "7"), child("a", "1", "7"), update("b", "2")),
			path(1, update("owner", "8"), update("b", "3"), child("a", "4", "8")),
		}, false, 0},
		{"an owner that nothing shows may be one", []witness.Step{
			path(1, update("owner", "7"), child("a", "1", ""), update("b", "2")),
			path(1, update("owner", "8"), update("b", "3"), child("a", "4", "")),
		}, true, witness.OnlyOwner},
		{"an owner taken after the joint is no guard", []witness.Step{
			path(0, child("a", "1", ""), update("owner", "7"), update("b", "2")),
			path(0, update("b", "3"), update("owner", "8"), child("a", "4", "")),
		}, true, 0},
	} {
		w := witness.Of(c.ring)
		if (w != nil) != c.closes {
			t.Errorf("%s: closes is %t", c.name, w != nil)
		} else if w != nil && w.PossibleGuard().Tie != c.tie {
			t.Errorf("%s: got the guard %v, want tie %d", c.name, w.PossibleGuard(), c.tie)
		}
	}
}

func TestLockFirstFindsHowEarlyIsEnough(t *testing.T) {
	other := path(0, update("b", "3"), update("a", "4"))
	w := witness.Of([]witness.Step{path(1, update("c", "5"), update("a", "1"), update("b", "2")), other})
	if before := w.LockFirst(0); before == nil || before.Class.Name != "a" {
		t.Errorf("got %v, want it just before a", before)
	}

	upgrade := func() witness.Step {
		shared := row("b", "2", model.ForShare)
		shared.Upgraded = true
		return path(0, shared, update("b", "2"))
	}
	w = witness.Of([]witness.Step{upgrade(), upgrade()})
	if w.LockFirst(0, 1) == nil {
		t.Error("taking the stronger lock first does not mend an upgrade")
	}
}

func TestWeakenMustEndTheDeadlock(t *testing.T) {
	for mode, ends := range map[model.Mode]bool{model.ForKeyShare: true, model.ForShare: false} {
		w := witness.Of([]witness.Step{
			path(0, row("a", "1", model.ForUpdate), update("b", "2")), path(0, update("b", "3"), row("a", "4", mode)),
		})
		if got := w.Weaken(true, model.ForNoKeyUpdate, 0); got != ends {
			t.Errorf("against %s: got %t", mode, got)
		}
	}
}
