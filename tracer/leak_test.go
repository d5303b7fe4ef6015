package tracer

import (
	"context"
	"runtime"
	"testing"
	"weak"

	"github.com/jackc/pgx/v5"

	"github.com/lockdep/lockdep/internal/testserver"
	"github.com/lockdep/lockdep/internal/wire"
)

// A test that leaks connections may count on the collector to close them.
func TestAnObserverDoesNotKeepItsConnectionAlive(t *testing.T) {
	config, j := testserver.Config(t), &journal{}
	config.Tracer = New(j)
	var tap weak.Pointer[wire.Tap]
	func() {
		conn, err := pgx.ConnectConfig(context.Background(), config)
		must(t, err)
		_, err = conn.Exec(context.Background(), "BEGIN")
		must(t, err)
		tap = weak.Make(connectionOf(conn).tap)
	}()
	for range 5 {
		runtime.GC()
	}
	if tap.Value() != nil {
		t.Error("the tap, which leads to the socket, is still reachable")
	}
	j.want(t, "connected", "start BEGIN", "complete BEGIN", "ready T")
}
