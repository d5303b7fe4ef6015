package dialer

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"strings"

	"github.com/lockdep/lockdep/internal/wire"
)

// The codes that follow the length of a client's first packet.
const (
	cancelRequest = 80877102
	sslRequest    = 80877103
	gssRequest    = 80877104
	// protocol3 is the upper half of a start-up message's code.
	protocol3 = 3
)

// The kinds of message that a server sends during the start-up.
const (
	authentication  = 'R'
	backendKeyData  = 'K'
	errorResponse   = 'E'
	parameterStatus = 'S'
	readyForQuery   = 'Z'
)

const (
	packetHeader, messageHeader = 8, 5
	// maxMessage is far more than a server sends before it is ready.
	maxMessage   = 1 << 20
	tlsHandshake = 0x16
)

var errNoStartUp = errors.New("the connection does not begin as PostgreSQL's protocol 3 does")

// A login is all that a server is told of a client, but for the password.
type login struct {
	endpoint
	// packet is the start-up message.
	packet string
}

func (l login) database() string {
	parameters := map[string]string{}
	for words := strings.Split(l.packet[packetHeader:], "\x00"); len(words) >= 2; words = words[2:] {
		parameters[words[0]] = words[1]
	}
	return wire.ServerName(l.hostAndPort()) + "/" + cmp.Or(parameters["database"], parameters["user"])
}

// A startUp is the state of a socket that is authenticating.
type startUp struct {
	// needsPassword is set once the server has asked for one.
	needsPassword bool
	// ready is the socket's own ReadyForQuery, which waits while the driver authenticates spares.
	ready []byte
	spare *spare
}

// open reads the client's first packet.
func (s *socket) open(packet []byte) phase {
	if len(packet) > 0 && packet[0] == tlsHandshake {
		s.dialer.watcher.Encrypted()
		return unwatched
	}
	var code uint32
	if len(packet) >= packetHeader && int(binary.BigEndian.Uint32(packet)) == len(packet) {
		code = binary.BigEndian.Uint32(packet[4:])
	}
	switch {
	case code == sslRequest, code == gssRequest:
		return negotiating
	case code == cancelRequest && len(packet) >= packetHeader+4:
		s.dialer.awaitStatement(s.login.backend(binary.BigEndian.Uint32(packet[packetHeader:])))
	case code>>16 == protocol3:
		s.mu.Lock()
		defer s.mu.Unlock()
		s.login.packet = string(packet)
		return authenticating
	default:
		wire.ReportFailure(s.dialer.watcher, errNoStartUp, nil)
	}
	return unwatched
}

func (s *socket) negotiated(answer byte) phase {
	switch answer {
	case 'N':
		return opening
	case 'S', 'G':
		s.dialer.watcher.Encrypted()
	}
	return unwatched
}

// peer is the connection that the driver is authenticating.
func (s *socket) peer() net.Conn {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.startUp.spare != nil {
		return s.startUp.spare.Conn
	}
	return s.Conn
}

// readMessage returns what it has read, even if that is no whole message.
func readMessage(r io.Reader) ([]byte, error) {
	header := make([]byte, messageHeader)
	if n, err := io.ReadFull(r, header); err != nil {
		return header[:n], err
	}
	size := binary.BigEndian.Uint32(header[1:]) // It counts itself, and not the kind.
	if size < 4 || size > maxMessage {
		return header, errNoStartUp
	}
	message := make([]byte, 1+size)
	copy(message, header)
	n, err := io.ReadFull(r, message[messageHeader:])
	return message[:messageHeader+n], err
}

// field returns a message's first, which is a number.
func field(message []byte) uint32 {
	if len(message) < messageHeader+4 {
		return 0
	}
	return binary.BigEndian.Uint32(message[messageHeader:])
}

// authenticate takes one message from the server, and leaves in unread what the driver is to get.
func (s *socket) authenticate() error {
	message, err := readMessage(s.peer())
	s.mu.Lock()
	defer s.mu.Unlock()
	switch u := &s.startUp; {
	case u.spare != nil:
		s.authenticateSpare(message, err)
	case err != nil:
		if s.unread = message; len(message) > 0 {
			s.enter(unwatched) // The driver will make of it what it would have.
		}
		return err
	case message[0] == readyForQuery && len(message) > messageHeader:
		u.ready = message
		s.finishStartUp(s.dialer.watcher.Spares() > 0)
	case message[0] == backendKeyData:
		s.pid, s.unread = field(message), message
	default:
		u.needsPassword = u.needsPassword || message[0] == authentication && field(message) != 0
		s.unread = message
	}
	return nil
}

// finishStartUp begins the watching, unless there is first a spare to make.
func (s *socket) finishStartUp(wantsSpares bool) {
	if wantsSpares && s.beginSpare() {
		return
	}
	b, ready := s.login.backend(s.pid), s.startUp.ready
	s.unread, s.startUp = append(s.unread, ready...), startUp{}
	s.dialer.sockets.Store(b, s)
	s.tap.WatchWithoutHooks(s.dialer.watcher, s.login.database(), ready[messageHeader])
	s.tap.ServedBy(b.server, b.pid, s.reserve.config())
	s.enter(watched)
}
