// Package production builds its own pools, and does not import lockdep.
package production

import (
	"context"
	"database/sql"

	"github.com/jackc/pgx/v5/pgxpool"
	_ "github.com/jackc/pgx/v5/stdlib" // registers the driver
)

// OpenPool lets its caller adjust the configuration.
func OpenPool(ctx context.Context, url string, adjust ...func(*pgxpool.Config)) (*pgxpool.Pool, error) {
	cfg, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	for _, f := range adjust {
		f(cfg)
	}
	return pgxpool.NewWithConfig(ctx, cfg)
}

// OpenDB takes only a string.
func OpenDB(url string) (*sql.DB, error) { return sql.Open("pgx", url) }
