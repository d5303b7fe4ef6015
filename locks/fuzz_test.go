package locks_test

import (
	"context"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/locks"
)

// FuzzPlanner takes any text for a statement that succeeded, against a real
// catalog. The text itself never reaches the server.
func FuzzPlanner(f *testing.F) {
	for _, sql := range append(templates, migrations...) {
		f.Add(strings.NewReplacer("{t}", "player", "{k}", "$1", "{new}", "9", "{row}", "FOR UPDATE", "{table}", "SHARE").Replace(sql), "{2,1}", uint8(2))
	}
	files, _ := filepath.Glob("testdata/rules/*.txt")
	for _, file := range files {
		for _, s := range readScenarios(f, file) {
			sql, _, _ := strings.Cut(s.paths[0][min(1, len(s.paths[0])-1)], " <- ")
			f.Add(strings.NewReplacer("book", "player", "shelf", "team", "loan", "goal").Replace(sql), "1", uint8(1))
		}
	}
	b := newBench(f, inferenceSchema+ddlSchema)
	answers := map[string][]byte{}
	query := func(sql string) ([]byte, error) {
		if answers[sql] == nil {
			results, err := b.admin.PgConn().Exec(context.Background(), sql).ReadAll()
			if err != nil {
				return nil, err
			}
			answers[sql] = results[len(results)-1].Rows[0][0]
		}
		return answers[sql], nil
	}
	ledger, caller := &locks.Ledger{}, &locks.Caller{Site: &locks.Site{}}
	ledger.WatchDDL()
	session := ledger.Session("fuzz")
	f.Fuzz(func(t *testing.T, sql, arg string, count uint8) {
		if len(answers) > 1000 {
			clear(answers)
		}
		plan := ledger.Plan(sql)
		session.Expect([]*locks.Plan{plan}, caller, query)
		ids := make([]locks.Datum, count%4)
		for i := range ids {
			ids[i].Data = []byte{'3' - byte(i)}
		}
		for command := range 2 {
			session.Record(&locks.Execution{
				Plan: plan, Command: command, Caller: caller, Tag: "SELECT " + string('0'+rune(len(ids))),
				Args: []locks.Datum{{Data: []byte(arg)}, {}}, Answer: []locks.AnswerColumn{{Name: "id", Values: ids}},
			})
		}
		session.Record(&locks.Execution{Plan: ledger.Plan("SELECT pg_advisory_unlock_all()"), Caller: caller, Tag: "SELECT 1"})
		session.Ready(false)
		edges, notes, _ := ledger.Take()
		for _, note := range notes {
			if strings.Contains(note.Message, "lockdep failed") || strings.Contains(note.Message, "the parser failed") {
				t.Fatal(note.Message)
			}
		}
		_, _ = cycles.Find(edges)
	})
}
