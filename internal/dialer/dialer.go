// Package dialer puts a [wire.Tap] under any driver that lets its user make the socket.
// It follows the connection's start-up, which a driver's hooks would otherwise tell of.
package dialer

import (
	"context"
	"net"
	"path/filepath"
	"strings"
	"sync"

	"github.com/lockdep/lockdep/internal/wire"
)

// A Func makes a socket, as [net.Dialer.DialContext] does.
type Func func(ctx context.Context, network, address string) (net.Conn, error)

// A Watcher is a [wire.Watcher] that is told more.
type Watcher interface {
	wire.Watcher
	// Encrypted says that a connection has turned to TLS, and so cannot be watched.
	Encrypted()
	// Spares returns how many more connections a proof may need. It is 0 outside one.
	Spares() int
}

// A Dialer is safe for concurrent use.
type Dialer struct {
	dial    Func
	watcher Watcher
	// sockets has the open ones by their backend, for requests to cancel.
	sockets sync.Map

	mu       sync.Mutex
	reserves map[login]*reserve
}

// New returns a dialer whose sockets come from dial, and report to the watcher.
func New(dial Func, watcher Watcher) *Dialer {
	return &Dialer{dial: dial, watcher: watcher, reserves: map[login]*reserve{}}
}

// DialContext sends nothing itself.
func (d *Dialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := d.dial(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return &socket{Conn: conn, dialer: d, login: login{endpoint: endpoint{network, address}}, tap: wire.NewTap(conn, conn)}, nil
}

type endpoint struct{ network, address string }

// hostAndPort takes a Unix socket's directory for its host, as libpq does.
func (e endpoint) hostAndPort() (host, port string) {
	if e.network == "unix" {
		return filepath.Dir(e.address), strings.TrimPrefix(filepath.Base(e.address), ".s.PGSQL.")
	}
	host, port, err := net.SplitHostPort(e.address)
	if err != nil {
		return e.address, ""
	}
	return host, port
}

// A backend is the server process of a connection.
type backend struct {
	server string
	pid    uint32
}

func (e endpoint) backend(pid uint32) backend { return backend{wire.ServerName(e.hostAndPort()), pid} }
