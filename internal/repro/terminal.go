package repro

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/internal/phrase"
	"github.com/lockdep/lockdep/internal/witness"
	"github.com/lockdep/lockdep/locks/model"
)

// A terminal replays one step of a ring.
type terminal struct {
	number int
	step   cycles.Step
	// isPresent is set if the database has the rows of its example.
	isPresent bool
	// statements ends with the one that waits.
	statements []statement
	rows       []*row
	// held and wanted are the rows at the terminal's two joints. They are nil for a table.
	held, wanted *row
	// spots has the constants that give each variable its value.
	spots map[variable][]spot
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
	return t, t.checkSecrets()
}

// adopt takes over the step's rows. values has those of the whole ring, by the witness's numbers.
func (t *terminal) adopt(rows []witness.Row, values map[int]*value) {
	for _, source := range rows {
		r := &row{Row: source, terminal: t}
		for _, known := range source.Cells {
			if values[known.Variable] == nil {
				values[known.Variable] = &value{}
			}
			c := &cell{known, r, values[known.Variable]}
			r.cells, c.value.cells = append(r.cells, c), append(c.value.cells, c)
		}
		if t.rows = append(t.rows, r); r.Held {
			t.held = r
		}
		if r.Wanted {
			t.wanted = r
		}
	}
}

func (t *terminal) cells(yield func(*cell) bool) {
	for _, r := range t.rows {
		for _, c := range r.cells {
			if !yield(c) {
				return
			}
		}
	}
}

func (t *terminal) name() string { return phrase.Function(t.step.Function) }

func (t *terminal) want() model.Lock { return t.step.Edge.Want }

func (t *terminal) takesJointAt(at int) bool { return at == t.step.Held.At || at == t.want().At }

// halfway reports whether one statement takes both of the step's locks, so that
// the terminal cannot pause between them.
func (t *terminal) halfway() bool { return t.step.Held.At == t.want().At }

// letsGo reports whether the terminal takes a lock and gives it up again on its way.
func (t *terminal) letsGo() bool {
	return slices.ContainsFunc(slices.Concat(t.statements...), func(l parser.Lexeme) bool {
		return l.Is("rollback") || unlocks(l)
	})
}

// mayHaveFailed reports whether a statement is undone at once by ROLLBACK TO, and leaves
// no lock. An example does not say which of those the server rejected.
func (t *terminal) mayHaveFailed(at int) bool {
	s := t.statements[at]
	return at < t.want().At && t.statements[at+1].beginsWith("rollback") && !s.beginsWith("savepoint", "release", "rollback") &&
		!slices.ContainsFunc(s, unlocks) && !slices.ContainsFunc(t.step.Edge.Held, func(l model.Lock) bool { return l.At == at })
}

func unlocks(l parser.Lexeme) bool {
	return strings.HasPrefix(strings.ToLower(l.Text), "pg_advisory_unlock")
}

// lines returns the statements as psql is to get them.
func (t *terminal) lines() ([]string, error) {
	var edits []edit
	for c := range t.cells {
		for _, s := range t.spots[c.variable()] {
			if c.changed() {
				edits = append(edits, edit{s, strings.TrimSuffix(s.text, c.Text) + c.now()})
			}
		}
	}
	var lines []string
	for at, s := range t.statements {
		if t.mayHaveFailed(at) {
			continue
		}
		line, err := s.line(slices.DeleteFunc(slices.Clone(edits), func(e edit) bool { return e.at != at }))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", t.name(), err)
		}
		lines = append(lines, line)
	}
	return lines, nil
}
