package repro_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

// arrange makes and removes the rows that a script's header lists, and no others.
func arrange(t *testing.T, cfg *pgx.ConnConfig, script string) {
	t.Helper()
	conn := connect(t, cfg)
	header, _, _ := strings.Cut(script, "\n\n")
	heading := ""
	for line := range strings.SplitSeq(header, "\n") {
		item, isItem := strings.CutPrefix(line, "--   ")
		if !isItem {
			heading = line
			continue
		}
		table, row, _ := strings.Cut(item, " with ")
		columns, values, _ := strings.Cut(row, " = ")
		columns = strings.Trim(columns, "()")
		values = "'" + strings.NewReplacer(", ", "', '", "'", "''").Replace(strings.Trim(values, "()")) + "'"
		matches := fmt.Sprintf("FROM %s WHERE (%s) = (%s)", table, columns, values)
		var sql string
		switch heading {
		case "-- These rows must not exist:":
			sql = "DELETE " + matches
		case "-- These rows must exist:":
			sql = fmt.Sprintf("INSERT INTO %s (%s) SELECT %s WHERE NOT EXISTS (SELECT %s)", table, columns, values, matches)
			if strings.HasPrefix(columns, "id, ") {
				sql += fmt.Sprintf(" ON CONFLICT (id) DO UPDATE SET (%s) = (%s)", columns, values)
			}
		}
		_, err := conn.Exec(t.Context(), sql)
		must(t, err)
	}
	must(t, conn.Close(t.Context()))
}
