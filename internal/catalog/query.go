package catalog

import (
	"embed"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"text/template"
)

// A Query runs SQL and returns the one value of its result. The SQL may be
// several statements, of which only the last returns a row, and they must share
// a transaction.
type Query func(sql string) ([]byte, error)

// mark names a lookup for anyone who reads the server's log. Every command has it,
// since pg_stat_statements lists those of one text apart.
const mark = "/* lockdep */ "

// preamble keeps the user's settings from slowing or cancelling a lookup. A fresh database has no statistics
// on its catalogs, and the planner would scan them whole for each table.
const preamble = mark + "SET LOCAL jit = off; " + mark + "SET LOCAL statement_timeout = 0; " + mark + "SET LOCAL enable_seqscan = off;\n" + mark

//go:embed *.sql
var files embed.FS

// Every name in these is qualified, since the search path is the user's.
var templates = template.Must(template.New("").
	Funcs(template.FuncMap{"text": textLiteral, "names": nameArray, "oids": oidArray}).ParseFS(files, "*.sql"))

// ask fills in one of the templates, runs it, and decodes the JSON that it gives.
func ask[Result, Argument any](query Query, file string, argument Argument) (result Result, err error) {
	var sql strings.Builder
	sql.WriteString(preamble)
	if err := templates.ExecuteTemplate(&sql, file, argument); err != nil {
		return result, err
	}
	return decode[Result](query(sql.String()))
}

func decode[Result any](text []byte, err error) (result Result, _ error) {
	if err != nil {
		return result, err
	}
	if err := json.Unmarshal(text, &result); err != nil {
		return result, fmt.Errorf("reading the catalog's result: %w", err)
	}
	return result, nil
}

// textLiteral writes anything but a plain word in hex, so that no name can be
// read as SQL whatever the connection's settings.
func textLiteral(text string) string {
	if strings.Trim(text, "abcdefghijklmnopqrstuvwxyz0123456789_") == "" {
		return "'" + text + "'"
	}
	return "pg_catalog.convert_from(pg_catalog.decode('" + hex.EncodeToString([]byte(text)) + "', 'hex'), 'UTF8')"
}

func nameArray(names []string) string {
	literals := make([]string, len(names))
	for i, name := range names {
		literals[i] = textLiteral(name)
	}
	return "ARRAY[" + strings.Join(literals, ",") + "]::pg_catalog.name[]"
}

func oidArray(oids []OID) string {
	numbers := make([]string, len(oids))
	for i, oid := range oids {
		numbers[i] = strconv.FormatUint(uint64(oid), 10)
	}
	return "'{" + strings.Join(numbers, ",") + "}'::pg_catalog.oid[]"
}
