// Package pgxv4 uses the pool of pgx v4.
package pgxv4

import (
	"context"

	"github.com/jackc/pgx/v4"
	"github.com/jackc/pgx/v4/pgxpool"
)

func exec[V int | string](ctx context.Context, tx pgx.Tx, query string, id int64, value V) error {
	_, err := tx.Exec(ctx, query, id, value)
	return err
}

// Pay locks the account and then the invoice.
func Pay(ctx context.Context, pool *pgxpool.Pool, account, invoice int64) error {
	return pool.BeginFunc(ctx, func(tx pgx.Tx) error {
		if err := exec(ctx, tx, "UPDATE accounts SET balance = balance + $2 WHERE id = $1", account, -10); err != nil { // holds accounts
			return err
		}
		return exec(ctx, tx, "UPDATE invoices SET state = $2 WHERE id = $1", invoice, "paid") // wants invoices
	})
}

// Refund locks them the other way round.
func Refund(ctx context.Context, pool *pgxpool.Pool, account, invoice int64) error {
	return pool.BeginFunc(ctx, func(tx pgx.Tx) error {
		if err := exec(ctx, tx, "UPDATE invoices SET state = $2 WHERE id = $1", invoice, "refunded"); err != nil { // holds invoices
			return err
		}
		return exec(ctx, tx, "UPDATE accounts SET balance = balance + $2 WHERE id = $1", account, 10) // wants accounts
	})
}
