package phrase_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/lockdep/lockdep/internal/phrase"
)

func TestAnErrorKeepsOnlyItsOwnLineBreaks(t *testing.T) {
	first, second := errors.New("table a\x1b[2J\nb"), errors.New("bad\n  Mend it")
	got := phrase.Error(fmt.Errorf("in c\rd: %w; see\a", errors.Join(first, second)))
	if want := `lockdep: in c\rd: table a\x1b[2J\nb` + "\nlockdep: bad\n  Mend it; see" + `\a` + "\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
