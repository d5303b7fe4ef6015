package testserver

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

// keeperScript runs a server until its input closes. The kernel closes that pipe
// however the tests end, so a panic or a kill leaves no server or files behind.
const keeperScript = `
bin=$1 port=$2 home=$PWD
trap '"$bin/pg_ctl" stop -D data -m immediate >/dev/null 2>&1; cd /; rm -rf "$home"' EXIT
trap exit HUP INT TERM PIPE
set -e
"$bin/initdb" -D data -U postgres -E UTF8 --no-locale --no-sync -A trust >&2
mv server.crt server.key data
cat >data/pg_hba.conf <<END
hostnossl all +` + passwordGroup + ` 127.0.0.1/32 scram-sha-256
hostnossl all all 127.0.0.1/32 trust
hostssl   all all 127.0.0.1/32 scram-sha-256
END
cat >>data/postgresql.conf <<END
listen_addresses = '127.0.0.1'
port = $port
unix_socket_directories = ''
ssl = on
max_connections = 300
max_prepared_transactions = 10
fsync = off
synchronous_commit = off
full_page_writes = off
END
"$bin/pg_ctl" start -D data -l log -w >&2 || { cat log >&2; exit 1; }
echo started
read -r _ || true
`

// A throwaway is a server that trusts plain connections from this machine, and
// asks for a SCRAM password over TLS, and of the roles that [Owner] makes.
type throwaway struct {
	url      string
	keeper   *exec.Cmd
	lifeline io.Closer
}

func startThrowaway() (*throwaway, error) {
	bin, err := findBinaries()
	if err != nil {
		return nil, err
	}
	owner, err := serverOwner()
	if err != nil {
		return nil, err
	}
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	home, err := os.MkdirTemp("", "lockdep-postgres-")
	if err != nil {
		return nil, err
	}
	server, err := startIn(home, bin, port, owner)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("starting PostgreSQL from %s: %w", bin, err), os.RemoveAll(home))
	}
	return server, nil
}

func startIn(home, bin, port string, owner *syscall.Credential) (*throwaway, error) {
	certificate, key := filepath.Join(home, "server.crt"), filepath.Join(home, "server.key")
	if err := writeCertificate(certificate, key); err != nil {
		return nil, err
	}
	if owner != nil {
		for _, path := range []string{home, certificate, key} {
			if err := os.Chown(path, int(owner.Uid), int(owner.Gid)); err != nil {
				return nil, err
			}
		}
	}

	keeper := exec.Command("sh", "-c", keeperScript, "sh", bin, port)
	keeper.Dir = home
	keeper.SysProcAttr = &syscall.SysProcAttr{Credential: owner, Setpgid: true}
	lifeline, err := keeper.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, err := keeper.StdoutPipe()
	if err != nil {
		return nil, err
	}
	keeper.Stderr = keeper.Stdout
	if err := keeper.Start(); err != nil {
		return nil, err
	}

	server := &throwaway{"postgres://postgres@127.0.0.1:" + port + "/postgres?sslmode=disable", keeper, lifeline}
	var log bytes.Buffer
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if lines.Text() == "started" {
			return server, nil
		}
		log.WriteString("\n" + lines.Text())
	}
	return nil, errors.Join(server.stop(), errors.New(log.String()))
}

func (t *throwaway) stop() error {
	return errors.Join(t.lifeline.Close(), t.keeper.Wait())
}

// serverOwner returns whom to run the server as, which refuses to run as root.
// It is nil for the current user.
func serverOwner() (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	account, err := user.Lookup("postgres")
	if err != nil {
		if account, err = user.Lookup("nobody"); err != nil {
			return nil, fmt.Errorf("finding a user other than root to run PostgreSQL: %w", err)
		}
	}
	uid, uidErr := strconv.ParseUint(account.Uid, 10, 32)
	gid, gidErr := strconv.ParseUint(account.Gid, 10, 32)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, errors.Join(uidErr, gidErr)
}

func freePort() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	_, port, err := net.SplitHostPort(listener.Addr().String())
	return port, errors.Join(err, listener.Close())
}
