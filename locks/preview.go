package locks

import (
	"slices"

	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/locks/internal/held"
	"github.com/lockdep/lockdep/locks/internal/keyorder"
)

// Preview returns the edges of the path that these executions would end: the open transaction,
// or they themselves outside any. It records nothing, and returns nil if they end no path.
// Call it after [Session.ExpectExecutions].
func (s *Session) Preview(next []Execution, withSecrets bool) []Edge {
	s.mu.Lock()
	defer s.mu.Unlock()
	var t transaction
	if s.open != nil {
		t = *s.open
	}
	commands := s.upcoming(next)
	last := commands[len(commands)-1]
	t.ended, t.rolledBack = true, last.statement.Command == parser.Rollback
	t.explicit = t.explicit || slices.ContainsFunc(commands, func(x *executed) bool { return x.statement.Command == parser.Begin })
	if t.begun || t.explicit && !t.rolledBack && last.statement.Command != parser.Commit {
		return nil
	}
	if t.statements = slices.Concat(t.statements, commands); t.rolledBack {
		s.considerSandbox(&t, last.Caller)
	}
	copyOf := func(x *executed) *executed {
		copied := *x
		if withSecrets {
			copied.searched, copied.secrets, copied.shown = true, nil, ""
		}
		return &copied
	}
	for i, x := range t.statements {
		t.statements[i] = copyOf(x)
	}

	s.analyseFinished()
	collector := new(held.Collector)
	a := s.ledger.analyser(collector.Tracker())
	for _, earlier := range s.analyser.tracker.SessionStatements() {
		if x, isOurs := earlier.Source.(*executed); isOurs {
			a.analyse(&transaction{transactionSoFar: transactionSoFar{statements: []*executed{copyOf(x)}}, ended: true})
		}
	}
	a.analyse(&t)
	edges, feeds, _, _ := collector.Take()
	if edges, _ = keyorder.Decide(edges, feeds); !withSecrets {
		s.ledger.secrets.Hide(edges, nil, nil)
	}
	return edges
}

// upcoming returns the commands of executions that are about to be sent, as if they had run.
func (s *Session) upcoming(next []Execution) []*executed {
	commands := (&flight{session: s, executions: next}).commands()
	for _, x := range commands {
		x.omitLargeArguments()
		x.names = s.names.Scope()
	}
	return commands
}
