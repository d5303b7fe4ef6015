package billing

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
)

// ErrInsufficientFunds means that a payment is larger than the account's balance.
var ErrInsufficientFunds = errors.New("insufficient funds")

// Pay pays some of an invoice out of an account's balance.
func (s Store) Pay(ctx context.Context, account, invoice, amount int64) error {
	return pgx.BeginFunc(ctx, s.Pool, func(tx pgx.Tx) error {
		var balance int64
		if err := tx.QueryRow(ctx, "SELECT balance FROM account WHERE id = $1 FOR UPDATE", account).Scan(&balance); err != nil {
			return err
		}
		if balance < amount {
			return ErrInsufficientFunds
		}
		if _, err := tx.Exec(ctx, "INSERT INTO payment (invoice_id, amount) VALUES ($1, $2)", invoice, amount); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, "UPDATE account SET balance = balance - $2 WHERE id = $1", account, amount)
		return err
	})
}
