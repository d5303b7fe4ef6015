package locks_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/lockdep/lockdep/internal/store"
	"github.com/lockdep/lockdep/locks"
)

const tablesWithSecrets = smallTables + `;
CREATE TABLE person (name text PRIMARY KEY, password text, profile jsonb); INSERT INTO person VALUES ('ann');
CREATE TABLE login (token text PRIMARY KEY, name text REFERENCES person);
CREATE TABLE device (id int PRIMARY KEY, api_key text, user_pwd bytea); INSERT INTO device VALUES (1);
CREATE TABLE secrets (id int PRIMARY KEY, value text); INSERT INTO secrets VALUES (1);
CREATE TABLE setting (name text PRIMARY KEY, value text);
CREATE TABLE visit (id int PRIMARY KEY, token text REFERENCES login, n int);
CREATE TABLE source (url text PRIMARY KEY, n int);
CREATE FUNCTION named(who text, password text) RETURNS void LANGUAGE sql AS 'UPDATE a SET n = length($2) WHERE id = 1';
CREATE FUNCTION unnamed(text, text) RETURNS void LANGUAGE sql AS 'INSERT INTO person VALUES ($1, $2)';
CREATE FUNCTION outermost(x text) RETURNS void LANGUAGE sql AS $$ SELECT unnamed('bob', x) $$;
CREATE FUNCTION serialised(password text) RETURNS void LANGUAGE sql AS 'SELECT pg_advisory_xact_lock(hashtext(password))';`

// plantedSecrets have ? for a secret, and ! for a text that must be kept.
var plantedSecrets = []string{
	"INSERT INTO person (name, password) VALUES (!, ?)",
	"INSERT INTO person (password, name) VALUES (?, !), (?, 'other')",
	"INSERT INTO person VALUES (!, ?)",
	"INSERT INTO person (name) VALUES ('ann') ON CONFLICT (name) DO UPDATE SET password = ?",
	"INSERT INTO person (name, password) SELECT !, ?",
	"INSERT INTO person SELECT * FROM (VALUES ('bob', ?)) v",
	"INSERT INTO person (name, password) SELECT * FROM unnest(ARRAY['bob'], ARRAY[?])",
	"INSERT INTO person (name, password) SELECT 'bob', ? UNION SELECT 'cat', ?",
	"INSERT INTO person SELECT * FROM json_populate_record(NULL::person, json_build_object('name', 'bob', 'pass' || 'word', ?::text))",
	"WITH added AS (INSERT INTO person VALUES (!, ?) RETURNING name) INSERT INTO source (url) SELECT name FROM added",
	"WITH given (p) AS (VALUES (?)) UPDATE person SET password = p FROM given WHERE name = !",
	"UPDATE person SET (profile, password) = (NULL, ?) WHERE name = !",
	"UPDATE person SET password = md5('salt' || ?) WHERE name = !",
	"UPDATE person SET password = (SELECT ?::text) WHERE name = !",
	"UPDATE person SET profile = jsonb_build_object('password', ?::text) WHERE name = !",
	"UPDATE person SET profile = NULL WHERE profile->>'secret' = ? AND name = !",
	"SELECT FROM person WHERE name = ! OR password IN (?, ?) FOR UPDATE",
	"SELECT FROM person p LEFT JOIN device d ON d.api_key = ? FOR UPDATE OF p",
	"SELECT FROM (SELECT password AS p FROM person FOR UPDATE) v WHERE p = ?",
	"INSERT INTO login VALUES (?, 'ann')",
	"DELETE FROM login WHERE token = ?",
	"UPDATE visit SET n = 1 WHERE id = 1 AND token = ?",
	"UPDATE device SET id = id WHERE id = 1 AND api_key = ?",
	"UPDATE device SET user_pwd = convert_to(?, 'UTF8') WHERE id = 1",
	"UPDATE secrets SET value = ? WHERE id = 1 AND value = ?",
	"INSERT INTO setting (name, value) VALUES ('smtp_token', ?)",
	"UPDATE setting SET value = NULL WHERE name = 'smtp_token' AND value = ?",
	"UPDATE source SET n = 1 WHERE url = 'postgres://app:' || ? || '@db/app'",
	"UPDATE source SET n = 1 WHERE url = format('host=db password=%s', ?::text)",
	"SELECT named(who => 'ann', password => ?)",
	"SELECT named('ann', ?)",
	"SELECT outermost(?)",
	"SELECT serialised(?)",
}

