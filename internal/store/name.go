package store

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
)

const (
	recordSuffix = ".lockdep.json"
	// draftSuffix marks a record that is being written, or never was in full.
	draftSuffix = ".lockdep.tmp"
	markSuffix  = ".lockdep.started"
	unfiltered  = "all"
)

// A name is the stem of a record's file name. It has what is needed to pick a
// run's records and to clear out old ones, without opening any.
type name struct {
	// subject stands for a package under one set of build tags.
	subject string
	filter  string
	run     string
}

func nameOf(h Header) name {
	n := name{subject: slug(path.Base(h.Package), h.Package, h.Dir, h.Tags), filter: unfiltered, run: h.Run}
	if h.Filter != "" {
		n.filter = slug("some", h.Filter)
	}
	return n
}

// stem ends in a random part, since a test may run its own binary again.
func (n name) stem() string {
	return strings.Join([]string{n.subject, n.filter, n.run, rand.Text()[:8]}, ".")
}

func parseName(file string) (name, bool) {
	parts := strings.Split(file, ".")
	if len(parts) != 6 || !isRecord(file) {
		return name{}, false
	}
	return name{subject: parts[0], filter: parts[1], run: parts[2]}, true
}

func isOurs(file string) bool { return isRecord(file) || isMark(file) || isProof(file) }

func isRecord(file string) bool {
	return strings.HasSuffix(file, recordSuffix) || strings.HasSuffix(file, draftSuffix)
}

func isMark(file string) bool { return strings.HasSuffix(file, markSuffix) }

// replaces reports whether a record makes an earlier one needless. A filtered
// run says nothing of the tests that it left out.
func (n name) replaces(earlier name) bool {
	return n.subject == earlier.subject && n.run != earlier.run && (n.filter == unfiltered || n.filter == earlier.filter)
}

// slug returns a part of a file name that shows label and is unique to identity.
func slug(label string, identity ...string) string {
	label = strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, strings.ToLower(label))
	digest := sha256.Sum256([]byte(strings.Join(identity, "\x00")))
	return fmt.Sprintf("%.40s-%x", label, digest[:6])
}

// A Run is one invocation of go test.
type Run struct {
	// ID is safe in a file name, and has no dot.
	ID string
	// temp is where the go command makes its work directories.
	temp string
}

// RunOf returns the run that a test binary belongs to. The go command builds
// them as go-buildN/bN/name.test, with a new go-buildN for each invocation. A
// binary from anywhere else is a run of its own.
func RunOf(binary string) Run {
	action := filepath.Dir(binary)
	work := filepath.Dir(action)
	id := filepath.Base(work)
	if regexp.MustCompile(`^go-build\d+/b\d+$`).MatchString(id + "/" + filepath.Base(action)) {
		return Run{ID: id, temp: filepath.Dir(work)}
	}
	return Run{ID: "direct-" + rand.Text()[:12], temp: os.TempDir()}
}

// isUnderWay reports whether another run still has its work directory.
func (r Run) isUnderWay(otherID string) bool {
	_, err := os.Stat(filepath.Join(r.temp, otherID))
	return err == nil
}
