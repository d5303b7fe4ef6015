package replay

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"
)

// A table is as much of one as it takes to make a row.
type table struct {
	// Name is quoted.
	Name        string
	Columns     []column
	Keys        [][]string
	ForeignKeys []foreignKey
	// HasTriggers is set if an insert or a delete may write elsewhere.
	HasTriggers bool
	// AlwaysFires is set if session_replication_role does not stop them all.
	AlwaysFires bool
	CanDelete   bool
}

type column struct {
	Name string
	// Type is as in a cast. Category and Base are the typcategory and the typname under a domain.
	Type, Category, Base string
	// Required is set when an insert must give a value.
	Required bool
	// FirstLabel is an enum's.
	FirstLabel string
}

type foreignKey struct {
	Name, Parent string
	Columns, To  []string
}

// The columns leave out generated ones. A key has every column that its index reads.
const tableQuery = `
WITH names AS (SELECT attrelid, attnum, attname FROM pg_attribute)
SELECT json_build_object(
	'Name', c.oid::regclass::text,
	'HasTriggers', c.relhasrules OR EXISTS (SELECT FROM pg_trigger WHERE NOT tgisinternal AND tgenabled <> 'D' AND tgtype & 12 <> 0
		AND (tgrelid = c.oid OR tgrelid IN (SELECT relid FROM pg_partition_tree(c.oid)))),
	'AlwaysFires', EXISTS (SELECT FROM pg_trigger WHERE tgenabled IN ('A', 'R') AND tgtype & 12 <> 0
		AND (tgrelid = c.oid OR tgrelid IN (SELECT relid FROM pg_partition_tree(c.oid))))
		OR EXISTS (SELECT FROM pg_rewrite WHERE ev_class = c.oid AND ev_enabled IN ('A', 'R')),
	'CanDelete', has_table_privilege(c.oid, 'DELETE'),
	'Columns', ARRAY(
		SELECT json_build_object('Name', attname, 'Type', format_type(atttypid, atttypmod), 'Category', t.typcategory, 'Base', b.typname,
			'Required', (attnotnull OR t.typnotnull) AND NOT atthasdef AND attidentity = '',
			'FirstLabel', (SELECT enumlabel FROM pg_enum WHERE enumtypid = b.oid ORDER BY enumsortorder LIMIT 1))
		FROM pg_attribute JOIN pg_type t ON t.oid = atttypid JOIN pg_type b ON b.oid = coalesce(nullif(t.typbasetype, 0), t.oid)
		WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = '' ORDER BY attnum),
	'Keys', ARRAY(
		SELECT to_json(ARRAY(SELECT attname FROM names WHERE attrelid = c.oid AND (attnum = ANY (indkey[:indnkeyatts - 1]) OR indexprs IS NOT NULL AND attnum IN (
			SELECT refobjsubid FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = indexrelid)) ORDER BY attnum))
		FROM pg_index WHERE indrelid = c.oid AND (indisunique OR indisexclusion) ORDER BY indisprimary DESC, indexrelid),
	'ForeignKeys', ARRAY(
		SELECT json_build_object('Name', conname, 'Parent', confrelid::regclass::text,
			'Columns', ARRAY(SELECT attname FROM unnest(conkey) WITH ORDINALITY k(attnum, n) JOIN names USING (attnum) WHERE attrelid = conrelid ORDER BY n),
			'To', ARRAY(SELECT attname FROM unnest(confkey) WITH ORDINALITY k(attnum, n) JOIN names USING (attnum) WHERE attrelid = confrelid ORDER BY n))
		FROM pg_constraint WHERE conrelid = c.oid AND contype = 'f' AND conparentid = 0 ORDER BY oid))
FROM pg_class c WHERE c.oid = (
	SELECT coalesce(to_regclass($1), (SELECT max(oid) FROM pg_class WHERE quote_ident(relname) = $1 AND relkind IN ('r', 'p'))::regclass, $1::text::regclass))`

// table takes a name as SQL has it, and looks outside the search path if it must.
func (s *Sessions) table(ctx context.Context, name string) (t *table, err error) {
	err = s.watcher.QueryRow(ctx, tableQuery, name).Scan(&t)
	return t, err
}

// HasTable reports whether a schema has a table or view of this name.
func (s *Sessions) HasTable(ctx context.Context, schema, name string) (has bool, err error) {
	const query = "SELECT EXISTS (SELECT FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = $1 AND relname = $2)"
	err = s.watcher.QueryRow(context.WithoutCancel(ctx), query, schema, name).Scan(&has)
	return has, err
}

func (t *table) column(name string) *column {
	if i := slices.IndexFunc(t.Columns, func(c column) bool { return c.Name == name }); i >= 0 {
		return &t.Columns[i]
	}
	return nil
}

func (t *table) foreignKeyOf(column string) *foreignKey {
	if i := slices.IndexFunc(t.ForeignKeys, func(k foreignKey) bool { return slices.Contains(k.Columns, column) }); i >= 0 {
		return &t.ForeignKeys[i]
	}
	return nil
}

func quoted(name string) string { return pgx.Identifier{name}.Sanitize() }

// sample is the SQL for any value of the column's type.
func (c *column) sample() string {
	byType := map[string]string{"uuid": "gen_random_uuid()", "json": "'{}'", "jsonb": "'{}'"}
	byCategory := map[string]string{"N": "1", "S": "'lockdep'", "B": "false", "D": "now()", "T": "'1 second'", "A": "'{}'", "R": "'empty'", "I": "'192.0.2.1'"}
	for _, sql := range []string{byType[c.Base], byCategory[c.Category]} {
		if sql != "" {
			return sql
		}
	}
	return literal(c.FirstLabel)
}

// unused is the SQL for a value that no row of the table has in the column. It is empty for a type with few values.
func (c *column) unused(t *table) string {
	highest := "(SELECT max(" + quoted(c.Name) + ") FROM " + t.Name + ")"
	switch {
	case c.Base == "uuid":
		return "gen_random_uuid()"
	case c.Category == "N":
		// Far from what a sequence gives next.
		return "coalesce(" + highest + ", 0) + 7919"
	case c.Category == "D":
		return "coalesce(" + highest + ", now()::" + c.Type + ") + interval '1 day'"
	case c.Category == "S", c.Base == "bytea":
		return "md5(random()::text)"
	}
	return ""
}
