package testserver

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockdep/lockdep/internal/catalog"
)

// offPath has the places of packages that keep the server's programs off the PATH.
var offPath = []string{
	"/usr/lib/postgresql/*/bin",
	"/usr/pgsql-*/bin",
	"/usr/libexec/postgresql*",
	"/opt/homebrew/opt/postgresql*/bin",
	"/usr/local/opt/postgresql*/bin",
}

// OwnPrefix is where scripts/install-postgres puts a PostgreSQL if the system offers none that will do.
func OwnPrefix() string {
	const name = "lockdep-postgresql"
	cache, err := os.UserCacheDir()
	if err != nil || os.Geteuid() == 0 {
		return filepath.Join("/opt", name) // Root's server runs as another user, who cannot enter root's home.
	}
	return filepath.Join(cache, name)
}

// findBinaries returns the directory of a server's programs.
func findBinaries() (string, error) {
	if bin := os.Getenv("PG_BIN"); bin != "" {
		if err := usable(bin); err != nil {
			return "", fmt.Errorf("PG_BIN must be the directory of a PostgreSQL server's programs: %w", err)
		}
		return filepath.Abs(bin)
	}
	return firstUsable(installed())
}

// installed returns the directories that have an initdb: those on the PATH, and then the newest first.
func installed() (bins []string) {
	dirs := filepath.SplitList(os.Getenv("PATH"))
	for _, pattern := range offPath {
		found, _ := filepath.Glob(pattern)
		slices.Reverse(found)
		dirs = append(dirs, found...)
	}
	for _, dir := range append(dirs, filepath.Join(OwnPrefix(), "bin")) {
		if initdb, err := filepath.EvalSymlinks(filepath.Join(dir, "initdb")); err == nil && filepath.IsAbs(initdb) {
			bins = append(bins, filepath.Dir(initdb))
		}
	}
	return bins
}

func firstUsable(bins []string) (string, error) {
	errs := []error{fmt.Errorf("found no server of PostgreSQL %d or later: install one, or set PG_BIN to its programs' directory, or DATABASE_URL to a server",
		catalog.OldestRelease.Major())}
	for _, bin := range bins {
		err := usable(bin)
		if err == nil {
			return bin, nil
		}
		errs = append(errs, err)
	}
	return "", errors.Join(errs...)
}

// usable asks postgres itself, since a package of the client may have an initdb too.
func usable(bin string) error {
	for _, program := range []string{"initdb", "pg_ctl", "postgres"} {
		if _, err := exec.LookPath(filepath.Join(bin, program)); err != nil {
			return fmt.Errorf("%s has no %s", bin, program)
		}
	}
	out, err := exec.Command(filepath.Join(bin, "postgres"), "--version").Output()
	if err != nil {
		return fmt.Errorf("%s: postgres --version: %w", bin, err)
	}
	var major int
	if _, err := fmt.Sscanf(string(out), "postgres (PostgreSQL) %d", &major); err != nil {
		return fmt.Errorf("%s: postgres gives its version as %q", bin, strings.TrimSpace(string(out)))
	}
	if major < catalog.OldestRelease.Major() {
		return fmt.Errorf("%s has PostgreSQL %d, and %w", bin, major, catalog.ErrTooOld)
	}
	return nil
}
