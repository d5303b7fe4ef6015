package locks_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/lockdep/lockdep/locks"
)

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
	for _, table := range []string{"team", "player", "goal", "tally", "ticket_low", "ticket_high"} {
		class, _, _ := strings.Cut(table, "_")
		held = append(held, b.serverLocks(fmt.Sprintf(
			`SELECT 'rows', '%s', unnest(modes), id::text FROM pgrowlocks('%s') JOIN ONLY %[2]s ON ctid = locked_row`, class, table))...)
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
	modes := []pgx.QueryExecMode{pgx.QueryExecModeCacheStatement, pgx.QueryExecModeExec, pgx.QueryExecModeSimpleProtocol}
	var compared, excused, certain int
	for seed := range 12 {
		g := generator{Rand: rand.New(rand.NewPCG(1, uint64(seed)))}
		b := newBench(t, g.schema())
		conn := b.traced(modes[seed%len(modes)])
		for range 80 {
			b.exec(conn, "BEGIN")
			ran := []string{fmt.Sprint("seed ", seed)}
			var isPlain bool
			for i := range 1 + g.IntN(3) {
				sql, args := g.statement()
				from(i, func() {
					b.exec(conn, "SAVEPOINT s")
					tag, err := conn.Exec(context.Background(), sql, args...)
					if err != nil {
						b.exec(conn, "ROLLBACK TO s") // it referred to a row that an earlier one deleted
					}
					isPlain = isPlain || i == 0 && tag.RowsAffected() > 0 && !strings.Contains(sql, "ON CONFLICT")
				})
				ran = append(ran, fmt.Sprint(sql, args))
			}
			server := b.allLocks(conn)
			inferred, notes := b.inferred(conn)
			b.exec(conn, "ROLLBACK")
			compared += len(server)
			excused += b.compare(server, inferred, notes, ran)
			certain += b.compareCertain(server, inferred, isPlain, ran)
		}
	}
	if compared < 2500 || excused > compared/20 || certain < compared/3 {
		t.Errorf("of %d locks on the server %d were only noted, and %d were inferred as certain", compared, excused, certain)
	}
}

// compareCertain fails for each lock that lockdep takes as certain, and the server does not hold. The server
// shows no lock on a new key or on a row's new version, so of rows only the first statement's count. What follows
// from a write counts only if that statement is plain: it found rows and is no upsert. A cascade may find none.
func (b *bench) compareCertain(server []serverLock, inferred []locks.Lock, isPlain bool, ran []string) (certain int) {
	const first = 2 // after BEGIN and SAVEPOINT
	for _, held := range inferred {
		isRows, follows := held.Class.Kind == locks.Rows, len(held.Through) > 0
		cascades := slices.ContainsFunc(held.Through, func(c locks.Cause) bool { return c.Kind == locks.Cascade })
		if held.Uncertain || held.NoGuard || held.Mode == locks.UniqueKey || (isRows || follows) && held.At > first || follows && !isPlain || cascades {
			continue
		}
		instances := held.Instances
		if !isRows {
			instances = []locks.Instance{nil}
		}
		for _, instance := range instances {
			certain++
			if !slices.ContainsFunc(server, func(l serverLock) bool { return l.includes(held, instance) }) {
				b.t.Errorf("lockdep invented %s %s %v after\n%s\n%v", held.Class, held.Mode, instance, strings.Join(ran, "\n"), held.Through)
			}
		}
	}
	return certain
}

// includes reports whether l keeps out all that a lock would, on one of its instances.
func (l serverLock) includes(held locks.Lock, instance locks.Instance) bool {
	hasOtherID := slices.ContainsFunc(instance, func(name locks.Name) bool { return name.Key == "id" && name.Value != l.key })
	return l.class.Kind == held.Class.Kind && l.class.Name == held.Class.Name && !hasOtherID &&
		!slices.ContainsFunc(modesFrom(locks.AccessShare, locks.AdvisoryExclusive), func(other locks.Mode) bool {
			return other != locks.UniqueKey && held.Mode.Conflicts(other) && !l.mode.Conflicts(other)
		})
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
