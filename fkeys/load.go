package fkeys

import (
	_ "embed"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"
)

var (
	//go:embed tables.sql
	tablesSQL string
	//go:embed functions.sql
	functionsSQL string
	//go:embed definitions.sql
	definitionsSQL string
)

// preamble keeps the user's settings from slowing or cancelling a lookup, and
// names it for anyone who reads the server's log.
const preamble = "/* lockdep */ SET LOCAL jit = off; SET LOCAL statement_timeout = 0;\n"

type wanted struct {
	Names []Name `json:"names"`
	OIDs  []OID  `json:"oids"`
	Known []OID  `json:"known"`
}

// ask runs one of the queries. Its argument goes in as hex, so that no name can
// be read as SQL whatever the connection's settings.
func ask[Argument, Answer any](query Query, sql string, argument Argument) (answer Answer, err error) {
	encoded, err := json.Marshal(argument)
	if err != nil {
		return answer, err
	}
	literal := "pg_catalog.convert_from(pg_catalog.decode('" + hex.EncodeToString(encoded) + "', 'hex'), 'UTF8')::json"
	text, err := query(preamble + strings.ReplaceAll(sql, "$1", literal))
	if err != nil {
		return answer, err
	}
	if err := json.Unmarshal(text, &answer); err != nil {
		return answer, fmt.Errorf("reading the catalog's answer: %w", err)
	}
	return answer, nil
}

type tablesAnswer struct {
	Named  []OID       `json:"named"`
	Tables []*tableRow `json:"tables"`
}

// A tableRow is a Table as the query gives it, with columns by number.
type tableRow struct {
	Table
	Keys []struct {
		Key
		Numbers []int `json:"numbers"`
	} `json:"keys"`
	Triggers []struct {
		Trigger
		Numbers  []int `json:"numbers"`
		Enforces bool  `json:"enforces"`
	} `json:"triggers"`
	ForeignKeys []*ForeignKey `json:"foreignKeys"`
}

func (c *Catalog) loadTables(query Query, w wanted, later *definitions) error {
	answer, err := ask[wanted, tablesAnswer](query, tablesSQL, w)
	if err != nil {
		return err
	}
	for _, row := range answer.Tables {
		c.tables.byOID[row.OID] = row.table(later)
	}
	for i, oid := range answer.Named[:min(len(answer.Named), len(w.Names))] {
		c.tables.byName[w.Names[i]] = c.tables.byOID[oid]
	}
	return nil
}

func (row *tableRow) table(later *definitions) *Table {
	t := &row.Table
	for _, key := range row.Keys {
		key.Columns = t.numbered(key.Numbers)
		t.Keys = append(t.Keys, key.Key)
	}
	for _, trigger := range row.Triggers {
		trigger.Columns = t.numbered(trigger.Numbers)
		if trigger.Enforces {
			trigger.Function = 0
		} else {
			trigger.ForeignKey = 0
		}
		if trigger.Conditional {
			later.add("trigger", trigger.OID, &trigger.Definition)
		}
		t.Triggers = append(t.Triggers, &trigger.Trigger)
	}
	for _, key := range row.ForeignKeys {
		if key.Child == t.OID {
			t.References = append(t.References, key)
		}
		if key.Parent == t.OID {
			t.ReferencedBy = append(t.ReferencedBy, key)
		}
	}
	if t.Kind == View || t.Kind == MaterializedView {
		later.add("view", t.OID, &t.Definition)
	}
	return t
}

func (t *Table) numbered(numbers []int) []string {
	names := make([]string, len(numbers))
	for i, number := range numbers {
		for _, column := range t.Columns {
			if column.Number == number {
				names[i] = column.Name
			}
		}
	}
	return names
}

type functionsAnswer struct {
	Named     [][]OID     `json:"named"`
	Functions []*Function `json:"functions"`
}

func (c *Catalog) loadFunctions(query Query, w wanted, later *definitions) error {
	w.Known = nil
	answer, err := ask[wanted, functionsAnswer](query, functionsSQL, w)
	if err != nil {
		return err
	}
	for _, function := range answer.Functions {
		if c.functions.byOID[function.OID] != nil {
			continue
		}
		c.functions.byOID[function.OID] = function
		if function.Standard {
			later.add("function", function.OID, &function.Source)
		}
	}
	for i, oids := range answer.Named[:min(len(answer.Named), len(w.Names))] {
		for _, oid := range oids {
			if function := c.functions.byOID[oid]; function != nil {
				c.functions.byName[w.Names[i]] = append(c.functions.byName[w.Names[i]], function)
			}
		}
	}
	return nil
}

// definitions collects the texts that the server has to rebuild from its trees.
type definitions struct {
	kinds map[OID]string
	into  map[OID]*string
}

func (d *definitions) add(kind string, oid OID, into *string) {
	if d.kinds == nil {
		d.kinds, d.into = map[OID]string{}, map[OID]*string{}
	}
	d.kinds[oid], d.into[oid] = kind, into
}

// load leaves the texts empty if it fails, which their readers report.
func (d *definitions) load(query Query) {
	if len(d.kinds) == 0 {
		return
	}
	texts, _ := ask[map[OID]string, map[OID]string](query, definitionsSQL, d.kinds)
	for oid, into := range d.into {
		*into = texts[oid]
	}
}
