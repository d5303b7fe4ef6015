package schema

import (
	"github.com/lockdep/lockdep/internal/catalog"
	"github.com/lockdep/lockdep/internal/parser"
)

// A Policy is a rule of row-level security. Either expression may be nil.
type Policy struct {
	Name string
	// Access is what it is for, where 0 stands for reading. ForAll is set in its place for a policy on every command.
	Access       parser.Access
	ForAll       bool
	Using, Check *Expression
}

// A securing is a table under one role.
type securing struct {
	table    catalog.OID
	settings settings
}

var policyCommands = map[string]parser.Access{"a": parser.Inserts, "w": parser.Updates, "d": parser.Deletes}

// Policies returns those to which the connection was subject, if any of the table's call a function.
func (s Scope) Policies(table catalog.OID) []Policy {
	if d := s.snapshot.tables[table]; d == nil || !d.PoliciesCall {
		return nil
	}
	id := securing{table, s.names.settings}
	policies, known := s.snapshot.policies[id]
	if !known {
		want(s.snapshot, &s.snapshot.wantedPolicies, id)
	}
	return policies
}

// loadPolicies leaves out those that another session's DDL keeps it from reading.
func (s *snapshot) loadPolicies(query catalog.Query, wanted []securing, now settings) {
	for _, id := range wanted {
		s.policies[id] = nil
		changes, possible := id.settings.changesFrom(now)
		if !possible {
			continue
		}
		policies, _ := query.ReadPolicies(id.table, changes)
		for _, p := range policies {
			s.policies[id] = append(s.policies[id], Policy{p.Name, policyCommands[p.Command], p.Command == "*", s.cache.expression(p.Using), s.cache.expression(p.Check)})
		}
	}
}
