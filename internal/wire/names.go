package wire

import (
	"net"
	"path/filepath"
)

// ServerName gives one name to all the ways of reaching a port of this machine.
func ServerName(host, port string) string {
	if filepath.IsAbs(host) || net.ParseIP(host).IsLoopback() {
		host = "localhost"
	}
	return net.JoinHostPort(host, port)
}
