package report

import (
	"strings"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/internal/phrase"
	"github.com/lockdep/lockdep/internal/proof"
)

func (r Report) isProved(c cycles.Cycle) bool {
	return len(r.Proofs) > 0 && r.Proofs[ID(c)].Outcome == proof.Proved
}

// Heading names a finding in one line.
func Heading(c cycles.Cycle) string {
	if c.Kind.IsHang() && c.Level == cycles.Deadlock {
		return "hang: " + title(c)
	}
	return string(c.Level) + ": " + title(c)
}

func (f finding) heading() string {
	if f.proof.Outcome == proof.Proved {
		return Heading(f.Cycle) + " (proved)"
	}
	return Heading(f.Cycle)
}

// ProofLines says how a finding fared on the server.
func ProofLines(result proof.Result) []string {
	var p page
	writeProof(&p, result)
	return p.lines
}

func writeProof(p *page, result proof.Result) {
	if result.Outcome == "" {
		return
	}
	lines := each(strings.Split(result.Detail, "\n"), phrase.Printable)
	p.prose("  ", phrase.Printable(string(result.Outcome))+": "+lines[0])
	for _, line := range lines[1:] {
		p.add("    " + line)
	}
}

// writeProofTotals says how far the server has been asked.
func (r Report) writeProofTotals(p *page) {
	var proved, untried int
	for _, c := range r.Cycles {
		outcome := r.Proofs[ID(c)].Outcome
		proved += count(outcome == proof.Proved)
		untried += count(outcome == "" && (r.fails(c) || c.Level == cycles.Deadlock) && c.Kind != cycles.Detected)
	}
	switch {
	case r.OnlyProved:
		p.add("lockdep: only proved findings fail this check, and the server has proved " + phrase.Count(proved, "finding") + ".")
	case proved > 0:
		p.add("lockdep: the server has proved " + phrase.Count(proved, "finding") + ".")
	}
	if untried > 0 {
		p.add("lockdep: to try the findings on the server, run: go tool lockdep prove")
	}
}
