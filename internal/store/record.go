// Package store keeps what each package's tests recorded, one file a record, so
// that other packages and the lockdep command can read it. docs/records.md
// describes the format.
package store

import (
	"time"

	"github.com/lockdep/lockdep/locks/model"
)

// A Record is what one test process saw.
type Record struct {
	Header
	Notes []model.Note
	Edges []model.Edge
}

// A Header says which tests made a record, and how they asked to be judged.
type Header struct {
	// Package is the import path of the package under test.
	Package string `json:"package"`
	// Root is the project's directory where the tests ran, and Dir the package's
	// directory within it.
	Root string `json:"root"`
	Dir  string `json:"dir"`
	// Tags has the build tags, separated by commas.
	Tags string `json:"tags,omitempty"`
	// Run is shared by the packages of one go test invocation.
	Run      string    `json:"run"`
	Finished time.Time `json:"finished"`
	// Filter has the flags that left tests out. It is empty when none did.
	Filter string `json:"filter,omitempty"`
	// Flags has those that a rerun needs, with *** for a value that may be a secret.
	Flags []string `json:"flags,omitempty"`
	// TestsFailed is set when the package's own tests failed.
	TestsFailed bool    `json:"testsFailed,omitempty"`
	Options     Options `json:"options,omitzero"`
	// Errors has what failed the run apart from findings, such as a bad option.
	Errors  []string      `json:"errors,omitempty"`
	Watched model.Watched `json:"watched"`
}

// Options are the choices that bear on judging a record.
type Options struct {
	Strict bool `json:"strict,omitempty"`
	// DDL is set when migrations counted as paths.
	DDL bool `json:"ddl,omitempty"`
	// Guards has names of classes.
	Guards []string `json:"guards,omitempty"`
	// Baseline is the baseline's path within the project, or empty.
	Baseline string `json:"baseline,omitempty"`
}
