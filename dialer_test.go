package lockdep_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lockdep/lockdep"
	"github.com/lockdep/lockdep/internal/recorder"
	"github.com/lockdep/lockdep/internal/testserver"
)

// pgx without its tracer stands for any driver here. The module in recipes has the others.

func dialed(t *testing.T, url string, opts ...lockdep.Option) *pgx.Conn {
	t.Helper()
	config, err := pgx.ParseConfig(url)
	must(t, err)
	config.TLSConfig, config.Fallbacks, config.DialFunc = nil, nil, lockdep.NewDialer(opts...).DialContext
	recorder.Take()
	conn, err := pgx.ConnectConfig(t.Context(), config)
	must(t, err)
	t.Cleanup(func() { conn.Close(context.Background()) })
	_, err = conn.Exec(t.Context(), "CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (id int PRIMARY KEY)")
	must(t, err)
	return conn
}

func TestDialerWrapsAnotherAndKeepsNoPassword(t *testing.T) {
	sockets := 0
	conn := dialed(t, testserver.Owner(t, testserver.URL(t)), lockdep.DialWith(func(ctx context.Context, network, address string) (net.Conn, error) {
		sockets++
		return new(net.Dialer).DialContext(ctx, network, address)
	}))
	_, err := conn.Exec(t.Context(), "BEGIN; DELETE FROM a WHERE id = 1; DELETE FROM b WHERE id = 1; COMMIT")
	must(t, err)
	taken := recorder.Take()
	if sockets != 1 || len(taken.Edges) == 0 || taken.Edges[0].Want.Site.Test != t.Name() {
		t.Errorf("%d sockets gave the edges %+v", sockets, taken.Edges)
	}
	if recorded := fmt.Sprintf("%+v", taken); strings.Contains(recorded, conn.Config().Password) {
		t.Errorf("the password was recorded: %s", recorded)
	}
}

func TestDialerRefusesToPassTLSUnseen(t *testing.T) {
	config := testserver.Config(t)
	config.Fallbacks, config.DialFunc = nil, lockdep.NewDialer().DialContext
	config.TLSConfig = &tls.Config{InsecureSkipVerify: true} // The server's certificate is self-signed.
	// A server without TLS refuses the usual request, which is then no misuse.
	var hasTLS bool
	must(t, dialed(t, testserver.URL(t)).QueryRow(t.Context(), "SELECT current_setting('ssl')::bool").Scan(&hasTLS))
	for negotiation, isEncrypted := range map[string]bool{"postgres": hasTLS, "direct": true} {
		config.SSLNegotiation = negotiation
		recorder.Take()
		if conn, err := pgx.ConnectConfig(t.Context(), config); err == nil {
			must(t, conn.Close(t.Context()))
		}
		if misuse := errors.Join(recorder.Take().Misuse...); (misuse != nil && strings.Contains(misuse.Error(), "sslmode=disable")) != isEncrypted {
			t.Errorf("negotiation %s, encrypted %t: the run fails with %v", negotiation, isEncrypted, misuse)
		}
	}
}

func TestDialWithIsNoOptionOfATracer(t *testing.T) {
	lockdep.NewTracer(lockdep.DialWith(new(net.Dialer).DialContext))
	if misuse := errors.Join(recorder.Take().Misuse...); misuse == nil || !strings.Contains(misuse.Error(), "DialFunc") {
		t.Errorf("the run fails with %v", misuse)
	}
}

func TestDialerPassesAnyReplyOn(t *testing.T) {
	const startUp = "\x00\x00\x00\x09\x00\x03\x00\x00\x00"
	for _, reply := range []string{"", "R\x00", "HTTP/1.1 400 Bad Request\r\n\r\n", "Ecannot fork\x00", "R\x00\x00\x00\x08\x00", "Z\x00\x00\x00\x04"} {
		client, server := net.Pipe()
		socket, err := lockdep.NewDialer(lockdep.DialWith(func(context.Context, string, string) (net.Conn, error) { return client, nil })).Dial("pipe", "pipe")
		must(t, err)
		go func() {
			defer server.Close()
			if _, err := io.CopyN(io.Discard, server, int64(len(startUp))); err == nil {
				_, _ = io.WriteString(server, reply) // The test compares what arrives.
			}
		}()
		_, err = io.WriteString(socket, startUp)
		must(t, err)
		if got, err := io.ReadAll(socket); string(got) != reply || err != nil {
			t.Errorf("the reply %q came as %q, with the error %v", reply, got, err)
		}
		must(t, socket.Close())
	}
}

// A slowLookup lets a request to cancel set out while the first lookup is being sent.
type slowLookup struct {
	net.Conn
	cancel func()
	events *[]string
	mu     *sync.Mutex
}

func (c slowLookup) Write(p []byte) (int, error) {
	const cancelSize = 16
	var event string
	switch {
	case strings.Contains(string(p), "/* lockdep */"):
		c.cancel()
	case strings.Contains(string(p), "pg_sleep"):
		event = "statement"
	case len(p) == cancelSize && p[0] == 0:
		event = "cancel"
	}
	if c.mu.Lock(); event != "" {
		*c.events = append(*c.events, event)
	}
	c.mu.Unlock()
	return c.Conn.Write(p)
}

func TestCancelWaitsForTheStatementBehindALookup(t *testing.T) {
	var (
		events  []string
		mu      sync.Mutex
		target  *pgconn.PgConn
		once    sync.Once
		dialled = make(chan struct{}, 8)
		done    = make(chan error, 1)
	)
	cancel := func() {
		if target != nil {
			once.Do(func() {
				go func() { done <- target.CancelRequest(t.Context()) }()
				<-dialled
				time.Sleep(20 * time.Millisecond) // The request would be out by now.
			})
		}
	}
	conn := dialed(t, testserver.URL(t), lockdep.DialWith(func(ctx context.Context, network, address string) (net.Conn, error) {
		socket, err := new(net.Dialer).DialContext(ctx, network, address)
		dialled <- struct{}{}
		return slowLookup{socket, cancel, &events, &mu}, err
	}))
	<-dialled
	target = conn.PgConn()
	_, _ = conn.Exec(t.Context(), "SELECT pg_sleep(0.1) FROM a FOR UPDATE") // It may end before the request arrives.
	must(t, <-done)
	if !slices.Equal(events, []string{"statement", "cancel"}) {
		t.Errorf("the server got %v", events)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
