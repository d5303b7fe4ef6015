package locks_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

// grammar has the expressions of each type.
var grammar = map[string]struct{ leaves, forms []string }{
	"int": {
		[]string{"0", "1", "7", "10", "(-3)", "'007'::int", "NULL::int", "$1::int"},
		[]string{
			"({int} + {int})", "({int} - {int})", "({int} * {int})", "({int} % 4)", "(- {int})", "least({int}, {int})", "greatest({int}, {int})",
			"coalesce({int}, {int})", "nullif({int}, {int})", "CASE WHEN {bool} THEN {int} ELSE {int} END", "CASE {text} WHEN {text} THEN {int} END",
			"cardinality(ARRAY[{int}, {int}])", "(ARRAY[{int}, {int}])[2]", "({int})::bigint::int", "({int} + 0.5)::int", "({bool})::int",
		},
	},
	"text": {
		[]string{"'7'::text", "'007'::text", "'N'::text", "'F'::text", "'f'::text", "'10'::text", "''::text", "'1.0'::text", "NULL::text", "$2::text"},
		[]string{
			"({text} || {text})", "({text} || {int})", "concat({text}, {int})", "format('%s/%s', {text}, {int})", "lower({text})", "upper({text})",
			"coalesce({text}, {text})", "nullif({text}, {text})", "({int})::text", "({bool})::text", "({text})::varchar(1)::text",
			"CASE WHEN {bool} THEN {text} ELSE {text} END", `('{"a": "x", "b": 1}'::jsonb ->> 'a')`,
		},
	},
	"bool": {
		[]string{"true", "false", "NULL::bool", "'yes'::bool", "(1.0 = 1)", "('2020-1-2'::date < '2020-01-10')", "(ARRAY[1] IS NULL)"},
		[]string{
			"({int} = {int})", "({int} < {int})", "({int} >= {int})", "({text} = {text})", "({text} <> {text})", "({text} < {text})", "({bool} = {bool})",
			"({bool} AND {bool})", "({bool} OR {bool})", "(NOT {bool})", "({text} IS NULL)", "({int} IS NOT NULL)", "({bool} IS TRUE)", "({bool} IS NOT FALSE)",
			"({text} IS DISTINCT FROM {text})", "({int} IN ({int}, {int}))", "({text} NOT IN ({text}, {text}))", "({int} BETWEEN {int} AND {int})",
			"({int} = ANY (ARRAY[{int}, {int}]))", "({int} <> ALL (ARRAY[{int}, {int}]))",
		},
	},
}

func expression(r *rand.Rand, typeName string, depth int) string {
	choices := grammar[typeName]
	if depth == 0 || r.IntN(5) == 0 {
		return choices.leaves[r.IntN(len(choices.leaves))]
	}
	sql := choices.forms[r.IntN(len(choices.forms))]
	for _, hole := range []string{"int", "text", "bool"} {
		for strings.Contains(sql, "{"+hole+"}") {
			sql = strings.Replace(sql, "{"+hole+"}", expression(r, hole, depth-1), 1)
		}
	}
	return sql
}

// An advisory key's text shows what lockdep made of an expression. It may give up, but may not be wrong.
func TestEvaluatorMatchesTheServer(t *testing.T) {
	t.Parallel()
	const total = 1500
	b, r, known := newBench(t, ""), rand.New(rand.NewPCG(2, 3)), 0
	conn := b.traced(pgx.QueryExecModeDescribeExec)
	for i := range total {
		key := "'k:' || coalesce(" + expression(r, "text", 1+i%3) + ", 'null')"
		if i%2 == 0 {
			key = "'k:' || CASE WHEN " + expression(r, "bool", 1+i%3) + " THEN 'yes' ELSE 'no' END"
		}
		const rest = " WHERE $1::int IS NOT NULL AND $2::text IS NOT NULL"
		var want string
		b.must(b.admin.QueryRow(t.Context(), "SELECT "+key+rest, 7, "07").Scan(&want))
		b.exec(conn, "BEGIN")
		b.exec(conn, "SELECT pg_advisory_xact_lock(hashtext("+key+"))"+rest, 7, "07")
		held, _ := b.inferred(conn)
		b.exec(conn, "ROLLBACK")
		if len(held) == 1 && len(held[0].Instances) == 1 {
			if known++; held[0].Instances[0][0].Value != want {
				t.Errorf("%s is %q, and lockdep has %q", key, want, held[0].Instances[0][0].Value)
			}
		}
	}
	if known < total/2 {
		t.Errorf("only %d of %d expressions were worked out", known, total)
	}
}
