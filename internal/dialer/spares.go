package dialer

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"
)

// A proof needs more connections, and a dialer never learns the password. So under the
// command prove, and only there, the driver answers the server's challenge a few more times
// as it connects. Each answer opens a spare connection, which waits for the proof.

// A reserve has the spares of one login, for as long as the driver has a connection with it.
type reserve struct {
	login  login
	dial   Func
	users  int // guarded by the dialer
	isOpen bool

	mu     sync.Mutex
	spares []*spare
}

// A spare is a connection that has been authenticated. To its next client it seems new, and needs no password.
type spare struct {
	net.Conn
	// greeting has the server's messages from AuthenticationOk on.
	greeting  []byte
	isGreeted bool
}

func (s *spare) Write(p []byte) (int, error) {
	if !s.isGreeted {
		s.isGreeted = true
		return len(p), nil // The server has had a start-up message.
	}
	return s.Conn.Write(p)
}

func (s *spare) Read(p []byte) (int, error) {
	if len(s.greeting) == 0 {
		return s.Conn.Read(p)
	}
	n := copy(p, s.greeting)
	s.greeting = s.greeting[n:]
	return n, nil
}

// take adds a message to the greeting if a client needs it, and reports whether that is complete.
func (s *spare) take(message []byte) (isReady bool) {
	if kind := message[0]; kind == authentication && field(message) == 0 || kind == parameterStatus || kind == readyForQuery {
		s.greeting = append(s.greeting, message...)
	}
	return message[0] == readyForQuery
}

func (r *reserve) open(ctx context.Context) (*spare, error) {
	conn, err := r.dial(ctx, r.login.network, r.login.address)
	if err != nil {
		return nil, err
	}
	if _, err := io.WriteString(conn, r.login.packet); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return &spare{Conn: conn}, nil
}

func (d *Dialer) reserveFor(l login, needsPassword bool) *reserve {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.reserves[l] == nil {
		d.reserves[l] = &reserve{login: l, dial: d.dial, isOpen: !needsPassword}
	}
	d.reserves[l].users++
	return d.reserves[l]
}

// release closes the spares with their last user, so that the test can drop its database.
func (d *Dialer) release(r *reserve) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if r.users--; r.users > 0 {
		return
	}
	delete(d.reserves, r.login)
	for s := r.pop(); s != nil; s = r.pop() {
		_ = s.Close() // Nobody has used it.
	}
}

func (r *reserve) pop() (s *spare) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.spares) > 0 {
		s, r.spares = r.spares[0], r.spares[1:]
	}
	return s
}

// add returns how many spares there are now. s may be nil.
func (r *reserve) add(s *spare) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	if s != nil {
		r.spares = append(r.spares, s)
	}
	return len(r.spares)
}

// beginSpare reports whether the driver now has another connection to authenticate.
func (s *socket) beginSpare() bool {
	if s.reserve == nil {
		s.reserve = s.dialer.reserveFor(s.login, s.startUp.needsPassword)
	}
	if s.reserve.isOpen || s.reserve.add(nil) >= s.dialer.watcher.Spares() {
		return false
	}
	s.startUp.spare, _ = s.reserve.open(context.Background()) // The proof will say that it lacks one.
	return s.startUp.spare != nil
}

// authenticateSpare passes only the server's challenges on to the driver.
func (s *socket) authenticateSpare(message []byte, err error) {
	switch spare := s.startUp.spare; {
	case err != nil || message[0] == errorResponse:
		_ = spare.Close() // The driver's own connection is still good.
		s.finishStartUp(false)
	case spare.take(message):
		s.reserve.add(spare)
		s.startUp.spare = nil
		s.finishStartUp(true)
	case message[0] == authentication:
		s.unread = message
	}
}

var errNoSpare = errors.New("the server wants a password, and the connections that the driver opened for the proof are used up")

// config connects by the spares. It is nil for no reserve.
func (r *reserve) config() *pgconn.Config {
	if r == nil {
		return nil
	}
	config, err := pgconn.ParseConfig("host=/spare sslmode=disable target_session_attrs=any")
	if err != nil {
		return nil
	}
	config.DialFunc = func(ctx context.Context, _, _ string) (net.Conn, error) {
		if r.isOpen {
			return r.openWithoutPassword(ctx)
		}
		if s := r.pop(); s != nil {
			return s, nil
		}
		return nil, errNoSpare
	}
	return config
}

func (r *reserve) openWithoutPassword(ctx context.Context) (net.Conn, error) {
	s, err := r.open(ctx)
	for err == nil {
		var message []byte
		switch message, err = readMessage(s.Conn); {
		case err != nil:
			_ = s.Close() // The error that matters is the read's.
		case message[0] == errorResponse, message[0] == authentication && field(message) != 0:
			s.greeting = message // Its client will fail with that.
			return s, nil
		case s.take(message):
			return s, nil
		}
	}
	return nil, err
}
