package testserver

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// installation makes a directory of programs that only print a version.
func installation(t *testing.T, version string, programs ...string) string {
	t.Helper()
	bin := t.TempDir()
	for _, program := range programs {
		script := "#!/bin/sh\necho '" + program + " (PostgreSQL) " + version + "'\n"
		if err := os.WriteFile(filepath.Join(bin, program), []byte(script), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	return bin
}

func TestClientsAndOldServersArePassedOver(t *testing.T) {
	client := installation(t, "17.2", "initdb", "pg_ctl")
	old := installation(t, "13.20 (Debian 13.20-0+deb11u1)", "initdb", "pg_ctl", "postgres")
	good := installation(t, "14beta1", "initdb", "pg_ctl", "postgres")
	if got, err := firstUsable([]string{client, old, good}); got != good {
		t.Errorf("picked %q (%v), want %s", got, err, good)
	}
	_, err := firstUsable([]string{client, old})
	for _, want := range []string{client + " has no postgres", old + " has PostgreSQL 13"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error that says %q", err, want)
		}
	}
}
