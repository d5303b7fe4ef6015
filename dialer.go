package lockdep

import (
	"context"
	"net"
	"time"

	"github.com/lockdep/lockdep/internal/dialer"
	"github.com/lockdep/lockdep/internal/recorder"
)

// A Dialer traces the connections of a driver that has no tracer, such as lib/pq, pgx v4 or
// bun's pgdriver. One can serve many pools.
type Dialer struct {
	dialer *dialer.Dialer
}

// NewDialer returns a dialer for the driver's configuration:
//
//	connector.Dialer(lockdep.NewDialer())                      // lib/pq
//	cfg.ConnConfig.DialFunc = lockdep.NewDialer().DialContext  // pgx v4
//
// It cannot read TLS, so the connection string needs sslmode=disable. It sees no
// context, so [Ignore] and [Sandbox] have no effect. For pgx v5, use [NewTracer].
func NewDialer(opts ...Option) *Dialer {
	dial := new(net.Dialer).DialContext
	for _, opt := range opts {
		if opt.dial != nil {
			dial = *opt.dial
		}
	}
	return &Dialer{dialer.New(dial, recorder.Process().Watcher(ignoredSitesOf(opts)...))}
}

// DialWith has [NewDialer] get its sockets from a dialer that you have, such as a tunnel's.
func DialWith(dial func(ctx context.Context, network, address string) (net.Conn, error)) Option {
	if dial == nil {
		return Option{}
	}
	return Option{dial: (*dialer.Func)(&dial)}
}

// Dial is [Dialer.DialContext] without a context.
func (d *Dialer) Dial(network, address string) (net.Conn, error) {
	return d.DialContext(context.Background(), network, address)
}

// DialTimeout is [Dialer.Dial] with a limit on the time to connect.
func (d *Dialer) DialTimeout(network, address string, timeout time.Duration) (net.Conn, error) {
	if timeout == 0 {
		return d.Dial(network, address)
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	return d.DialContext(ctx, network, address)
}

// DialContext returns a socket on which all that the driver sends is traced.
func (d *Dialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	return d.dialer.DialContext(ctx, network, address)
}
