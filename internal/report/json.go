package report

import (
	"encoding/json"
	"io"
	"slices"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/internal/callsite"
	"github.com/lockdep/lockdep/internal/proof"
	"github.com/lockdep/lockdep/locks/model"
)

// jsonVersion goes up when a field is removed or changes its meaning.
const jsonVersion = 1

// These types are the format, apart from those of the engine so that it can
// change. They leave out the tests' values, except as SQL spells them.
type (
	jsonReport struct {
		Version    int           `json:"version"`
		Strict     bool          `json:"strict"`
		Findings   []jsonFinding `json:"findings"`
		Notes      []jsonNote    `json:"notes"`
		Accepted   int           `json:"accepted"`
		Stale      []StaleEntry  `json:"stale"`
		Watched    []jsonPackage `json:"watched"`
		Unverified []string      `json:"unverified,omitempty"`
	}
	jsonFinding struct {
		ID       string       `json:"id"`
		Level    cycles.Level `json:"level"`
		Fails    bool         `json:"fails"`
		Kind     cycles.Kind  `json:"kind"`
		Doubt    cycles.Doubt `json:"doubt,omitempty"`
		Title    string       `json:"title"`
		Classes  []string     `json:"classes"`
		Guard    string       `json:"guard,omitempty"`
		Ring     []jsonStep   `json:"ring"`
		Steps    []jsonStep   `json:"steps"`
		Remedies []string     `json:"remedies"`
		Proof    jsonProof    `json:"proof,omitzero"`
	}
	jsonProof struct {
		Outcome proof.Outcome `json:"outcome"`
		Detail  string        `json:"detail"`
	}
	jsonStep struct {
		Function  string          `json:"function"`
		Test      string          `json:"test,omitempty"`
		New       bool            `json:"new,omitempty"`
		Migration bool            `json:"migration,omitempty"`
		Holds     jsonLock        `json:"holds"`
		Wants     jsonLock        `json:"wants"`
		Order     *model.KeyOrder `json:"order,omitempty"`
		Hang      *model.Hang     `json:"hang,omitempty"`
	}
	jsonLock struct {
		Class   string        `json:"class"`
		Mode    model.Mode    `json:"mode"`
		File    string        `json:"file,omitempty"`
		Line    int           `json:"line,omitempty"`
		SQL     string        `json:"sql"`
		Through []model.Cause `json:"through,omitempty"`
		Stack   []model.Frame `json:"stack,omitempty"`
	}
	jsonNote struct {
		Kind    model.NoteKind `json:"kind"`
		Message string         `json:"message"`
		Remedy  string         `json:"remedy,omitempty"`
		SQL     string         `json:"sql,omitempty"`
		Stack   []model.Frame  `json:"stack,omitempty"`
	}
	jsonPackage struct {
		Package      string   `json:"package"`
		Strict       bool     `json:"strict,omitempty"`
		Statements   int      `json:"statements"`
		Transactions int      `json:"transactions"`
		Locking      int      `json:"locking"`
		Named        int      `json:"named"`
		Classes      []string `json:"classes"`
	}
)

// JSON writes the whole report in the versioned format.
func JSON(w io.Writer, r Report) error {
	notes := slices.SortedFunc(slices.Values(r.Notes), compareNotes)
	notes = slices.CompactFunc(notes, func(a, b model.Note) bool { return compareNotes(a, b) == 0 })
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(jsonReport{
		Version:  jsonVersion,
		Strict:   r.Strict,
		Findings: each(r.sortedCycles(), r.jsonFinding),
		Notes: each(notes, func(n model.Note) jsonNote {
			return jsonNote{n.Kind, n.Message, n.Remedy, n.SQL, callsite.Frames(n.Site)}
		}),
		Accepted: r.Accepted,
		Stale:    append([]StaleEntry{}, r.sortedStale()...),
		Watched: each(r.sortedWatched(), func(p Package) jsonPackage {
			return jsonPackage{p.ImportPath, p.Strict, p.Statements, p.Transactions, p.Locking, p.Named, each(p.Classes, model.Class.String)}
		}),
		Unverified: r.Unverified,
	})
}

func (r Report) jsonFinding(c cycles.Cycle) jsonFinding {
	isNew := r.newSteps(c)
	step := func(s cycles.Step) jsonStep {
		lock := func(l model.Lock) jsonLock {
			lead := callsite.Split(l.Site, s.Function).Lead
			return jsonLock{l.Class.String(), l.Mode, lead.File, lead.Line, l.SQL, l.Through, callsite.Frames(l.Site)}
		}
		return jsonStep{s.Function, testOf(s), isNew(s), isMigration(s), lock(s.Held), lock(s.Edge.Want), s.Held.Source, s.Edge.Want.Hang}
	}
	return jsonFinding{
		ID:       ID(c),
		Level:    c.Level,
		Fails:    r.fails(c),
		Kind:     c.Kind,
		Doubt:    c.Doubt,
		Title:    title(c),
		Classes:  each(c.Classes, model.Class.String),
		Guard:    c.Guard.String(),
		Ring:     each(c.Ring, step),
		Steps:    each(slices.SortedStableFunc(slices.Values(c.Steps), compareSteps), step),
		Remedies: append([]string{}, remedies(r.finding(c))...),
		Proof:    jsonProof{r.Proofs[ID(c)].Outcome, r.Proofs[ID(c)].Detail},
	}
}

// each converts every item. The result is never nil, so it is never null in JSON.
func each[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
