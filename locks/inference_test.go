package locks_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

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
INSERT INTO team SELECT g, 't' || g FROM generate_series(1, 4) g;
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
END $$;`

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
	"UPDATE player SET team = {k} WHERE id = {k}",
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
	"SELECT swap({k}, {k})",
	"SELECT pg_advisory_xact_lock_shared({k}), pg_try_advisory_xact_lock({k})",
	"LOCK {t} IN {table} MODE",
}

type generator struct {
	*rand.Rand
	fresh int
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
			filling = []string{"team", "player", "goal", "tally"}[g.IntN(4)]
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

// inferred returns what lockdep takes the connection to hold, by having it ask for one more lock.
func (b *bench) inferred(conn *pgx.Conn) (held []locks.Lock, notes []locks.Note) {
	b.exec(conn, "SELECT pg_advisory_xact_lock(-1)")
	taken := b.recorder.Take()
	for _, edge := range taken.Edges {
		if edge.Want.Class.Name == "-1" {
			held = edge.Held
		}
	}
	return held, taken.Notes
}

// A serverLock is a lock that the server holds. key is a row's id.
type serverLock struct {
	class locks.Class
	mode  locks.Mode
	key   string
}

var serverModes = map[string]locks.Mode{
	"AccessShareLock": locks.AccessShare, "RowShareLock": locks.RowShare, "RowExclusiveLock": locks.RowExclusive,
	"ShareUpdateExclusiveLock": locks.ShareUpdateExclusive, "ShareLock": locks.Share,
	"ShareRowExclusiveLock": locks.ShareRowExclusive, "ExclusiveLock": locks.Exclusive, "AccessExclusiveLock": locks.AccessExclusive,
	"advisory ShareLock": locks.AdvisoryShared, "advisory ExclusiveLock": locks.AdvisoryExclusive,
	"Key Share": locks.ForKeyShare, "Share": locks.ForShare, "No Key Update": locks.ForNoKeyUpdate, "Update": locks.ForUpdate,
}

func (b *bench) serverLocks(sql string, args ...any) []serverLock {
	rows, _ := b.admin.Query(context.Background(), sql, args...)
	held, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (l serverLock, err error) {
		var mode string
		err = row.Scan(&l.class.Kind, &l.class.Name, &mode, &l.key)
		if l.mode = serverModes[strings.TrimPrefix(mode, "For ")]; l.mode == 0 {
			b.t.Fatalf("unknown mode %q", mode)
		}
		return l, err
	})
	if err != nil {
		b.t.Fatal(err)
	}
	return held
}

// tableLocks has a partition's locks under its table's name. It sees committed tables only.
func (b *bench) tableLocks(conn *pgx.Conn) []serverLock {
	return b.serverLocks(`SELECT 'table', coalesce(pg_partition_root(c.oid), c.oid::regclass)::text, mode, ''
		FROM pg_locks JOIN pg_class c ON c.oid = relation
		WHERE pid = $1 AND relkind IN ('r', 'p', 'v', 'm') AND relnamespace = 'public'::regnamespace`, conn.PgConn().PID())
}

func (b *bench) allLocks(conn *pgx.Conn) []serverLock {
	held := append(b.tableLocks(conn), b.serverLocks(`SELECT 'advisory', objid::text, 'advisory ' || mode, ''
		FROM pg_locks WHERE pid = $1 AND locktype = 'advisory' AND classid = 0`, conn.PgConn().PID())...)
	for _, table := range []string{"team", "player", "goal", "tally"} {
		held = append(held, b.serverLocks(fmt.Sprintf(
			`SELECT 'rows', '%s', unnest(modes), id::text FROM pgrowlocks('%[1]s') JOIN %[1]s ON ctid = locked_row`, table))...)
	}
	return held
}

// accountedFor reports whether all that l keeps out is kept out by locks that may be on the same thing.
func accountedFor(l serverLock, inferred []locks.Lock) bool {
	for _, other := range modesFrom(locks.AccessShare, locks.AdvisoryExclusive) {
		if l.mode.Conflicts(other) && !slices.ContainsFunc(inferred, func(held locks.Lock) bool {
			return held.Class.Kind == l.class.Kind && held.Class.Name == l.class.Name && held.Mode.Conflicts(other) && mayInclude(held, l.key)
		}) {
			return false
		}
	}
	return true
}

func mayInclude(held locks.Lock, id string) bool {
	return id == "" || len(held.Instances) == 0 || slices.ContainsFunc(held.Instances, func(instance locks.Instance) bool {
		return instance.Is(locks.Instance{{Key: "id", Value: id}}) || instance[0] == locks.Name{Key: "code", Value: "t" + id}
	})
}

func TestInferredLocksMatchTheServer(t *testing.T) {
	t.Parallel()
	b := newBench(t, inferenceSchema)
	var compared, excused int
	for _, mode := range []pgx.QueryExecMode{pgx.QueryExecModeCacheStatement, pgx.QueryExecModeExec, pgx.QueryExecModeSimpleProtocol} {
		conn := b.traced(mode)
		g := generator{Rand: rand.New(rand.NewPCG(1, uint64(mode)))}
		for range 150 {
			b.exec(conn, "BEGIN")
			var ran []string
			for i := range 1 + g.IntN(3) {
				sql, args := g.statement()
				from(i, func() {
					b.exec(conn, "SAVEPOINT s")
					if _, err := conn.Exec(context.Background(), sql, args...); err != nil {
						b.exec(conn, "ROLLBACK TO s") // it referred to a row that an earlier one deleted
					}
				})
				ran = append(ran, fmt.Sprint(sql, args))
			}
			server := b.allLocks(conn)
			inferred, notes := b.inferred(conn)
			b.exec(conn, "ROLLBACK")
			compared += len(server)
			excused += b.compare(server, inferred, notes, ran)
		}
	}
	if compared < 1500 || excused > compared/20 {
		t.Errorf("%d locks were compared, and %d of them only noted", compared, excused)
	}
}

// compare fails for each of the server's locks that is neither inferred nor noted, and counts the noted ones.
func (b *bench) compare(server []serverLock, inferred []locks.Lock, notes []locks.Note, ran []string) (noted int) {
	for _, l := range server {
		switch {
		case accountedFor(l, inferred):
		case l.class.Kind == locks.Rows && slices.ContainsFunc(notes, func(n locks.Note) bool { return n.Class.Name == l.class.Name }):
			noted++
		default:
			b.t.Errorf("lockdep missed %s %s %s after\n%s\n%s", l.class, l.mode, l.key, strings.Join(ran, "\n"), spell([]locks.Edge{{Held: inferred}}))
		}
	}
	return noted
}
