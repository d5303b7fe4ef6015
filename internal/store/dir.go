package store

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/lockdep/lockdep/internal/project"
)

// maxAge is how long a record that nothing replaces is kept.
const maxAge = 7 * 24 * time.Hour

// A Dir is a directory of records. Many processes may use it at once.
type Dir struct {
	Path string
	// cached is set when Path is lockdep's own, beside those of other projects.
	cached bool
}

// DirOf returns LOCKDEP_DIR, or else the project's place in the user's cache.
func DirOf(p project.Project) (Dir, error) {
	if path := os.Getenv("LOCKDEP_DIR"); path != "" {
		// Each package's tests have another working directory, but the same root.
		return Dir{Path: p.Abs(path)}, nil
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return Dir{}, fmt.Errorf("no place for records: %w; set LOCKDEP_DIR to a directory", err)
	}
	return Dir{Path: filepath.Join(cache, "lockdep", slug(filepath.Base(p.Root), p.Root)), cached: true}, nil
}

// Publish saves a record, whole or not at all, and returns its file's path.
func (d Dir) Publish(r Record) (string, error) {
	stem := filepath.Join(d.Path, nameOf(r.Header).stem())
	if err := d.write(stem, r); err != nil {
		return "", fmt.Errorf("cannot save the record of %s in %s: %w", r.Package, d.Path, err)
	}
	return stem + recordSuffix, nil
}

func (d Dir) write(stem string, r Record) error {
	if err := os.MkdirAll(d.Path, 0o777); err != nil {
		return err
	}
	draft := stem + draftSuffix
	file, err := os.Create(draft)
	if err == nil {
		err = cmp.Or(encode(file, r), file.Close())
	}
	if err != nil {
		// An empty draft gives the space back, and tells the command of the gap.
		_ = os.WriteFile(draft, nil, 0o666)
		return err
	}
	return os.Rename(draft, stem+recordSuffix)
}

// Tidy deletes the records that the one just published replaces, and those past
// their age. What it cannot delete does no harm, since readers pick the latest.
func (d Dir) Tidy(run Run, published Header) {
	latest := nameOf(published)
	d.remove(func(file os.DirEntry) bool {
		n, ok := parseName(file.Name())
		return isExpired(file) || ok && latest.replaces(n) && !run.isUnderWay(n.run)
	})
	if !d.cached {
		return
	}
	cache := filepath.Dir(d.Path)
	projects, _ := os.ReadDir(cache)
	for _, p := range projects {
		if p.IsDir() && isExpired(p) {
			other := Dir{Path: filepath.Join(cache, p.Name())}
			other.remove(isExpired)
			_ = os.Remove(other.Path) // It stays if anything is left in it.
		}
	}
}

func (d Dir) remove(unwanted func(os.DirEntry) bool) {
	files, _ := os.ReadDir(d.Path)
	for _, file := range files {
		if isOurs(file.Name()) && unwanted(file) {
			_ = os.Remove(filepath.Join(d.Path, file.Name()))
		}
	}
}

func isExpired(file os.DirEntry) bool {
	info, err := file.Info()
	return err == nil && time.Since(info.ModTime()) > maxAge
}
