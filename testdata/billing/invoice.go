package billing

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Invoice bills an account. Invoice numbers must have no gaps, so one is drawn at a time.
func (s Store) Invoice(ctx context.Context, account, amount int64) (id int64, err error) {
	err = pgx.BeginFunc(ctx, s.Pool, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, "SELECT pg_advisory_xact_lock(hashtext('invoice numbers'))"); err != nil {
			return err
		}
		return tx.QueryRow(ctx, `
			INSERT INTO invoice (account_id, amount, number)
			VALUES ($1, $2, (SELECT count(*) + 1 FROM invoice))
			RETURNING id`, account, amount).Scan(&id)
	})
	return id, err
}
