package testserver

import (
	"crypto/rand"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

// passwordGroup has the roles of which the throwaway server wants a password even without TLS.
const passwordGroup = "lockdep_with_password"

// Owner hands the database at a [URL] to a new role that is no superuser, and
// returns the connection string of that role, which has its password.
func Owner(tb testing.TB, database string) string {
	tb.Helper()
	config, err := pgx.ParseConfig(database)
	if err != nil {
		tb.Fatalf("testserver: %v", err)
	}
	role, password := "lockdep_"+strings.ToLower(rand.Text()), rand.Text()
	err = execute(database, fmt.Sprintf(`
		DO $$ BEGIN CREATE ROLE %[1]s; EXCEPTION WHEN duplicate_object OR unique_violation THEN END $$;
		CREATE ROLE %[2]s LOGIN PASSWORD '%[3]s' IN ROLE %[1]s;
		ALTER DATABASE %[4]s OWNER TO %[2]s`, passwordGroup, role, password, config.Database))
	if err != nil {
		tb.Fatalf("testserver: making a role: %v", err)
	}
	tb.Cleanup(func() {
		if err := execute(database, fmt.Sprintf("REASSIGN OWNED BY %s TO CURRENT_USER; DROP OWNED BY %[1]s; DROP ROLE %[1]s", role)); err != nil {
			tb.Errorf("testserver: dropping the role: %v", err)
		}
	})
	parsed, err := url.Parse(database)
	if err != nil || parsed.Scheme == "" {
		return database + " user=" + role + " password=" + password
	}
	parsed.User = url.UserPassword(role, password)
	return parsed.String()
}
