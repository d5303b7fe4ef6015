package callsite

import (
	"runtime"
	"strings"
)

// A Route has what the libraries' frames show of how a call uses its connection.
type Route uint8

// The parts of a route.
const (
	// Queries returns rows or a batch's results, which keep the connection until they are closed.
	Queries Route = 1 << iota
	// ReadsOneRow closes them before the program does anything else.
	ReadsOneRow
	// FromDB takes any connection of a sql.DB, and FromConn is on one that the program has taken.
	FromDB
	FromConn
	// ClosesDB closes the connections that are idle in a sql.DB.
	ClosesDB
	// InTest is on the goroutine of a test or a subtest.
	InTest
)

// Has reports whether a route has any of some parts.
func (r Route) Has(parts Route) bool { return r&parts != 0 }

// LeavesRowsOpen reports whether the call returns while it still has its connection.
func (r Route) LeavesRowsOpen() bool { return r.Has(Queries) && !r.Has(ReadsOneRow) }

const pgx = "github.com/jackc/pgx/v5"

func routeOf(function string) (r Route) {
	switch function {
	case pgx + ".(*Conn).Query", pgx + ".(*Conn).SendBatch", "database/sql.(*DB).queryDC", "database/sql.(*Stmt).QueryContext":
		return Queries
	case "database/sql.(*DB).exec", "database/sql.(*DB).query", "database/sql.(*DB).begin":
		return FromDB
	case "database/sql.(*DB).Close":
		return ClosesDB
	case "testing.tRunner":
		return InTest
	}
	if strings.HasPrefix(function, "database/sql.(*Conn).") {
		r = FromConn
	}
	if strings.HasSuffix(function, ").QueryRow") || strings.HasSuffix(function, ").QueryRowContext") {
		r |= ReadsOneRow
	}
	return r
}

// AcquiresForItself reports whether a stack shows that pgx called Pool.Acquire, to run one statement or transaction.
func AcquiresForItself(stack []uintptr) bool {
	afterAcquire := false
	for _, pc := range stack {
		function := runtime.FuncForPC(pc - 1).Name()
		if afterAcquire {
			return within(packageOf(function), pgx) && !strings.HasSuffix(function, ".AcquireFunc")
		}
		afterAcquire = function == pgx+"/pgxpool.(*Pool).Acquire"
	}
	return false
}
