package repro

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/internal/phrase"
	"github.com/lockdep/lockdep/locks/model"
)

// A terminal replays one step of a ring.
type terminal struct {
	number int
	step   cycles.Step
	// statements ends with the one that waits.
	statements []statement
	// held and wanted are the instances at the terminal's two joints, as its test
	// had them. They are nil for a table and for unnamed rows.
	held, wanted model.Instance
	renamings    []renaming
}

// A renaming has a terminal use another instance than its test did.
type renaming struct {
	class    model.Class
	from, to model.Instance
	edits    []edit
}

func newTerminal(number int, step cycles.Step) (*terminal, error) {
	t := &terminal{number: number, step: step}
	path, want := step.Edge.Path, step.Edge.Want
	switch {
	case path == nil:
		return t, errors.New("no example of the path was kept")
	case want.At < 0 || want.At >= len(path.Example):
		return t, errors.New("the path is longer than the example that lockdep keeps of it")
	}
	for _, example := range path.Example[:want.At+1] {
		s, err := newStatement(example)
		if err != nil {
			return t, fmt.Errorf("%s: %w", phrase.Shorten(example.SQL, 60), err)
		}
		t.statements = append(t.statements, s)
	}
	if len(want.Instances) > 0 {
		t.wanted = want.Instances[0]
	}
	return t, nil
}

func (t *terminal) name() string { return phrase.Function(t.step.Function) }

func (t *terminal) want() model.Lock { return t.step.Edge.Want }

// locks returns all that the terminal holds, and what it wants.
func (t *terminal) locks() []model.Lock {
	return slices.Concat([]model.Lock{t.step.Held}, t.step.Edge.Held, []model.Lock{t.want()})
}

// halfway reports whether one statement takes both of the step's locks, so that
// the terminal cannot pause between them.
func (t *terminal) halfway() bool { return t.step.Held.At == t.want().At }

// renamed returns the instance that the script uses in place of the test's.
func (t *terminal) renamed(class model.Class, instance model.Instance) model.Instance {
	for _, r := range t.renamings {
		if r.class == class && r.from.Is(instance) {
			return r.to
		}
	}
	return instance
}

func (t *terminal) edits() (edits []edit) {
	for _, r := range t.renamings {
		edits = append(edits, r.edits...)
	}
	return edits
}

// references finds where statements that took no new lock on a renamed instance
// plainly mean it: by its table and key, by a column named after its table, or
// by a value too long to be a coincidence.
func (t *terminal) references(r renaming) (edits []edit) {
	const distinctive = 8
	for at, s := range t.statements {
		onTable := slices.ContainsFunc(s, func(l parser.Lexeme) bool { return l.Is(r.class.Name) || l.Is(`"`+r.class.Name+`"`) })
		for i, l := range s {
			for _, made := range r.edits {
				sameKey := onTable && l.Column != "" && l.Column == t.statements[made.at][made.lexeme].Column
				if mentions(l, made.from) && (sameKey || refersTo(l.Column, r.class) || len(made.from) >= distinctive) {
					edits = append(edits, edit{at, i, made.from, made.to})
				}
			}
		}
	}
	return edits
}

// letsGo reports whether the terminal takes a lock and gives it up again on its way.
func (t *terminal) letsGo() bool {
	return slices.ContainsFunc(slices.Concat(t.statements...), func(l parser.Lexeme) bool {
		return l.Is("rollback") || strings.HasPrefix(strings.ToLower(l.Text), "pg_advisory_unlock")
	})
}

// lines returns the statements as psql is to get them.
func (t *terminal) lines() ([]string, error) {
	edits := t.edits()
	for _, r := range t.renamings {
		for _, e := range t.references(r) {
			if !t.contradicts([]edit{e}) {
				edits = append(edits, e)
			}
		}
	}
	var lines []string
	for at, s := range t.statements {
		line, err := s.line(slices.DeleteFunc(slices.Clone(edits), func(e edit) bool { return e.at != at }))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", t.name(), err)
		}
		lines = append(lines, line)
	}
	return lines, nil
}
