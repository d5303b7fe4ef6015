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

// defineDirs is for the commands whose operands are findings.
func defineDirs(flags *flag.FlagSet) *[]string {
	var dirs []string
	flags.Func("dir", "read the records in this `directory`; may be repeated (default LOCKDEP_DIR or the user's cache)", func(dir string) error {
		dirs = append(dirs, dir)
		return nil
	})
	return &dirs
}

// saved is what was found on disk.
type saved struct {
	project project.Project
	records []store.Record
	proofs  []store.Proof
	// home is the first directory that has records. New proofs go there.
	home store.Dir
	// gaps has an error for each record or shard that should be there, and is not.
	gaps []error
	// counted is set when the user said how many shards make the suite.
	counted bool
	// neverVerified has the marks of packages that ran without Verify.
	neverVerified []store.Mark
	linkages      map[string]project.Linkage
}

func (s *selection) load(dirs []string) (saved, error) {
	p, err := project.Here()
	if err != nil {
		return saved{}, err
	}
	found := saved{project: p, counted: s.shards > 0, linkages: map[string]project.Linkage{}}
	shards, err := found.readShards(dirs)
	if err != nil {
		return saved{}, err
	}
	if found.counted && shards.ran != s.shards {
		found.gaps = append(found.gaps, fmt.Errorf("expected %d shards, and found %d", s.shards, shards.ran))
	}
	if len(dirs) == 0 {
		found.records = slices.DeleteFunc(found.records, func(r store.Record) bool { return found.isOfRemovedPackage(r.Header) })
		shards.marks = slices.DeleteFunc(shards.marks, func(m store.Mark) bool { return found.isOfRemovedPackage(m.Header()) })
	}
	found.takeMarks(shards.marks)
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

// shards is what has been read of the directories that hold records or marks.
type shards struct {
	// verified has whether any package called Verify, for each directory.
	verified map[store.Dir]bool
	// ran counts the directories in which one did.
	ran   uint
	marks []store.Mark
}

func (s *saved) readShards(paths []string) (shards, error) {
	if len(paths) == 0 {
		dir, err := store.DirOf(s.project)
		if err != nil {
			return shards{}, err
		}
		paths = []string{dir.Path}
	}
	all := shards{verified: map[store.Dir]bool{}}
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			return all, usageError(path + " is a file; give the directory that holds the records")
		}
		below, err := store.Dir{Path: project.Resolve(s.project.Dir, path)}.Shards()
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return all, fmt.Errorf("cannot list records: %w", err)
		}
		for _, shard := range below {
			s.readShard(shard, &all)
		}
		if !slices.ContainsFunc(below, func(shard store.Dir) bool { return all.verified[shard] }) {
			s.gaps = append(s.gaps, fmt.Errorf("no records in %s; run go test first, with lockdeptest.Verify in TestMain", path))
		}
	}
	if len(all.verified) == 0 {
		return all, errors.Join(s.gaps...)
	}
	return all, nil
}

func (s *saved) readShard(shard store.Dir, all *shards) {
	if _, isRead := all.verified[shard]; isRead {
		return
	}
	records, unread := shard.Latest()
	marks, unreadMarks := shard.Marks(records)
	proofs, unreadProofs := shard.Proofs()
	if s.records == nil {
		s.home = shard
	}
	s.records, s.proofs = append(s.records, records...), append(s.proofs, proofs...)
	s.gaps = slices.Concat(s.gaps, unread, unreadMarks, unreadProofs)
	all.marks = append(all.marks, marks...)
	all.verified[shard] = len(records)+len(unread) > 0 || slices.ContainsFunc(marks, func(m store.Mark) bool { return m.InVerify })
	if all.verified[shard] {
		all.ran++
	}
}

// isOfRemovedPackage finds the records that no later run can replace.
func (s *saved) isOfRemovedPackage(r store.Header) bool {
	_, err := os.Stat(s.project.Abs(r.Dir))
	return r.Root == s.project.Root && errors.Is(err, fs.ErrNotExist)
}

// check finds the records' cycles, with what the server has made of them.
func (s *saved) check() *check.Check {
	c := check.New(s.project, s.records)
	c.Adopt(s.proofs)
	return c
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
	printErrors(stderr, s.gaps...)
	if len(s.gaps) > 0 {
		return errors.New("the records are incomplete")
	}
	return nil
}
