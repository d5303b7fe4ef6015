package locks_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/lockdep/lockdep/locks"
)

const inferenceSchema = `
CREATE EXTENSION pgrowlocks;
CREATE TABLE team (id int PRIMARY KEY, code text UNIQUE, n int DEFAULT 0, a int, b int);
CREATE TABLE player (id int PRIMARY KEY, team int REFERENCES team ON DELETE CASCADE ON UPDATE CASCADE,
	coach int REFERENCES player ON DELETE SET NULL, n int DEFAULT 0, a int, b int);
CREATE TABLE goal (id serial PRIMARY KEY, player int REFERENCES player ON DELETE SET NULL DEFERRABLE, n int DEFAULT 0, a int, b int);
CREATE TABLE tally (id int PRIMARY KEY, n int DEFAULT 0, a int, b int);
CREATE VIEW roster AS SELECT id, n FROM player;
INSERT INTO team SELECT g, 't' || g FROM generate_series(1, 8) g;
INSERT INTO player SELECT g, g, nullif(g - 1, 0) FROM generate_series(1, 4) g;
INSERT INTO goal (player) SELECT generate_series(1, 4);
INSERT INTO tally SELECT generate_series(1, 4);
CREATE FUNCTION count_goal() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
	IF TG_OP = 'INSERT' THEN UPDATE tally SET n = n + 1 WHERE id = NEW.player;
	ELSIF NEW.n > 0 THEN PERFORM FROM tally WHERE id = OLD.id FOR SHARE; END IF;
	RETURN NULL;
END $$;
CREATE TRIGGER count_goal AFTER INSERT OR UPDATE OF n ON goal FOR EACH ROW EXECUTE FUNCTION count_goal();
CREATE FUNCTION swap(x int, y int) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
	PERFORM FROM player WHERE id IN (x, y) ORDER BY id FOR UPDATE;
	PERFORM pg_advisory_xact_lock(x);
	UPDATE team SET n = n + 1 WHERE id = y;
END $$;
CREATE FUNCTION is_open(k int) RETURNS bool LANGUAGE sql AS 'SELECT true FROM tally WHERE id = k FOR SHARE';
CREATE TABLE ticket (id int PRIMARY KEY, team int, n int DEFAULT 0, a int, b int) PARTITION BY RANGE (id);
CREATE TABLE ticket_low PARTITION OF ticket FOR VALUES FROM (0) TO (3);
CREATE TABLE ticket_high PARTITION OF ticket FOR VALUES FROM (3) TO (MAXVALUE);
INSERT INTO ticket SELECT g, g, 0, 2 FROM generate_series(1, 4) g;`

// A generated schema has some of these as well.
var features = []string{
	"ALTER TABLE team ADD slug text GENERATED ALWAYS AS (id || '-' || n) STORED UNIQUE",
	"CREATE UNIQUE INDEX ON player (id, n) WHERE n > 0",
	"CREATE UNIQUE INDEX ON tally ((id * 100 + n))",
	"ALTER TABLE tally ADD UNIQUE (id, n) DEFERRABLE INITIALLY DEFERRED",
	"ALTER TABLE player ADD EXCLUDE USING gist (int4range(id, id + 1) WITH &&)",
	"ALTER TABLE player ADD CHECK (is_open(team))",
	"ALTER TABLE ticket ADD FOREIGN KEY (team) REFERENCES team ON DELETE CASCADE ON UPDATE CASCADE",
	"ALTER TABLE ticket_high ADD FOREIGN KEY (a) REFERENCES tally; ALTER TABLE ticket ALTER a SET DEFAULT 2",
	"ALTER TABLE goal ALTER a SET DEFAULT 3, ADD FOREIGN KEY (a) REFERENCES team",
	"CREATE TABLE old_tally () INHERITS (tally)",
	`CREATE FUNCTION sold() RETURNS trigger LANGUAGE plpgsql AS $$
	BEGIN EXECUTE format('UPDATE %I SET n = n + 1 WHERE id = %L', 'player', NEW.team % 4 + 1); RETURN NULL; END $$;
	CREATE TRIGGER sold AFTER INSERT OR UPDATE ON ticket_low FOR EACH ROW EXECUTE FUNCTION sold()`,
	`CREATE FUNCTION recode() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.a := NEW.n + 1; RETURN NEW; END $$;
	UPDATE player SET a = 1; ALTER TABLE player ADD UNIQUE (id, a); CREATE TRIGGER recode BEFORE UPDATE ON player FOR EACH ROW EXECUTE FUNCTION recode()`,
}

var generatedTables = []string{"team", "player", "goal", "tally", "ticket"}

