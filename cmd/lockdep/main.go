// Lockdep shows and judges the records that tests leave behind when their
// TestMain calls lockdeptest.Verify. Only prove needs a database.
//
//	go mod edit -tool github.com/lockdep/lockdep/cmd/lockdep
//	go mod tidy
//	go test ./...
//	go tool lockdep report
//
// Run "go tool lockdep -h" for the commands. The exit status is 0 on success, 1
// when a check fails or records cannot be read, and 2 on bad usage.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/lockdep/lockdep/internal/phrase"
)

// A command is one verb of the command line.
type command struct {
	name, operands, summary, help string
	// define declares the flags, and returns what to do once they are parsed.
	define func(*flag.FlagSet) action
}

type action func(operands []string, stdout, stderr io.Writer) error

// A usageError is a fault in the command line.
type usageError string

func (e usageError) Error() string { return string(e) }

func main() { os.Exit(run(os.Args[1:], os.Stdout, os.Stderr)) }

func run(args []string, stdout, stderr io.Writer) int {
	commands := []command{reportCommand, checkCommand, proveCommand, baselineCommand, graphCommand, reproCommand}
	if len(args) == 0 {
		fmt.Fprint(stderr, overview(commands))
		return 2
	}
	if slices.Contains([]string{"-h", "-help", "--help", "help"}, args[0]) {
		if len(args) == 1 {
			fmt.Fprint(stdout, overview(commands))
			return 0
		}
		args = []string{args[1], "-h"}
	}
	i := slices.IndexFunc(commands, func(c command) bool { return c.name == args[0] })
	if i < 0 {
		fmt.Fprintf(stderr, "lockdep: unknown command %q\n\n%s", args[0], overview(commands))
		return 2
	}
	return commands[i].run(args[1:], stdout, stderr)
}

func overview(commands []command) string {
	var text strings.Builder
	text.WriteString("usage: lockdep COMMAND [flags]\n\nLockdep reads the records that go test leaves behind. The commands are:\n\n")
	for _, c := range commands {
		fmt.Fprintf(&text, "  %-9s %s\n", c.name, c.summary)
	}
	text.WriteString("\nRun \"lockdep COMMAND -h\" for more.\n")
	return text.String()
}

func (c command) run(args []string, stdout, stderr io.Writer) int {
	flags := flag.NewFlagSet(c.name, flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	act := c.define(flags)
	operands, err := parse(flags, args)
	if err == nil {
		err = act(operands, stdout, stderr)
	}
	usage := fmt.Sprintf("usage: lockdep %s [flags] %s", c.name, c.operands)
	var misuse usageError
	switch {
	case err == nil:
		return 0
	case errors.Is(err, flag.ErrHelp):
		fmt.Fprintf(stdout, "%s\n\n%s\n\nFlags:\n", usage, c.help)
		flags.SetOutput(stdout)
		flags.PrintDefaults()
		return 0
	case errors.As(err, &misuse):
		fmt.Fprintf(stderr, "%s%s\nRun \"lockdep %s -h\" for more.\n", phrase.Error(err), usage, c.name)
		return 2
	default:
		printErrors(stderr, err)
		return 1
	}
}

func printErrors(stderr io.Writer, errs ...error) {
	for _, err := range errs {
		fmt.Fprint(stderr, phrase.Error(err))
	}
}

// parse lets flags come after operands too.
func parse(flags *flag.FlagSet, args []string) (operands []string, err error) {
	for {
		if err := flags.Parse(args); errors.Is(err, flag.ErrHelp) {
			return nil, err
		} else if err != nil {
			return nil, usageError(err.Error())
		}
		if flags.NArg() == 0 {
			return operands, nil
		}
		operands, args = append(operands, flags.Arg(0)), flags.Args()[1:]
	}
}

// choice defines a flag that takes one of the values, by default the first.
func choice(flags *flag.FlagSet, name string, values ...string) *string {
	chosen, list := values[0], strings.Join(values, ", ")
	flags.Func(name, fmt.Sprintf("the output's `%s`: %s (default %s)", name, list, chosen), func(value string) error {
		if !slices.Contains(values, value) {
			return fmt.Errorf("want one of %s", list)
		}
		chosen = value
		return nil
	})
	return &chosen
}
