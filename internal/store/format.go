package store

import "github.com/lockdep/lockdep/locks/model"

// version rises only when an older reader would misjudge a newer record. Every
// release reads all earlier versions.
const version = 1

// maxSize bounds a record, in bytes.
const maxSize = 256 << 20

// A ref is a position in one of a file's tables, counted from 1. Zero is none.
type ref uint32

// A row is the JSON of one element of a table.
type row = []byte

// head is the part of a saved record that is not a table.
type head struct {
	Version int `json:"version"`
	Header
}

// tables has the rest. Edges repeat their parts many times over, so each part is
// stored once. A row stays JSON until it is needed, which most never are.
type tables struct {
	texts, frames, sites, paths, locks, edges, notes []row
}

type namedTable struct {
	name string
	rows *[]row
}

func (t namedTable) opening() string { return `,"` + t.name + `":[` }

func (t *tables) named() []namedTable {
	return []namedTable{
		{"texts", &t.texts}, {"frames", &t.frames}, {"sites", &t.sites}, {"paths", &t.paths},
		{"locks", &t.locks}, {"edges", &t.edges}, {"notes", &t.notes},
	}
}

type savedEdge struct {
	Path ref   `json:"path,omitempty"`
	Held []ref `json:"held"`
	Want ref   `json:"want"`
}

// These types embed the live ones, and shadow the fields that become refs.
type (
	savedSite struct {
		model.Site
		Frames   []ref `json:"frames"`
		Compiled []ref `json:"compiled,omitempty"`
	}
	savedStatement struct {
		model.Statement
		SQL ref `json:"sql"`
	}
	savedPath struct {
		model.Path
		Site    ref              `json:"site,omitempty"`
		Example []savedStatement `json:"example,omitempty"`
	}
	savedLock struct {
		model.Lock
		Site ref `json:"site,omitempty"`
		SQL  ref `json:"sql"`
	}
	savedNote struct {
		model.Note
		Site ref `json:"site,omitempty"`
	}
)
