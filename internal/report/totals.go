package report

import (
	"fmt"
	"slices"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/internal/phrase"
	"github.com/lockdep/lockdep/locks/model"
)

const staleMessage = "this baseline entry no longer matches a finding"

func (r Report) writeStale(p *page) {
	if len(r.Stale) == 0 {
		return
	}
	p.gap()
	p.add("lockdep: note: these baseline entries no longer match a finding")
	for _, entry := range r.sortedStale() {
		p.add(fmt.Sprintf("    %s:%d  %s", entry.File, entry.Line, phrase.Shorten(entry.Text, r.limit(160))))
	}
	p.add("  Remove them with go tool lockdep baseline -prune, so that they cannot hide a new finding.")
}

// writeWatched says what was looked at, after what was not.
func (r Report) writeWatched(p *page) {
	r.writeUnverified(p)
	if len(r.Watched) == 0 {
		return
	}
	rows := [][]string{{"package", "statements", "transactions", "classes", "locking statements with named rows"}}
	var total model.Watched
	for _, pkg := range r.sortedWatched() {
		rows = append(rows, watchedRow(phrase.Printable(pkg.ImportPath), pkg.Watched))
		total.Statements += pkg.Statements
		total.Transactions += pkg.Transactions
		total.Locking += pkg.Locking
		total.Named += pkg.Named
		total.Classes = append(total.Classes, pkg.Classes...)
	}
	if len(r.Watched) > 1 {
		slices.SortFunc(total.Classes, model.Class.Compare)
		total.Classes = slices.Compact(total.Classes)
		rows = append(rows, watchedRow("all", total))
	}
	p.gap()
	p.add("lockdep: watched " + phrase.Count(len(r.Watched), "package"))
	for _, line := range aligned(rows) {
		p.add("    " + line)
	}
}

func watchedRow(name string, w model.Watched) []string {
	named := "none lock rows"
	if w.Locking > 0 {
		named = fmt.Sprintf("%d of %d (%d%%)", w.Named, w.Locking, 100*w.Named/w.Locking)
	}
	return []string{name, fmt.Sprint(w.Statements), fmt.Sprint(w.Transactions), fmt.Sprint(len(w.Classes)), named}
}

// writeTotals ends a report that says anything with the line that a reader of a long log sees first.
func (r Report) writeTotals(p *page, fixes []finding) {
	if len(p.lines) == 0 {
		return
	}
	levels := map[cycles.Level]int{}
	failingRisks, removed, hangs := 0, 0, 0
	for _, f := range fixes {
		if f.Level == cycles.Deadlock && f.Kind.IsHang() {
			hangs++
		} else {
			levels[f.Level]++
		}
		removed += len(f.removes)
		if f.Level == cycles.Risk && r.fails(f.Cycle) {
			failingRisks++
		}
	}
	counts := []string{phrase.Count(levels[cycles.Deadlock], "deadlock")}
	if levels[cycles.Deadlock] == 0 {
		counts[0] = "no deadlock"
	}
	if hangs > 0 {
		counts = append(counts, phrase.Count(hangs, "hang"))
	}
	if risks := levels[cycles.Risk]; risks > 0 {
		counts = append(counts, phrase.Count(risks, "risk"))
	}
	notes := min(len(r.Unverified), 1)
	for _, g := range r.noteGroups() {
		notes += len(g.notes)
	}
	if notes > 0 {
		counts = append(counts, phrase.Count(notes, "note"))
	}
	line := "lockdep: found " + phrase.List(counts) + "."
	if removed > 0 {
		line += fmt.Sprintf(" The same fixes remove %s.", phrase.Count(removed, "more ring"))
	}
	if r.Accepted > 0 {
		line += fmt.Sprintf(" The baseline accepts %s.", phrase.Count(r.Accepted, "other finding"))
	}
	switch {
	case levels[cycles.Risk] == 0, r.OnlyProved:
	case failingRisks == levels[cycles.Risk]:
		line += " Risks fail this run, which is strict."
	case failingRisks > 0:
		line += fmt.Sprintf(" Risks fail this run only in its strict packages, which have %d of them.", failingRisks)
	default:
		line += " Risks fail a run only with LOCKDEP_STRICT=1."
	}
	p.gap()
	r.writeProofTotals(p)
	p.prose("", line)
}
