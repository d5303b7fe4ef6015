package catalog_test

import (
	"errors"
	"testing"

	"github.com/lockdep/lockdep/internal/catalog"
)

func TestOnlyEnded(t *testing.T) {
	for _, c := range []struct {
		why, before, after string
		own                uint64
		want               bool
	}{
		{"nothing ran", "10:10:", "10:10:", 0, true},
		{"only our own ran", "10:10:", "13:13:", 3, true},
		{"one more ran", "10:10:", "14:14:", 3, false},
		{"one that was running may have committed", "8:10:8", "13:13:", 3, false},
		{"one began among ours and is still running", "10:10:", "11:14:11", 3, false},
	} {
		var before, after catalog.Progress
		if err := errors.Join(before.UnmarshalText([]byte(c.before)), after.UnmarshalText([]byte(c.after))); err != nil {
			t.Fatal(err)
		}
		if got := after.OnlyEnded(c.own, before); got != c.want {
			t.Errorf("%s: got %t", c.why, got)
		}
	}
}
