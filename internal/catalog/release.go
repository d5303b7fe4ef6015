package catalog

import (
	"errors"
	"fmt"
)

// A Release is a server_version_num, such as 140012 for PostgreSQL 14.12.
type Release int

// OldestRelease is the first whose catalogs have all that the queries read.
const OldestRelease Release = 14_0000

// Major returns the 14 of PostgreSQL 14.12.
func (r Release) Major() int { return int(r) / 1_0000 }

// ErrTooOld is wrapped by the error for a server before [OldestRelease].
var ErrTooOld = fmt.Errorf("lockdep needs PostgreSQL %d or later", OldestRelease.Major())

// Supported returns an error that wraps [ErrTooOld], or nil.
func (r Release) Supported() error {
	if r < OldestRelease {
		return fmt.Errorf("the server is PostgreSQL %d, and %w", r.Major(), ErrTooOld)
	}
	return nil
}

// blameRelease returns the server's age in place of an error that this explains.
func (q Query) blameRelease(err error) error {
	const undefinedFunction, undefinedSetting = "42883", "42704"
	var refusal interface{ SQLState() string }
	if !errors.As(err, &refusal) || refusal.SQLState() != undefinedFunction && refusal.SQLState() != undefinedSetting {
		return err
	}
	release, askErr := decode[Release](q(mark + "SELECT pg_catalog.current_setting('server_version_num')"))
	if askErr != nil || release.Supported() == nil {
		return err
	}
	return release.Supported()
}
