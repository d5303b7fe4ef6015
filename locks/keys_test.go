package locks_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/lockdep/lockdep/internal/recorder"
	"github.com/lockdep/lockdep/locks"
	"github.com/lockdep/lockdep/locks/testdata/shop"
)

const stock = "CREATE TABLE stock (id int PRIMARY KEY, n int DEFAULT 0); INSERT INTO stock VALUES (1)"

func TestKeysComputedInGo(t *testing.T) {
	type path = func(shop.Conn)
	thenStock := func(lock path) path { return func(c shop.Conn) { lock(c); c.Touch() } }
	afterStock := func(lock path) path { return func(c shop.Conn) { c.Touch(); lock(c) } }
	literal := func(key int) path {
		return func(c shop.Conn) { _, _ = c.Exec(t.Context(), fmt.Sprintf("SELECT pg_advisory_xact_lock(%d)", key)) }
	}
	shared := newBench(t, stock)
	for _, test := range []struct {
		reason, want string
		paths        []path
	}{
		{"two purposes in opposite orders", "deadlock advisory order:*, advisory user:*", []path{
			func(c shop.Conn) { c.LockOrder(1); c.LockUser(1) },
			func(c shop.Conn) { c.LockUser(2); c.LockOrder(2) },
		}},
		{"two purposes do not meet", "nothing", []path{
			thenStock(func(c shop.Conn) { c.LockOrder(1) }), afterStock(func(c shop.Conn) { c.LockUser(1) }),
		}},
		{"a key written into the text meets one in an array", "deadlock advisory order:*, stock", []path{
			thenStock(func(c shop.Conn) { c.LockInText(1) }), afterStock(func(c shop.Conn) { c.LockOrders(2) }),
		}},
		{"keys of one class in opposite orders", "deadlock advisory order:*", []path{
			func(c shop.Conn) { c.LockOrders(1, 2) }, func(c shop.Conn) { c.LockOrder(2); c.LockOrder(1) },
		}},
		{"ids are keys too", "deadlock advisory shop.Conn.LockFolder(id), stock", []path{
			thenStock(func(c shop.Conn) { c.LockFolder(1) }), afterStock(func(c shop.Conn) { c.LockFolder(2) }),
		}},
		{"a pair keeps its name", "deadlock advisory (41, *), stock", []path{
			thenStock(func(c shop.Conn) { c.LockStripe(1) }), afterStock(func(c shop.Conn) { c.LockStripe(2) }),
		}},
		{"a shared key joins two classes, under the maker's name", "deadlock advisory order:*, stock", []path{
			thenStock(func(c shop.Conn) { c.LockWhatever(shop.OrderKey(1)) }), afterStock(func(c shop.Conn) { c.LockOrder(2) }),
			func(c shop.Conn) { c.LockOrder(1) },
		}},
		{"joined classes have an order between their keys", "deadlock advisory shop.Conn.Transfer(from)", []path{
			func(c shop.Conn) { c.Transfer(1, 2) }, func(c shop.Conn) { c.Transfer(2, 1) },
		}},
		{"two constants stay apart although ids were equal to both", "nothing", []path{
			thenStock(literal(1)), afterStock(literal(2)),
			func(c shop.Conn) { c.LockFolder(1) }, func(c shop.Conn) { c.LockFolder(2) },
		}},
		{"a key that is held is not waited for by other code", "nothing", []path{
			func(c shop.Conn) { c.LockOrder(1); c.Touch(); c.LockWhatever(shop.OrderKey(1)) },
			thenStock(func(c shop.Conn) { c.LockOrder(2) }),
		}},
		{"other code can unlock a key", "nothing", []path{
			thenStock(func(c shop.Conn) { c.HoldOrder(1); c.LetGo(shop.OrderKey(1)) }), afterStock(func(c shop.Conn) { c.LockOrder(2) }),
		}},
	} {
		for _, mode := range []pgx.QueryExecMode{pgx.QueryExecModeCacheStatement, pgx.QueryExecModeSimpleProtocol} {
			t.Run(fmt.Sprint(test.reason, "/", mode), func(t *testing.T) {
				b := &bench{t: t, config: shared.config, recorder: &recorder.Recorder{}}
				for range 2 { // in both orders
					for i, run := range test.paths {
						conn := b.traced(mode)
						from(i, func() { b.exec(conn, "BEGIN"); run(shop.Conn{Conn: conn}); b.exec(conn, "COMMIT") })
						b.close(conn)
					}
					if edges := b.recorder.Take().Edges; findings(edges) != test.want {
						t.Errorf("found %s, want %s, from:\n%s", findings(edges), test.want, spell(edges))
					}
					slices.Reverse(test.paths)
				}
			})
		}
	}
}

func TestComputedKeysKeepTheirNumbers(t *testing.T) {
	b := newBench(t, stock)
	c := shop.Conn{Conn: b.traced(pgx.QueryExecModeCacheStatement)}
	b.exec(c.Conn, "BEGIN")
	c.LockOrder(1)
	c.LockReport()
	b.exec(c.Conn, "COMMIT")
	taken := b.recorder.Take()
	number := locks.Class{Kind: locks.Advisory, Name: fmt.Sprint(shop.OrderKey(1))}
	if len(taken.Edges) != 1 {
		t.Fatalf("got these edges, want one:\n%s", spell(taken.Edges))
	}
	edge := taken.Edges[0]
	if !slices.Equal(edge.Held[0].Aliases, []locks.Class{number}) || !slices.Contains(taken.Watched.Classes, number) {
		t.Errorf("%v is missing from the aliases %v or the classes %v", number, edge.Held[0].Aliases, taken.Watched.Classes)
	}
	if constant := edge.Want; constant.Class != (locks.Class{Kind: locks.Advisory, Name: constant.Instances[0][0].Value}) {
		t.Errorf("a constant has the class %#v, want its number", constant.Class)
	}
}
