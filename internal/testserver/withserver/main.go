// Withserver runs a command with DATABASE_URL set, to a throwaway PostgreSQL
// server if it was not set already, and exits as the command does.
//
//	go run ./internal/testserver/withserver go test ./...
//
// With -check for a command, it only fails if it has no server to offer. With
// -prefix, it prints where it looks for a server that the system did not install.
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"

	"github.com/lockdep/lockdep/internal/testserver"
)

func main() {
	if len(os.Args) < 2 {
		fmt.Fprintln(os.Stderr, "usage: withserver command [argument ...] | withserver -check | withserver -prefix")
		os.Exit(2)
	}
	if os.Args[1] == "-prefix" {
		fmt.Println(testserver.OwnPrefix())
		return
	}
	if os.Args[1] == "-check" {
		if err := testserver.Check(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	os.Exit(testserver.Main(command(os.Args[1:])))
}

type command []string

func (c command) Run() int {
	process := exec.Command(c[0], c[1:]...)
	process.Stdin, process.Stdout, process.Stderr = os.Stdin, os.Stdout, os.Stderr
	err := process.Run()
	if exit := new(exec.ExitError); errors.As(err, &exit) {
		return max(exit.ExitCode(), 1)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "withserver:", err)
		return 1
	}
	return 0
}