// connectionStrings have %s for a secret.
var connectionStrings = []string{
	"postgres://app:%s@db/app", "host=db password=%s", "https://db/app?api_key=%s", "Server=db;Pwd=%s", `{"token":"%s"}`,
	"postgres://app:%s" + strings.Repeat("x", 300) + "@db/app",
}

// record returns the bytes of the record of all that has run.
func (b *bench) record() string {
	b.t.Helper()
	taken := b.recorder.Take()
	file, err := store.Dir{Path: b.t.TempDir()}.Publish(store.Record{Header: store.Header{Package: "app", Watched: taken.Watched}, Notes: taken.Notes, Edges: taken.Edges})
	if err != nil {
		b.t.Fatal(err)
	}
	data, err := os.ReadFile(file)
	if err != nil {
		b.t.Fatal(err)
	}
	return string(data)
}

// expectMasked runs a statement between two locks, so that it is sure to be stored.
func (b *bench) expectMasked(conn *pgx.Conn, sql string, args ...any) {
	b.t.Helper()
	b.run(conn, "BEGIN", updateA)
	b.exec(conn, sql, args...)
	b.run(conn, updateB, "ROLLBACK")
	record, given := b.record(), fmt.Sprint(sql, args)
	if strings.Contains(record, "hunter") || strings.Contains(record, "kept") != strings.Contains(given, "kept") || !strings.Contains(record, sql[:3]) {
		b.t.Errorf("%.300s was stored as\n%.3000s", given, record)
	}
}

func plant(template string, inline bool) (sql string, args []any) {
	for _, c := range template {
		text, isPlanted := map[rune]string{'?': fmt.Sprint("hunter", len(sql)), '!': "kept"}[c]
		switch {
		case !isPlanted:
			sql += string(c)
		case inline:
			sql += "'" + text + "'"
		default:
			args = append(args, text)
			sql += fmt.Sprint("$", len(args))
		}
	}
	return sql, args
}

func TestNoPlantedSecretIsStored(t *testing.T) {
	b := newBench(t, tablesWithSecrets)
	for _, mode := range []pgx.QueryExecMode{cached, pgx.QueryExecModeExec, pgx.QueryExecModeSimpleProtocol} {
		conn := b.traced(mode)
		for _, template := range plantedSecrets {
			sql, args := plant(template, false)
			b.expectMasked(conn, sql, args...)
			if mode == cached {
				sql, _ = plant(template, true)
				b.expectMasked(conn, sql)
			}
		}
		b.expectMasked(conn, "INSERT INTO person VALUES (@name, @p)", pgx.NamedArgs{"name": "kept", "p": "hunter2"})
		b.expectMasked(conn, "INSERT INTO person (name, password) SELECT * FROM unnest($1::text[], $2::text[])", []string{"bob"}, []string{"hunter2"})
		for _, format := range connectionStrings {
			for _, sql := range []string{"INSERT INTO source VALUES ($1)", "DELETE FROM source WHERE url = $1", "SELECT pg_advisory_xact_lock(hashtext($1))"} {
				b.expectMasked(conn, sql, fmt.Sprintf(format, "hunter2"))
			}
		}
	}
}

