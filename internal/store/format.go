package store

import "github.com/lockdep/lockdep/locks/model"

// version rises only when an older reader would misjudge a newer record. Every
// release reads all earlier versions.
const version = 1

// maxSize bounds a record, in bytes.
const maxSize = 256 << 20

// A ref is a position in one of a file's tables, counted from 1. Zero is none.
type ref uint32

// file is a record as it is saved. Edges repeat their parts many times over, so
// each part is stored once, in a table.
type file struct {
	Version int `json:"version"`
	Header
	Texts  []string      `json:"texts,omitempty"`
	Frames []model.Frame `json:"frames,omitempty"`
	Sites  []savedSite   `json:"sites,omitempty"`
	Paths  []savedPath   `json:"paths,omitempty"`
	Locks  []savedLock   `json:"locks,omitempty"`
	Edges  []savedEdge   `json:"edges,omitempty"`
	Notes  []savedNote   `json:"notes,omitempty"`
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
		Frames []ref `json:"frames"`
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
