package locks

import (
	"slices"

	"github.com/lockdep/lockdep/fkeys"
	"github.com/lockdep/lockdep/internal/parser"
)

// A need is one use of a table or function. Following it asks the catalog for
// everything that the use can reach.
type need struct {
	oid    fkeys.OID
	access parser.Access
	rekeys bool
}

// settle reports whether the needs followed so far were all met. If they were
// not, they will be followed again after the next lookup.
func (s *schema) settle() bool {
	met := !s.Wanting()
	if !met {
		for _, n := range s.following {
			delete(s.followed, n)
		}
	}
	s.following = s.following[:0]
	return met
}

func (s *schema) follow(n need) (isNew bool) {
	if s.followed[n] {
		return false
	}
	put(&s.followed, n, true)
	s.following = append(s.following, n)
	return true
}

func (s *schema) need(statement *parser.Statement, path searchPath) {
	if statement.Command == parser.Define && !s.session.ledger.ddl.Load() && statement.Query == nil {
		return
	}
	for i := range statement.Tables {
		use := &statement.Tables[i]
		if t := s.find(use.Name, path); t != nil {
			s.needTable(t, use.Access, use.Sets)
		}
	}
	for _, name := range statement.Functions {
		for _, function := range s.overloads(name, path) {
			s.needFunction(function, path)
		}
	}
	for _, change := range statement.Changes {
		if change.Effect == parser.Create || change.Effect == parser.CreateTemporary {
			continue
		}
		if t := s.find(change.Table, path); t != nil {
			s.needNeighbours(t, change.Cascade)
		}
	}
	if statement.Body != nil {
		s.needBody(statement.Body, path)
	}
}

func (s *schema) needBody(body *parser.Body, path searchPath) {
	for _, statement := range body.Statements {
		s.need(statement, path)
	}
}

func (s *schema) needFunction(function *fkeys.Function, path searchPath) {
	if function != nil && s.follow(need{oid: function.OID}) {
		s.needBody(s.body(function), path.within(function))
	}
}

func (s *schema) needTable(t *fkeys.Table, access parser.Access, sets []string) {
	rekeys := slices.ContainsFunc(t.ReferencedBy, func(key *fkeys.ForeignKey) bool { return overlaps(key.ParentColumns, sets) })
	if !s.follow(need{t.OID, access, rekeys}) {
		return
	}
	if t.Kind == fkeys.View {
		s.needView(t, access, sets)
	}
	if access == 0 {
		return
	}
	for _, trigger := range t.Triggers {
		if trigger.Function != 0 {
			function, _ := s.FunctionByOID(trigger.Function)
			s.needFunction(function, nil)
		}
	}
	for _, column := range t.Columns {
		for _, oid := range column.Calls {
			function, _ := s.FunctionByOID(oid)
			s.needFunction(function, nil)
		}
	}
	for _, key := range t.References {
		s.TableByOID(key.Parent)
	}
	for _, key := range t.ReferencedBy {
		if access&parser.Deletes == 0 && !rekeys {
			break
		}
		child, _ := s.TableByOID(key.Child)
		switch {
		case child == nil, !acts(key.OnDelete) && !acts(key.OnUpdate):
		case key.OnDelete == fkeys.Cascade:
			s.needTable(child, parser.Deletes|parser.Updates, key.Columns)
		default:
			s.needTable(child, parser.Updates, key.Columns)
		}
	}
}

func (s *schema) needView(view *fkeys.Table, access parser.Access, sets []string) {
	definition := s.definition(view)
	s.need(definition, nil)
	for _, use := range definition.Tables {
		if t := s.find(use.Name, nil); t != nil {
			s.needTable(t, access, sets)
		}
	}
}

// needNeighbours asks for the tables that DDL on t can lock.
func (s *schema) needNeighbours(t *fkeys.Table, cascade bool) {
	const defines = parser.Access(1 << 7)
	s.describe(t) // so that the ledger learns the class that it has now
	if !s.follow(need{t.OID, defines, cascade}) {
		return
	}
	s.needTable(t, parser.Inserts, nil) // for its parents and triggers
	if t.Kind == fkeys.MaterializedView {
		s.needView(t, 0, nil)
	}
	for _, key := range t.ReferencedBy {
		if child, _ := s.TableByOID(key.Child); child != nil && cascade {
			s.needNeighbours(child, true)
		}
	}
	for i := 0; cascade && i < len(t.Views); i++ {
		if view := s.byOID(t.Views[i]); view != nil {
			s.needNeighbours(view, true)
		}
	}
}

// hasTables reports whether every table that a statement names exists.
func (s *schema) hasTables(statement *parser.Statement) bool {
	exists := func(name parser.Name) bool { return s.session.isPrivate(name) || s.find(name, nil) != nil }
	return !slices.ContainsFunc(statement.Tables, func(use parser.TableUse) bool { return !exists(use.Name) }) &&
		!slices.ContainsFunc(statement.Changes, func(c parser.Change) bool { return c.Effect != parser.Create && !exists(c.Table) })
}

// acts reports whether a foreign key's action writes the child's rows.
func acts(action fkeys.Action) bool { return action != fkeys.NoAction && action != fkeys.Restrict }

func overlaps(a, b []string) bool {
	return slices.ContainsFunc(a, func(name string) bool { return slices.Contains(b, name) })
}