func TestNoSecretInOtherTextIsStored(t *testing.T) {
	b := newBench(t, tablesWithSecrets)
	b.recorder.WatchDDL()
	conn := b.traced(cached)
	b.exec(conn, "PREPARE p AS UPDATE person SET password = $2 WHERE name = $1")
	for _, sql := range []string{
		"CREATE ROLE " + b.config.Database + " PASSWORD 'hunter2'",
		"DO $$ BEGIN INSERT INTO person VALUES ('bob', 'hunter2'); END $$",
		"EXECUTE p('kept', 'hunter2')",
		"UPDATE person SET password = E'hunter2\\n' /* password: hunter2 */ WHERE name = 'kept'",
		"UPDATE person SET password = 'hunter2" + strings.Repeat("x", 40_000) + "'",
		"INSERT INTO person VALUES ('bob', 'hunter2' || " + strings.Repeat("abs(", 300) + "7" + strings.Repeat(")", 300) + ")",
	} {
		b.expectMasked(conn, sql)
	}
}

func TestNoSecretIsInANote(t *testing.T) {
	var ledger locks.Ledger
	session, caller := ledger.Session(""), &locks.Caller{}
	for _, sql := range []string{"SELECT pg_advisory_lock(hashtext('host=db password=hunter2'))", "NEWER SYNTAX", "SET 'hunter2'"} {
		session.Record(&locks.Execution{Plan: ledger.Plan(sql), Caller: caller})
		session.Ready(false)
	}
	session.Released()
	_, notes, watched := ledger.Take()
	if text := fmt.Sprint(notes, watched); len(notes) != 3 || strings.Contains(text, "hunter2") {
		t.Errorf("kept %s", text)
	}
}

func TestNoSecretIsInADetectedDeadlock(t *testing.T) {
	b := newBench(t, tablesWithSecrets)
	const upsert = "INSERT INTO person VALUES ('ann', 'hunter2') ON CONFLICT (name) DO UPDATE SET profile = NULL"
	const hidden = "INSERT INTO person VALUES ('***', '***') ON CONFLICT"
	b.deadlock(0, contender{conn: b.traced(cached), statements: []string{updateA, upsert}}, contender{conn: b.traced(cached), statements: []string{upsert, updateA}})
	if record := b.record(); strings.Contains(record, "hunter2") || !strings.Contains(record, hidden) {
		t.Errorf("stored %s", record)
	}
}

func TestEqualSecretsNameTheSameRow(t *testing.T) {
	const first, second = "postgres://app:hunter1@db/app", "postgres://app:hunter2@db/app"
	b := newBench(t, tablesWithSecrets+"INSERT INTO login VALUES ('hunter1'), ('hunter2'); INSERT INTO source VALUES ('"+first+"'), ('"+second+"')")
	conn := b.traced(cached)
	for _, c := range []struct{ sql, one, other, class string }{
		{"SELECT FROM login WHERE token = $1 FOR UPDATE", "hunter1", "hunter2", "login"},
		{"SELECT FROM source WHERE url = $1 FOR UPDATE", first, second, "source"},
	} {
		lockBoth := func(keys ...string) {
			must(t, pgx.BeginFunc(context.Background(), conn, func(pgx.Tx) error {
				for _, key := range keys {
					b.exec(conn, c.sql, key)
				}
				return nil
			}))
		}
		lockBoth(c.one, c.other)
		lockBoth(c.other, c.one)
		edges := b.recorder.Take().Edges
		if got := findings(edges); got != "deadlock "+c.class || strings.Contains(spell(edges), "hunter") {
			t.Fatalf("found %s, from:\n%s", got, spell(edges))
		}
		last := edges[len(edges)-1]
		if name, arg := last.Want.Instances[0][0].Value, last.Path.Example[last.Want.At].Args[0].Text; name != arg {
			t.Errorf("the row is %s, and the example's argument %s", name, arg)
		}
	}
}

func TestPlainTextsAreKept(t *testing.T) {
	b := newBench(t, tablesWithSecrets)
	conn := b.traced(cached)
	b.run(conn, "BEGIN", "SELECT pg_advisory_xact_lock(hashtext('password_reset:' || 7))")
	b.exec(conn, "INSERT INTO person (name) SELECT * FROM unnest($1::text[])", []string{"bob", "cat"})
	b.run(conn, updateA, "ROLLBACK")
	if record := b.record(); !strings.Contains(record, "{bob,cat}") || !strings.Contains(record, `"password_reset:"`) {
		t.Errorf("stored %s", record)
	}
}
