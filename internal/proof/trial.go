package proof

import (
	"encoding/json"
	"fmt"
	"os"

	"github.com/lockdep/lockdep/cycles"
)

// Variable names the file of a [Trial] in the environment of a test binary. Only the command sets it.
const Variable = "LOCKDEP_TRIAL"

// A Trial asks a test to try a finding when it comes to one of its steps.
type Trial struct {
	Finding cycles.Cycle
	Step    cycles.Step
	// ResultFile is where the test leaves its best result, if it comes to the step.
	ResultFile string
}

// Write saves the trial for a test to read.
func (t Trial) Write(path string) error {
	const maxSteps = 64
	t.Finding.Echoes, t.Finding.Steps = nil, t.Finding.Steps[:min(len(t.Finding.Steps), maxSteps)]
	return writeJSON(path, t)
}

// ReadTrial reads what [Trial.Write] saved.
func ReadTrial(path string) (t Trial, err error) {
	if err := readJSON(path, &t); err != nil {
		return t, err
	}
	if t.Step.Edge.Path == nil {
		return t, fmt.Errorf("%s has no path to wait for", path)
	}
	// A witness finds a step's held lock among its edge's by the address of its site.
	for _, steps := range [][]cycles.Step{t.Finding.Ring, t.Finding.Steps} {
		for _, s := range steps {
			for i, l := range s.Edge.Held {
				if l.Site.String() == s.Held.Site.String() {
					s.Edge.Held[i].Site = s.Held.Site
				}
			}
		}
	}
	return t, nil
}

// Answer leaves a result for the command.
func (t Trial) Answer(r Result) error { return writeJSON(t.ResultFile, r) }

// Result returns the test's answer. The error is [os.ErrNotExist] if it gave none.
func (t Trial) Result() (r Result, err error) {
	err = readJSON(t.ResultFile, &r)
	return r, err
}

func writeJSON[T any](path string, content T) error {
	data, err := json.Marshal(content)
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}

func readJSON[T any](path string, into *T) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}
