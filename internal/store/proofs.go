package store

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/lockdep/lockdep/internal/proof"
)

const (
	proofSuffix  = ".lockdep.proof"
	proofVersion = 1
)

// A Proof is what came of trying a finding on the server.
type Proof struct {
	Version int `json:"version"`
	// Finding is its ID.
	Finding string `json:"finding"`
	proof.Result
}

func isProof(file string) bool { return strings.HasSuffix(file, proofSuffix) }

// SaveProof replaces a finding's result, whole or not at all.
func (d Dir) SaveProof(id string, r proof.Result) error {
	data, err := json.MarshalIndent(Proof{proofVersion, id, r}, "", "  ")
	path := filepath.Join(d.Path, id+proofSuffix)
	if err == nil {
		err = os.WriteFile(path+".part", append(data, '\n'), 0o666)
	}
	if err == nil {
		err = os.Rename(path+".part", path)
	}
	if err != nil {
		return fmt.Errorf("cannot save the result in %s: %w", d.Path, err)
	}
	return nil
}

// Proofs returns the directory's results. There is an error for each one that cannot be read.
func (d Dir) Proofs() ([]Proof, []error) {
	return readAll(d, func(path string) (Proof, error) {
		return readFile(path, func(data []byte) (p Proof, err error) {
			if err := json.Unmarshal(data, &p); err != nil {
				return p, fmt.Errorf("it is damaged (%w); delete it, and run lockdep prove again", err)
			}
			if p.Version != proofVersion {
				return p, fmt.Errorf("it has format version %d, and this lockdep reads version %d", p.Version, proofVersion)
			}
			return p, nil
		})
	}, isProof)
}
