package replay

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// A path may insert a row, and then its children under the key that the server gave. In a play
// the server gives another, so the children get a parent that is made for them.

// A parent is a row that a foreign key found missing.
type parent struct {
	table string
	key   row
}

// missingParent reads a foreign key's violation. In every language its detail has "(columns)=(values)".
func (s *Sessions) missingParent(ctx context.Context, failure error) (p parent, found bool) {
	const foreignKeyViolation = "23503"
	var violation *pgconn.PgError
	if !errors.As(failure, &violation) || violation.Code != foreignKeyViolation {
		return p, false
	}
	child, err := s.table(ctx, pgx.Identifier{violation.SchemaName, violation.TableName}.Sanitize())
	if err != nil {
		return p, false
	}
	_, rest, _ := strings.Cut(violation.Detail, ")=(")
	values := strings.Split(rest[:max(0, strings.LastIndex(rest, ")"))], ", ")
	i := slices.IndexFunc(child.ForeignKeys, func(k foreignKey) bool { return k.Name == violation.ConstraintName && len(k.To) == len(values) })
	if i < 0 || rest == "" {
		return p, false
	}
	p = parent{child.ForeignKeys[i].Parent, row{}}
	for j, column := range child.ForeignKeys[i].To {
		p.key[column] = &values[j]
	}
	return p, !slices.ContainsFunc(s.parents, func(other parent) bool { return other.String() == p.String() })
}

func (p parent) String() string { return p.table + " WHERE " + p.key.condition() }

func (s *Sessions) provideParent(ctx context.Context, p parent) error {
	t, err := s.table(ctx, p.table)
	if err == nil {
		_, err = s.ensure(ctx, t, p.key, 0)
	}
	return err
}

// Parents names the tables in which the last play needed such a row.
func (s *Sessions) Parents() (tables []string) {
	for _, p := range s.parents {
		tables = append(tables, p.table)
	}
	return slices.Compact(tables)
}
