// Package testserver gives tests a real PostgreSQL server, and a database each.
//
// The server is the one that DATABASE_URL names. Without that variable it is a
// throwaway one, run from the binaries in the directory PG_BIN or, failing that,
// from installed ones that lockdep supports.
package testserver

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/lockdep/lockdep/internal/catalog"
)

const urlVariable = "DATABASE_URL"

// Main runs m with DATABASE_URL set, and returns its exit code, or 1 if there is
// no server to be had.
//
//	func TestMain(m *testing.M) { os.Exit(testserver.Main(m)) }
func Main(m interface{ Run() int }) int {
	if os.Getenv(urlVariable) != "" {
		return m.Run()
	}
	code, err := runWithThrowaway(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, "testserver:", err)
		return max(code, 1)
	}
	return code
}

// Check returns an error unless DATABASE_URL names a server that lockdep supports
// or, without that variable, there are programs to run one with.
func Check() error {
	server := os.Getenv(urlVariable)
	if server == "" {
		_, err := findBinaries()
		return err
	}
	release, err := releaseOf(server)
	if err == nil {
		err = release.Supported()
	}
	if err != nil {
		return fmt.Errorf("%s: %w", urlVariable, err)
	}
	return nil
}

// Major returns the server's major version, for tests of what not every version has.
func Major(tb testing.TB) int {
	tb.Helper()
	release, err := releaseOf(os.Getenv(urlVariable))
	if err != nil {
		tb.Fatalf("testserver: %v", err)
	}
	return release.Major()
}

func releaseOf(server string) (release catalog.Release, err error) {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, server)
	if err != nil {
		return 0, err
	}
	err = conn.QueryRow(ctx, "SELECT current_setting('server_version_num')::int").Scan(&release)
	return release, errors.Join(err, conn.Close(ctx))
}

func runWithThrowaway(m interface{ Run() int }) (code int, err error) {
	server, err := startThrowaway()
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, server.stop(), os.Unsetenv(urlVariable)) }()
	if err := os.Setenv(urlVariable, server.url); err != nil {
		return 0, err
	}
	return m.Run(), nil
}

// URL makes an empty database and returns its connection string. The database
// is dropped when the test ends, even if it is still in use.
func URL(tb testing.TB) string {
	tb.Helper()
	server := os.Getenv(urlVariable)
	if server == "" {
		tb.Fatal("testserver: there is no server: call testserver.Main from TestMain")
	}
	name := "lockdep_" + strings.ToLower(rand.Text())
	if err := execute(server, "CREATE DATABASE "+name+" TEMPLATE template0"); err != nil {
		tb.Fatalf("testserver: making a database: %v", err)
	}
	tb.Cleanup(func() {
		if err := execute(server, "DROP DATABASE IF EXISTS "+name+" WITH (FORCE)"); err != nil {
			tb.Errorf("testserver: dropping the database: %v", err)
		}
	})
	return withDatabase(server, name)
}

// Config is like [URL], but returns the parsed configuration.
func Config(tb testing.TB) *pgx.ConnConfig {
	tb.Helper()
	config, err := pgx.ParseConfig(URL(tb))
	if err != nil {
		tb.Fatalf("testserver: %v", err)
	}
	return config
}

func execute(server, sql string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, server)
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, sql)
	return errors.Join(err, conn.Close(ctx))
}

// withDatabase points a connection string of either form at another database.
func withDatabase(server, name string) string {
	parsed, err := url.Parse(server)
	if err != nil || parsed.Scheme != "postgres" && parsed.Scheme != "postgresql" {
		return server + " dbname=" + name
	}
	parsed.Path = "/" + name
	if query := parsed.Query(); query.Has("dbname") {
		query.Del("dbname")
		parsed.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20")
	}
	return parsed.String()
}
