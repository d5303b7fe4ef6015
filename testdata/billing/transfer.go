package billing

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Transfer moves money from one account to another.
func (s Store) Transfer(ctx context.Context, from, to, amount int64) error {
	return pgx.BeginFunc(ctx, s.Pool, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, "UPDATE account SET balance = balance - $2 WHERE id = $1", from, amount); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, "UPDATE account SET balance = balance + $2 WHERE id = $1", to, amount)
		return err
	})
}
