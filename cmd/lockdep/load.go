package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"

	"github.com/lockdep/lockdep/internal/check"
	"github.com/lockdep/lockdep/internal/project"
	"github.com/lockdep/lockdep/internal/store"
)

const aboutDirs = `Records are read from each DIR and the directories below it, or else from
LOCKDEP_DIR or the user's cache. In each directory, what counts is a package's
last unfiltered run and the filtered runs since, so a rerun erases no finding.`

// A selection says which records to expect, and overrides their options.
type selection struct {
	shards   uint
	strict   bool
	baseline string
}

func (s *selection) define(flags *flag.FlagSet) {
	flags.UintVar(&s.shards, "shards", 0, "expect records in exactly `n` directories, and take them for a whole run")
	flags.BoolVar(&s.strict, "strict", false, "treat risks as failures, as LOCKDEP_STRICT=1 does")
	flags.StringVar(&s.baseline, "baseline", "", "use this baseline `file`, not the one that the tests name")
}

// saved is what was found on disk.
type saved struct {
	project project.Project
	records []store.Record
	// gaps has an error for each record or shard that should be there, and is not.
	gaps []error
	// counted is set when the user said how many shards make the suite.
	counted bool
}

func (s *selection) load(dirs []string) (saved, error) {
	p, err := project.Here()
	if err != nil {
		return saved{}, err
	}
	found := saved{project: p, counted: s.shards > 0}
	shards, err := found.findShards(dirs)
	if err != nil {
		return saved{}, err
	}
	if found.counted && uint(len(shards)) != s.shards {
		found.gaps = append(found.gaps, fmt.Errorf("expected %d shards, and found %d", s.shards, len(shards)))
	}
	for _, shard := range shards {
		records, errs := shard.Latest()
		found.records, found.gaps = append(found.records, records...), append(found.gaps, errs...)
	}
	if len(dirs) == 0 {
		found.records = slices.DeleteFunc(found.records, found.isOfRemovedPackage)
	}
	return found, s.override(found)
}

func (s *selection) override(found saved) error {
	value := os.Getenv("LOCKDEP_STRICT")
	strict, err := strconv.ParseBool(value)
	if err != nil && value != "" {
		return usageError(fmt.Sprintf("LOCKDEP_STRICT is %q; set it to 1 or 0", value))
	}
	for i := range found.records {
		options := &found.records[i].Options
		options.Strict = options.Strict || s.strict || strict
		if s.baseline != "" {
			options.Baseline = found.project.Rel(project.Resolve(found.project.Dir, s.baseline))
		}
	}
	return nil
}

func (s *saved) findShards(paths []string) ([]store.Dir, error) {
	if len(paths) == 0 {
		dir, err := store.DirOf(s.project)
		if err != nil {
			return nil, err
		}
		paths = []string{dir.Path}
	}
	var shards []store.Dir
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			return nil, usageError(path + " is a file; give the directory that holds the records")
		}
		below, err := store.Dir{Path: project.Resolve(s.project.Dir, path)}.Shards()
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("cannot list records: %w", err)
		}
		if len(below) == 0 {
			s.gaps = append(s.gaps, fmt.Errorf("no records in %s; run go test first, with lockdeptest.Verify in TestMain", path))
		}
		for _, shard := range below {
			if !slices.Contains(shards, shard) {
				shards = append(shards, shard)
			}
		}
	}
	if len(shards) == 0 {
		return nil, errors.Join(s.gaps...)
	}
	return shards, nil
}

// isOfRemovedPackage finds the records that no later run can replace.
func (s *saved) isOfRemovedPackage(r store.Record) bool {
	_, err := os.Stat(s.project.Abs(r.Dir))
	return r.Root == s.project.Root && errors.Is(err, fs.ErrNotExist)
}

// whole returns why the records are less than a run of the whole suite, or nil.
func (s *saved) whole(c *check.Check) error {
	switch {
	case len(s.gaps) > 0:
		return errors.New("records are missing")
	case s.counted:
		return c.Finished()
	default:
		return c.Covers(s.project, true)
	}
}

// reportGaps names what is missing, and returns an error if anything is.
func (s *saved) reportGaps(stderr io.Writer) error {
	printErrors(stderr, s.gaps)
	if len(s.gaps) > 0 {
		return errors.New("the records are incomplete")
	}
	return nil
}

func printErrors(stderr io.Writer, errs []error) {
	for _, err := range errs {
		fmt.Fprintf(stderr, "lockdep: %v\n", err)
	}
}
