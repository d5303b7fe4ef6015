package prover

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/internal/parser"
	"github.com/lockdep/lockdep/internal/replay"
	"github.com/lockdep/lockdep/locks/model"
)

// Where each test has a schema that its SQL names, the other paths of a ring move to this test's.

func qualifiedTables(path *model.Path) (names []parser.Name) {
	if path == nil {
		return nil
	}
	for _, example := range path.Example {
		statements, _ := parser.Parse(example.SQL) // A play refuses one that does not parse.
		for _, s := range statements {
			for _, use := range s.Tables {
				if use.Name.Schema != "" && !slices.Contains(names, use.Name) {
					names = append(names, use.Name)
				}
			}
		}
	}
	return names
}

func schemasOf(path *model.Path) (schemas []string) {
	for _, name := range qualifiedTables(path) {
		if !slices.Contains(schemas, name.Schema) {
			schemas = append(schemas, name.Schema)
		}
	}
	return schemas
}

// schemaMoves maps each other schema that a finding names to one of this test's that has the same table.
func schemaMoves(ctx context.Context, sessions *replay.Sessions, c cycles.Cycle, own []string) (map[string]string, error) {
	moves := map[string]string{}
	for _, s := range slices.Concat(c.Ring, c.Steps) {
		for _, name := range qualifiedTables(s.Edge.Path) {
			for _, schema := range own {
				if moves[name.Schema] != "" || slices.Contains(own, name.Schema) {
					break
				}
				if has, err := sessions.HasTable(ctx, schema, name.Name); err != nil {
					return nil, err
				} else if has {
					moves[name.Schema] = schema
				}
			}
		}
	}
	return moves, nil
}

func (r rerun) movedTo(moves map[string]string) rerun {
	if len(moves) == 0 {
		return r
	}
	return r.withExamples(func(s model.Statement) model.Statement {
		s.SQL = requalified(s.SQL, moves)
		return s
	})
}

func requalified(sql string, moves map[string]string) string {
	lexemes, err := parser.Lexemes(sql)
	if err != nil {
		return sql
	}
	for i := 1; i < len(lexemes); i++ {
		if to := moves[lexemes[i-1].Identifier()]; to != "" && lexemes[i].Is(".") {
			lexemes[i-1].Text = pgx.Identifier{to}.Sanitize()
		}
	}
	return parser.JoinLexemes(lexemes)
}
