// Package shop takes advisory locks as an application does. Keys that test code makes
// are not followed, so it cannot be in a test file.
package shop

import (
	"context"
	"fmt"
	"hash/fnv"

	"github.com/jackc/pgx/v5"
)

// A Conn panics on an error.
type Conn struct{ *pgx.Conn }

func (c Conn) exec(sql string, args ...any) {
	if _, err := c.Exec(context.Background(), sql, args...); err != nil {
		panic(err)
	}
}

func hash(s string) int64 {
	h := fnv.New64a()
	h.Write([]byte(s))
	return int64(h.Sum64())
}

// OrderKey returns the key of an order.
func OrderKey(id int) int64 { return hash(fmt.Sprint("order:", id)) }

func (c Conn) lock(key int64) { c.exec("SELECT pg_advisory_xact_lock($1)", key) }

func (c Conn) LockOrder(id int) { c.lock(OrderKey(id)) }

func (c Conn) LockUser(id int) { c.lock(hash(fmt.Sprint("user:", id))) }

func (c Conn) LockFolder(id int) { c.lock(int64(id)) }

func (c Conn) LockReport() { c.lock(hash("report")) }

func (c Conn) LockWhatever(key int64) { c.lock(key) }

func (c Conn) LockStripe(id int) {
	c.exec("SELECT pg_advisory_xact_lock($1, $2)", 41, int32(OrderKey(id)&63))
}

func (c Conn) LockInText(id int) {
	c.exec(fmt.Sprintf("SELECT pg_advisory_xact_lock(%d)", OrderKey(id)))
}

func (c Conn) LockOrders(ids ...int) {
	var keys []int64
	for _, id := range ids {
		keys = append(keys, OrderKey(id))
	}
	c.exec("SELECT pg_advisory_xact_lock(k) FROM unnest($1::int8[]) k", keys)
}

func (c Conn) HoldOrder(id int) { c.exec("SELECT pg_advisory_lock($1)", OrderKey(id)) }

func (c Conn) LetGo(key int64) { c.exec("SELECT pg_advisory_unlock($1)", key) }

func (c Conn) Transfer(from, to int64) {
	c.lock(from)
	c.lock(to)
}

func (c Conn) Touch() { c.exec("UPDATE stock SET n = n + 1 WHERE id = $1", 1) }