// In a template, {t} is a table, {k} a key, {new} a key that is not there, {row}
// a row's mode and {table} a table's.
var templates = []string{
	"SELECT n FROM {t} WHERE id = {k}",
	"SELECT n FROM {t} WHERE id = {k} {row}",
	"SELECT id FROM {t} WHERE id > {k} ORDER BY id DESC LIMIT 2 {row} SKIP LOCKED",
	"SELECT 1 FROM {t} WHERE id IN ({k}, {k}) {row} NOWAIT",
	"SELECT * FROM team WHERE code = 't' || {k} {row}",
	"SELECT p.id, t.id FROM player p JOIN team t ON t.id = p.team WHERE p.id = {k} {row}",
	"SELECT p.id FROM player p JOIN team t ON t.id = p.team WHERE t.id = {k} {row} OF t",
	"SELECT * FROM roster WHERE id = {k} {row}",
	"SELECT (SELECT n FROM {t} WHERE id = {k} {row}) FROM {t} WHERE id = {k}",
	"UPDATE {t} SET n = n + 1 WHERE id = {k}",
	"UPDATE {t} SET n = n + 1 WHERE id = ANY (ARRAY[{k}, {k}]) RETURNING id",
	"UPDATE {t} SET n = n + 1 WHERE id < {k}",
	"UPDATE roster SET n = 1 WHERE id = {k}",
	"UPDATE team SET code = 'c' || {new} WHERE id = {k}",
	"UPDATE team SET id = {new} WHERE id = {k}",
	"UPDATE player SET team = {k} + 4 WHERE id = {k}",
	"UPDATE player p SET n = t.n FROM team t WHERE t.id = p.team AND t.id = {k}",
	"DELETE FROM {t} WHERE id = {k}",
	"DELETE FROM goal USING player p WHERE p.id = goal.player AND p.team = {k} RETURNING goal.id",
	"INSERT INTO goal (player) VALUES ({k}), ({k})",
	"INSERT INTO goal (player) SELECT id FROM player WHERE id <= {k}",
	"INSERT INTO player (id, team, coach) VALUES ({new}, {k}, {k})",
	"INSERT INTO {t} (id) VALUES ({k}) ON CONFLICT (id) DO UPDATE SET n = 1",
	"INSERT INTO {t} (id) VALUES ({k}) ON CONFLICT DO NOTHING",
	"INSERT INTO team (id, code) VALUES ({new}, 't' || {k}) ON CONFLICT (code) DO UPDATE SET code = excluded.code RETURNING id",
	"MERGE INTO tally t USING (SELECT {k} AS id) s ON t.id = s.id WHEN MATCHED THEN UPDATE SET n = 1 WHEN NOT MATCHED THEN INSERT (id) VALUES (s.id)",
	"WITH gone AS (DELETE FROM goal WHERE id = {k} RETURNING player) UPDATE player SET n = 0 WHERE id IN (SELECT player FROM gone)",
	"INSERT INTO ticket (id, team) VALUES ({new}, {k})",
	"UPDATE ticket SET id = {new} WHERE id = {k}",
	"UPDATE ticket SET team = {k} + 4 WHERE id = {k}",
	"INSERT INTO goal (id, player, a) VALUES (DEFAULT, {k}, DEFAULT)",
	"SELECT swap({k}, {k})",
	"SELECT pg_advisory_xact_lock_shared({k}), pg_try_advisory_xact_lock({k})",
	"LOCK {t} IN {table} MODE",
}

type generator struct {
	*rand.Rand
	fresh int
}

func (g *generator) schema() string {
	sql := inferenceSchema
	for _, feature := range features {
		if g.IntN(2) == 0 {
			sql += feature + ";"
		}
	}
	return sql
}

func (g *generator) statement() (sql string, args []any) {
	sql = templates[g.IntN(len(templates))]
	for {
		before, rest, found := strings.Cut(sql, "{")
		if !found {
			return sql, args
		}
		var filling string
		hole, after, _ := strings.Cut(rest, "}")
		switch hole {
		case "t":
			filling = generatedTables[g.IntN(len(generatedTables))]
		case "row":
			filling = (locks.ForKeyShare + locks.Mode(g.IntN(4))).String()
		case "table":
			filling = (locks.AccessShare + locks.Mode(g.IntN(6))).String()
		case "new":
			g.fresh++
			filling = strconv.Itoa(100 + g.fresh)
		default:
			if filling = strconv.Itoa(1 + g.IntN(4)); g.IntN(2) == 0 {
				args = append(args, filling)
				filling = fmt.Sprintf("$%d::int", len(args))
			}
		}
		sql = before + filling + after
	}
}
