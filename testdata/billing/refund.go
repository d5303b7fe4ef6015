package billing

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
)

// ErrRefunded means that an invoice has been refunded before.
var ErrRefunded = errors.New("already refunded")

// Refund gives back what has been paid on an invoice.
func (s Store) Refund(ctx context.Context, invoice int64) error {
	return pgx.BeginFunc(ctx, s.Pool, func(tx pgx.Tx) error {
		var account, paid int64
		var refunded bool
		if err := tx.QueryRow(ctx, "SELECT account_id, refunded FROM invoice WHERE id = $1 FOR UPDATE", invoice).Scan(&account, &refunded); err != nil {
			return err
		}
		if refunded {
			return ErrRefunded
		}
		if err := tx.QueryRow(ctx, "SELECT coalesce(sum(amount), 0) FROM payment WHERE invoice_id = $1", invoice).Scan(&paid); err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, "UPDATE account SET balance = balance + $2 WHERE id = $1", account, paid); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, "UPDATE invoice SET refunded = true WHERE id = $1", invoice)
		return err
	})
}
