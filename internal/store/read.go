package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// OthersInRun returns a summary of each record that a run has published so far,
// but for the file own. There is an error for each one that cannot be read.
func (d Dir) OthersInRun(run Run, own string) ([]Summary, []error) {
	return readAll(d, Summarize, func(file string) bool {
		n, ok := parseName(file)
		// A draft's package has yet to look at the others, so it will see own.
		return ok && n.run == run.ID && file != filepath.Base(own) && !strings.HasSuffix(file, draftSuffix)
	})
}

// Latest returns each package's last unfiltered record, and its last under each
// filter since then. There is an error for each record that cannot be read.
func (d Dir) Latest() ([]Record, []error) {
	records, errs := d.read(isRecord)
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

// Shards returns the directories that hold records or marks, among d and those below it.
func (d Dir) Shards() ([]Dir, error) {
	top, err := filepath.EvalSymlinks(d.Path)
	if err != nil {
		return nil, err
	}
	var shards []Dir
	err = filepath.WalkDir(top, func(path string, file fs.DirEntry, err error) error {
		if shard := (Dir{Path: filepath.Dir(path)}); err == nil && isOurs(file.Name()) && !isProof(file.Name()) && !slices.Contains(shards, shard) {
			shards = append(shards, shard)
		}
		return err
	})
	return shards, err
}

func (d Dir) read(wanted func(file string) bool) ([]Record, []error) {
	return readAll(d, func(path string) (Record, error) { return readFile(path, decode) }, wanted)
}

func readAll[T any](d Dir, read func(path string) (T, error), wanted func(file string) bool) ([]T, []error) {
	files, err := os.ReadDir(d.Path)
	if err != nil {
		return nil, []error{fmt.Errorf("cannot list records: %w", err)}
	}
	files = slices.DeleteFunc(files, func(file os.DirEntry) bool { return !wanted(file.Name()) })
	results, errs := make([]T, len(files)), make([]error, len(files))
	inParallel(len(files), func(i int) { results[i], errs[i] = read(filepath.Join(d.Path, files[i].Name())) })
	var good []T
	for i, err := range errs {
		if err == nil {
			good = append(good, results[i])
		}
	}
	return good, withoutNil(errs)
}

func withoutNil(errs []error) (kept []error) {
	for _, err := range errs {
		if err != nil {
			kept = append(kept, err)
		}
	}
	return kept
}

// maxReaders bounds the records that are in memory at once.
const maxReaders = 4

func inParallel(n int, do func(i int)) {
	var readers sync.WaitGroup
	var next atomic.Int64
	for range min(n, maxReaders, runtime.GOMAXPROCS(0)) {
		readers.Go(func() {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				do(i)
			}
		})
	}
	readers.Wait()
}

// readFile parses a record's file, and names it in any error.
func readFile[T any](path string, parse func(data []byte) (T, error)) (T, error) {
	var result T
	data, err := contentOf(path)
	if err == nil {
		result, err = parse(data)
	}
	if err != nil {
		return result, fmt.Errorf("cannot read record %s: %w", path, err)
	}
	return result, nil
}

func contentOf(path string) ([]byte, error) {
	if strings.HasSuffix(path, draftSuffix) {
		return nil, errors.New("it is half-written: its package's tests are still running, were killed, or could not save it")
	}
	if info, err := os.Stat(path); err == nil && info.Size() > maxSize {
		return nil, errTooLarge
	}
	return os.ReadFile(path)
}
