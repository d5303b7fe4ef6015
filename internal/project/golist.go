package project

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
)

// offline is the environment for a question that is not worth a download.
var offline = []string{"GOPROXY=off"}

// goList runs go list in the project's root, and decodes the objects that it prints.
func goList[T any](p Project, env []string, args ...string) ([]T, error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(context.Background(), "go", append([]string{"list"}, args...)...)
	cmd.Dir, cmd.Stderr = p.Root, &stderr
	cmd.Env = append(cmd.Environ(), env...)
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("go list: %w: %s", err, strings.Join(strings.Fields(stderr.String()), " "))
	}
	var all []T
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		var one T
		if err := decoder.Decode(&one); err != nil {
			return nil, fmt.Errorf("go list: %w", err)
		}
		all = append(all, one)
	}
	return all, nil
}
