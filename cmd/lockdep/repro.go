package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/internal/report"
	"github.com/lockdep/lockdep/internal/repro"
	"github.com/lockdep/lockdep/locks/model"
)

var reproCommand = command{
	name: "repro", operands: "[ID | NUMBER | CLASS...]",
	summary: "print a script that makes a finding deadlock in psql",
	help: `Repro prints what to type into two or more psql terminals to get the deadlock on
a real server, or says why no script can be made. Pick the finding by the ID in
the report, or by names of its classes:

  lockdep repro account invoice

If that leaves several, repro lists them with numbers to pick by. Findings that
the baseline accepts can be picked too. For a proved finding it prints the script
that the server played.`,
	define: defineRepro,
}

func defineRepro(flags *flag.FlagSet) action {
	dirs := defineDirs(flags)
	return func(operands []string, stdout, stderr io.Writer) error {
		found, err := new(selection).load(*dirs)
		if err != nil {
			return err
		}
		incomplete := found.reportGaps(stderr)
		c := found.check()
		cycle, err := pick(c.Cycles(), operands)
		if err != nil {
			return err
		}
		script := c.Proof(cycle).Script
		if script == "" {
			script, err = repro.Script(cycle)
		}
		if err != nil {
			return fmt.Errorf("no script for %s: %w", describe(cycle), err)
		}
		_, err = io.WriteString(stdout, script)
		return errors.Join(err, incomplete)
	}
}

func pick(all []cycles.Cycle, operands []string) (cycles.Cycle, error) {
	if len(all) == 0 {
		return cycles.Cycle{}, errors.New("the records have no finding to reproduce")
	}
	matches := matching(all, operands)
	if len(matches) == 1 {
		return all[matches[0]], nil
	}
	problem := "several findings match; pick one by its number:"
	if len(matches) == 0 {
		problem, matches = fmt.Sprintf("no finding matches %q; pick one of:", strings.Join(operands, " ")), matching(all, nil)
	}
	lines := []string{problem}
	for _, i := range matches {
		lines = append(lines, fmt.Sprintf("  %2d  %s  %s", i+1, report.ID(all[i]), describe(all[i])))
	}
	return cycles.Cycle{}, usageError(strings.Join(lines, "\n"))
}

// matching returns the indexes of the findings that the operands fit best.
func matching(all []cycles.Cycle, operands []string) []int {
	var named, exact, wider []int
	for i, c := range all {
		names := classNames(c.Classes)
		switch {
		case len(operands) == 1 && (operands[0] == report.ID(c) || operands[0] == strconv.Itoa(i+1)):
			named = append(named, i)
		case !containsAll(names, operands):
		case containsAll(operands, names):
			exact = append(exact, i)
		default:
			wider = append(wider, i)
		}
	}
	switch {
	case named != nil:
		return named
	case exact != nil:
		return exact
	default:
		return wider
	}
}

func containsAll(set, members []string) bool {
	return !slices.ContainsFunc(members, func(m string) bool { return !slices.Contains(set, m) })
}

func classNames(classes []model.Class) []string {
	names := make([]string, len(classes))
	for i, class := range classes {
		names[i] = class.String()
	}
	return names
}

func describe(c cycles.Cycle) string {
	level := string(c.Level)
	if c.Kind.IsHang() && c.Level == cycles.Deadlock {
		level = "hang"
	}
	return fmt.Sprintf("the %s (%s) on %s", level, c.Kind, strings.Join(classNames(c.Classes), ", "))
}
