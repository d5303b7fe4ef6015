package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// OthersInRun returns the records that a run has published so far, but for the
// file own. There is an error for each one that cannot be read.
func (d Dir) OthersInRun(run Run, own string) ([]Record, []error) {
	return d.read(func(file string) bool {
		n, ok := parseName(file)
		// A draft's package has yet to look at the others, so it will see own.
		return ok && n.run == run.ID && file != filepath.Base(own) && !strings.HasSuffix(file, draftSuffix)
	})
}

// Latest returns each package's last unfiltered record, and its last under each
// filter since then. There is an error for each record that cannot be read.
func (d Dir) Latest() ([]Record, []error) {
	records, errs := d.read(isOurs)
	slices.SortStableFunc(records, func(a, b Record) int { return b.Finished.Compare(a.Finished) })
	var latest []Record
	var later []name
	for _, r := range records {
		n := nameOf(r.Header)
		if !slices.ContainsFunc(later, func(l name) bool { return l.replaces(n) }) {
			latest, later = append(latest, r), append(later, n)
		}
	}
	slices.SortStableFunc(latest, func(a, b Record) int { return strings.Compare(a.Package, b.Package) })
	return latest, errs
}

// Shards returns the directories that hold records, among d and those below it.
func (d Dir) Shards() ([]Dir, error) {
	top, err := filepath.EvalSymlinks(d.Path)
	if err != nil {
		return nil, err
	}
	var shards []Dir
	err = filepath.WalkDir(top, func(path string, file fs.DirEntry, err error) error {
		if shard := (Dir{Path: filepath.Dir(path)}); err == nil && isOurs(file.Name()) && !slices.Contains(shards, shard) {
			shards = append(shards, shard)
		}
		return err
	})
	return shards, err
}

func (d Dir) read(wanted func(file string) bool) (records []Record, errs []error) {
	files, err := os.ReadDir(d.Path)
	if err != nil {
		return nil, []error{fmt.Errorf("cannot list records: %w", err)}
	}
	for _, file := range files {
		if !wanted(file.Name()) {
			continue
		}
		path := filepath.Join(d.Path, file.Name())
		if r, err := readFile(path); err != nil {
			errs = append(errs, fmt.Errorf("cannot read record %s: %w", path, err))
		} else {
			records = append(records, r)
		}
	}
	return records, errs
}

func readFile(path string) (Record, error) {
	if strings.HasSuffix(path, draftSuffix) {
		return Record{}, errors.New("it is half-written: its package's tests are still running, were killed, or could not save it")
	}
	if info, err := os.Stat(path); err == nil && info.Size() > maxSize {
		return Record{}, errTooLarge
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return Record{}, err
	}
	return decode(data)
}
