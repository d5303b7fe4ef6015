//go:build !traced

package suite

import "github.com/jackc/pgx/v5"

func trace(*pgx.ConnConfig) {}
