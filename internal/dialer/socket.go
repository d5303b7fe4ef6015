package dialer

import (
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockdep/lockdep/internal/wire"
)

// A phase is how far a connection has got.
type phase uint32

const (
	// opening awaits the client's first packet, which has no kind.
	opening phase = iota
	// negotiating awaits the byte that answers a request for encryption.
	negotiating
	// authenticating lasts until the server is first ready. What the client writes is not looked at.
	authenticating
	watched
	unwatched
)

// A socket passes the driver's bytes on unchanged.
type socket struct {
	net.Conn
	dialer *Dialer
	login  login
	tap    *wire.Tap
	phase  atomic.Uint32
	// writes counts those under way, each with any lookup before it.
	writes atomic.Int32

	// mu guards what the start-up needs, during which a driver may read on another goroutine than it writes.
	mu      sync.Mutex
	startUp startUp
	pid     uint32
	reserve *reserve
	// unread is what has been taken from the server, and not yet by the driver. Only Read uses it.
	unread []byte
}

func (s *socket) enter(p phase) { s.phase.Store(uint32(p)) }

func (s *socket) Write(p []byte) (int, error) {
	switch phase(s.phase.Load()) {
	case watched:
		s.writes.Add(1)
		defer s.writes.Add(-1)
		return s.tap.Write(p)
	case authenticating:
		return s.peer().Write(p)
	case opening:
		s.enter(s.open(p))
	case negotiating, unwatched:
	}
	return s.Conn.Write(p)
}

func (s *socket) Read(p []byte) (int, error) {
	for len(s.unread) == 0 && phase(s.phase.Load()) == authenticating {
		if err := s.authenticate(); err != nil && len(s.unread) == 0 {
			return 0, err
		}
	}
	if len(s.unread) > 0 {
		n := copy(p, s.unread)
		if s.unread = s.unread[n:]; len(s.unread) == 0 {
			s.unread = nil
		}
		return n, nil
	}
	if phase(s.phase.Load()) == watched {
		return s.tap.Read(p)
	}
	n, err := s.Conn.Read(p)
	if n > 0 && phase(s.phase.Load()) == negotiating {
		s.enter(s.negotiated(p[0]))
	}
	return n, err
}

// Close ends the socket first, as that may be what frees a lookup.
func (s *socket) Close() error {
	err := s.Conn.Close()
	s.tap.Closed()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dialer.sockets.CompareAndDelete(s.login.backend(s.pid), s)
	if s.startUp.spare != nil {
		_ = s.startUp.spare.Close() // Nobody has used it.
	}
	if s.reserve != nil {
		s.dialer.release(s.reserve)
		s.reserve = nil
	}
	return err
}

// awaitStatement holds back a request to cancel until the statement that it is meant for has been
// sent. Otherwise it would cancel a lookup, and the statement would run on.
func (d *Dialer) awaitStatement(b backend) {
	const patience = time.Second
	target, isOurs := d.sockets.Load(b)
	for began := time.Now(); isOurs && target.(*socket).writes.Load() > 0 && time.Since(began) < patience; {
		time.Sleep(time.Millisecond)
	}
}
