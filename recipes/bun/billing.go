// Package bun uses bun, which writes every value into the text of its statement.
package bun

import (
	"context"
	"database/sql"

	"github.com/uptrace/bun"
)

// An Account is a row of accounts.
type Account struct {
	ID      int64 `bun:",pk"`
	Balance int64
}

// An Invoice is a row of invoices.
type Invoice struct {
	ID    int64 `bun:",pk"`
	State string
}

func failure(_ sql.Result, err error) error { return err }

// Pay locks the account and then the invoice.
func Pay(ctx context.Context, db *bun.DB, account, invoice int64) error {
	return db.RunInTx(ctx, nil, func(ctx context.Context, tx bun.Tx) error {
		if err := failure(tx.NewUpdate().Model(&Account{ID: account}).Set("balance = balance + ?", -10).WherePK().Exec(ctx)); err != nil { // holds accounts
			return err
		}
		return failure(tx.NewUpdate().Model(&Invoice{ID: invoice, State: "paid"}).WherePK().Exec(ctx)) // wants invoices
	})
}

// Refund locks them the other way round.
func Refund(ctx context.Context, db *bun.DB, account, invoice int64) error {
	return db.RunInTx(ctx, nil, func(ctx context.Context, tx bun.Tx) error {
		if err := failure(tx.NewUpdate().Model(&Invoice{ID: invoice, State: "refunded"}).WherePK().Exec(ctx)); err != nil { // holds invoices
			return err
		}
		return failure(tx.NewUpdate().Model(&Account{ID: account}).Set("balance = balance + ?", 10).WherePK().Exec(ctx)) // wants accounts
	})
}

// Close locks invoices in whatever order it is given them.
func Close(ctx context.Context, db *bun.DB, invoices []Invoice) error {
	return failure(db.NewInsert().Model(&invoices).Column("id", "state").On("CONFLICT (id) DO UPDATE").Set("state = 'closed'").Exec(ctx))
}
