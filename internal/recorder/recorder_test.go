package recorder

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/lockdep/lockdep/internal/wire"
	"github.com/lockdep/lockdep/locks"
)

func TestOnlyAPanicIsAFault(t *testing.T) {
	r := &Recorder{}
	w := &watcher{recorder: r}
	w.Failed(errors.New("a message has an impossible length"), nil)

	tap := wire.NewTap(strings.NewReader(""), io.Discard)
	tap.Watch(w, "", 'I')
	tap.Announce(context.Background(), nil, nil, []*wire.Request{nil})

	notes := r.Take().Notes
	if len(notes) != 2 || notes[0].Kind != locks.Untraced || notes[1].Kind != locks.Fault || !strings.Contains(notes[1].Message, "nil pointer") {
		t.Errorf("the notes are %+v", notes)
	}
}
