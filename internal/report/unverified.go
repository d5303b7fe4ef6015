package report

import "github.com/lockdep/lockdep/internal/phrase"

const unverifiedRemedy = "Give each a TestMain that calls lockdeptest.Verify, unless its tests never use the database."

func (r Report) unverifiedMessage() string {
	return "the tests of " + phrase.Count(len(r.Unverified), "package") + " link the tracer and ran no Verify, so their locks are not checked"
}

func (r Report) writeUnverified(p *page) {
	if len(r.Unverified) == 0 {
		return
	}
	p.gap()
	p.add("lockdep: note: " + r.unverifiedMessage())
	for _, pkg := range r.Unverified {
		p.add("    " + pkg)
	}
	p.add("  " + unverifiedRemedy)
}
