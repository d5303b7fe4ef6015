// Package recipes has what the recipes of docs/recipes.md and docs/migrations.md share.
//
// Each directory below is one recipe: a small application that can deadlock, and
// tests that attach lockdep as the recipe says. Those tests are meant to end in a
// report, so they build only with the tag "recipe". The test here runs them.
package recipes

import (
	_ "embed"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/lockdep/lockdep/internal/testserver"
)

//go:embed schema.sql
var schema string

// Database returns the URL of a new database with two accounts and two invoices.
// Its role is no superuser, and has a password.
func Database(t *testing.T) string {
	t.Helper()
	url := testserver.Owner(t, testserver.URL(t))
	conn, err := pgx.Connect(t.Context(), url)
	Must(t, err)
	_, err = conn.Exec(t.Context(), schema)
	Must(t, err)
	Must(t, conn.Close(t.Context()))
	return url
}

// Must ends the test at an error.
func Must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
