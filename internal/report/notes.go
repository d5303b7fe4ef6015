package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/internal/callsite"
	"github.com/lockdep/lockdep/internal/phrase"
	"github.com/lockdep/lockdep/locks/model"
)

const (
	messagesPerKind = 4
	sitesPerMessage = 2
	framesPerNote   = 4
)

// openOrder is the kind given to findings of level note, to list them with the notes.
const openOrder model.NoteKind = "order"

// A noteGroup is the statements of which one thing is said.
type noteGroup struct {
	kind    model.NoteKind
	message string
	remedy  string
	notes   []model.Note
}

func compareNotes(a, b model.Note) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Message, b.Message), cmp.Compare(a.Remedy, b.Remedy),
		cmp.Compare(a.SQL, b.SQL), compareSites(a.Site, b.Site))
}

// asNotes words a finding of level note as one note for each of its paths.
func asNotes(f finding) []model.Note {
	note := model.Note{Kind: openOrder, Message: title(f.Cycle)}
	if f.Kind == cycles.Unfinished {
		return []model.Note{{Kind: model.Limit, Message: note.Message, Remedy: remedies(f)[0]}}
	}
	if f.Doubt == cycles.OneDirection && len(f.Classes) == 1 {
		note.Message = fmt.Sprintf("the tests locked %s of %s in one direction only", members(f.Classes[0]), phrase.Class(f.Classes[0]))
		note.Remedy = "That is safe if the code sorts them. If it does not, a test that passes them in reverse will show it."
	} else if why := doubt(f.Cycle); why != "" {
		note.Message += ", but " + why
	}
	var notes []model.Note
	for _, p := range f.paths {
		s := callsite.Split(p.Edge.Want.Site, p.Function)
		note.SQL, note.Site = p.Edge.Want.SQL, nil
		if s.Lead != (model.Frame{}) {
			note.Site = &model.Site{Frames: append([]model.Frame{s.Lead}, s.Outer...)}
		}
		notes = append(notes, note)
	}
	return notes
}

// noteGroups returns the notes by kind, with each kind's commonest message first.
// A statement counts once, however many callers it has.
func (r Report) noteGroups() []noteGroup {
	notes := slices.Clone(r.Notes)
	if !r.Full {
		guards := r.possibleGuards()
		notes = slices.DeleteFunc(notes, func(n model.Note) bool {
			return n.Class != model.Class{} && !guards[lockSite{n.Class, callsite.Code(n.Site)}]
		})
	}
	for _, c := range r.Cycles {
		if c.Level == cycles.Note {
			notes = append(notes, asNotes(r.finding(c))...)
		}
	}
	slices.SortFunc(notes, compareNotes)
	notes = slices.CompactFunc(notes, func(a, b model.Note) bool {
		if a.SQL != "" {
			a.Site, b.Site = innermost(a.Site), innermost(b.Site)
		}
		return compareNotes(a, b) == 0
	})

	var groups []noteGroup
	for _, n := range notes {
		if last := len(groups) - 1; last < 0 || groups[last].kind != n.Kind || groups[last].message != n.Message || groups[last].remedy != n.Remedy {
			groups = append(groups, noteGroup{kind: n.Kind, message: n.Message, remedy: n.Remedy})
		}
		group := &groups[len(groups)-1]
		group.notes = append(group.notes, n)
	}
	slices.SortStableFunc(groups, func(a, b noteGroup) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(len(b.notes), len(a.notes)))
	})
	return groups
}

type lockSite struct {
	class model.Class
	code  string
}

// possibleGuards returns the locks that could end a finding, if their rows were known to be
// the same. The names of any other rows would change nothing that the report says.
func (r Report) possibleGuards() map[lockSite]bool {
	guards := map[lockSite]bool{}
	for _, c := range r.Cycles {
		for i := 0; c.Level != cycles.Note && len(c.Ring) == 2 && i < len(c.Ring); i++ {
			for _, l := range c.Ring[i].Edge.Held {
				if slices.ContainsFunc(c.Ring[1-i].Edge.Held, func(other model.Lock) bool { return other.Class == l.Class && other.Mode.Conflicts(l.Mode) }) &&
					!slices.Contains(c.Classes, l.Class) {
					guards[lockSite{l.Class, callsite.Code(l.Site)}] = true
				}
			}
		}
	}
	return guards
}

func innermost(site *model.Site) *model.Site {
	frames := callsite.Frames(site)
	return &model.Site{Frames: frames[:min(1, len(frames))]}
}

// shownNotes returns the groups worth reading, and counts the notes of the others by kind.
func (r Report) shownNotes() (shown []noteGroup, hidden map[model.NoteKind]int) {
	hidden = map[model.NoteKind]int{}
	perKind := map[model.NoteKind]int{}
	for _, g := range r.noteGroups() {
		if perKind[g.kind]++; perKind[g.kind] > r.limit(messagesPerKind) {
			hidden[g.kind] += len(g.notes)
		} else {
			shown = append(shown, g)
		}
	}
	return shown, hidden
}

func (r Report) writeNotes(p *page) {
	shown, hidden := r.shownNotes()
	for i, g := range shown {
		if i == 0 || shown[i-1].remedy != g.remedy {
			p.gap()
		}
		p.add("lockdep: note: " + phrase.Shorten(g.message, r.limit(240)))
		r.writeNoteSites(p, g)
		if last := i == len(shown)-1 || shown[i+1].remedy != g.remedy; last && g.remedy != "" {
			p.prose("  ", g.remedy)
		}
	}
	if len(hidden) > 0 {
		var counts []string
		for _, kind := range slices.Sorted(maps.Keys(hidden)) {
			counts = append(counts, fmt.Sprintf("%s of kind %q", phrase.Count(hidden[kind], "more note"), kind))
		}
		p.gap()
		p.add(fmt.Sprintf("lockdep: not shown: %s. See %s", phrase.List(counts), showAll))
	}
}

func (r Report) writeNoteSites(p *page, g noteGroup) {
	listed := g.notes[:min(r.limit(sitesPerMessage), len(g.notes))]
	for _, n := range listed {
		if n.SQL != "" {
			p.add("    " + statement(n.SQL, r.limit(proseWidth)))
		}
		if frames := callsite.Frames(n.Site); len(frames) > 0 {
			p.add("      at " + chain(frames, r.limit(framesPerNote)))
		}
	}
	if more := len(g.notes) - len(listed); more > 0 {
		p.add(fmt.Sprintf("    and %d more", more))
	}
}
