package testserver

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

func TestMain(m *testing.M) { os.Exit(Main(m)) }

func TestDatabaseLastsAsLongAsItsTest(t *testing.T) {
	var database string
	t.Run("owner", func(t *testing.T) {
		database = URL(t)
		for _, each := range []string{database, URL(t)} {
			if err := execute(each, "CREATE TABLE only_once ()"); err != nil {
				t.Error(err)
			}
		}
	})
	var refusal *pgconn.PgError
	if err := execute(database, "SELECT"); !errors.As(err, &refusal) || refusal.Code != "3D000" {
		t.Errorf("connecting after the test gave %v, want that the database does not exist", err)
	}
}

func TestWithDatabase(t *testing.T) {
	for server, want := range map[string]string{
		"postgres://u@h:1/old?sslmode=disable": "postgres://u@h:1/new?sslmode=disable",
		"postgresql://h?dbname=old":            "postgresql://h/new",
		"host=h dbname=old":                    "host=h dbname=old dbname=new",
	} {
		if got := withDatabase(server, "new"); got != want {
			t.Errorf("withDatabase(%q) = %q, want %q", server, got, want)
		}
	}
}

func TestMissingBinariesAreAnError(t *testing.T) {
	t.Setenv("PG_BIN", t.TempDir())
	if _, err := startThrowaway(); err == nil || !strings.Contains(err.Error(), "PG_BIN") {
		t.Errorf("got %v, want an error that names PG_BIN", err)
	}
}
