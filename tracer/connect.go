package tracer

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"strconv"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/lockdep/lockdep/internal/wire"
)

// connectionKey is the place of a *connection in pgx's CustomData.
const connectionKey = "github.com/lockdep/lockdep/tracer"

var errNoTap = errors.New("pgx did not build the connection's frontend with the tracer's BuildFrontend")

// A connection is what the hooks need to know of a watched connection.
type connection struct {
	// tracer is the one that reports, where pgx has several.
	tracer *Tracer
	tap    *wire.Tap
	mode   pgx.QueryExecMode
	pool   wire.Pool
}

// A dial is the making of one connection, which may try several hosts.
type dial struct {
	tracer *Tracer
	config *pgx.ConnConfig
	// latest is the tap of the last attempt, which is the one that succeeded.
	latest *wire.Tap
}

// dialKey finds a *pendingDial in the context that pgx passes between the connect hooks.
type dialKey struct{}

// A pendingDial is emptied when the dial ends. The wrapper of BuildFrontend lives
// on in copies of the connection's config, and from then on does nothing.
type pendingDial = atomic.Pointer[dial]

// TraceConnectStart implements [pgx.ConnectTracer]. It puts a tap under the
// connection's frontend, where it sees the protocol without encryption.
func (t *Tracer) TraceConnectStart(ctx context.Context, data pgx.TraceConnectStartData) context.Context {
	config := data.ConnConfig
	if config == nil || config.BuildFrontend == nil {
		return ctx
	}
	if other, ok := ctx.Value(dialKey{}).(*pendingDial); ok {
		if dial := other.Load(); dial != nil && dial.config == config {
			return ctx
		}
	}
	pending := new(pendingDial)
	pending.Store(&dial{tracer: t, config: config})
	build := config.BuildFrontend
	config.BuildFrontend = func(r io.Reader, w io.Writer) *pgproto3.Frontend {
		dial := pending.Load()
		if dial == nil {
			return build(r, w)
		}
		dial.latest = wire.NewTap(r, w)
		return build(dial.latest, dial.latest)
	}
	return context.WithValue(ctx, dialKey{}, pending)
}

// TraceConnectEnd implements [pgx.ConnectTracer]. Watching begins here, so that
// authentication is never decoded.
func (t *Tracer) TraceConnectEnd(ctx context.Context, data pgx.TraceConnectEndData) {
	defer t.recoverPanic()
	pending, ok := ctx.Value(dialKey{}).(*pendingDial)
	if !ok {
		return
	}
	dial := pending.Swap(nil)
	if dial == nil || data.Conn == nil {
		return
	}
	if dial.latest == nil {
		wire.ReportFailure(t.watcher, errNoTap, nil)
		return
	}
	conn := data.Conn.PgConn()
	conn.CustomData()[connectionKey] = &connection{tracer: dial.tracer, tap: dial.latest, mode: dial.config.DefaultQueryExecMode}
	dial.latest.Watch(dial.tracer.watcher, databaseOf(dial.config), conn.TxStatus())
	dial.latest.ServedBy(serverOf(dial.config), conn.PID(), &dial.config.Config)
}

func serverOf(config *pgx.ConnConfig) string {
	return wire.ServerName(config.Host, strconv.Itoa(int(config.Port)))
}

func databaseOf(config *pgx.ConnConfig) string {
	return net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port))) + "/" + cmp.Or(config.Database, config.User)
}

// connectionOf returns nil for a connection whose connect hooks were not called.
func connectionOf(conn *pgx.Conn) *connection {
	if conn == nil || conn.PgConn() == nil {
		return nil
	}
	watched, _ := conn.PgConn().CustomData()[connectionKey].(*connection)
	return watched
}
