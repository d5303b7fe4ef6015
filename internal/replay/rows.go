package replay

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/lockdep/lockdep/internal/repro"
)

// This file makes the rows that a plan needs and the database lacks. Several sessions must see
// them, so they are committed, and removed afterwards.

// A row has some columns' values as text. NULL is nil.
type row map[string]*string

type madeRow struct {
	table *table
	key   row
}

func literal(text string) string {
	return "E'" + strings.NewReplacer(`\`, `\\`, "'", "''").Replace(text) + "'"
}

func spell(text *string) string {
	if text == nil {
		return "NULL"
	}
	return literal(*text)
}

func (r row) condition() string {
	terms := []string{"true"}
	for _, name := range slices.Sorted(maps.Keys(r)) {
		if r[name] == nil {
			terms = append(terms, quoted(name)+" IS NULL")
		} else {
			terms = append(terms, quoted(name)+" = "+spell(r[name]))
		}
	}
	return strings.Join(terms, " AND ")
}

// provide leaves out a row that is known only by expressions.
func (s *Sessions) provide(ctx context.Context, f repro.Fixture) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	var name string
	if err := s.watcher.QueryRow(ctx, "SELECT quote_ident($1)", f.Class.Name).Scan(&name); err != nil {
		return err
	}
	t, err := s.table(ctx, name)
	if err != nil {
		return err
	}
	given := row{}
	for _, pin := range f.Columns() {
		if t.column(pin.Column) == nil {
			return nil
		}
		given[pin.Column] = &pin.Value
	}
	_, err = s.ensure(ctx, t, given, 0)
	return err
}

func (s *Sessions) find(ctx context.Context, t *table, like row) (row, error) {
	return s.rowOf(ctx, t, "SELECT %s FROM "+strings.ReplaceAll(t.Name+" WHERE "+like.condition(), "%", "%%")+" LIMIT 1")
}

// rowOf returns nil if a statement, whose %s stands for the table's columns, gives no row.
func (s *Sessions) rowOf(ctx context.Context, t *table, format string) (row, error) {
	var columns []string
	for _, c := range t.Columns {
		columns = append(columns, quoted(c.Name)+"::text")
	}
	var texts []*string
	err := s.watcher.QueryRow(ctx, fmt.Sprintf(format, "ARRAY["+strings.Join(columns, ", ")+"]")).Scan(&texts)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	}
	found := row{}
	for i, text := range texts {
		found[t.Columns[i].Name] = text
	}
	return found, err
}

// ensure returns a row with the given values, which it makes if there is none.
func (s *Sessions) ensure(ctx context.Context, t *table, given row, depth int) (row, error) {
	if found, err := s.find(ctx, t, given); found != nil || err != nil {
		return found, err
	}
	return s.makeRow(ctx, t, given, depth)
}

// makeRow copies a row of the table, if it has any, since that passes its checks.
func (s *Sessions) makeRow(ctx context.Context, t *table, given row, depth int) (row, error) {
	const maxDepth = 8
	switch {
	case depth > maxDepth:
		return nil, fmt.Errorf("the foreign keys of %s go round, or too deep", t.Name)
	case !t.CanDelete:
		return nil, fmt.Errorf("the tests' role may not delete from %s, so the row would stay", t.Name)
	case t.AlwaysFires:
		return nil, fmt.Errorf("%s has a trigger or a rule that cannot be kept from firing", t.Name)
	case len(given) == 0 && len(t.Keys) == 0:
		return nil, fmt.Errorf("%s has no key by which to remove a row again", t.Name)
	}
	values, err := s.find(ctx, t, nil)
	if err != nil {
		return nil, err
	}
	if values == nil {
		values = row{}
	}
	maps.Copy(values, given)
	renewed, err := s.partKeys(ctx, t, values, given)
	if err != nil {
		return nil, err
	}
	for _, k := range t.ForeignKeys {
		if err := s.adopt(ctx, t, k, values, given, renewed, depth); err != nil {
			return nil, err
		}
	}
	var columns, expressions []string
	for _, c := range t.Columns {
		text, isSet := values[c.Name]
		expression := spell(text)
		switch {
		case renewed[c.Name]:
			expression = "(" + c.unused(t) + ")::" + c.Type
		case !isSet && c.Required:
			expression = "(" + c.sample() + ")::" + c.Type
		case !isSet:
			expression = "DEFAULT"
		}
		columns, expressions = append(columns, quoted(c.Name)), append(expressions, expression)
	}
	insert := fmt.Sprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE VALUES (%s)", t.Name, strings.Join(columns, ", "), strings.Join(expressions, ", "))
	var made row
	err = s.withoutTriggers(ctx, t, func() (err error) {
		made, err = s.rowOf(ctx, t, strings.ReplaceAll(insert, "%", "%%")+" RETURNING %s")
		return err
	})
	if err != nil {
		return nil, err
	}
	key := maps.Clone(given)
	for _, name := range slices.Concat(t.Keys...) {
		if t.column(name) != nil && (len(given) == 0 || slices.Contains(t.Keys[0], name)) {
			key[name] = made[name]
		}
	}
	s.made = append(s.made, madeRow{t, key})
	return made, nil
}

// partKeys picks a column to get an unused value, in each unique key that another row may have.
func (s *Sessions) partKeys(ctx context.Context, t *table, values, given row) (renewed map[string]bool, err error) {
	renewed = map[string]bool{}
	for _, key := range t.Keys {
		known := row{}
		var plain, referring []string
		for _, name := range key {
			_, isGiven := given[name]
			if text, ok := values[name]; ok {
				known[name] = text
			}
			switch c := t.column(name); {
			case c == nil, isGiven:
			case t.foreignKeyOf(name) != nil:
				referring = append(referring, name)
			case c.unused(t) != "":
				plain = append(plain, name)
			}
		}
		free := slices.Concat(referring, plain)
		if len(free) == 0 || slices.ContainsFunc(key, func(name string) bool { return renewed[name] }) {
			continue
		}
		rival, err := s.find(ctx, t, known)
		if err != nil {
			return nil, err
		}
		if rival != nil {
			renewed[free[len(free)-1]] = true
		}
	}
	return renewed, nil
}

// adopt gives a new row its parent by one foreign key.
func (s *Sessions) adopt(ctx context.Context, t *table, k foreignKey, values, given row, renewed map[string]bool, depth int) error {
	like, needsNew, isNeeded := row{}, false, false
	for i, name := range k.Columns {
		c := t.column(name)
		text, isSet := values[name]
		if c == nil || isSet && text == nil {
			return nil
		}
		needsNew, isNeeded = needsNew || renewed[name], isNeeded || isSet || c.Required
		if _, isGiven := given[name]; isGiven || isSet && !renewed[name] {
			like[k.To[i]] = text
		}
	}
	if !isNeeded {
		return nil
	}
	parentTable, err := s.table(ctx, k.Parent)
	if err != nil {
		return err
	}
	obtain := s.ensure
	if needsNew {
		obtain = s.makeRow
	}
	parent, err := obtain(ctx, parentTable, like, depth+1)
	for i, name := range k.Columns {
		values[name], renewed[name] = parent[k.To[i]], false
	}
	return err
}

// withoutTriggers writes to a table in a transaction that fires none of its triggers, whose
// work could not be undone. Other sessions never see them off.
func (s *Sessions) withoutTriggers(ctx context.Context, t *table, write func() error) error {
	if !t.HasTriggers {
		return write()
	}
	return pgx.BeginFunc(ctx, s.watcher, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, "SET LOCAL session_replication_role = replica"); err != nil {
			return fmt.Errorf("%s has triggers, and only a role that may set session_replication_role can keep them from firing: %w", t.Name, err)
		}
		return write()
	})
}

func (s *Sessions) removeRows() (err error) {
	ctx := context.Background()
	for _, r := range slices.Backward(s.made) {
		remove := "DELETE FROM " + r.table.Name + " WHERE " + r.key.condition()
		failure := s.withoutTriggers(ctx, r.table, func() error {
			if tag, err := s.watcher.Exec(ctx, remove); err != nil || tag.RowsAffected() > 0 {
				return err
			}
			return errors.New("it found no row, as under row-level security")
		})
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("a row is left, as %s failed: %w", remove, failure))
		}
	}
	s.made = nil
	return err
}
