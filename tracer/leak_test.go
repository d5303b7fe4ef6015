package tracer

import (
	"context"
	"runtime"
	"testing"
	"weak"

	"github.com/jackc/pgx/v5"

	"github.com/lockdep/lockdep/internal/testserver"
)

// A test that leaks connections may count on the collector to close them.
func TestAnObserverDoesNotKeepItsConnectionAlive(t *testing.T) {
	config, j := testserver.Config(t), &journal{}
	config.Tracer = New(j)
	var socket weak.Pointer[link]
	func() {
		conn, err := pgx.ConnectConfig(context.Background(), config)
		must(t, err)
		_, err = conn.Exec(context.Background(), "BEGIN")
		must(t, err)
		socket = weak.Make(&tapOf(conn).link)
	}()
	for range 5 {
		runtime.GC()
	}
	if socket.Value() != nil {
		t.Error("the link to the socket is still reachable")
	}
	j.want(t, "connected", "start BEGIN", "complete BEGIN", "ready T")
}
