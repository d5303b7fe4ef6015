// Package sqlc uses queries that sqlc generated.
package sqlc

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lockdep/lockdep/recipes/sqlc/db"
)

//go:generate sqlc generate

func inTx(ctx context.Context, pool *pgxpool.Pool, work func(*db.Queries) error) error {
	return pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error { return work(db.New(tx)) })
}

// Pay locks the account and then the invoice.
func Pay(ctx context.Context, pool *pgxpool.Pool, account, invoice int64) error {
	return inTx(ctx, pool, func(q *db.Queries) error {
		if err := q.AddToBalance(ctx, db.AddToBalanceParams{ID: account, Amount: -10}); err != nil { // holds accounts
			return err
		}
		return q.SetInvoiceState(ctx, db.SetInvoiceStateParams{ID: invoice, State: "paid"}) // wants invoices
	})
}

// Refund locks them the other way round.
func Refund(ctx context.Context, pool *pgxpool.Pool, account, invoice int64) error {
	return inTx(ctx, pool, func(q *db.Queries) error {
		if err := q.SetInvoiceState(ctx, db.SetInvoiceStateParams{ID: invoice, State: "refunded"}); err != nil { // holds invoices
			return err
		}
		return q.AddToBalance(ctx, db.AddToBalanceParams{ID: account, Amount: 10}) // wants accounts
	})
}
